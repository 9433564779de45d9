"""What one command did."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sabot.models.meter import Reading


@dataclass(frozen=True, kw_only=True)
class Summary:
    made: int
    reused: int
    """Runs that the folder already held."""
    pending: int
    """Runs that are left for the same command to make, counting the cells of missing baselines."""
    stopped: str | None = None
    """Why some are pending, with the remedy."""
    run_errors: int = 0
    """Of the runs made, those that the infrastructure failed twice."""
    usage: Mapping[str, Reading] = field(default_factory=dict)
    """Calls, tokens and cost, by model."""
    seconds: float = 0.0

    @property
    def live_calls(self) -> int:
        return sum(reading.live for reading in self.usage.values())

    @property
    def replayed_calls(self) -> int:
        return sum(reading.replayed for reading in self.usage.values())

    @property
    def cost(self) -> float | None:
        """US dollars, or None if a model that was called has no known price."""
        costs = [reading.cost for reading in self.usage.values() if reading.live]
        return None if None in costs else sum(filter(None, costs), 0.0)
