"""What the broker is told once, before the first call."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sabot.errors import UsageError
from sabot.models.prices import Price
from sabot.models.spec import Routes
from sabot.models.volatile import VolatileParts


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    routes: Routes = field(default_factory=Routes)
    recording: Path | None = None
    """The file that new replies are added to. Without one they are reused but not kept."""
    layers: tuple[Path, ...] = ()
    """Recordings that are only read, such as a shipped one."""
    replay_only: bool = False
    reuse: bool = True
    """False makes every call live and records nothing."""
    prices: Mapping[str, Price] = field(default_factory=dict)
    max_calls: int | None = None
    max_cost: float | None = None
    calls_before: int = 0
    cost_before: float = 0.0
    """What the command's earlier plans took of the budget. An unknown cost is infinite."""
    volatile: VolatileParts | None = None
    """Without it, only a request that is exactly the same is replayed."""
    patience: float = 0.5
    """Seconds to pause after a failure. It doubles with each further one, until an outage."""

    def __post_init__(self) -> None:
        for flag, limit in (("--max-calls", self.max_calls), ("--max-cost", self.max_cost)):
            if limit is not None and not 0 <= limit < math.inf:
                raise UsageError(f"{flag} is {limit}. Give a number that is zero or more.")
