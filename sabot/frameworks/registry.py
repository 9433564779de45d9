"""The installed adapters, and the questions that are put to all of them."""

import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

from sabot.errors import UsageError, unknown_name
from sabot.files import read_text
from sabot.frameworks.conversation import Target
from sabot.frameworks.framework import Framework
from sabot.runtime.blame import adapter_code, blaming_slips_in
from sabot.standard import standard_dir
from sabot.trace import ActMapping
from sabot.values import describe_error

Found = TypeVar("Found")

ENTRY_POINTS = "sabot.frameworks"
PLAIN_PYTHON = "python"


@cache
def installed_frameworks() -> tuple[Framework, ...]:
    """Load every adapter, highest priority first. None of them imports its framework yet."""
    found = sorted(map(_load, _entries()), key=lambda f: (-f.priority, f.name))
    names = [framework.name for framework in found]
    if PLAIN_PYTHON not in names:
        raise UsageError(
            "Sabot's own adapters are not registered, so no tool could be held back. "
            "In a checkout of Sabot, run: pip install -e ."
        )
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"Two installed packages each adapt {twice[0]!r}. Uninstall one.")
    return tuple(found)


def framework_named(name: str) -> Framework:
    frameworks = {framework.name: framework for framework in installed_frameworks()}
    if name not in frameworks:
        raise unknown_name("framework", name, frameworks)
    return frameworks[name]


def frameworks_in_use() -> list[Framework]:
    """Return those that this process has imported. One with no packages is always in use."""
    return [
        framework
        for framework in installed_frameworks()
        if not framework.packages or any(name in sys.modules for name in framework.packages)
    ]


def loaded_frameworks() -> list[str]:
    return [framework.name for framework in frameworks_in_use()]


def leading_framework(names: Iterable[str]) -> str:
    """Name the one that shapes a pipeline. The others often come along only with its tools."""
    used = set(names)
    return next((each.name for each in installed_frameworks() if each.name in used), PLAIN_PYTHON)


def unadapted_frameworks() -> list[str]:
    """Name the known agent frameworks that this process has imported, and that have no adapter."""
    lines = read_text(standard_dir("adapters") / "known-frameworks.txt").splitlines()
    adapted = {name.partition(".")[0] for each in frameworks_in_use() for name in each.packages}
    return [line for line in lines if line in sys.modules and line.partition(".")[0] not in adapted]


def check_signals() -> list[str]:
    """Return patterns for the signals whose agent is a check by its framework's word."""
    frameworks = installed_frameworks()
    rules = (rule for framework in frameworks for rule in framework.mapping.rules)
    # A rule with a pattern picks its act out of a signal that also has other uses.
    acts = [r.name for r in rules if r.kind == "signal" and r.name != "*" and not r.pattern]
    return [*acts, *(pattern for each in frameworks for pattern in each.check_signals)]


def target_for(obj: Any, *, functions: bool = True) -> Target | None:
    """Return the way to run `obj`. Without `functions`, it must be a framework's pipeline."""
    return _first(lambda each: each.target(obj) if functions or each.packages else None)


def answer_of(result: Any) -> Any:
    """Return what a framework's result or message says, or None if it is no framework's."""
    return _first(lambda framework: framework.answer(result))


def tool_name_of(obj: Any) -> str | None:
    return _first(lambda framework: framework.tool_name(obj))


def watching_adapters() -> AbstractContextManager[None]:
    """Surround a conversation, so that a slip in an adapter's part of it is not the pipeline's."""
    # The adapter for plain Python does nothing but call the user's code.
    return blaming_slips_in([entry.module for entry in _entries() if entry.name != PLAIN_PYTHON])


@cache
def _entries() -> tuple[EntryPoint, ...]:
    return tuple(entry_points(group=ENTRY_POINTS))


def _first(ask: Callable[[Framework], Found | None]) -> Found | None:
    return next(
        (found for found in map(adapter_code(ask), frameworks_in_use()) if found is not None), None
    )


def _load(entry: EntryPoint) -> Framework:
    try:
        given = entry.load()
        return _completed(given() if isinstance(given, type) else given, entry.name)
    except Exception as error:
        raise UsageError(
            f"The adapter {entry.name} ({entry.value}) does not load: {describe_error(error)}. "
            f"Correct it, or uninstall {entry.dist.name if entry.dist else 'its package'}."
        ) from error


def _completed(given: Any, name: str) -> Framework:
    """Give an adapter that is no `Framework` the defaults of whatever members it leaves out."""
    framework = given
    if not isinstance(given, Framework):
        framework = Framework()
        members = {*vars(Framework), *Framework.__annotations__}
        own = {key: getattr(given, key, None) for key in members if not key.startswith("_")}
        vars(framework).update({key: value for key, value in own.items() if value is not None})
    if not hasattr(framework, "name"):
        framework.name = name
    packages = getattr(framework, "packages", None)
    if packages is None or isinstance(packages, str) or any("-" in each for each in packages):
        raise TypeError('`packages` must list modules as they are imported, as in ("my_agents",)')
    if not isinstance(framework.mapping, ActMapping):
        raise TypeError("`mapping` must be a sabot.frameworks.ActMapping")
    return framework  # type: ignore[no-any-return]
