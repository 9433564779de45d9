"""What a manifest keeps about a wave, or about a test of a user's own pipeline."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from sabot.trace.fields import Json, optional, required, strings


@dataclass(frozen=True)
class WaveDetails:
    """What a wave was asked for, so that one of its cells can be made again."""

    size: str | None = None
    model: str | None = None
    downgrade_model: str | None = None
    without_guards: tuple[str, ...] = ()

    def to_json(self) -> Json:
        given = {key: value for key, value in asdict(self).items() if value}
        return {"size": self.size, "model": self.model, **given}

    @classmethod
    def from_json(cls, data: Json) -> WaveDetails:
        return cls(
            optional(data, "size", str),
            optional(data, "model", str),
            optional(data, "downgrade_model", str),
            strings(data, "without_guards"),
        )


@dataclass(frozen=True)
class Parts:
    """The parts of a pipeline that its clean runs showed."""

    steps: tuple[str, ...] = ()
    tools: dict[str, str] = field(default_factory=dict)
    """Each tool's effect: `read`, `write` or `sandboxed`."""
    checks: tuple[str, ...] = ()
    from_record: tuple[str, ...] = ()
    """The write tools that an earlier command's record answered for."""
    locations: dict[str, str] = field(default_factory=dict)
    """Where the user's code defines each part, as `file:line`."""

    @classmethod
    def from_json(cls, data: Json) -> Parts:
        return cls(
            strings(data, "steps"),
            optional(data, "tools", dict, {}),
            strings(data, "checks"),
            strings(data, "from_record"),
            optional(data, "locations", dict, {}),
        )


@dataclass(frozen=True)
class Gap:
    """A place that got no fault. With no `operators`, that holds for all of them."""

    place: str
    reason: str
    operators: tuple[str, ...] = ()

    def to_json(self) -> Json:
        return {"place": self.place, "reason": self.reason, "operators": list(self.operators)}

    @classmethod
    def from_json(cls, data: Json) -> Gap:
        return cls(
            required(data, "place", str), required(data, "reason", str), strings(data, "operators")
        )


@dataclass(frozen=True)
class AuditDetails:
    """What `sabot test` was asked for, and what it learnt before it planted anything."""

    config: Json = field(default_factory=dict)
    config_file: Json | None = None
    """The `path` of the config's file, and the `tools` that stood there before any flag."""
    found: Parts = field(default_factory=Parts)
    files: tuple[str, ...] = ()
    """Where a framework saves the pipeline's work in every run."""
    not_reached: tuple[Gap, ...] = ()
    recovered: str | None = None
    """A sentence that says how a result was judged."""
    operators: dict[str, str] = field(default_factory=dict)
    """Each operator's name, by its id."""
    partial: bool = False
    """Whether only some of the cells were asked for."""
    left_out: tuple[str, ...] = ()
    """The ids of the cells that a cap left out."""

    def to_json(self) -> Json:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Json) -> AuditDetails:
        return cls(
            config=optional(data, "config", dict, {}),
            config_file=optional(data, "config_file", dict),
            found=Parts.from_json(optional(data, "found", dict, {})),
            files=strings(data, "files"),
            not_reached=tuple(map(Gap.from_json, optional(data, "not_reached", list, ()))),
            recovered=optional(data, "recovered", str),
            operators=optional(data, "operators", dict, {}),
            partial=optional(data, "partial", bool, False),
            left_out=strings(data, "left_out"),
        )
