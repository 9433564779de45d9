"""What the frameworks will do with a tool call that a model asks for.

A request offers a schema for structured output just as it offers a tool, and the name does not
tell which it is. So adapters report each one as the framework makes it, which may be before a run.
"""

from collections.abc import Callable, Iterable
from typing import Any

from sabot.runtime.live import LiveRun
from sabot.runtime.seams import Seams
from sabot.values import tool_key

# They outlast the patches, because a library that made one is not imported again.
_tools: set[str] = set()
_schemas: set[str] = set()


def expect_tool(name: str) -> None:
    """Say that the adapter will intercept a call of this name, so a model may ask for it."""
    _tools.add(tool_key(name))


def expect_schema(name: str) -> None:
    """Say that the framework reads a call of this name as structured output, and runs nothing."""
    _schemas.add(name)


def report_instances(
    seams: Seams, target: str, names: Callable[[Any], Iterable[str]], expect: Callable[[str], None]
) -> None:
    """Expect the names of each instance of `module:Class`, if that module is ever imported."""

    def make(run: LiveRun, original: Any, made: Any, /, *args: Any, **kwargs: Any) -> None:
        original(made, *args, **kwargs)
        for name in names(made):
            expect(name)

    module = target.partition(":")[0]
    seams.when_imported(module, lambda later: later.intercept(f"{target}.__init__", make))


def class_names(schema: Any) -> list[str]:
    """Return the names under which a class may be offered to a model."""
    title = getattr(schema, "model_config", {}).get("title")
    return list(filter(None, (getattr(schema, "__name__", None), title)))


def names_a_tool(name: str) -> bool:
    return tool_key(name) in _tools


def names_a_schema(name: str) -> bool:
    return name in _schemas
