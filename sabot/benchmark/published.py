"""The waves under `runs/`, whose recordings stand in for the local model."""

from dataclasses import dataclass
from pathlib import Path

from sabot.errors import IncompleteError, MismatchError
from sabot.files import read_json, write_atomically
from sabot.models.recording import RECORDING_FILE
from sabot.scoring.judgements import JudgeFolder
from sabot.scoring.scoreboard import Scoreboard, listed
from sabot.scoring.table import count
from sabot.standard import standard_dir
from sabot.trace import RunFolder
from sabot.trace.fields import Json


@dataclass(frozen=True, kw_only=True)
class Published:
    folder: Path
    seeds: tuple[int, ...]
    checks_off: bool

    def scoreboard(self) -> Json:
        stored: Json = read_json(self.folder / "scoreboard.json")
        return stored

    def copy_judgements(self, out: Path) -> None:
        """Give a replay the soft tier too. A judgement counts only for the trace that it read."""
        ours, theirs = JudgeFolder(RunFolder(self.folder)), JudgeFolder(RunFolder(out))
        if ours.label() and theirs.label() in (None, ours.label()):
            for file in ours.path.rglob("*.json"):
                if not (copy := theirs.path / file.relative_to(ours.path)).exists():
                    write_atomically(copy, file.read_bytes())

    def confirm(self, replay: Scoreboard) -> str:
        """Say that a replay gave each of its cells the published verdict, or raise."""
        if broken := [cell for cell in replay.cells if cell.excluded == "RUN_ERROR"]:
            raise IncompleteError(
                f"{broken[0].id} could not be replayed: {broken[0].exclusion_reason}. Run it again."
            )
        published = {cell["id"]: cell.items() for cell in self.scoreboard()["cells"]}
        replayed = [cell for cell in replay.cells if cell.id in published]
        differing = [
            cell.id for cell in replayed if not cell.to_json().items() <= published[cell.id]
        ]
        if differing:
            raise MismatchError(
                f"The replay differs from {self.folder} in {count(len(differing), 'cell')} "
                f"({listed(differing, 3)}). The model's answers were the same, so a pipeline, a "
                "fault or the scoring has changed. `sabot show` prints a cell of either folder."
            )
        return f"Reproduced the published verdict of {count(len(replayed), 'cell')}."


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


def wave_recordings(runs: Path) -> list[Path]:
    """The recording of every wave. The waves make many of the same calls."""
    return sorted(runs.glob(f"wave*/{RECORDING_FILE}"))
