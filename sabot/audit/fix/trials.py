"""Testing the guarded pipeline, from the very files that the user will get."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sabot.audit.fix.candidates import Candidate
from sabot.audit.fix.files import GuardFiles
from sabot.audit.fix.search import Trial
from sabot.audit.plan.follow_ups import near_miss_of
from sabot.audit.run import Audit, Options
from sabot.audit.runner import Runner
from sabot.report.findings import Findings
from sabot.scoring.verdict import CheckAct

_NOTHING_WRONG_LEFT = ("caught", "harmless", "declined", "crashed")


@dataclass
class Trials:
    before: Findings
    files: GuardFiles
    runner: Runner
    _count: int = field(default=0, init=False)

    @property
    def _escaped(self) -> set[str]:
        return {cell.id for cell in self.before.escapes}

    def run(self, chosen: Sequence[Candidate]) -> Trial:
        self.files.write(chosen)
        self._count += 1
        after = self._test("guarded")
        if changed := self._changed_clean_runs(after):
            return Trial(harmful=_behind(changed, chosen))
        # A cell that the cap left out before may have escaped all along.
        explained = {*self._escaped, *self.before.audit.left_out}
        new = [cell for cell in after.escapes if cell.id not in explained]
        # A guard that stops a near miss and lets its far miss by has closed nothing.
        if opened := [cell for cell in new if near_miss_of(cell.id) not in explained]:
            return Trial(harmful=_behind([cell.acts for cell in opened], chosen))
        closed = (self._escaped & safe_cells(after)) - {near_miss_of(cell.id) for cell in new}
        if closed:
            hardened = self._test("hardened", only=sorted(closed))
            # Another seed may leave a cell with nothing to plant. Then the first result stands.
            planted = {cell.id for cell in hardened.cells if not cell.excluded}
            closed -= planted - safe_cells(hardened)
        return Trial(closed=frozenset(closed))

    def _test(self, name: str, only: Sequence[str] | None = None) -> Findings:
        out = self.files.original.folder / "trials" / f"{self._count}-{name}"
        options = Options(
            out=out, only=only, always=self._escaped, capped=True, hardened=only is not None
        )
        Audit(self.files.config, options, self.runner).run()
        return Findings(out)

    def _changed_clean_runs(self, after: Findings) -> list[Sequence[CheckAct]]:
        """Guards can only stop a run, so one that ends as before, with no new act, is the same."""

        def course(findings: Findings, run_id: str) -> object:
            record = findings.run(run_id)
            return record and (record.ending, record.passed)

        usual = {run.id: {act.check for act in run.acts} for run in self.before.board.baselines}
        return [
            run.acts
            for run in after.board.baselines
            if course(after, run.id) != course(self.before, run.id)
            or {act.check for act in run.acts} - usual[run.id]
        ]


def safe_cells(findings: Findings) -> set[str]:
    return {cell.id for cell in findings.cells if cell.outcome in _NOTHING_WRONG_LEFT}


def _behind(
    runs: Sequence[Sequence[CheckAct]], chosen: Sequence[Candidate]
) -> frozenset[Candidate]:
    """The guards that acted in these runs. If none did, no single one can be cleared."""
    acted = {act.check for acts in runs for act in acts}
    return frozenset([each for each in chosen if each.guard.name in acted] or chosen)
