"""Cutting a framework's raw log into messages.

A log is recognised by its own markers and not by its `mas_name`, which can be wrong. What the
agents never saw, such as a benchmark's answer key, is left out.
"""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from textwrap import dedent
from typing import NamedTuple

from sabot.closeout.events import Event, Record, ToolCall, as_text, decoded


class Turn(NamedTuple):
    speaker: str
    text: str


class _Format(NamedTuple):
    mark: str
    """Ends a turn. If it holds a `speaker`, that one's turn starts after it."""
    lead: str = ""
    """The speaker who hands tasks to the others."""


_LOGURU = r"[\d-]{10} [\d:.]+ \| \w+ *\| \S+ - "
_FORMATS = {
    "chatdev": _Format(
        r"^\[\d{4}-\d\d-\d\d [\d:]+ \w+\] (?:(?:\*\*\[)?"
        r"(?P<speaker>Update Codes|Test Reports|[\w ]{1,60}(?=: \*\*[\w ]{1,60}<->)).*\n+"
        # Each turn begins by quoting its role prompt.
        r"(?:\[ChatDev is [^\]]{0,5000}\])?)?"
    ),
    "metagpt": _Format(
        r"^(?:\[[\d :-]{19}\] (?:NEW MESSAGES:\s*+|FROM: )|(?=Simple[A-Z]\w+:))(?P<speaker>\w+)"
        r"(?::| TO: .*\n(?:ACTION: .*\n)?CONTENT:)|^-{80}$|^=== .* ===$"
    ),
    "metagpt console": _Format(rf"^{_LOGURU}(?:\w+\((?P<speaker>\w+)\): to do .*)?"),
    "magentic": _Format(
        r"^-{10} (?:\w+ \()?(?P<speaker>\w+)\)? -{10}$|^SCENARIO\.PY COMPLETE",
        lead="MagenticOneOrchestrator",
    ),
    "hyperagent": _Format(
        r"^ *HyperAgent_\S+ - \w+ - "
        r"(?:(?:Inner-)?(?P<speaker>\w+)(?:(?:-Assistant)?'s Response|->\w+):)?",
        lead="Planner",
    ),
    "appworld": _Format(
        r"^ *(?:(?:Response from |Reply from |(?=Code Execution Output))"
        r"(?P<speaker>Code Execution Output|\w+(?= Agent))(?: Agent(?: to \w+)?)?"
        r"|Message to \w+ Agent|Response from \w+ API|(?:Entering|Exiting) .* loop|Evaluation) *$",
        lead="Supervisor",
    ),
    "openmanus": _Format(
        rf"^(?:{_LOGURU}|(?=Plan completed:$))"
        r"(?:\W{0,3}(?P<speaker>\w+(?='s thoughts:| completed:$)|Tool '\w+')"
        r"(?:'s thoughts:| completed(?: its mission! Result)?:))?"
    ),
}
_STRING = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_PRINTED_MESSAGE = re.compile(
    rf"""\{{\s*+(?=['"](?:content|role)['"]:)(?:{_STRING}|[^{{}}'"])*+\}}"""
)
_INDENTED_START = re.compile(r"^ +content:", re.M)
_INDENTED_END = re.compile(r"^ +role: \w+\n +name: (\S+)", re.M)
_PEOPLE = ("user", "human", "system", "mathproxyagent")
_TOOLS = ("tool", "computerterminal", "code execution output")
_EXIT_CODE = re.compile(r"(?:^exitcode|exited with Unix exit code|POSIX exit code): (\d+)")
_FAILED_QUERY = re.compile(r"^(?:Error|Timeout)\b", re.M)
_CODE_BLOCK = re.compile(r"```\w*\n(.*?)```", re.S)


