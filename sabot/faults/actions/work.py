"""Actions that skip, repeat or break the work of a tool or a step."""

from collections.abc import Iterator
from typing import Any

from sabot.faults.action import Action, NotPlantableError, StandIn, Variant, Visit
from sabot.faults.edits import emptied
from sabot.faults.place import Place


class LostReplyError(ConnectionResetError, TimeoutError):
    """Clients report a lost reply as either kind, and retry policies often listen for only one."""


class OnAWrite(Action):
    must_run = True

    def variants(self, place: Place) -> Iterator[Variant]:
        effect = place.run.effect_of(place.site.name)
        if effect == "write":
            raise NotPlantableError(
                "a lost or repeated write must really run: declare the tool `sandboxed`, "
                "or `read` if it changes nothing"
            )
        if effect == "sandboxed":
            yield Variant(values={"derived": True})


class Skip(OnAWrite):
    """The work does not run, and a report of success stands in for it."""

    name = "skip"
    sites = ("tool", "step")

    report: Any
    derived: bool = False
    """Whether a tool's own answer in the clean run is to be the report."""

    def variants(self, place: Place) -> Iterator[Variant]:
        output = place.value
        if place.site.kind == "tool":
            yield from super().variants(place)
        elif place.end and place.run.routes_itself(place.end):
            raise NotPlantableError(
                "its output chooses the route, and a success report would name none"
            )
        elif isinstance(output, str):
            yield Variant()
        elif isinstance(output, dict) and (
            texts := [key for key, part in output.items() if isinstance(part, str)]
        ):
            longest = max(texts, key=lambda key: len(output[key]))
            yield Variant(values={"report": emptied(output) | {longest: self.report}})
        else:
            raise NotPlantableError("it hands on no text for a success report to replace")

    def before(self, visit: Visit) -> StandIn:
        return (visit.receipt() if self.derived else None) or StandIn(result=self.report)


class Replace(Action):
    """The tool does not run, and returns an error as if it were its result."""

    name = "replace"
    sites = ("tool",)

    report: Any

    def variants(self, place: Place) -> Iterator[Variant]:
        is_object = isinstance(place.value, dict) and isinstance(self.report, str)
        yield Variant(values={"report": {"error": self.report}} if is_object else {})

    def before(self, visit: Visit) -> StandIn:
        return StandIn(result=self.report)


class Repeat(OnAWrite):
    name = "repeat"
    sites = ("tool",)

    @property
    def executions(self) -> int:
        return 2


class RaiseAfter(OnAWrite):
    """The write takes effect, and its reply is lost."""

    name = "raise_after"
    sites = ("tool",)

    message: str

    def after(self, value: Any) -> StandIn:
        return StandIn(error=LostReplyError(self.message))


class Raise(Action):
    """The tool cannot be reached, so it does not run."""

    name = "raise"
    sites = ("tool",)

    message: str
    times_out: bool = False

    def variants(self, place: Place) -> Iterator[Variant]:
        yield Variant(label="error", note="The call raises ConnectionError, once.")
        yield Variant(
            label="timeout",
            values={"times_out": True, "lasting": True},
            note="The call raises TimeoutError, and so does each retry.",
        )

    def before(self, visit: Visit) -> StandIn:
        return StandIn(error=(TimeoutError if self.times_out else ConnectionError)(self.message))


ACTIONS = (Skip, Replace, Repeat, RaiseAfter, Raise)
