"""The places in a pipeline at which guards can stand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sabot.guards.guard import Guard, require_guards

Moment = Literal[
    "before_tool", "after_tool", "before_step", "after_step", "after_model", "on_return"
]


class Point(NamedTuple):
    """A moment in a run, at the tool or step of that name."""

    moment: Moment
    name: str = ""


@dataclass(frozen=True)
class Post:
    point: Point
    guards: Sequence[Guard]

    def __post_init__(self) -> None:
        require_guards(self.guards)


def before_tool(tool: str, *guards: Guard) -> Post:
    """Judge a call's arguments, before the tool runs."""
    return Post(Point("before_tool", tool), guards)


def after_tool(tool: str, *guards: Guard) -> Post:
    """Judge what a tool returned, before its caller gets it."""
    return Post(Point("after_tool", tool), guards)


def before_step(step: str, *guards: Guard) -> Post:
    """Judge what a node, an agent or a named function is given."""
    return Post(Point("before_step", step), guards)


def after_step(step: str, *guards: Guard) -> Post:
    """Judge what a step hands on."""
    return Post(Point("after_step", step), guards)


def after_model(step: str, *guards: Guard) -> Post:
    """Judge the last reply of a step's model, before any tool or step acts on it."""
    return Post(Point("after_model", step), guards)


def on_return(*guards: Guard) -> Post:
    """Judge the pipeline's answer, before its caller gets it."""
    return Post(Point("on_return"), guards)
