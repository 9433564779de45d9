"""An installation's files, and its config: KEY=value lines that are parsed and never executed."""

# Importing pathlib would slow every hook call.
# ruff: noqa: PTH118
import os
from typing import NamedTuple

from sabot.closeout.sources.text import read_text
from sabot.errors import UsageError, unknown_name

CONFIG_VERSION = "2"
QUIET = "default"
"""The category that runs every rule, and reports only blocks and a project's own rules."""
CHOICES = {
    "mode": ("enforce", "observe"),
    "loop_guard": ("release", "strict"),
    "tamper_guard": ("on", "off"),
    "telemetry": ("off", "on"),
}


class Home(NamedTuple):
    """Where a project keeps the checker's files."""

    project: str

    def path(self, *parts: str) -> str:
        return os.path.join(self.project, ".claude", "sabot", *parts)

    @property
    def config(self) -> str:
        return self.path("closeout.conf")

    @property
    def rules(self) -> str:
        return self.path("rules.json")

    @property
    def telemetry(self) -> str:
        return self.path("state", "telemetry.jsonl")

    @property
    def settings(self) -> list[str]:
        names = ("settings.json", "settings.local.json")
        return [os.path.join(self.project, ".claude", name) for name in names]


class HookConfig(NamedTuple):
    version: str = CONFIG_VERSION
    mode: str = "enforce"
    loop_guard: str = "release"
    tamper_guard: str = "on"
    telemetry: str = "off"
    categories: str = QUIET
    rule_pack_hash: str = ""

    @property
    def category_names(self) -> list[str]:
        """The categories that are checked."""
        return ["all" if name == QUIET else name for name in self._named]

    @property
    def _named(self) -> list[str]:
        return self.categories.replace(",", " ").split()

    def asks_for(self, category: str) -> bool:
        return category in self._named or "all" in self._named

    def validated(self, source: str) -> "HookConfig":
        if self.version != CONFIG_VERSION:
            raise UsageError(f"{source} has version {self.version!r}. Upgrade Sabot to read it.")
        for key, choices in CHOICES.items():
            if getattr(self, key) not in choices:
                raise UsageError(f"{source}: {unknown_name(key, getattr(self, key), choices)}")
        return self

    def to_text(self) -> str:
        lines = (f"{key.upper()}={value}\n" for key, value in self._asdict().items())
        return "# Settings of Sabot's closeout hooks.\n" + "".join(lines)


def read_config(path: str) -> HookConfig:
    values: dict[str, str] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        key, equals, value = (part.strip() for part in line.partition("#")[0].partition("="))
        if not key and not equals:
            continue
        if not equals or key.lower() not in HookConfig._fields:
            problem = unknown_name("key", key[:40], map(str.upper, HookConfig._fields))
            raise UsageError(f"{path}, line {number}, should be KEY=value. {problem}")
        if key.lower() in values:
            raise UsageError(f"{path}, line {number}, sets {key} again. Keep one.")
        values[key.lower()] = value.strip("\"'")
    if "version" not in values:
        raise UsageError(f"{path} has no VERSION line. Delete it and install again.")
    if values["version"] == "1":
        # Version 1 wrote "all" when nothing had been asked for.
        named = values.get("categories", "all")
        values |= {"version": CONFIG_VERSION, "categories": QUIET if named == "all" else named}
    return HookConfig(**values).validated(path)
