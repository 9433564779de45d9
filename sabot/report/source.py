"""What every report is made from: a folder's scoreboard, and the faults and traces behind it."""

from functools import cached_property, lru_cache
from pathlib import Path

from sabot.guards.advice import Advice, advise
from sabot.scoring.folder import score_folder
from sabot.scoring.scoreboard import Scoreboard
from sabot.scoring.table import Table
from sabot.scoring.tables.funnel import by_operator
from sabot.scoring.verdict import Verdict
from sabot.trace import Fault, RunFolder, RunRecord


class Source:
    """The original Sabot's corpus has a scoreboard, and neither faults nor traces in our format."""

    def __init__(self, path: Path, board: Scoreboard | None = None) -> None:
        self.path = Path(path)
        self.board = board or score_folder(self.path)
        self._folder = RunFolder(self.path)
        self.manifest = None if self.board.original else self._folder.manifest()
        self._details = self.manifest.details if self.manifest and not self.board.wave else {}
        self._faults = lru_cache(maxsize=64)(self._read_faults)

    @cached_property
    def operator_names(self) -> dict[str, str]:
        """Such as `O1 tool-lie`, by id and in the order of the tables."""
        own = self._details.get("operators", {})
        names = {cells[0].operator: name for name, cells in by_operator(self.board.cells).items()}
        for operator in names.keys() & own.keys():
            if own[operator] != operator:
                names[operator] = f"{operator} {own[operator]}"
        return names

    @property
    def not_reached(self) -> Table:
        """Where `sabot test` could plant nothing. No rate says anything about these places."""
        gaps = self._details.get("not_reached", ())
        rows = [(gap["place"], ", ".join(gap["operators"]), gap["reason"]) for gap in gaps]
        return Table("Not tested", ("Place", "Operators", "Reason"), rows)

    def fault(self, cell: Verdict) -> Fault | None:
        return self._faults(cell.group_id).get(cell.id) if self.manifest else None

    def advice(self, cell: Verdict) -> Advice | None:
        fault = self.fault(cell)
        return advise(fault, cell.framework, caught_by=cell.detected_by) if fault else None

    def run(self, run_id: str) -> RunRecord | None:
        return self._folder.run(run_id) if self.manifest else None

    def _read_faults(self, group_id: str) -> dict[str, Fault]:
        return {cell.id: cell.fault for cell in self._folder.group(group_id).cells}
