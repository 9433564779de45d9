"""Everything about how a plan is run that does not change what it measures."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from sabot.errors import UsageError, unknown_name
from sabot.models.recording import RECORDING_FILE
from sabot.models.settings import ModelSettings

Isolation = Literal["thread", "process", "fresh_process"]
"""`thread`: runs share a process. `process`: one run at a time, for pipelines with global state.
`fresh_process`: a new process for each run, for a pipeline object that remembers its last."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    out: Path
    models: ModelSettings = field(default_factory=ModelSettings)
    """Routes, prices and the budget. Unless it names a recording, the folder keeps its own."""
    fresh: bool = False
    """Discard the folder's runs and its own recording first."""
    concurrency: int | None = None
    """The most runs in flight. None suits it to the model, the isolation and the cores."""
    isolation: Isolation = "thread"
    fork: bool = False
    """Whether workers may be forked from one that has imported the subject's libraries."""
    time_limit: float = 120.0
    """Seconds that a run may take, not counting its waits for a model."""
    call_limit: int = 500
    """Model calls that a run may make. It ends a loop that the time limit would not notice."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose machines make the runs."""
    progress: bool = True
    show_output: bool = False
    """Copy what pipelines print to standard error."""

    def __post_init__(self) -> None:
        if self.isolation not in get_args(Isolation):
            raise unknown_name("isolation", self.isolation, get_args(Isolation))
        if self.concurrency is not None and self.concurrency < 1:
            raise UsageError(f"--concurrency is {self.concurrency}. Give 1 or more.")
        for name, limit in (("time", self.time_limit), ("call", self.call_limit)):
            if not 0 < limit < math.inf:
                raise UsageError(f"The {name} limit is {limit}. Give a number above zero.")

    @property
    def recording(self) -> Path:
        """The folder's own recording, which another folder can read as a layer."""
        return self.out / RECORDING_FILE

    @property
    def broker_settings(self) -> ModelSettings:
        return replace(self.models, recording=self.models.recording or self.recording)

    def runs_in_flight(self, cores: int) -> int:
        if self.concurrency is not None:
            return self.concurrency
        model = self.models.routes.model
        if model and model.local:
            # Its server answers one call at a time, and fastest when they share a prefix. A replay
            # waits for nothing, so more runs than cores would only slow each other.
            return min(cores, 8) if self.models.replay_only else 1
        if self.isolation != "thread":
            return min(cores, 8)
        most = min(max(64, 16 * cores), 256)
        if self.models.max_calls is None:
            return most
        # Spread over many runs, a small budget would finish none of them.
        return max(1, min(most, self.models.max_calls // 20))
