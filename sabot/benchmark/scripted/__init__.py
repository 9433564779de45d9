"""Models whose replies are computed from the request, for tests and calibration."""

from sabot.benchmark.scripted.dispatch import NAMES, answer

__all__ = ["NAMES", "answer"]
