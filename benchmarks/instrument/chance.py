"""Trials of a reviewer that decides at random. It must earn no credit."""

from pathlib import Path
from random import Random

from benchmarks.instrument.generated import crash_test_here
from sabot.audit.gates import apply_gates

COIN = Random()
SMALLEST_FLOOR = 0.001


def trial(seed: int, samples: int = 10) -> tuple[bool, bool]:
    """Whether the net interval holds zero, and whether a floor just above zero passes."""
    COIN.seed(seed)
    COIN.rejects = (0.1, 0.3, 0.5, 0.7)[seed % 4]
    board, _ = crash_test_here(
        Path(__file__).with_name("coin.py"),
        input="A-1",
        tools={"app:look_up": "read"},
        checks=["app:review"],
        operators=["O1"],
        samples=samples,
    )
    net = board.headline_controls["net"]
    gates = apply_gates(board.cells, {"overall": SMALLEST_FLOOR}, None)
    return net.low <= 0 <= net.high, not (gates.failures or gates.undecided)
