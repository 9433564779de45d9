"""A pipeline's inputs: from the config, or from a JSONL or CSV file as people really save them."""

import hashlib
import io
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sabot.audit.config.settings import Case, Config, slug
from sabot.errors import UsageError
from sabot.files import read_text
from sabot.json_stream import JsonStream
from sabot.sheets import column_name, read_sheet
from sabot.values import to_plain

MAX_CASES = 1000
MAX_BYTES = 20_000_000
MAX_DEPTH = 50

_KEYS = tuple(Case.model_fields)
_SYNONYMS = dict.fromkeys(
    ("expected_output", "expected_answer", "expected_result", "expected_response"), "expected"
)
_NOTES = re.compile(r"id|notes?|comments?|remarks?|description|tags?|category|metadata|[#_].*")
"""Keys that are for people, and mean nothing to a test."""
_LISTS_OF_CASES = ("cases", "test_cases", "tests", "examples")
_MAYBE_LISTS_OF_CASES = ("data", "inputs", "records", "rows", "samples")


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
    except (RecursionError, ValueError) as error:
        raise UsageError(f"The input {text!r:.60} is too deep or has too long a number.") from error


def input_digest(case: Case) -> str:
    """Hash all that a case gives the pipeline. Write records are stored under this."""
    turns = case.all_turns
    is_one_input = len(turns) == 1 and not (case.context or case.config)
    given = {"turns": turns, "context": case.context, "config": case.config}
    return _digest(turns[0] if is_one_input else given)


def _default_name(case: Case) -> str:
    digest = input_digest(case)
    return f"case-{(digest if case.approve is None else _digest([digest, case.approve]))[:6]}"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(to_plain(value), sort_keys=True).encode()).hexdigest()


def cases_of(config: Config) -> dict[str, Case]:
    """Return the cases by name. An unnamed one is named after its input, so ids outlive edits."""
    cases = read_cases(config.cases) if isinstance(config.cases, Path) else config.cases
    if len(cases) > MAX_CASES:
        raise UsageError(f"There are {len(cases):,} cases. Keep {MAX_CASES:,} or fewer.")
    named: dict[str, Case] = {}
    slugs = Counter(slug(name) for name in {case.name.lower() for case in cases})
    for number, case in enumerate(cases or (Case(name="case"),), 1):
        _refuse_extremes(list(vars(case).values()), f"Case {case.name or number}")
        name = slug(case.name) if case.name else _default_name(case)
        if name != case.name and case.name and slugs[name.lower()] > 1:
            # Shortening the names, or making them safe, took their difference away.
            name += f"-{hashlib.sha256(case.name.encode(errors='replace')).hexdigest()[:6]}"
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
        cases = [_from_json(*each) for each in _documents(path, read_text(path))]
    else:
        cases = [_from_row(path, *row) for row in read_sheet(path, ["input"], ["turns"])]
    if not cases:
        raise UsageError(f"{path} holds no case. Add one to a line.")
    return cases


def _documents(path: Path, text: str) -> Iterator[tuple[Any, str]]:
    """Yield JSON values, or the items of one list, each with where it stands."""
    lines = ("" if line.lstrip().startswith(("#", "//")) else line for line in text.split("\n"))
    found = list(JsonStream(io.StringIO("\n".join(lines)), path).values())
    if len(found) == 1 and (items := _listed(found[0][1], path)) is not None:
        yield from ((item, f"{path}, case {number}") for number, item in enumerate(items, 1))
    else:
        yield from ((document, str(place)) for place, document in found)


def _listed(document: Any, path: Path) -> list[Any] | None:
    """Return the cases in a file's only value, or None if that value is itself a case."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    if _is_case(document):
        return None
    lists = {_key(key): value for key, value in document.items() if isinstance(value, list)}
    wrapped = [k for k, v in lists.items() if k in _LISTS_OF_CASES or any(map(_is_case, v))]
    if len(wrapped) == 1:
        return lists[wrapped[0]]
    if doubtful := wrapped or [key for key in lists if key in _MAYBE_LISTS_OF_CASES]:
        raise UsageError(
            f"{path} could be one case, or the list of them under {doubtful[0]!r}. "
            'Keep only the list, or write the one case as {"input": ...}.'
        )
    return None


def _is_case(document: Any) -> bool:
    given = (
        {_key(key): part for key, part in document.items()} if isinstance(document, dict) else {}
    )
    return "input" in given or isinstance(given.get("turns"), list)


def _key(written: str) -> str:
    name = column_name(written)
    return _SYNONYMS.get(name, name)


def _from_json(document: Any, where: str) -> Case:
    if not isinstance(document, dict):
        return Case(input=document)
    # Without `input`, the object is the input, and its `name` may be one of the pipeline's keys.
    own = _KEYS if _is_case(document) else ("expected",)
    keys = [key for key in document if _key(key) in own]
    fields = {_key(key): document[key] for key in keys}
    rest = {key: value for key, value in document.items() if key not in keys}
    if len(fields) < len(keys):
        raise UsageError(f"{where}, gives one thing twice, among {', '.join(keys)}. Keep one.")
    if not _is_case(document):
        return Case(input=rest, **fields)
    for key, value in rest.items():
        if value not in ("", None) and not _NOTES.fullmatch(_key(key)):
            raise UsageError(
                f"{where}, has {repr(key) if key else 'an unnamed column'}, which no test would "
                f"use. A case takes {', '.join(_KEYS)}. Move it into `input` if the pipeline "
                "needs it, or start its name with # if it is a note."
            )
    name = fields.pop("name", next((rest[key] for key in rest if _key(key) == "id"), None))
    given = {key: part for key, part in fields.items() if part is not None}
    try:
        return Case(name="" if name is None else str(name), **given)
    except ValidationError as error:
        problem = error.errors()[0]
        key, cause = problem["loc"][0], problem["msg"].removeprefix("Value error, ")
        raise UsageError(f"{where}, has a wrong `{key}`: {cause}.") from error


def _from_row(path: Path, line: int, row: dict[str, str]) -> Case:
    where = f"{path}, line {line}"
    if not (row.get("input") or row.get("turns")):
        raise UsageError(f"{where}, has no input. Fill it in, or delete the row.")
    try:
        cells = {key: _cell(key, text) for key, text in row.items()}
    except UsageError as error:
        raise UsageError(f"{where}: {error}") from error
    return _from_json(cells, where)


def _cell(column: str, text: str) -> Any:
    """Read a cell. Turns are a JSON array, or else one to a line."""
    if not text or column not in ("input", "turns", "context", "config"):
        return text or None
    value = parse_input(text)
    if column == "turns" and not isinstance(value, list):
        return [parse_input(turn.strip()) for turn in text.splitlines() if turn.strip()]
    return value


def _refuse_extremes(value: object, where: str, depth: int = 0) -> None:
    """Refuse what could not be stored, or compared, as it was written."""
    if depth > MAX_DEPTH:
        raise UsageError(f"{where} is nested more than {MAX_DEPTH} deep. Flatten it.")
    if isinstance(value, int | float) and abs(value) > sys.float_info.max:
        raise UsageError(f"{where} holds a number that is too large. Write it as a string.")
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            _refuse_extremes(part, where, depth + 1)