def split_log(log: str) -> tuple[str, Record] | None:
    """Return the format's name and the events, or None for a log in no known format.

    The record is never complete: a log need not show every call, so absence proves nothing.
    """
    log = _unwrapped(log).replace("\r\n", "\n")
    readings = {name: list(_marked(log, known.mark)) for name, known in _FORMATS.items()}
    readings["ag2"] = list(_printed(log)) or list(_indented(log))
    # An agent may quote another format, so the one with the most turns wins.
    name = max(readings, key=lambda name: len(readings[name]))
    events = tuple(_events(readings[name], _FORMATS[name].lead if name in _FORMATS else ""))
    if not any(event.kind == "assistant" for event in events):
        return None
    return name.split()[0], Record(events, complete=False)


def _unwrapped(log: str) -> str:
    """Take a log out of the JSON that may hold it, beside an answer key and a rater's notes."""
    data = decoded(log)
    held = data.get("trajectory", data.get("content")) if isinstance(data, dict) else None
    if isinstance(held, list):
        return "\n".join(map(as_text, held))
    return held if isinstance(held, str) else log


def _marked(log: str, mark: str) -> Iterator[Turn]:
    parts = re.split(mark, log, flags=re.M)
    for speaker, text in zip(parts[1::2], parts[2::2], strict=True):
        if speaker:
            yield Turn(speaker, _unindented(text))


def _printed(log: str) -> Iterator[Turn]:
    """Messages printed as Python dictionaries or as JSON, whose content may be a list of lines."""
    for found in _PRINTED_MESSAGE.finditer(log):
        if isinstance(message := _literal(found[0]), dict):
            content = message.get("content") or ""
            text = "\n".join(map(str, content)) if isinstance(content, list) else str(content)
            yield Turn(str(message.get("name") or message.get("role")), text.strip())


def _literal(text: str) -> object:
    # An odd escape in someone's log is no reason to print a warning.
    with warnings.catch_warnings(action="ignore"):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(text)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return None


def _indented(log: str) -> Iterator[Turn]:
    for entry in _INDENTED_START.split(log)[1:]:
        if end := _INDENTED_END.search(entry):
            yield Turn(end[1], _unindented(entry[: end.start()]))


def _unindented(text: str) -> str:
    first, _, rest = text.partition("\n")
    return f"{first}\n{dedent(rest)}".strip()


def _events(turns: list[Turn], lead: str) -> Iterator[Event]:
    """Every agent speaks as the main one, so that each of their messages is checked."""
    before = Turn("", "")
    for number, turn in enumerate(turns):
        speaker = turn.speaker.lower()
        if made := _call(turn, before):
            yield from made.events(str(number))
        elif speaker in _PEOPLE:
            yield Event("user", turn.text)
        else:
            if lead and before.speaker == lead != turn.speaker:
                task = {"agent": turn.speaker, "task": before.text}
                yield from ToolCall("delegate", task, turn.text).events(str(number))
            if turn.text:
                yield Event("assistant", turn.text)
        before = turn


def _call(turn: Turn, request: Turn) -> ToolCall | None:
    """Return the call whose output this turn is, if it is one."""
    speaker, output = turn.speaker.lower(), turn.text
    code = "\n".join(_CODE_BLOCK.findall(request.text))
    if speaker.startswith("tool '"):
        return ToolCall(turn.speaker.split("'")[1], None, output)
    if speaker == "update codes":
        return ToolCall("write_file", {"path": output.partition(" updated.")[0]}, output)
    if speaker == "test reports":  # ChatDev's test is to start the program.
        code, failed = "python3 main.py", "run successfully" not in output
    elif speaker == "mathproxyagent" and code and not output.startswith("Continue."):
        failed = bool(_FAILED_QUERY.search(output))
    elif speaker in _TOOLS or output.startswith("exitcode:"):
        exit_code = _EXIT_CODE.search(output[:200])
        failed = exit_code is not None and exit_code[1] != "0"
    else:
        return None
    return ToolCall("execute", {"command": code}, output, output if failed else None)
