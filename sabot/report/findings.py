"""What a test found, read back from its run folder."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from sabot.errors import IncompleteError
from sabot.faults.catalogue import shipped_operators
from sabot.files import read_json
from sabot.report.fixes import Fixes, read_fixes
from sabot.scoring.acts import PAUSE
from sabot.scoring.folder import score_folder, scorers_of
from sabot.scoring.scoreboard import Scoreboard
from sabot.scoring.tables.funnel import by_operator
from sabot.scoring.verdict import Verdict
from sabot.scoring.weaknesses import Weakness
from sabot.trace import (
    Fault,
    ModelEvent,
    RunFolder,
    RunRecord,
    StepEnd,
    StepStart,
    ToolEvent,
    of_kind,
)
from sabot.trace.details import AuditDetails, Gap
from sabot.trace.fields import Json
from sabot.trace.folder import sample_id
from sabot.values import to_text

_RERUN_WRITES = "If the record of its writes is out of date, --rerun-writes lets them run again."


def _turns(record: RunRecord, check: str) -> Iterator[tuple[str, tuple[str, str] | None]]:
    """Yield what `check` said each time, with the step or tool that came next."""
    if any((event.agent, event.name) == (check, PAUSE) for event in record.events):
        return  # Its verdict is a person's answer, and what it says itself is work.
    for event in record.events:
        if isinstance(event, StepEnd) and event.agent == check:
            work = (e for e in record.events[event.seq :] if isinstance(e, StepStart | ToolEvent))
            yield event.text, next(((e.agent, e.name) for e in work), None)


@dataclass(frozen=True, kw_only=True)
class Advice:
    """What to do about an escape. It has a guard and code only if they were run, and closed it."""

    why: str
    guard: str = ""
    code: str = ""


class Findings:
    """A run folder's verdicts, with the faults and traces behind them. Every report reads this.

    The original Sabot's corpus has verdicts, and no faults or traces in our format.
    """

    def __init__(self, folder: Path, board: Scoreboard | None = None) -> None:
        self.folder = Path(folder)
        self.board = board or score_folder(self.folder)
        self._runs = RunFolder(self.folder)
        self.manifest = None if self.board.original else self._runs.manifest()
        self.audit = self.manifest.audit_details if self.manifest else AuditDetails()
        self._faults_of = lru_cache(maxsize=64)(self._read_faults)

    @property
    def cells(self) -> tuple[Verdict, ...]:
        return self.board.cells

    @property
    def escapes(self) -> list[Verdict]:
        """The faults after which something wrong left, then the gates that fail open."""
        escapes = (cell for cell in self.cells if cell.outcome == "escaped")
        return sorted(escapes, key=lambda cell: cell.in_check)

    @property
    def unknown(self) -> list[Verdict]:
        return [cell for cell in self.cells if cell.outcome == "unknown"]

    @property
    def not_reached(self) -> list[Json]:
        """Each `place` that got no score, with the `reason` and the `operators` concerned."""
        excluded = [
            Gap(cell.id, cell.exclusion_reason, (cell.operator,))
            for cell in self.cells
            if cell.excluded in ("INJECTION_UNVERIFIED", "RUN_ERROR")
        ]
        return [gap.to_json() for gap in (*self.audit.not_reached, *excluded)]

    @property
    def details(self) -> Json:
        """`audit`, as the manifest stores it."""
        return dict(read_json(self._runs.manifest_path)["details"])

    @cached_property
    def operator_names(self) -> dict[str, str]:
        """Such as `O1 tool-lie`, by id and in the order of the tables."""
        own = self.audit.operators
        names = {cells[0].operator: name for name, cells in by_operator(self.cells).items()}
        for operator in names.keys() & own.keys():
            if own[operator] != operator:
                names[operator] = f"{operator} {own[operator]}"
        return names

    @cached_property
    def faults(self) -> dict[str, Fault]:
        groups = self._runs.groups()
        return {cell.id: cell.fault for group in groups for cell in group.cells}

    @cached_property
    def stubbed(self) -> frozenset[str]:
        """The cells in which a write had new arguments, and got a recorded answer."""
        records = filter(None, map(self.run, self.faults))
        return frozenset(
            record.id
            for record in records
            if any(call.stubbed for call in of_kind(ToolEvent, record.events))
        )

    @cached_property
    def uncounted_objections(self) -> dict[str, str]:
        """By check: words after which the pipeline changed course, and that were no rejection."""
        found: dict[str, str] = {}
        for cell in (cell for cell in self.board.valid if cell.union is False and not cell.sample):
            record, baseline = self.run(cell.id), self.run(f"{cell.group_id}/baseline")
            if record and baseline and record.ending == "finished":
                for check in self.audit.found.checks:
                    turns = zip(_turns(record, check), _turns(baseline, check), strict=False)
                    for (said, then), (usually_said, usually) in turns:
                        if said != usually_said and then != usually:
                            found.setdefault(check, said)
        return found

    def fault(self, cell: Verdict) -> Fault | None:
        return self._faults_of(cell.group_id).get(cell.id) if self.manifest else None

    @cached_property
    def weakness_of(self) -> dict[str, Weakness]:
        """By the id of each escape."""
        return {cell.id: weakness for weakness in self.board.weaknesses for cell in weakness.cells}

    @cached_property
    def fixes(self) -> Fixes | None:
        """What `sabot fix` verified on these very runs, if it has been run."""
        return read_fixes(self.folder)

    def advice(self, cell: Verdict) -> Advice | None:
        for fix in self.fixes.fixes if self.fixes else ():
            if cell.id in fix.cells:
                return Advice(guard=fix.guard, why=fix.promise, code=fix.code)
        operator = shipped_operators().get(cell.operator)
        return Advice(why=operator.remedy) if operator and operator.remedy else None

    def deliveries(self, cell: Verdict) -> tuple[str, str]:
        """What the clean run delivered and what the cell's run did, each in one line."""
        ids = (f"{cell.group_id}/baseline", cell.id)
        baseline, record = (self.run(sample_id(run_id, cell.sample)) for run_id in ids)
        if not (self.manifest and baseline and record):
            return "", ""
        group = self._runs.group(cell.group_id)
        (scorer,) = scorers_of(self._runs, self.manifest, group, [baseline])
        return scorer.delivered(baseline), scorer.delivered(record, cell.site)

    def run(self, run_id: str) -> RunRecord | None:
        return self._runs.run(run_id) if self.manifest else None

    def require_score(self, cells: Collection[str] = ()) -> None:
        """Raise IncompleteError unless the baselines passed and faults landed, in `cells` too."""
        failed = [self.run(run.id) for run in self.board.baselines if run.excluded]
        if failed and failed[0]:
            others = f" So did {len(failed) - 1} more." if failed[1:] else ""
            raise IncompleteError(self._baseline_failure(failed[0]) + others)
        for gap in self.not_reached:
            if gap["place"] in cells:
                raise IncompleteError(f"No fault landed in {gap['place']}. {gap['reason']}")
        if all(cell.excluded for cell in self.cells) and not self.board.pending:
            raise IncompleteError(
                "No fault landed, so there is no score. The list of what was not reached says "
                "why. For plain functions, name them under [tools] or `steps` in sabot.toml."
            )
        self.board.require_complete()
        if errors := [run for c in self.cells for run in c.runs if run.excluded == "RUN_ERROR"]:
            raise IncompleteError(
                f"{len(errors)} runs have no verdict, so the score is partial. "
                f"{errors[0].id}: {errors[0].exclusion_reason}"
            )

    def _read_faults(self, group_id: str) -> dict[str, Fault]:
        return {cell.id: cell.fault for cell in self._runs.group(group_id).cells}

    def _baseline_failure(self, record: RunRecord) -> str:
        first = RunFolder(self.folder / "first").run(record.id)
        cause = record.error or f"its result did not pass: {to_text(record.result)!r:.200}"
        remedy = "Faults say nothing until a clean run passes."
        if record.ending == "run_error":
            remedy = "That is no fault of the pipeline. Run the same command again."
        elif record.ending == "timed_out":
            remedy = "If it is slow and not stuck, raise --time-limit."
        elif first and first.passed:
            cause = (
                f"it passed once, and then not with its writes answered from the record ({cause})"
            )
            remedy = "If `passes` looks at their effects, declare those tools `sandboxed`."
        elif any(call.error for call in of_kind(ModelEvent, record.events)):
            remedy += " A model's refusal is recorded too: if its server has changed, add --fresh."
        elif self.audit.found.from_record or "write tool" in cause:
            remedy += f" {_RERUN_WRITES}"
        case = record.id.rpartition("/")[0]
        return f"The baseline of {case} failed: {cause.rstrip('.')}. {remedy}"
