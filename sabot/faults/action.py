"""What every action is: where it can be planted, and what it does to the work at its site."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from sabot.faults.place import Place
from sabot.trace import Anchor, Site, SiteKind
from sabot.trace.events import RequestedCall
from sabot.trace.fields import Json

Span = Literal["once", "judgement", "retries", "run"]
"""How long a fault holds: for one pass of its site, until a check's next judgement, for every
retry of that pass, or for all that the agent does there in the rest of the run."""


class NotPlantableError(Exception):
    """The operator suits this kind of site, but cannot be planted here. The message says why."""


class OperatorError(Exception):
    """A user's operator has a bug. That is no failure of the pipeline."""


@dataclass(frozen=True, kw_only=True)
class Variant:
    """One concrete fault that an action can plant at a place."""

    label: str = ""
    """Ends the cell's id, and tells the variants of one place apart."""
    values: Json = field(default_factory=dict)
    anchors: tuple[Anchor, ...] = ()
    note: str = ""
    site: Site | None = None
    """Where it goes, if that is not the site that was asked about."""
    spare: bool = False
    """Whether it gets a cell only when that cell is asked for by name. These come last."""


@dataclass(frozen=True, kw_only=True)
class StandIn:
    """What a caller gets in place of the work, which then does not run."""

    result: Any = None
    error: Exception | None = None
    is_report: bool = True
    """False if the result already has the type that the work itself returns."""


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    """The parts of a request that a fault may change, whatever its wire format."""

    model: str
    tools: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ModelReply:
    """A model's reply, whatever its wire format. It is the value that passes a model's site."""

    text: str = ""
    tool_calls: tuple[RequestedCall, ...] = ()
    """Their arguments are JSON text."""
    stop: Literal["length", "refusal"] | None = None
    """Set by a fault, which thereby asks for the format's own way to say so."""
    served: str | None = None
    usually_served: str | None = None
    """If the request now names another model: the one that answered it in the clean run."""
    arguments_are_text: bool = True
    """False where the format carries them as an object, which cannot be broken."""


@dataclass(frozen=True, kw_only=True)
class Visit:
    """One pass of a site, before its work has run."""

    given: Any = None
    """A tool's arguments as JSON data, or a `ModelRequest`."""
    receipt: Callable[[], StandIn | None] = lambda: None
    """Looks up what a write tool answered in the clean run."""

    @property
    def is_model_call(self) -> bool:
        return isinstance(self.given, ModelRequest)


class Action(BaseModel):
    """What a fault does. Its fields are the fault's stored `values`.

    An instance serves one run, so it may keep what it has seen in private attributes.
    """

    model_config = ConfigDict(frozen=True)

    name: ClassVar[str]
    """The fault's stored `action`."""
    sites: ClassVar[tuple[SiteKind, ...]]
    planned: ClassVar[tuple[str, ...]] = ()
    """The fields that only a clean run can fill in, so that `sabot.plant` must be given them."""
    every_pass: ClassVar[bool] = True
    """False if only the first pass of a site is worth a cell."""
    must_run: ClassVar[bool] = False
    """Whether the tool at its site must really run, and so must be sandboxed."""

    lasting: bool = False
    """Whether the fault lands again on every retry of its site."""

    @property
    def span(self) -> Span:
        return "retries" if self.lasting else "once"

    @property
    def executions(self) -> int:
        """How often the tool at its site runs for one call."""
        return 1

    @property
    def functions(self) -> tuple[str, ...]:
        """The user's functions that it calls, as `module:name`."""
        return ()

    def variants(self, place: Place) -> Iterable[Variant]:
        """Yield the faults to plant at a place of a clean run. May raise NotPlantableError."""
        return [Variant()]

    def before(self, visit: Visit) -> StandIn | None:
        """Answer in place of the work, or return None to let it run."""
        return None

    def request(self, request: ModelRequest) -> ModelRequest:
        """Return a model's request as it is to be sent."""
        return request

    def after(self, value: Any) -> Any:
        """Return what passes on in place of `value`, or `value` itself if nothing changes.

        A `StandIn` with an error makes the work raise, although it has run.
        """
        return value

    def awaits(self, given: Any) -> bool:
        """Whether a later call of the same tool, with these arguments, is the fault's to answer."""
        return False

    def is_meant_for(self, value: Any) -> bool:
        """Whether `value` holds the very thing that the fault was planned on."""
        return True

    def proof(self, before: Any, after: Any) -> Json:
        """Describe a change for the trace. An empty description says that nothing landed."""
        return {"before": before, "after": after}
