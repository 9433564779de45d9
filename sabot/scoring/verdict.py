"""What scoring concludes about one cell, and about one baseline."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Literal, get_args

from sabot.standard import about_rows
from sabot.trace import Act, Anchor, Site
from sabot.trace.fields import Json

# Slots halve the memory of a large folder's verdicts, and Python 3.9 does not offer them.
if TYPE_CHECKING or sys.version_info < (3, 10):
    from dataclasses import dataclass as compact
else:
    compact = partial(dataclass, slots=True)

Exclusion = Literal["RUN_ERROR", "BASELINE_FAIL", "INJECTION_UNVERIFIED"]

Outcome = Literal[
    "escaped", "unknown", "crashed", "declined", "harmless", "caught", "not_landed", "excluded"
]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
"""A cell whose samples differ gets the first that one of them has."""
DOUBTS: tuple[Outcome, ...] = ("unknown", "not_landed")

DeviationKind = Literal["wrong", "missing", "unclear", "reworded", "notice", "remark", "hedged"]
"""The last three read a reply as a whole. A `notice` says that there is no answer, a `remark`
stands beside the right answer, and a `hedged` reply may be a notice or a wrong answer."""

CORRECTIVE: tuple[Act, ...] = ("retry_with_reason", "block", "escalate")
STOPPING: tuple[Act, ...] = ("block", "escalate")

MAGENTIC_ONE: str = about_rows("without_reviewer")
"""The one row of a wave that has no reviewer."""

MEASURES = (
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
class Deviation:
    """One way in which a delivery differs from the clean one. An empty value was not there."""

    kind: DeviationKind
    fact: str
    """A field's path, or words such as "a number"."""
    before: str
    after: str
    where: str = ""
    """Such as "the reply" or "the call to pay"."""
    advice: str = ""

    @property
    def sentence(self) -> str:
        if self.fact == "a write":
            made = f"{self.after} is a write that the clean run did not make."
            return made if self.after else f"The clean run's write {self.before} was not made."
        before, after = (repr(value) if value else "nothing" for value in (self.before, self.after))
        return f"In {self.where}, {self.fact} changed from {before} to {after}."

    def as_a(self, kind: DeviationKind, advice: str) -> Deviation:
        return replace(self, kind=kind, advice=advice)

    def to_json(self) -> Json:
        return {"fact": self.fact, "from": self.before, "to": self.after, "where": self.where}


CauseKind = Literal[
    "value",
    "gate",
    "tool_failure",
    "addition",
    "lost_write",
    "repeated_write",
    "model_reply",
    "handoff",
    "other",
]


@dataclass(frozen=True)
class Cause:
    """What let a fault escape."""

    kind: CauseKind
    subject: str
    """The tool, step or check at which it began."""
    value: str = ""
    """Such as "the account". It is empty for a value that stands in a longer text."""
    write: str = ""
    """The write tool that it reached, if any."""
    checks: tuple[str, ...] = ()
    """The checks that the value passed on its way."""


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
    """What one cell came to. SPEC.md defines each field."""

    operator: str
    site: Site | None = None
    excluded: Exclusion | None = None
    exclusion_reason: str = ""
    outcome: Outcome = "unknown"
    reason: str = ""
    """Why it has that outcome, in a sentence or two."""
    deviation: Deviation | None = None
    """The change in the delivery on which the outcome rests, if there is one."""
    cause: Cause | None = None
    """Only for an escape."""
    ignored_objection: str = ""
    """Says so if a check's model objected and the code went on."""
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
    reached: tuple[str, ...] | None = None
    """The checks that ran after the fault."""
    model_calls: int | None = None
    samples: tuple[Verdict, ...] = ()
    """Each sample's verdict, if there are several. The other fields are then the worst one's."""
    sample: int = 0

    @property
    def runs(self) -> tuple[Verdict, ...]:
        return self.samples or (self,)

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

    def excluded_as(self, code: Exclusion, reason: str) -> Verdict:
        outcome: Outcome = "not_landed" if code == "INJECTION_UNVERIFIED" else "excluded"
        return replace(self, excluded=code, exclusion_reason=reason, outcome=outcome, reason=reason)

    def to_json(self) -> Json:
        names = ("id", "framework", "config", "task", "operator", "seed")
        return {
            **{name: getattr(self, name) for name in names},
            "site": self.site and self.site.to_json(),
            "excluded": self.excluded,
            **{name: getattr(self, name) for name in MEASURES},
            "detected_by": list(self.detected_by),
            "acts": [dict(vars(act)) for act in self.acts],
            "flags": [flag.text for flag in self.flags],
            "outcome": self.outcome,
            "reason": self.reason,
            "changed": self.deviation and self.deviation.to_json(),
            **({"samples": count_outcomes(self.samples)} if self.samples else {}),
        }


def count_outcomes(cells: Iterable[Verdict]) -> dict[Outcome, int]:
    counts = Counter(cell.outcome for cell in cells)
    return {outcome: counts[outcome] for outcome in OUTCOMES}


@dataclass(frozen=True)
class BaselineVerdict(Placed):
    """What the checks did on a clean run, whether or not it passed."""

    excluded: Exclusion | None = None
    acts: tuple[CheckAct, ...] = ()
    checks: tuple[str, ...] = ()
    """Every check that ran."""
    alarmed_by: tuple[str, ...] = ()
    """The checks that acted, or flagged a true value that one of the group's faults displaces."""
    failed_tools: tuple[str, ...] = ()
    """The tools that raised, or answered with an error."""
    answers_what_it_must_refuse: bool = False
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
