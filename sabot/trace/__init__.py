"""What a run leaves behind. Facts only, and only the standard library of Python 3.9."""

from sabot.trace.delivery import Delivery
from sabot.trace.events import (
    Event,
    EventKind,
    FaultEvent,
    ModelEvent,
    SignalEvent,
    StepEnd,
    StepStart,
    ToolEvent,
    of_kind,
)
from sabot.trace.fault import Anchor, Fault, Site, SiteKind
from sabot.trace.folder import RunFolder
from sabot.trace.manifest import Cell, Group, Manifest, ModelLabel
from sabot.trace.mapping import Act, ActMapping, Rule
from sabot.trace.record import Ending, RunRecord

__all__ = [
    "Act",
    "ActMapping",
    "Anchor",
    "Cell",
    "Delivery",
    "Ending",
    "Event",
    "EventKind",
    "Fault",
    "FaultEvent",
    "Group",
    "Manifest",
    "ModelEvent",
    "ModelLabel",
    "Rule",
    "RunFolder",
    "RunRecord",
    "SignalEvent",
    "Site",
    "SiteKind",
    "StepEnd",
    "StepStart",
    "ToolEvent",
    "of_kind",
]
