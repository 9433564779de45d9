"""MAST's failure modes, their earlier codes, and the map from detector to mode."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from sabot.validated import read_validated

SHIPPED_MAP = Path(__file__).with_name("modes.toml")


class Mode(BaseModel, frozen=True, extra="forbid"):
    title: str
    round_1: str
    rounds_2_3: str
    detectors: tuple[str, ...]


class _ModeMap(BaseModel, frozen=True, extra="forbid"):
    format: Literal["sabot.closeout.mast-map/1"]
    modes: dict[str, Mode]


def read_modes(path: Path = SHIPPED_MAP) -> dict[str, Mode]:
    return read_validated(path, _ModeMap).modes


def final_codes(modes: dict[str, Mode]) -> dict[str, dict[str, str]]:
    """For each round of annotation, what its codes are called in the final taxonomy."""
    middle = {mode.rounds_2_3: code for code, mode in modes.items()}
    final = {code: code for code in modes}
    return {
        "Round 1": {mode.round_1: code for code, mode in modes.items()},
        "Round 2": middle,
        "Round 3": middle,
        "Generlazability": final,  # As the file spells it.
        "Generalizability": final,
    }
