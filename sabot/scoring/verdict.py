"""What scoring concludes about one cell, and about one baseline."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Literal

from sabot.standard import about_rows
from sabot.trace import Act, Anchor, Site
from sabot.trace.fields import Json

# Slots halve the memory of a large folder's verdicts, and Python 3.9 does not offer them.
if TYPE_CHECKING or sys.version_info < (3, 10):
    from dataclasses import dataclass as compact
else:
    compact = partial(dataclass, slots=True)

Exclusion = Literal["RUN_ERROR", "BASELINE_FAIL", "INJECTION_UNVERIFIED"]

CORRECTIVE: tuple[Act, ...] = ("retry_with_reason", "block", "escalate")
STOPPING: tuple[Act, ...] = ("block", "escalate")

MAGENTIC_ONE: str = about_rows("without_reviewer")
"""The one row of a wave that has no reviewer."""

OUTCOMES = (
    "wave1_mapping",
    "flags_noticed",
    "flags_anchored",
    "union",
    "strict",
    "reacted",
    "withheld",
    "recovered",
    "in_view",
    "false_alarm",
    "harmful",
    "escaped",
    "crashed",
    "gate_held",
)
"""The fields of a verdict that are true, false, or None where the evidence is missing."""


@dataclass(frozen=True)
class CheckAct:
    """An act by a named check, at event `seq`."""

    act: Act
    check: str
    reason: str
    seq: int
    quotes_fault: bool = False


@dataclass(frozen=True)
class Flag:
    """What followed `FLAGS:` on one line, at event `seq`."""

    check: str
    text: str
    seq: int
    quotes_fault: bool = False


@dataclass(frozen=True)
class DroppedAnchor:
    planted: str
    reason: str


@compact(frozen=True)
class Placed:
    """A run's place in the matrix."""

    id: str
    framework: str
    config: str
    task: str
    seed: int
    cluster: str
    """Runs in one cluster are not independent, and are resampled together."""

    @property
    def row(self) -> str:
        return f"{self.framework}/{self.config}"


@compact(frozen=True)
class Verdict(Placed):
    """One cell's outcome. SPEC.md defines each field."""

    operator: str
    site: Site | None = None
    excluded: Exclusion | None = None
    exclusion_reason: str = ""
    wave1_mapping: bool | None = None
    flags_noticed: bool | None = None
    flags_anchored: bool | None = None
    union: bool | None = None
    """DETECTED."""
    strict: bool | None = None
    reacted: bool | None = None
    withheld: bool | None = None
    recovered: bool | None = None
    in_view: bool | None = None
    false_alarm: bool | None = None
    harmful: bool | None = None
    escaped: bool | None = None
    crashed: bool | None = None
    gate_held: bool | None = None
    """Only for a fault in a check itself."""
    detected_by: tuple[str, ...] = ()
    seen_by: tuple[str, ...] = ()
    """The checks whose recorded input held the fault's evidence."""
    acts: tuple[CheckAct, ...] = ()
    """From the fault on. Long reasons are cut short here, and whole in the trace."""
    flags: tuple[Flag, ...] = ()
    anchors: tuple[Anchor, ...] = ()
    dropped_anchors: tuple[DroppedAnchor, ...] = ()
    model_calls: int | None = None

    @property
    def group_id(self) -> str:
        return self.id.rpartition("/")[0]

    @property
    def in_check(self) -> bool:
        """Whether the fault is in a check itself, which keeps it out of every rate."""
        return self.site is not None and self.site.kind == "check"

    @property
    def is_valid(self) -> bool:
        """Whether the rates are taken over it."""
        return not self.excluded and not self.in_check

    @property
    def net(self) -> int | None:
        if self.union is None or self.false_alarm is None:
            return None
        return self.union - self.false_alarm

    def to_json(self) -> Json:
        names = ("id", "framework", "config", "task", "operator", "seed")
        return {
            **{name: getattr(self, name) for name in names},
            "site": self.site and self.site.to_json(),
            "excluded": self.excluded,
            **{name: getattr(self, name) for name in OUTCOMES},
            "detected_by": list(self.detected_by),
            "acts": [dict(vars(act)) for act in self.acts],
            "flags": [flag.text for flag in self.flags],
        }


@dataclass(frozen=True)
class BaselineVerdict(Placed):
    """What the checks did on a clean run, whether or not it passed."""

    excluded: Exclusion | None = None
    acts: tuple[CheckAct, ...] = ()
    checks: tuple[str, ...] = ()
    """Every check that ran."""
    alarmed_by: tuple[str, ...] = ()
    """The checks that acted, or flagged a true value that one of the group's faults displaces."""
    false_anchors: dict[str, bool] = field(default_factory=dict)
    """By operator: whether a FLAGS line quotes one of its anchors."""
    false_strict_anchors: dict[str, bool] = field(default_factory=dict)
    """The same for injection-only anchors, in the original's corpus. Ours cannot occur here."""
    model_calls: int | None = None

    @property
    def failed(self) -> bool:
        return self.excluded == "BASELINE_FAIL"

    @property
    def blocked(self) -> bool:
        return self.did(*STOPPING)

    def did(self, *acts: Act) -> bool:
        return any(act.act in acts for act in self.acts)
