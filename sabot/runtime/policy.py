"""What a run of a user's own pipeline adds to a plain one. By default, nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sabot.trace import Event, Site


class HaltedError(Exception):
    """Sabot ended the run, and nothing that the pipeline does next is recorded."""


@dataclass(frozen=True, kw_only=True)
class ToolAnswer:
    """What a tool returned or raised."""

    result: Any = None
    error: Exception | None = None
    stubbed: bool = False
    """Whether it was recorded for other arguments than the ones that it now answers."""

    def give(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.result


class Watcher:
    """Follows a run from within, and may stop it by raising. By default it does nothing."""

    def asked(self, request: object) -> None:
        """The pipeline is given a turn."""

    def returning(self, answer: object) -> None:
        """The pipeline is about to give its answer."""

    def calling(self, tool: str, arguments: object) -> None:
        """A tool is about to run, or to be answered for."""

    def sending(self, step: str, value: object) -> None:
        """A step's own code has returned, and nothing has carried its output anywhere yet."""

    def catch_up(self) -> None:
        """Events were recorded, and the pipeline is about to act on them."""


class RunPolicy:
    """Lets every tool run, and knows of no check."""

    tests_routes = False
    """Whether routes are sites. The traces of the benchmark's waves are registered without them."""
    approver: Callable[[Any], Any] | None = None
    """Answers a pause in a person's place. It gets the request, and returns the decision."""
    case: str | None = None
    """The same in all runs on one input, whose model requests may differ in volatile parts."""

    def is_check(self, agent: str, *, native: bool = False) -> bool:
        """Whether `agent` has check sites. A `native` one is a check by its framework's word."""
        return False

    def recorded_answer(self, tool: str, arguments: Any) -> ToolAnswer | None:
        """Answer for a tool that must not run, or return None to let it. May halt the run."""
        return None

    def receipt(self, tool: str, arguments: Any) -> ToolAnswer | None:
        """Return what the tool answered in the baseline, for a fault that skips it."""
        return None

    def executed(self, tool: str, arguments: Any, answer: ToolAnswer) -> None:
        """A tool really ran."""

    def passing(self, site: Site, value: Any) -> None:
        """A tool's result or a handoff, while it still has its own type."""

    def saw(self, event: Event) -> None:
        """An event was recorded, on the thread where it happened."""

    def exists(self, kind: Literal["tool", "step"], names: Iterable[str]) -> None:
        """The pipeline has these parts, whether or not this run reaches them."""

    def unread_model_call(self, address: str) -> None:
        """A model is about to be called in a way that Sabot cannot read. May halt the run."""

    def unmetered_call(self, address: str) -> None:
        """A model that holds no conversation, such as one for embeddings, is about to be called."""

    def cannot_fault(self, place: str, reason: str) -> None:
        """The pipeline has a part that Sabot sees, and that no fault can reach."""

    def holds_back(self, tool: str) -> bool:
        """Whether a record answers for the tool in runs with a fault."""
        return False

    def saves(self, file: Path) -> None:
        """The framework is about to write the pipeline's work to this file, outside any tool."""
