"""`sabot init`: a commented config, from what the first baselines show."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from sabot.audit.config.settings import Config
from sabot.audit.manifest import found_in
from sabot.audit.run import Audit, Options
from sabot.audit.runner import Runner
from sabot.errors import IncompleteError, UsageError
from sabot.files import write_atomically
from sabot.models.secrets import Secrets
from sabot.report.presentation import found_sentence
from sabot.report.words import sounds_like_a_check
from sabot.scoring.render import printable
from sabot.trace.details import Parts

_OPTIONS = """
# Your own test of a result, called as passes(result) or passes(result, case). Without one,
# RECOVERED means that the planted value did not reach the result.
# passes = "{module}:passes"

# Puts sandboxed tools back to their starting state before each run.
# reset = "{module}:reset"

# A weaker model of the same provider, for O4 and O16.
# downgrade_model = "..."

# Gates for CI.
# fail_under = 80
# known_escapes = "sabot-escapes.txt"
"""


def write_config(config: Config, path: Path, *, force: bool = False) -> str:
    """Write the file, and return a sentence on what was found."""
    if path.exists() and not force:
        raise UsageError(f"{path} exists already. Edit it, or give --force to replace it.")
    with Runner(progress=True) as runner:
        baselines = list(Audit(config, Options(), runner).first_baselines().values())
    for baseline in baselines:
        if not baseline.record.passed:
            cause = baseline.record.error or "its result did not pass"
            raise IncompleteError(f"{baseline.record.id} failed, so nothing was written: {cause}")
    found = found_in(baselines)
    unused = [name for baseline in baselines for name in baseline.survey.tools]
    found = replace(found, tools=dict.fromkeys(unused, "write") | found.tools)
    write_atomically(path, Secrets().mask("\n".join(_lines(config, found, path.parent))).encode())
    return found_sentence(found)


def _lines(config: Config, found: Parts, folder: Path) -> Iterator[str]:
    yield "# How `sabot test` crash-tests this pipeline."
    yield f"target = {_toml(config.target)}"
    if isinstance(config.cases, Path):
        yield f"cases = {_toml(os.path.relpath(config.cases, folder))}"
    yield _OPTIONS.format(module=printable(config.target.rpartition(":")[0]))
    if not isinstance(config.cases, Path) and config.cases:
        yield '# One table for each input. Or, near the top: cases = "cases.jsonl" (or .csv).'
        for case in config.cases:
            fields = case.model_dump(exclude_defaults=True).items()
            yield "\n".join(
                ["[[cases]]", *(f"{key} = {_toml(value)}" for key, value in fields), ""]
            )
    yield "# read: changes nothing, and runs every time."
    yield "# write: runs in each case's first baseline only, and is then answered from the record."
    yield "# sandboxed: a write that is safe to repeat. Lost and doubled writes need one."
    yield '# A plain function is a tool once it is named here, as in "app:send_email" = "write".'
    yield "[tools]"
    yield from (f"{_key(name)} = {_toml(effect)}" for name, effect in found.tools.items())
    yield ""
    native = [name for name in found.checks if name not in config.checks]
    if native:
        yield f"# These count without being named: {printable(', '.join(native))}."
    yield "# Name each step that judges the work, and say what its rejection looks like, with"
    yield '# pattern = "REJECT", field = "approved", route = "revise" or exception = "ValueError".'
    yield "# With none of them, the usual words and fields count."
    yield from (f"[checks.{_key(name)}]" for name in config.checks)
    for step in found.steps:
        guess = "  # Guessed from its name." if sounds_like_a_check(step) else ""
        yield f"{'' if guess else '# '}[checks.{_key(step)}]{guess}"
    yield ""


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(key)} = {_toml(part)}' for key, part in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if value is None:
        raise UsageError("TOML has no null. Put this input in a JSONL file, and give --cases.")
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
