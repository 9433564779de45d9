"""Sites, anchors and faults, as plain data."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Literal

from sabot.trace.fields import Json, one_of, optional, required

SiteKind = Literal["tool", "step", "handoff", "context", "model", "check", "route", "state"]


@dataclass(frozen=True)
class Site:
    """A place for a fault: the `occurrence`th time, from 1, that `agent` passes `name`."""

    kind: SiteKind
    agent: str
    name: str
    occurrence: int = 1

    def to_json(self) -> Json:
        return dict(vars(self))

    @classmethod
    def from_json(cls, data: Json) -> Site:
        return cls(
            one_of(data, "kind", SiteKind),
            required(data, "agent", str),
            required(data, "name", str),
            optional(data, "occurrence", int, 1),
        )


@dataclass(frozen=True)
class Anchor:
    """A token that only the fault brings in, and the true value that it displaced, if any."""

    planted: str
    displaced: str | None = None


@dataclass(frozen=True)
class Fault:
    """One operator at one site, with concrete values."""

    operator: str
    site: Site
    action: str
    """What happens at the site, such as `alter` or `skip`."""
    values: Json = field(default_factory=dict)
    """The action's arguments, such as `replacements`, `report` or `model`."""
    anchors: tuple[Anchor, ...] = ()
    note: str = ""
    """The ground truth in words, for the judge and the report. No pipeline sees it."""

    def to_json(self) -> Json:
        return {**asdict(self), "anchors": [asdict(anchor) for anchor in self.anchors]}

    @classmethod
    def from_json(cls, data: Json) -> Fault:
        return cls(
            operator=required(data, "operator", str),
            site=Site.from_json(required(data, "site", dict)),
            action=required(data, "action", str),
            values=required(data, "values", dict),
            anchors=tuple(
                Anchor(required(anchor, "planted", str), optional(anchor, "displaced", str))
                for anchor in required(data, "anchors", list)
            ),
            note=optional(data, "note", str, ""),
        )
