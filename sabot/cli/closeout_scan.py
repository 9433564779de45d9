"""`sabot closeout scan`, which others call from their own hooks, so it must start quickly."""

import json
from collections.abc import Sequence
from getopt import GetoptError, getopt

from sabot.closeout import scanning
from sabot.closeout.sources.detect import read_input
from sabot.errors import IncompleteError

_OPTIONS = ("input=", "category=", "rules=", "every-message", "check", "json")


def scan(
    source: str, categories: Sequence[str], packs: Sequence[str], *, every_message: bool, gate: bool
) -> int:
    """Print the decision, or one a line for several runs, and return the exit code."""
    rules = scanning.rules_with(packs)
    rules.select(categories)
    documents = scanning.scan_runs(read_input(source), rules, categories, every_message)
    for document in documents:
        print(json.dumps(document, indent=None if len(documents) > 1 else 2))
    if gate and any(document.get("decision") == "block" for document in documents):
        return 1
    if unchecked := sum("error" in document for document in documents):
        raise IncompleteError(f"{unchecked} of {len(documents)} runs could not be checked.")
    return 0


def scan_if_plain(arguments: Sequence[str]) -> int | None:
    """Scan without loading Typer. Return None to leave help and mistakes to it."""
    try:
        given, rest = getopt(list(arguments), "", _OPTIONS)
    except GetoptError:
        return None
    written = {argument.partition("=")[0] for argument in arguments}
    if rest or any(name not in written for name, _ in given):  # Only getopt accepts `--inp`.
        return None

    def values(option: str) -> list[str]:
        return [value for name, value in given if name == option]

    return scan(
        ["-", *values("--input")][-1],
        values("--category"),
        values("--rules"),
        every_message=bool(values("--every-message")),
        gate=bool(values("--check")),
    )
