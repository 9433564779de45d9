"""Write the parts of the manual that the code already knows, and the config's JSON Schema.

In a page, a table stands between `<!--NAME-->` and `<!--end-->`. Run it with `make docs`.
"""

import ast
import inspect
import json
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import typer

from sabot.audit.config.settings import SCHEMA_FILE, Case, Config, Rejection
from sabot.cli.verbs import build_app
from sabot.faults.catalogue import shipped_operators

DOCS = Path(__file__).parent


def descriptions(model: type) -> dict[str, str]:
    """The text under each field. Pydantic could read it too, but at every start of Sabot."""
    (definition,) = ast.parse(inspect.getsource(model)).body
    return {
        field.target.id: inspect.cleandoc(text.value.value)
        for field, text in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def schema() -> dict:
    document = Config.model_json_schema()
    parts = {Config: document, **{m: document["$defs"][m.__name__] for m in (Case, Rejection)}}
    for model, part in parts.items():
        for key, entry in part["properties"].items():
            del entry["title"]
            entry["description"] = descriptions(model)[key]
    # The config's validators take these short forms too.
    keys = document["properties"]
    short_forms = {
        "checks": {"type": "array", "items": {"type": "string"}},
        "fail_under": keys["fail_under"]["additionalProperties"],
    }
    for key, short in short_forms.items():
        full = {name: keys[key].pop(name) for name in ("type", "additionalProperties")}
        keys[key]["anyOf"] = [full, short]
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **document, "title": "sabot.toml"}


def table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows)
    head, *body = (f"| {' | '.join(row)} |\n" for row in (headings, *cells))
    return "".join([head, "|---" * len(headings), "|\n", *body])


def keys_of(model: type) -> str:
    def default(key: str) -> str:
        value = model.model_fields[key].default
        return f"`{json.dumps(value)}`" if isinstance(value, int | float) else ""

    rows = ((f"`{key}`", default(key), descriptions(model)[key]) for key in model.model_fields)
    return table(("Key", "Default", "Meaning"), rows)


def commands(group) -> Iterator[tuple[str, str]]:
    for name, command in group.commands.items():
        if not command.hidden:
            yield f"`{name}`", command.help.partition("\n\n")[0]


def options(command) -> Iterator[tuple[str, str]]:
    """Leave out the options that set a key of the same name, which the config's table has."""
    for option in command.params:
        if option.name not in Config.model_fields:
            yield f"`{option.opts[0]}`", option.help


def tables() -> dict[str, str]:
    sabot = typer.main.get_command(build_app())
    operators = ((o.id, f"`{o.name}`", o.description) for o in shipped_operators().values())
    return {
        "config": keys_of(Config),
        "case": keys_of(Case),
        "check": keys_of(Rejection),
        "commands": table(("Command", "Purpose"), commands(sabot)),
        "options": table(("Option", "Meaning"), options(sabot.commands["test"])),
        "operators": table(("Id", "Name", "The fault"), operators),
    }


def generated_files() -> dict[Path, str]:
    current = tables()
    marked = re.compile(r"(?s)<!--(\w+)-->\n.*?<!--end-->")
    return {SCHEMA_FILE: json.dumps(schema(), indent=2) + "\n"} | {
        page: marked.sub(
            lambda found: f"<!--{found[1]}-->\n\n{current[found[1]]}\n<!--end-->",
            page.read_text(encoding="utf-8"),
        )
        for page in DOCS.glob("*.md")
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
