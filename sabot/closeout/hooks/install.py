"""Installing, removing and examining a project's hooks."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from sabot.closeout.checker import load_rules
from sabot.closeout.hooks.config import Home, HookConfig, read_config
from sabot.closeout.hooks.protocol import EVENTS, HANDBACK
from sabot.closeout.hooks.stop import pinned_rules
from sabot.closeout.hooks.tamper import GUARDED_TOOLS
from sabot.errors import UsageError
from sabot.files import read_json, write_atomically

_MODULE = "sabot.closeout.hooks"
_MATCHERS = dict.fromkeys(EVENTS) | {"PreToolUse": "|".join((*GUARDED_TOOLS, HANDBACK))}
_LAUNCH_KEYS = ("command", "args")
Settings = dict[str, Any]


def home_of(project: Path) -> Home:
    if not project.is_dir():
        raise UsageError(f"{project} is not a folder. Give the project's root.")
    return Home(str(project.resolve()))


def hook_arguments(home: Home) -> list[str]:
    # -E and -P keep the project's own modules and PYTHONPATH out of the hook.
    return [sys.executable, "-E", "-P", "-m", _MODULE, home.project]


def hook_command(home: Home) -> str:
    return shlex.join(hook_arguments(home))


def _launch(home: Home) -> Settings:
    """On Windows the shell may be Git Bash or PowerShell, which quote differently. Use neither."""
    program, *arguments = hook_arguments(home)
    if sys.platform == "win32":
        return {"command": program, "args": arguments}
    return {"command": hook_command(home)}


def install(
    project: Path,
    categories: Sequence[str] = (),
    *,
    packs: Sequence[Path] = (),
    local: bool = False,
    **choices: str | None,
) -> Path:
    """Wire the hooks and return the settings file. A choice not given keeps its value."""
    home = home_of(project)
    rules = load_rules(*packs)
    config = read_config(home.config) if Path(home.config).exists() else HookConfig()
    given = {key: value for key, value in choices.items() if value is not None}
    given |= {"categories": " ".join(categories)} if categories else {}
    config = config._replace(**given, rule_pack_hash=rules.hash).validated("The options")
    rules.select(config.category_names)
    settings = {path: _without_ours(_read(path)) for path in map(Path, home.settings)}
    target = Path(home.settings[local])
    hook = {"type": "command", **_launch(home), "timeout": 30}
    for event, matcher in _MATCHERS.items():
        group = ({"matcher": matcher} if matcher else {}) | {"hooks": [hook]}
        settings[target].setdefault("hooks", {}).setdefault(event, []).append(group)
    write_atomically(Path(home.rules), rules.canonical)
    write_atomically(Path(home.config), config.to_text().encode())
    write_atomically(Path(home.path(".gitignore")), b"state/\n")
    for path, content in settings.items():
        _save(path, content)
    return target


def uninstall(project: Path) -> bool:
    """Remove our hooks and files, keeping everyone else's. Return whether there were any."""
    home = home_of(project)
    settings = {path: _without_ours(_read(path)) for path in map(Path, home.settings)}
    changed = [_save(path, content) for path, content in settings.items()]
    folder = Path(home.path())
    found = Path(home.config).exists()
    for name in (home.config, home.rules, home.path(".gitignore")):
        Path(name).unlink(missing_ok=True)
    shutil.rmtree(folder / "state", ignore_errors=True)
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()
    return found or any(changed)


def problems(project: Path) -> Iterator[str]:
    """Yield what is wrong with an installation."""
    home = home_of(project)
    try:
        config = read_config(home.config)
        rules = pinned_rules(home, config)
        rules.select(config.category_names)
        rules.vocabulary.require(load_rules().vocabulary)
        settings = [_read(Path(path)) for path in home.settings]
    except UsageError as error:
        yield str(error) if Path(home.path()).exists() else "The hooks are not installed."
        return
    if any(each.get("disableAllHooks") for each in settings):
        yield "disableAllHooks is set in the project's settings, so no hook runs."
    launches = []
    for event, matcher in _MATCHERS.items():
        wired = [
            (hook, group.get("matcher"))
            for each in settings
            for group in each.get("hooks", {}).get(event, [])
            for hook in group.get("hooks", [])
            if _is_ours(hook)
        ]
        launches += [{key: hook[key] for key in hook.keys() & _LAUNCH_KEYS} for hook, _ in wired]
        if len(wired) != 1:
            yield f"{event} is wired {len(wired)} times, and should be once. Install again."
        elif wired[0][1] not in (matcher, None, "", "*"):
            yield f"{event} does not match {matcher or 'every event'}. Install again."
    # Settings may come from anyone's repository, so only our own command is ever run.
    if any(launch != _launch(home) for launch in launches):
        yield "The hooks name another Python or another folder than this one. Install again."
    elif failure := _trial(home):
        yield f"The hook does not start: {failure}"


def _trial(home: Home) -> str:
    event = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {}}
    command = hook_arguments(home)
    run = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
    return run.stderr.strip().rpartition("\n")[2] or "no message" if run.returncode else ""


def _is_ours(hook: Settings) -> bool:
    return f"-m {_MODULE}" in str(hook.get("command")) or repr(_MODULE) in str(hook.get("args"))


def _read(path: Path) -> Settings:
    settings = read_json(path) if path.exists() and path.stat().st_size else {}
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(
        _is_objects(groups) and all(_is_objects(group.get("hooks", [])) for group in groups)
        for groups in hooks.values()
    ):
        raise UsageError(f"{path} does not have the shape of Claude Code settings. Repair it.")
    return dict(settings)


def _is_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _without_ours(settings: Settings) -> Settings:
    for event, groups in list(settings.get("hooks", {}).items()):
        for group in [group for group in groups if any(map(_is_ours, group.get("hooks", [])))]:
            group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                del settings["hooks"][event]
            if not settings["hooks"]:
                del settings["hooks"]
    return settings


def _save(path: Path, settings: Settings) -> bool:
    """Write changed settings, after a backup that never replaces an older one."""
    if settings == _read(path):
        return False
    backup = None
    if path.exists():
        names = (Path(f"{path}.sabot-backup{f'.{n}' if n else ''}") for n in count())
        backup = shutil.copy2(path, next(name for name in names if not os.path.lexists(name)))
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    write_atomically(path.resolve(), text.encode())
    if backup:
        shutil.copymode(backup, path)
    return True
