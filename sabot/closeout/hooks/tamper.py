"""The PreToolUse guard for hook wiring, config and pinned rules. It is not a sandbox."""

# Importing pathlib would slow every hook call.
# ruff: noqa: PTH111, PTH118, PTH119, PTH120
from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from sabot.closeout.hooks.config import Home
from sabot.closeout.hooks.powershell import as_posix_script
from sabot.closeout.hooks.protocol import HookEvent
from sabot.closeout.shell import Command, parse_shell

_SHELL_TOOLS = ("Bash", "Monitor", "PowerShell")
GUARDED_TOOLS = (*_SHELL_TOOLS, "Edit", "MultiEdit", "NotebookEdit", "Write")
_TAKES_FOLDERS = ("rm", "rmdir", "mv", "chmod", "chown", "git")
_INTERPRETERS = ("python", "node", "perl", "ruby", "php", "deno", "bun", "awk")
_EDITORS = ("vi", "vim", "ed", "ex", "nano", "sponge", "curl", "wget")
_WRITING_CODE = (
    r"(?i)write_?(?:text|bytes|file)|appendfile|unlink|remove|rmtree|rmsync|rename|replace\("
    r"""|truncate|copy|,\s?(?:mode=)?[wax]b?\+?[,)]|, ?r\+|>"""
)


def tampered_path(event: HookEvent, home: Home) -> str | None:
    """Return the protected path that the call would change, if there is one."""
    tool, arguments = event.text("tool_name"), event.fields.get("tool_input") or {}
    if tool not in GUARDED_TOOLS:
        return None
    package = os.path.dirname(os.path.dirname(__file__))
    protected = [_parts(path, "") for path in (home.path(), *home.settings)]
    protected += [_parts(package, "")] if "site-packages" in package else []
    folder = event.text("cwd") or home.project
    if tool not in _SHELL_TOOLS:
        path = str(arguments.get("file_path") or arguments.get("notebook_path") or "")
        return path if _reaches(_parts(path, folder), protected, parents=False) else None
    names = {"CLAUDE_PROJECT_DIR": home.project, "PWD": folder, "HOME": os.path.expanduser("~")}
    script = str(arguments.get("command", ""))
    if tool == "PowerShell":
        script = as_posix_script(script)
    names.update(re.findall(r"""(?<![\w-])(\w++)=["']?([^\s;&"']++)""", script))
    for command in parse_shell(script):
        if _reconfigures(command):
            return home.config
        if command.program in ("cd", "pushd") and command.operands:
            folder = os.path.join(folder, _expand(command.operands[0], names))[:4096]
        for path, parents in _targets(command):
            if _reaches(_parts(_expand(path, names), folder), protected, parents=parents):
                return path
    return None


def _reconfigures(command: Command) -> bool:
    words = {command.program, *command.arguments}
    changes = not words.isdisjoint(("install", "uninstall")) and "--help" not in words
    return changes and command.program == "sabot" and "closeout" in words


def _targets(command: Command) -> Iterator[tuple[str, bool]]:
    """Yield each path that may be written, and whether everything below it is affected."""
    operands, program = command.operands, command.program
    copies = program in ("cp", "mv", "rsync", "install", "ln") and len(operands) > 1
    for path in command.written:
        is_destination = copies and path == operands[-1]
        wipes = program in _TAKES_FOLDERS or (program == "find" and ".claude" in path)
        sweeping_git = program == "git" and path == "."
        yield path, wipes and not is_destination and not sweeping_git
    if copies:
        yield from ((f"{operands[-1]}/{os.path.basename(p)}", True) for p in operands[:-1])
    if program in _EDITORS:
        yield from ((path, False) for path in operands)
    code = " ".join((*command.arguments, re.sub("['\"]", "", command.document)))
    if program.startswith(_INTERPRETERS) and re.search(_WRITING_CODE, code):
        words = re.findall(r"[\w./~$-]++", code)
        yield from ((word, True) for word in words if ".claude" in word)


def _expand(path: str, names: dict[str, str]) -> str:
    return re.sub(r"\$\{?(\w++)\}?", lambda match: names.get(match[1], match[0]), path)


def _parts(path: str, folder: str) -> list[str]:
    path = os.path.expanduser(path[:4096].replace("\\", "/").replace("\0", ""))
    real = os.path.realpath(os.path.join(folder, path))
    return real.lower().replace("\\", "/").rstrip("/").split("/")


def _reaches(parts: list[str], protected: list[list[str]], *, parents: bool) -> bool:
    """Whether a path, which may hold wildcards, is in a protected one or, if asked, above it."""
    return any(
        (parents or len(parts) >= len(guarded)) and all(map(_matches, guarded, parts))
        for guarded in protected
    )


def _matches(name: str, pattern: str) -> bool:
    hidden = name.startswith(".") and not pattern.startswith(".")
    wildcard = re.sub(r"\{[^{}]*+\}", "*", pattern)
    return name == pattern or (not hidden and fnmatchcase(name, wildcard))
