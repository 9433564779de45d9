"""What all the plans of one command share: warm workers, the budget, the locks and the bar."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from sabot.audit.config.settings import Config
from sabot.audit.subject import OwnPipeline
from sabot.engine import Engine, Settings, Summary, store
from sabot.errors import IncompleteError
from sabot.models.prices import read_prices
from sabot.models.settings import ModelSettings
from sabot.models.volatile import VOLATILE_FILE, VolatileParts
from sabot.trace import Group, Manifest, RunFolder


class Runner:
    """Makes the runs of a user's pipeline. Use one for a whole command.

    ```
    with Runner() as runner:
        Audit(config, Options(), runner).run()
        runner.run(manifest, groups, another_subject)
    ```
    """

    def __init__(self, *, progress: bool = False, show_output: bool = False) -> None:
        self.summaries: list[Summary] = []
        self.unmetered: set[str] = set()
        """The addresses that clean runs called, and that `model_calls` does not count."""
        self._engine = Engine(progress=progress)
        self.progress = self._engine.progress
        self._show_output = show_output
        self._locks = ExitStack()
        self._volatile: dict[Path, VolatileParts] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._locks:
            self._engine.close()

    @property
    def model_calls(self) -> dict[str, int]:
        return {
            "live": sum(summary.live_calls for summary in self.summaries),
            "replayed": sum(summary.replayed_calls for summary in self.summaries),
        }

    @property
    def replay_warning(self) -> str | None:
        """Why some model calls can never be replayed, if the clean runs showed that."""
        return next(filter(None, (each.warning for each in self._volatile.values())), None)

    def hold(self, folder: Path) -> None:
        """Keep other commands out of the folder until this one ends, or refuse if one is in it."""
        _keep_out_of_git(folder)
        self._locks.enter_context(store.locked(RunFolder(folder)))

    def run(
        self, manifest: Manifest, groups: Sequence[Group], subject: OwnPipeline, stage: str = "Runs"
    ) -> Summary:
        """Make the runs that `subject.folder` lacks. Raises IncompleteError if any is left.

        `stage` is what the progress bar calls them.
        """
        files = manifest.audit_details.files
        settings = self._settings(subject, shares_files=bool(files))
        with _restoring(files):
            summary = self._engine.run_plan(manifest, groups, subject, settings, stage=stage)
        self.summaries.append(summary)
        if summary.pending:
            told = (summary.stopped, f"Runs still to make: {summary.pending}.", self.replay_warning)
            raise IncompleteError(" ".join(filter(None, told)))
        return summary

    def _settings(self, subject: OwnPipeline, *, shares_files: bool) -> Settings:
        config = subject.config
        # Runs that share a sandbox or a file would overwrite each other's work.
        sandboxed = config.live_tools or config.reset or "sandboxed" in config.tools.values()
        return Settings(
            out=subject.folder,
            models=self._models(config),
            fresh=subject.first,
            concurrency=config.concurrency or (1 if sandboxed or shares_files else None),
            isolation="fresh_process" if config.fresh_process else "process",
            fork=config.fork,
            time_limit=config.time_limit,
            show_output=self._show_output,
        )

    def _models(self, config: Config) -> ModelSettings:
        # The cost of an unmetered call is unknown, so it is taken to have used up the budget.
        cost = sum(math.inf if each.cost is None else each.cost for each in self.summaries)
        if config.folder not in self._volatile:
            self._volatile[config.folder] = VolatileParts(config.folder / VOLATILE_FILE)
        return ModelSettings(
            volatile=self._volatile[config.folder],
            recording=recording_of(config),
            prices=read_prices(config.prices) if config.prices else {},
            max_calls=config.max_calls,
            max_cost=config.max_cost,
            calls_before=self.model_calls["live"],
            cost_before=cost,
        )


def recording_of(config: Config) -> Path:
    return Settings(out=config.folder).recording


def _keep_out_of_git(folder: Path) -> None:
    """Traces hold a pipeline's real data. A `.sabot` that exists already is left as it is."""
    for home in (folder, *folder.parents):
        if home.name == ".sabot":
            with suppress(OSError):  # It exists, or taking the lock is about to say what is wrong.
                home.mkdir(parents=True)
                (home / ".gitignore").write_text("*\n", encoding="utf-8")


@contextmanager
def _restoring(files: Iterable[str]) -> Iterator[None]:
    """Leave no planted value in the user's files. Runs do write them, as later steps may read."""
    clean = {path: path.read_bytes() if path.is_file() else None for path in map(Path, files)}
    try:
        yield
    finally:
        for path, content in clean.items():
            if content is None:
                path.unlink(missing_ok=True)
            else:
                path.write_bytes(content)
