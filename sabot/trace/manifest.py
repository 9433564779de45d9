"""What a run folder set out to do: enough to score it anywhere, and to see what is missing."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from sabot.trace.details import AuditDetails, WaveDetails
from sabot.trace.fault import Fault
from sabot.trace.fields import Json, optional, required, strings
from sabot.trace.mapping import ActMapping

MANIFEST_FORMAT = "sabot.manifest/1"
GROUP_FORMAT = "sabot.group/1"


@dataclass(frozen=True)
class Cell:
    id: str
    """Its group's id, a slash and a name, as in `FRAMEWORK/default/T1/seed11/O1`."""
    fault: Fault


@dataclass(frozen=True)
class Group:
    """A baseline and its cells. Groups with one task and seed share a task instance."""

    id: str
    framework: str
    config: str
    task: str
    seed: int
    cells: tuple[Cell, ...] = ()
    checks_off: bool = False
    """Whether the baseline and each cell also run with every check forced to approve."""
    details: Json = field(default_factory=dict)
    """Whatever else the planner wants to keep with the group."""
    samples: int = 1
    """How often the baseline and each cell are run, each time with model replies of their own."""
    refuse: bool = False
    """Whether the right behaviour is to turn the case down."""

    @property
    def row(self) -> str:
        return f"{self.framework}/{self.config}"

    @property
    def baseline_id(self) -> str:
        return f"{self.id}/baseline"

    def to_json(self) -> Json:
        cells = [{"id": cell.id, "fault": cell.fault.to_json()} for cell in self.cells]
        # Left out when unset, so that a group of the first release is stored as it was then.
        unset = {"samples": self.samples == 1, "refuse": not self.refuse}
        fields = {key: value for key, value in vars(self).items() if not unset.get(key)}
        return {"format": GROUP_FORMAT, **fields, "cells": cells}

    @classmethod
    def from_json(cls, data: Json) -> Group:
        return cls(
            id=required(data, "id", str),
            framework=required(data, "framework", str),
            config=required(data, "config", str),
            task=required(data, "task", str),
            seed=required(data, "seed", int),
            cells=tuple(
                Cell(required(cell, "id", str), Fault.from_json(required(cell, "fault", dict)))
                for cell in required(data, "cells", list)
            ),
            checks_off=optional(data, "checks_off", bool, False),
            details=optional(data, "details", dict, {}),
            samples=optional(data, "samples", int, 1),
            refuse=optional(data, "refuse", bool, False),
        )


@dataclass(frozen=True)
class ModelLabel:
    """How the pipeline's model is named wherever a result is shown."""

    name: str
    lineage: str | None = None
    scripted: bool = False
    replayed: bool = False
    """Whether its answers came from a shipped recording."""
    downgrade: str | None = None

    @classmethod
    def from_json(cls, data: Json) -> ModelLabel:
        return cls(
            required(data, "name", str),
            optional(data, "lineage", str),
            optional(data, "scripted", bool, False),
            optional(data, "replayed", bool, False),
            optional(data, "downgrade", str),
        )


@dataclass(frozen=True)
class Manifest:
    title: str
    model: ModelLabel
    mappings: dict[str, ActMapping]
    """By row, which is `FRAMEWORK/CONFIG`."""
    groups: tuple[str, ...] = ()
    """Group ids, in the order in which they are shown."""
    wave: int | None = None
    """None for a user's own pipeline."""
    registered_seeds: tuple[int, ...] = ()
    versions: dict[str, str] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)
    """A name or hash for each thing that the runs depend on. A change forbids resuming."""
    details: WaveDetails | AuditDetails | None = None

    @property
    def wave_details(self) -> WaveDetails:
        return self.details if isinstance(self.details, WaveDetails) else WaveDetails()

    @property
    def audit_details(self) -> AuditDetails:
        return self.details if isinstance(self.details, AuditDetails) else AuditDetails()

    def to_json(self) -> Json:
        return {
            "format": MANIFEST_FORMAT,
            **vars(self),
            "model": asdict(self.model),
            "mappings": {row: mapping.to_json() for row, mapping in self.mappings.items()},
            "groups": list(self.groups),
            "registered_seeds": list(self.registered_seeds),
            "details": self.details.to_json() if self.details else {},
        }

    @classmethod
    def from_json(cls, data: Json) -> Manifest:
        mappings = required(data, "mappings", dict)
        wave, details = optional(data, "wave", int), optional(data, "details", dict, {})
        kind = AuditDetails if wave is None else WaveDetails
        return cls(
            title=required(data, "title", str),
            model=ModelLabel.from_json(required(data, "model", dict)),
            mappings={row: ActMapping.from_json(mapping) for row, mapping in mappings.items()},
            groups=strings(data, "groups"),
            wave=wave,
            registered_seeds=tuple(optional(data, "registered_seeds", list, ())),
            versions=optional(data, "versions", dict, {}),
            fingerprints=optional(data, "fingerprints", dict, {}),
            details=kind.from_json(details) if details else None,
        )
