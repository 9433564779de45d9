"""`sabot init`: a commented config, from what the first baselines show.

A name is weak evidence of what a tool or a step does. So a guess stays a comment until the user
confirms it: a tool that is wrongly taken for a look-up would repeat its write in every run.
"""

import ast
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import ConvertError

from sabot.audit.checks import bare
from sabot.audit.config.settings import Config
from sabot.audit.effects.policy import effect_of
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
from sabot.values import tool_key

_READING = re.compile(
    r"(?:^|_)(?:get|look_?up|search|find|fetch|read|list|query|retrieve|load|describe)(?:_|$)"
)
_WRITING = re.compile(r"(?:^|_)(?:and|or|add|create|delete|remove|save|send|set|update|write)_")

_HEAD = "How `sabot test` crash-tests this pipeline. `sabot schema` prints every key."
_OPTIONAL = {
    "steps": """\
Plain functions that hand work on, so that faults are planted in what they return.
steps = ["{module}:draft"]""",
    "passes": """\
Your own test of a result. Without one, a result is held against the clean run's.
passes = "{module}:passes\"""",
    "reset": """\
Puts sandboxed tools back to their starting state before each run.
reset = "{module}:reset\"""",
    "observe": """\
Returns the sandbox's state after a run, so that a wrong write shows.
observe = "{module}:observe\"""",
}
_TOOLS = """\
read: it changes nothing, and runs every time.
write: it runs once for each case, and later calls get the recorded answer.
sandboxed: it writes, and is safe to repeat. Lost and doubled writes are tested only on these."""
_CHECKS = """\
Name each step that judges the work. If its rejection is not in the usual words, describe it
with pattern = "REDO", field = "approved", route = "revise" or exception = "ValueError"."""
_COST_OF_A_LOOK_UP = (
    "As a write, it gives its first answer to any arguments, and a look-up with a wrong argument "
    "counts as an escape."
)
_COST_OF_A_WRITE = "Until it is sandboxed, a lost or doubled write is not tested."


def write_config(
    config: Config, path: Path, *, confirm: Callable[[str], bool], force: bool = False
) -> list[str]:
    """Write the file, and return sentences on what was found and what is left to declare."""
    if path.exists() and not force:
        raise UsageError(f"{path} exists already. Edit it, or give --force to replace it.")
    document = _settings(config, path.parent.resolve())
    found = _survey(config)
    declared = {tool_key(bare(name)) for name in config.tools}
    undeclared = [tool for tool in found.tools if tool_key(tool) not in declared]
    reads = [
        tool
        for tool in filter(_sounds_like_a_look_up, undeclared)
        if confirm(f"Does the tool {tool} only read, so that it may run many times?")
    ]
    guessed = list(filter(sounds_like_a_check, found.steps))
    checks = [step for step in guessed if confirm(f"Does the step {step} judge the work?")]
    doubts = {tool: _doubt_about(tool) for tool in undeclared if tool not in reads}
    functions = [] if found.tools and found.steps else _plain_functions(config, found)

    document["tools"] = _tools(config.tools | dict.fromkeys(reads, "read"), doubts, functions)
    document["checks"] = _checks(config, checks, found, functions)
    write_atomically(
        path, Secrets(document.unwrap().get("cases")).mask(tomlkit.dumps(document)).encode()
    )
    confirmed = Parts(
        steps=tuple(step for step in found.steps if step not in checks),
        tools=found.tools | dict.fromkeys(reads, "read"),
        checks=(*found.checks, *checks),
    )
    return [
        found_sentence(confirmed),
        *(f"{tool} is taken for a write. {doubt}" for tool, doubt in doubts.items()),
        *(
            f"{step} sounds like a check. If it is one, uncomment it under [checks]. Until then, "
            "what it stops does not count as caught."
            for step in (*guessed, *filter(sounds_like_a_check, functions))
            if step not in checks
        ),
        *(
            ["A plain function runs in every run, with all its effects, until [tools] names it."]
            * bool(functions)
        ),
    ]


