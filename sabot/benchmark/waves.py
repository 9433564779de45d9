"""The files under `seeds/`: what each wave runs, what it predicted, and how it will be read."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from sabot.errors import UsageError, unknown_name
from sabot.standard import standard_dir
from sabot.trace import Site
from sabot.validated import read_validated


class Wave(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal["sabot.wave/1"]
    wave: int
    title: str
    registered: date
    seeds: tuple[int, ...]
    tasks: tuple[str, ...]
    flags: bool
    """Whether reviewers must write a FLAGS line before their verdict."""
    rows: dict[str, tuple[str, ...]]
    """The operators of each row, which is `FRAMEWORK/CONFIG`."""
    guards: dict[str, tuple[str, ...]] = {}
    """The guards of each row that has any."""
    sites: dict[str, Site]
    """Each operator's site, which is the same in every framework."""
    predictions: tuple[str, ...]
    reading: tuple[str, ...]

    def guards_without(self, left_out: Sequence[str]) -> dict[str, tuple[str, ...]]:
        if left_out and not self.guards:
            raise UsageError(f"Wave {self.wave} has no guards to leave out. Try --wave 3.")
        known = dict.fromkeys(name for names in self.guards.values() for name in names)
        unwanted = [name.lower().replace("-", "_") for name in left_out]
        for name in unwanted:
            if name not in known:
                raise unknown_name("guard", name, known)
        return {
            row: tuple(name for name in names if name not in unwanted)
            for row, names in self.guards.items()
        }


def wave_path(number: int) -> Path:
    paths = sorted(standard_dir("seeds").glob("wave*.json"))
    waves = {path.stem.removeprefix("wave"): path for path in paths}
    if str(number) not in waves:
        raise unknown_name("wave", number, waves)
    return waves[str(number)]


def load_wave(number: int) -> Wave:
    return read_validated(wave_path(number), Wave)
