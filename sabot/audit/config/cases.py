"""A pipeline's inputs: from the config, or from a JSONL or CSV file as people really save them."""

import hashlib
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sabot.audit.config.settings import Case, Config, slug
from sabot.errors import UsageError
from sabot.files import read_text
from sabot.json_stream import JsonStream
from sabot.sheets import read_sheet
from sabot.values import to_plain

MAX_CASES = 1000
MAX_BYTES = 20_000_000

_KEYS = tuple(Case.model_fields)


def parse_input(text: str) -> Any:
    """Read a JSON object or array as data, and anything else as the text that it is."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if not re.match(r"""\s*\[?\s*\{\s*(["']|\w+\s*:)""", text):
            return text  # Such as "[urgent] Please call."
        raise UsageError(
            f"The input {text!r:.60} starts like JSON and is not: {error.msg} at column "
            f"{error.colno}. JSON needs double quotes around keys and strings."
        ) from error


def input_digest(case: Case) -> str:
    return hashlib.sha256(json.dumps(to_plain(case.input), sort_keys=True).encode()).hexdigest()


def cases_of(config: Config) -> dict[str, Case]:
    """Return the cases by name. An unnamed one is named after its input, so ids outlive edits."""
    cases = read_cases(config.cases) if isinstance(config.cases, Path) else config.cases
    if len(cases) > MAX_CASES:
        raise UsageError(f"There are {len(cases):,} cases. Keep {MAX_CASES:,} or fewer.")
    named: dict[str, Case] = {}
    for case in cases or (Case(name="case"),):
        name = slug(case.name) if case.name else f"case-{input_digest(case)[:6]}"
        case = case.model_copy(update={"name": name})
        twin = next((other for key, other in named.items() if key.lower() == name.lower()), case)
        if twin != case:
            raise UsageError(f"Two different cases are named {name!r}. Give each its own `name`.")
        named[name] = case
    return named


def read_cases(path: Path) -> list[Case]:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path} is over {MAX_BYTES // 10**6} MB. Keep fewer cases in it.")
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        cases = list(map(_from_json, _documents(path, read_text(path))))
    else:
        cases = [_from_row(path, *row) for row in read_sheet(path, ["input"])]
    if not cases:
        raise UsageError(f"{path} holds no case. Add one to a line.")
    return cases


def _documents(path: Path, text: str) -> Iterator[Any]:
    """Yield JSON values, one to a line or spread over several, or the items of one array."""
    lines = ("" if line.lstrip().startswith(("#", "//")) else line for line in text.split("\n"))
    documents = [value for _, value in JsonStream(io.StringIO("\n".join(lines)), path).values()]
    is_array = len(documents) == 1 and isinstance(documents[0], list)
    yield from documents[0] if is_array else documents


def _from_json(document: Any) -> Case:
    if not isinstance(document, dict):
        return Case(input=document)
    keys = {key.strip().lower(): key for key in document}
    # Without `input`, the object is the input, and its `name` may be one of the pipeline's keys.
    own = _KEYS if "input" in keys else ("expected",)
    fields = {key: document[keys[key]] for key in own if key in keys}
    rest = {key: value for key, value in document.items() if key.strip().lower() not in own}
    name = fields.get("name", rest.get("id") if "input" in keys else None)
    return Case(
        name="" if name is None else str(name),
        input=fields.get("input", rest),
        expected=fields.get("expected"),
    )


def _from_row(path: Path, line: int, row: dict[str, str]) -> Case:
    case = _from_json(row)
    if not case.input:
        raise UsageError(f"{path}, line {line}, has no input. Fill it in, or delete the row.")
    return Case(name=case.name, input=parse_input(case.input), expected=case.expected or None)
