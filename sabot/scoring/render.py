"""Tables as Markdown and CSV, in which text from a model or a user stays text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from sabot.scoring.statistics import Interval
from sabot.scoring.table import Share, Table, Value, caveats, show

# Control characters, the marks that reorder text, and surrogates, which cannot be encoded.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# An underscore inside a word is inert, and so is a bracket that no link target can follow.
_MARKUP = re.compile(r"[\\`*<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|:(?=//)|(?<=www)\.")
_FORMULA = re.compile(r"[=+\-@\uff1d\uff0b\uff0d\uff20]")
# A spreadsheet set to semicolons starts a new field there, whatever the quotes say.
_FORMULA_IN_FIELD = re.compile(rf"(?<=;)(?=[\s\"]*{_FORMULA.pattern})")


def printable(text: str) -> str:
    """Put text on one line, with nothing in it that a terminal would obey."""
    return _UNPRINTABLE.sub("\ufffd", " ".join(text.split()))


def to_markdown(title: str, sentences: Iterable[str], tables: Sequence[Table]) -> str:
    blocks = [f"# {_escaped(title)}", *map(_escaped, sentences)]
    for table in tables:
        first = table.rows[0] if table.rows else table.columns
        rule = ["---" if isinstance(value, str) else "---:" for value in first]
        body = ([_escaped(show(value)) for value in row] for row in table.rows)
        lines = (f"| {' | '.join(line)} |" for line in (map(_escaped, table.columns), rule, *body))
        blocks += [f"## {_escaped(table.title)}", "\n".join(lines), *map(_escaped, table.notes)]
    return "\n\n".join([*blocks, *caveats(tables)]) + "\n"


def to_csv(rows: Iterable[Iterable[object]]) -> str:
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(map(_field, row) for row in rows)
    return output.getvalue()


def figures_to_csv(tables: Iterable[Table], labels: str) -> str:
    """One record for each value in the tables. A row is named by its leading text."""
    columns = ("table", "row", "column", "value", "low", "high", "hits", "total", "labels")
    return to_csv([columns, *((*record, labels) for record in _figures(tables))])


def _figures(tables: Iterable[Table]) -> Iterator[tuple[object, ...]]:
    for table in tables:
        for row in table.rows:
            start = next(
                (index for index, value in enumerate(row) if not isinstance(value, str)), 1
            )
            name = ", ".join(map(str, row[:start]))
            for column, value in zip(table.columns[start:], row[start:]):
                yield (table.title, name, column, *_numbers(value))


def _numbers(value: Value) -> tuple[object, ...]:
    if isinstance(value, Interval):
        return value.point, value.low, value.high, None, None
    if isinstance(value, Share):
        return value.percent, None, None, value.hits, value.total
    return value, None, None, None, None


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _field(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return round(value, 4)
    if isinstance(value, str):
        text = _FORMULA_IN_FIELD.sub("'", printable(value))
        return f"'{text}" if _FORMULA.match(text) else text
    return value
