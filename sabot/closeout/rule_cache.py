"""The shipped rules, compiled once and kept beside Python's own compiled files.

Reading their YAML takes several times as long as checking a message.
"""

# Importing pathlib would slow every scan.
# ruff: noqa: PTH116, PTH118, PTH120, PTH123
import os
from contextlib import suppress

from sabot.closeout.checker import load_rules
from sabot.closeout.rules.ruleset import RuleSet, digest

_FOLDER = os.path.join(os.path.dirname(__file__), "rules")
_CACHE = os.path.join(_FOLDER, "__pycache__", "shipped-rules")


def shipped_rules() -> RuleSet:
    sources = _sources()
    with suppress(OSError), open(_CACHE, "rb") as file:
        stamp, canonical = file.readline(), file.read()
        if stamp == _stamp(sources, canonical):
            return RuleSet(canonical)
    from pathlib import Path

    from sabot.files import write_atomically

    rules = load_rules()
    with suppress(OSError):  # A read-only install works too, only more slowly.
        write_atomically(Path(_CACHE), _stamp(sources, rules.canonical) + rules.canonical)
    return rules


def _sources() -> bytes:
    """The name, size and time of each file that the rules are compiled from."""
    found = [
        (name, status.st_size, status.st_mtime_ns)
        for folder, _, names in os.walk(_FOLDER)
        for name in names
        if name.endswith((".py", ".yaml")) and (status := os.stat(os.path.join(folder, name)))
    ]
    return repr(sorted(found)).encode()


def _stamp(sources: bytes, canonical: bytes) -> bytes:
    return f"{digest(sources + canonical)}\n".encode()
