"""What left a run of a user's own pipeline, besides the tool calls among its events."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from sabot.trace.fields import Json, one_of, optional, required, strings

Criterion = Literal["passes", "expected"]


@dataclass(frozen=True)
class Delivery:
    replies: tuple[Any, ...] = ()
    """One for each turn that ended. A transcript is a list of `{"role", "content"}`."""
    printed: str = ""
    """Kept only for a target that returned nothing, or just an exit code."""
    observes: bool = False
    observed: Any = None
    """What `observe` returned, if `observes`."""
    criterion: Criterion | None = None
    """Which of the user's tests gave the run's `passed`."""
    clock: tuple[str, ...] = ()
    """The times in it, and in the run's tool calls, that showed the run's own clock."""

    def to_json(self) -> Json:
        return {**vars(self), "replies": list(self.replies), "clock": list(self.clock)}

    @classmethod
    def from_json(cls, data: Json) -> Delivery:
        return cls(
            replies=tuple(required(data, "replies", list)),
            printed=optional(data, "printed", str, ""),
            observes=optional(data, "observes", bool, False),
            observed=data.get("observed"),
            criterion=data.get("criterion") and one_of(data, "criterion", Criterion),
            clock=strings(data, "clock"),
        )
