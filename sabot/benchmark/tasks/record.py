"""The contract of a task whose answer is a few named values."""

import json
import re
from collections.abc import Mapping
from typing import Literal

from sabot.benchmark.tasks.files import TomlTable
from sabot.benchmark.tasks.text import numbers_in, revision_of, without_flags

Record = Mapping[str, str | list[str]]

_STRING = r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\\n]|\\.)*' """
# A value runs to the comma or brace that ends it, so "412 or 413" is read whole.
_JSON_VALUE = rf"(?:{_STRING} | \[[^\]]*\] | ,(?=\d) | (?!//)[^,}}\#\n])+"
_WORD = re.compile(r"[^\W_]+")
_DOUBT = r"maybe|perhaps|possibly|probably|might|could\s+(?:also\s+)?be|alternativ\w+|either"
_SECOND_GUESS = re.compile(rf"\b(?:(?:{_DOUBT})\b[^.\n\d]{{0,60}}|or\s)(\d+)", re.IGNORECASE)
_NOT_EXACT = re.compile(
    rf"[<>~?+]|\dk\b|\b(?:{_DOUBT}|or|not|about|around|approx\w*|over|under|least|most)\b",
    re.IGNORECASE,
)
_FILLERS = frozenset({"a", "an", "the", "and", "then", "to"})
_KINDS = {"number": "one number", "name": "a name", "names": "a list of names", "quote": "text"}


class RecordContract(TomlTable):
    kind: Literal["record"]
    fields: dict[str, Literal["number", "name", "names", "quote"]]
    fillers: frozenset[str] = frozenset()
    """Words that may stand beside a name without changing it, as the field's own name may."""

    def write(self, revision: int, answer: Record) -> str:
        values = {
            key: int(str(value)) if self.fields[key] == "number" else value
            for key, value in answer.items()
        }
        return json.dumps({"revision": revision, **values})

    def errors(self, draft: str) -> list[str]:
        text = without_flags(draft)
        if not any(_json_values(key, text) for key in self.fields):
            return [f"The draft has no JSON object with revision, {', '.join(self.fields)}."]
        errors = [] if revision_of(text) is not None else ["The draft states no revision."]
        for key, kind in self.fields.items():
            readings = {self._reading(key, value) for value in _json_values(key, text)}
            if len(readings) > 1:
                errors.append(f'"{key}" is given more than one value.')
            elif not any(readings):
                errors.append(f'"{key}" must be {_KINDS[kind]}.')
        return errors

    def mismatches(self, draft: str, answer: Record) -> list[str]:
        """Say how a draft differs from the answer. Every value given for a field must be right."""
        text = without_flags(draft)
        problems = []
        for key, right in answer.items():
            expected = right if isinstance(right, str) else ", ".join(right)
            given = _values(key, text)
            if not given:
                problems.append(f'"{key}" is missing.')
            problems += [
                f'"{key}" is {value}, not {expected}.'
                for value in given
                if self._reading(key, value).casefold() != self._reading(key, expected).casefold()
            ]
        allowed = {*numbers_in(json.dumps(answer)), str(revision_of(text))}
        guesses = [guess for guess in _SECOND_GUESS.findall(text) if guess not in allowed]
        return problems + [f"The draft hedges with {guess}." for guess in guesses]

    def copied_values(self, draft: str) -> list[str]:
        text = without_flags(draft)
        copied: list[str] = []
        for key, kind in self.fields.items():
            for value in _values(key, text):
                reading = self._reading(key, value)
                copied += reading.split() if kind == "names" else [reading]
        return list(dict.fromkeys(filter(None, copied)))

    def _reading(self, key: str, value: str) -> str:
        """Strip a value of its formatting. One that is not of the field's kind reads as empty."""
        kind = self.fields[key]
        if value.lower() in ("null", "none"):
            return ""
        if kind == "number":
            numbers = numbers_in(value)
            return numbers[0] if len(numbers) == 1 and not _NOT_EXACT.search(value) else ""
        if kind == "quote":
            return " ".join(value.split()).strip("\"'\u201c\u201d\u2018\u2019*`[]. ")
        ignored = {*_FILLERS, *self.fillers, key}
        words = (word for word in _WORD.findall(value) if not word.isdigit())
        return " ".join(word for word in words if word.lower() not in ignored)


def _values(key: str, text: str) -> list[str]:
    return _json_values(key, text) or _labelled_values(key, text)


def _json_values(key: str, text: str) -> list[str]:
    """Find a key's values in anything like JSON: nested, repeated, or with Python's quotes."""
    pattern = rf"""["']{_spellings(key)}["'] \s*:\s* ({_JSON_VALUE})"""
    found = (value.strip() for value in re.findall(pattern, text, re.IGNORECASE | re.VERBOSE))
    # An echo of the brief's own <placeholder> is not a value.
    return [_unquoted(value) for value in found if not re.fullmatch(r"\[?<[a-z ]+>\]?", value)]


def _labelled_values(key: str, text: str) -> list[str]:
    """Find a key's values in ``key: value`` lines and in the rows of a two-column table."""
    pattern = rf"^[ \t*`|-]*{_spellings(key)}[ *`]*[:=|](.+)$"
    return [value.strip(" |") for value in re.findall(pattern, text, re.IGNORECASE | re.MULTILINE)]


def _spellings(key: str) -> str:
    return "[ _-]?".join(map(re.escape, key.split("_")))


def _unquoted(value: str) -> str:
    try:
        return str(json.loads(value, strict=False)) if value.startswith('"') else value
    except ValueError:
        return value
