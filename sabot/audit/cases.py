"""A pipeline's inputs: from the config, or from a JSONL or CSV file as people really save them."""

import csv
import hashlib
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sabot.audit.config import Case, Config, slug
from sabot.errors import UsageError
from sabot.files import read_text
from sabot.operators.values import to_plain

MAX_CASES = 1000
MAX_BYTES = 20_000_000

_DELIMITERS = ",;\t|"
_KEYS = tuple(Case.model_fields)


def parse_input(text: str) -> Any:
    """Read a JSON object or array as data, and anything else as the text that it is."""
    if not text.lstrip().startswith(('{"', "{'", "{ ", "{\n", "{}", "[{", '["', "[]")):
        try:
            return json.loads(text) if text.lstrip().startswith("[") else text
        except ValueError:
            return text
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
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
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UsageError(f"{path} is a workbook. Save its sheet as CSV, and give that file.")
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path} is over {MAX_BYTES // 10**6} MB. Keep fewer cases in it.")
    text = _read(path)
    is_table = path.suffix.lower() in (".csv", ".tsv") or text.lstrip()[:1] not in '{["#/'
    cases = list(_rows(path, text) if is_table else map(_from_json, _documents(path, text)))
    if not cases:
        raise UsageError(f"{path} holds no case. Add one to a line, under a header if it is CSV.")
    return cases


def _read(path: Path) -> str:
    try:
        text = read_text(path)
    except UsageError as error:
        if not isinstance(error.__cause__, UnicodeDecodeError):
            raise
        # What Excel writes for "CSV" on a Western Windows.
        try:
            text = path.read_text(encoding="cp1252")
        except UnicodeDecodeError:
            raise error from None
    if "\0" in text:
        raise UsageError(f"{path} is not text, or is UTF-16 without its mark. Save it as UTF-8.")
    return text.removesuffix("\x1a")


def _documents(path: Path, text: str) -> Iterator[Any]:
    """Yield JSON values, one to a line or spread over several, or the items of one array."""
    lines = ("" if line.lstrip().startswith(("#", "//")) else line for line in text.split("\n"))
    text, position, documents = "\n".join(lines), 0, []
    decoder = json.JSONDecoder()
    while (position := _next_value(text, position)) < len(text):
        try:
            document, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise UsageError(
                f"{path}, line {error.lineno}, is not JSON: {error.msg}. Correct that line."
            ) from error
        documents.append(document)
    is_array = len(documents) == 1 and isinstance(documents[0], list)
    yield from documents[0] if is_array else documents


def _next_value(text: str, position: int) -> int:
    while position < len(text) and text[position] in " \t\n,\ufeff":
        position += 1
    return position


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


def _rows(path: Path, text: str) -> Iterator[Case]:
    delimiters = _DELIMITERS
    if text[:4].lower() == "sep=":
        delimiters, text = text[4], text[5:]
    csv.field_size_limit(MAX_BYTES)
    tables = [_table(text, delimiter) for delimiter in delimiters]
    # The header names `input` if any row does. A title may stand above it.
    start, rows = next(
        ((at, rows) for rows in tables for at, (_, row) in enumerate(rows[:20]) if _is_header(row)),
        None,
    ) or _widest(tables)
    if not rows:
        return
    header = rows[start][1]
    names = [name.lower() for name in header if name]
    if len(set(names)) < len(names):
        raise UsageError(f"{path} has two columns with one name. Rename one of them.")
    for line, row in rows[start + 1 :]:
        if any(row[len(header) :]):
            raise UsageError(
                f"{path}, line {line}, has more fields than the header. "
                "Put double quotes around a field that holds the separator."
            )
        if row != header:
            yield _from_row(path, line, dict(zip(header, row + [""] * len(header), strict=False)))


def _from_row(path: Path, line: int, row: dict[str, str]) -> Case:
    row.pop("", None)
    case = _from_json(row)
    if case.input == "":
        raise UsageError(f"{path}, line {line}, has no input. Fill it in, or delete the row.")
    given = parse_input(case.input) if isinstance(case.input, str) else case.input
    return Case(name=case.name, input=given, expected=case.expected or None)


def _table(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [field.strip(" \t\n\xa0\ufeff") for field in row]) for row in reader)
    return [(line, row) for line, row in rows if any(row)]


def _is_header(row: list[str]) -> bool:
    return "input" in map(str.lower, row)


def _widest(
    tables: list[list[tuple[int, list[str]]]],
) -> tuple[int, list[tuple[int, list[str]]]]:
    """Choose the separator that splits the last row most, and the first row that is as full."""
    rows = max(tables, key=lambda rows: min((len(row) for _, row in rows[-3:]), default=0))
    filled = [sum(map(bool, row)) for _, row in rows]
    return (next(at for at, count in enumerate(filled) if count >= filled[-1]) if rows else 0), rows
