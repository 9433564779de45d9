"""All that a guard may look at: what one step was given, did and handed on."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: Mapping[str, Any]
    result: object
    failed: bool = False


@dataclass(frozen=True, kw_only=True)
class ModelUse:
    """One reply of a model."""

    text: str = ""
    offered: Sequence[str] = ()
    """The tools that the model could call."""
    flaw: str | None = None
    """Why the reply cannot be used, such as "was cut off"."""


@dataclass(frozen=True, kw_only=True)
class StepUse:
    """The latest turn of a step."""

    sent: object = None
    """What its own code returned, before a framework carried that anywhere."""
    output: object = None
    """What it handed on."""
    failed: bool = False
    reply: ModelUse | None = None
    """The last that its model said in that turn."""
    allowed: bool | None = None
    """Whether a person said yes when it last paused to ask. None if it never did."""


@dataclass(frozen=True)
class Work:
    """One step's work. The native forms fill it in from their framework's own messages."""

    result: object
    """What the step handed on, as its receiver has it."""
    tools: Sequence[ToolUse] = field(default=(), kw_only=True)
    """The step's tool calls, in order."""
    context: Sequence[object] = field(default=(), kw_only=True)
    """What it was given to work from: the request, documents, earlier steps' tool results."""
    served: Sequence[str | None] = field(default=(), kw_only=True)
    """The model that each of its replies named."""
    seal: str | None = field(default=None, kw_only=True)
    """`seal(result)`, as the sender computed it."""
    state: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    """Anything else that your own functions need, such as a graph's state."""
    place: str = field(default="", kw_only=True)
    """The tool or step at which the guard stands. Only `sabot.guarding` gives it, and `steps`."""
    steps: Mapping[str, StepUse] = field(default_factory=dict, kw_only=True)
    """Each step that has run so far, by name."""

    @property
    def text(self) -> str:
        return as_text(self.result)

    @property
    def sources(self) -> list[str]:
        """The context, and then each tool's result. A repeated call replaces the earlier one."""
        context = [self.context] if isinstance(self.context, str) else self.context
        results = (use.result for use in last_attempts(self.tools) if not use.failed)
        return [as_text(source) for source in (*context, *results)]


def as_text(value: object) -> str:
    """Give equal values the same text, whatever the order of their keys."""
    if value is None or isinstance(value, str):
        return value or ""
    try:
        return json.dumps(value, ensure_ascii=False, sort_keys=True, default=_plain)
    except (TypeError, ValueError):  # Keys that cannot be sorted, or a cycle.
        return repr(value)


def leaves(value: object) -> Iterator[object]:
    """Yield the texts, numbers and flags of JSON data."""
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(part)
    elif value is not None:
        yield value


def parse_arguments(arguments: object) -> dict[str, Any]:
    """Read a tool call's arguments, which a model may have written badly."""
    try:
        parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def last_attempts(tools: Iterable[ToolUse]) -> Iterable[ToolUse]:
    """Keep only the last of the calls that have one name and the same arguments."""
    return {(use.name, as_text(dict(use.arguments))): use for use in tools}.values()


def _plain(value: Any) -> object:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    return sorted(map(as_text, value)) if isinstance(value, set | frozenset) else str(value)
