"""From what a user asked for to what the engine runs."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from sabot.benchmark import provenance, scripted
from sabot.benchmark.matrix import Matrix, Selection
from sabot.benchmark.published import Published, published_wave
from sabot.benchmark.subject import ReferencePipelines
from sabot.benchmark.tasks import SIZES
from sabot.benchmark.waves import Wave, load_wave
from sabot.errors import unknown_name
from sabot.frameworks.announcements import announced_mapping
from sabot.frameworks.catalogue import load_adapter
from sabot.models.spec import ModelSpec, Routes, parse_model
from sabot.trace import ActMapping, Group, Manifest
from sabot.trace.details import WaveDetails


@dataclass(frozen=True, kw_only=True)
class WaveRequest:
    """What to measure. How it is run is the engine's `Settings`."""

    wave: int
    selection: Selection = field(default_factory=Selection)
    model: str | None = None
    """None means the local model, replayed wherever a published recording covers the request."""
    downgrade_model: str | None = None
    base_url: str | None = None
    size: str | None = None
    checks_off: bool = False
    without_guards: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class WavePlan:
    manifest: Manifest
    groups: list[Group]
    subject: ReferencePipelines
    routes: Routes
    replays: Published | None
    default_out: Path


def plan_wave(request: WaveRequest) -> WavePlan:
    wave = load_wave(request.wave)
    guards = wave.guards_without(request.without_guards)
    model = parse_model(request.model or "local", request.base_url)
    size = (request.size or ("large" if model.hosted else "small")).lower()
    if size not in SIZES:
        raise unknown_name("size", size, SIZES)

    selection, replays = request.selection, _covering_recording(request, size)
    if replays:
        selection = replace(selection, seeds=selection.seeds or replays.seeds)
    matrix = Matrix.select(wave, selection)
    wanted = matrix.downgrades or request.downgrade_model
    weaker = model.downgrade(request.downgrade_model) if wanted else None
    groups = matrix.groups(
        size=size,
        weaker_model=weaker.served_name if weaker else None,
        checks_off=request.checks_off or bool(replays and replays.checks_off),
    )
    fingerprints = {"the model": str(model), "the size": size, **provenance.fingerprints(matrix)}
    fingerprints["the answers"] = "replayed" if replays else "live"
    fingerprints["the server"] = _server(model) or "the usual one"
    if weaker:
        fingerprints["the downgrade model"] = str(weaker)
    left_out = _left_out(wave, guards)
    if guards:
        fingerprints["the guards left out"] = ", ".join(left_out) or "none"
    manifest = Manifest(
        title=f"Wave {wave.wave}: {wave.title}"
        + (f", without {', '.join(left_out)}" if left_out else ""),
        model=model.label(weaker, replayed=replays is not None),
        mappings={group.row: _mapping(group, guards.get(group.row, ())) for group in groups},
        wave=wave.wave,
        registered_seeds=() if left_out else wave.seeds,
        versions=provenance.versions(matrix),
        fingerprints=fingerprints,
        details=WaveDetails(size, request.model, request.downgrade_model, tuple(left_out)),
    )
    return WavePlan(
        manifest=manifest,
        groups=groups,
        subject=ReferencePipelines(
            frameworks=matrix.frameworks, model=model, size=size, flags=wave.flags, guards=guards
        ),
        routes=Routes(model=model, downgrade=weaker, script=scripted.answer),
        replays=replays,
        default_out=_default_out(request, matrix, model, size, replayed=replays is not None),
    )


def _left_out(wave: Wave, guards: dict[str, tuple[str, ...]]) -> list[str]:
    return sorted(set(chain(*wave.guards.values())) - set(chain(*guards.values())))


def _mapping(group: Group, guards: tuple[str, ...]) -> ActMapping:
    mapping = load_adapter(group.framework).mapping(group.config)
    return mapping + announced_mapping(guards) if guards else mapping


def _covering_recording(request: WaveRequest, size: str) -> Published | None:
    if request.model or request.downgrade_model or request.without_guards or size != "small":
        return None
    published = published_wave(request.wave)
    covered = published and set(request.selection.seeds) <= set(published.seeds)
    return published if covered else None


def _default_out(
    request: WaveRequest, matrix: Matrix, model: ModelSpec, size: str, *, replayed: bool
) -> Path:
    """Keep one model's waves side by side, where they share recordings and can be paired."""
    name = "replay" if replayed else re.sub(r"[^\w.]+", "-", f"{model}-{size}")
    if server := _server(model):
        name += f"-{server}"
    whole = request.selection == Selection()
    part = "" if whole else f"-{_short_hash((matrix.rows, matrix.tasks, matrix.seeds))}"
    part += "".join(f"-without-{guard}" for guard in sorted(set(request.without_guards)))
    return Path(".sabot", name, f"wave{request.wave}{part}")


def _server(model: ModelSpec) -> str | None:
    """Tell apart two compatible servers, which may give one name to two models."""
    return _short_hash(model.endpoint().base_url) if model.hosted and not model.needs_key else None


def _short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:6]
