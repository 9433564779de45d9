"""From what a user asked for to what the engine runs."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from sabot.adapters.catalogue import load_adapter
from sabot.benchmark import provenance, scripted
from sabot.benchmark.matrix import Matrix, Selection
from sabot.benchmark.published import Published, published_wave
from sabot.benchmark.subject import ReferencePipelines
from sabot.benchmark.tasks import SIZES
from sabot.benchmark.waves import load_wave
from sabot.errors import unknown_name
from sabot.models.spec import ModelSpec, Routes, parse_model
from sabot.trace import Group, Manifest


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
    if weaker:
        fingerprints["the downgrade model"] = str(weaker)
    manifest = Manifest(
        title=f"Wave {wave.wave}: {wave.title}",
        model=model.label(weaker, replayed=replays is not None),
        mappings={
            group.row: load_adapter(group.framework).mapping(group.config) for group in groups
        },
        wave=wave.wave,
        registered_seeds=wave.seeds,
        versions=provenance.versions(matrix),
        fingerprints=fingerprints,
        details={"size": size, "model": request.model, "downgrade_model": request.downgrade_model},
    )
    return WavePlan(
        manifest=manifest,
        groups=groups,
        subject=ReferencePipelines(
            frameworks=matrix.frameworks, model=model, size=size, flags=wave.flags
        ),
        routes=Routes(model=model, downgrade=weaker, script=scripted.answer),
        replays=replays,
        default_out=_default_out(request, matrix, model, size, replayed=replays is not None),
    )


def _covering_recording(request: WaveRequest, size: str) -> Published | None:
    if request.model or request.downgrade_model or size != "small":
        return None
    published = published_wave(request.wave)
    covered = published and set(request.selection.seeds) <= set(published.seeds)
    return published if covered else None


def _default_out(
    request: WaveRequest, matrix: Matrix, model: ModelSpec, size: str, *, replayed: bool
) -> Path:
    """Keep one model's waves side by side, where they share recordings and can be paired."""
    name = "replay" if replayed else re.sub(r"[^\w.]+", "-", f"{model}-{size}")
    if model.base_url:
        name += f"-{_short_hash(model.base_url)}"  # Two servers may give one name to two models.
    whole = request.selection == Selection()
    part = "" if whole else f"-{_short_hash((matrix.rows, matrix.tasks, matrix.seeds))}"
    return Path(".sabot", name, f"wave{request.wave}{part}")


def _short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:6]