def _survey(config: Config) -> Parts:
    with Runner(progress=True) as runner:
        baselines = list(Audit(config, Options(), runner).first_baselines().values())
    for baseline in baselines:
        if not baseline.record.passed:
            cause = baseline.record.error or "its result did not pass"
            raise IncompleteError(f"{baseline.record.id} failed, so nothing was written: {cause}")
    found = found_in(baselines)
    offered = {name: effect_of(name, config) for each in baselines for name in each.survey.tools}
    return replace(found, tools=offered | found.tools)


def _plain_functions(config: Config, found: Parts) -> list[str]:
    """The functions in the target's module that Sabot does not watch, as `module:name`."""
    module, _, target = config.target.rpartition(":")
    source = config.root / (module if module.endswith(".py") else f"{module.replace('.', '/')}.py")
    if not source.is_file():
        return []
    known = {target, *found.tools, *found.steps, *found.checks}
    return [
        f"{module}:{node.name}"
        for node in ast.parse(source.read_bytes()).body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and not (node.name in known or node.name.startswith("_"))
    ]


def _sounds_like_a_look_up(tool: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", tool).lower()
    return bool(_READING.search(words)) and not _WRITING.search(words)


def _doubt_about(tool: str) -> str:
    if _sounds_like_a_look_up(tool):
        return f'Its name suggests that it only reads. If so, say "read". {_COST_OF_A_LOOK_UP}'
    return _COST_OF_A_WRITE


def _settings(config: Config, folder: Path) -> tomlkit.TOMLDocument:
    """All that the user has said already, but for tools and checks."""
    given = config.model_dump(exclude_defaults=True, exclude={"tools", "checks"})
    if config.root.resolve() == folder:
        given.pop("root", None)
    document = tomlkit.document()
    _comment(document, [_HEAD])
    module = config.target.rpartition(":")[0]
    _comment(document, (t.format(module=module) for k, t in _OPTIONAL.items() if k not in given))
    document.add(tomlkit.nl())
    for key, value in given.items():
        is_path = isinstance(value, Path)
        document[key] = _item(Path(os.path.relpath(value, folder)).as_posix() if is_path else value)
    return document


def _tools(effects: dict[str, Any], doubts: dict[str, str], functions: list[str]) -> Any:
    table = tomlkit.table()
    _comment(table, [_TOOLS])
    table.update(effects)
    for tool, doubt in doubts.items():
        _comment(table, [doubt])
        table[tool] = "write"
    if tools := [name for name in functions if not sounds_like_a_check(name)]:
        _comment(table, ["A plain function is a tool once it is named here."])
        guesses = {name: "read" if _sounds_like_a_look_up(name) else "write" for name in tools}
        _comment(table, [tomlkit.dumps(guesses)])
    return table


def _checks(config: Config, confirmed: list[str], found: Parts, functions: list[str]) -> Any:
    table = tomlkit.table(is_super_table=False)
    _comment(table, [_CHECKS])
    if native := [name for name in found.checks if name not in map(bare, config.checks)]:
        _comment(table, [f"These count without being named: {printable(', '.join(native))}."])
    rejections = {k: v.model_dump(exclude_defaults=True) for k, v in config.checks.items()}
    for name in (*rejections, *confirmed):
        table[name] = tomlkit.inline_table()
        table[name].update(rejections.get(name, {}))
    others = [step for step in found.steps if step not in confirmed]
    _comment(table, _suggested([*others, *filter(sounds_like_a_check, functions)]))
    return table


def _suggested(steps: Iterable[str]) -> Iterator[str]:
    for step in steps:
        hint = "  # Its name suggests a check." * sounds_like_a_check(step)
        yield f"{tomlkit.key(step).as_string()} = {{}}{hint}"


def _comment(container: Any, texts: Iterable[str]) -> None:
    for line in (line for text in texts for line in text.splitlines()):
        container.add(tomlkit.comment(printable(line)))


def _item(value: Any) -> Any:
    try:
        return tomlkit.item(value)
    except ConvertError as error:
        raise UsageError(
            "TOML has no null. Put this input in a JSONL file, and give --cases."
        ) from error
