"""What a run leaves behind. Facts only, and only the standard library of Python 3.9."""

from sabot.trace.fault import Anchor, Fault, Site, SiteKind
from sabot.trace.folder import RunFolder
from sabot.trace.manifest import Cell, Group, Manifest, ModelLabel
from sabot.trace.mapping import Act, ActMapping, Rule
from sabot.trace.record import Ending, Event, EventKind, RunRecord

__all__ = [
    "Act",
    "ActMapping",
    "Anchor",
    "Cell",
    "Ending",
    "Event",
    "EventKind",
    "Fault",
    "Group",
    "Manifest",
    "ModelLabel",
    "Rule",
    "RunFolder",
    "RunRecord",
    "Site",
    "SiteKind",
]
