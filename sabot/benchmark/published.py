"""The waves under `runs/`, whose recordings stand in for the local model."""

from dataclasses import dataclass
from pathlib import Path

from sabot.standard import standard_dir
from sabot.trace import RunFolder


@dataclass(frozen=True, kw_only=True)
class Published:
    folder: Path
    seeds: tuple[int, ...]
    checks_off: bool


def published_wave(number: int) -> Published | None:
    folder = RunFolder(standard_dir("runs") / f"wave{number}")
    if not folder.manifest_path.is_file():
        return None
    groups = list(folder.groups())
    return Published(
        folder=folder.path,
        seeds=tuple(sorted({group.seed for group in groups})),
        checks_off=any(group.checks_off for group in groups),
    )
