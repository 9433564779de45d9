"""Reading a CSV file as spreadsheets really save it."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from sabot.errors import UsageError
from sabot.files import read_text

LARGEST_SHEET = 50_000_000

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20

Row = tuple[int, dict[str, str]]
"""The line on which a row starts, and its fields by column."""


def read_sheet(path: Path, columns: Collection[str], *others: Collection[str]) -> list[Row]:
    """Return the rows under the header with these columns, or with one of the `others`.

    The separator is guessed. Column names are compared in lower case, with `_` for a space or a
    hyphen.
    """
    text, delimiters = _sheet_text(path), _DELIMITERS
    if text[:4].lower() == "sep=" and text[4:5] in tuple(_DELIMITERS):
        delimiters, text = text[4], text[5:]
    csv.field_size_limit(LARGEST_SHEET)
    for delimiter in delimiters:
        rows = _rows(text, delimiter)
        for _, (_, fields, _) in zip(range(_TITLE_ROWS), rows, strict=False):
            header = _names(fields)
            if any(set(needed) <= set(header) for needed in (columns, *others)):
                if any(header.count(column) > 1 for column in header if column):
                    raise UsageError(f"{path} has two columns with one name. Rename one of them.")
                return list(_under(header, rows, delimiter, path))
    raise UsageError(
        f"{path} was read as CSV, and has no header with the columns {', '.join(columns)}. Add one."
    )


def column_name(written: str) -> str:
    return "_".join(written.lower().replace("-", " ").split())


def _sheet_text(path: Path) -> str:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UsageError(f"{path} is a workbook. Save its sheet as CSV, and give that file.")
    if path.is_file() and path.stat().st_size > LARGEST_SHEET:
        raise UsageError(f"{path} is over {LARGEST_SHEET // 10**6} MB. Split it.")
    text = read_text(path)
    if "\0" in text:
        raise UsageError(f"{path} is not text, or is UTF-16 without its mark. Save it as UTF-8.")
    return text.removesuffix("\x1a")


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str], str]]:
    """Yield the line on which each row starts, its fields, and the row as it was written."""
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    for row in reader:
        if any(fields := [field.strip(" \t\n\xa0\ufeff") for field in row]):
            yield start + 1, fields, "".join(lines[start : reader.line_num])
        start = reader.line_num


def _has_stray_quote(written: str, delimiter: str) -> bool:
    """Python's reader would run on into the next rows, or drop the quote, without a word."""
    padding = " \t\xa0".replace(delimiter, "")
    tight = io.StringIO(re.sub(f'"[{padding}]+', '"', written))
    try:
        list(csv.reader(tight, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False


def _names(fields: list[str]) -> list[str]:
    return list(map(column_name, fields))


def _under(
    header: list[str], rows: Iterator[tuple[int, list[str], str]], delimiter: str, path: Path
) -> Iterator[Row]:
    for line, fields, written in rows:
        if '"' in written and _has_stray_quote(written, delimiter):
            raise UsageError(
                f"{path}, line {line}, has a double quote that is not closed at the end of its "
                'field. Close it, and write a quote within a field as "".'
            )
        if any(fields[len(header) :]):
            raise UsageError(
                f"{path}, line {line}, has more fields than the header. "
                "Put double quotes around a field that holds the separator."
            )
        if _names(fields) != header:
            yield line, dict(zip(header, fields + [""] * len(header), strict=False))
