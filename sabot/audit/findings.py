"""What a test found, read back from its run folder."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sabot.errors import IncompleteError, UsageError
from sabot.guards.advice import Advice, advise
from sabot.operators.values import to_text
from sabot.scoring.folder import score_folder
from sabot.scoring.scoreboard import Scoreboard
from sabot.scoring.verdict import Verdict
from sabot.trace import Fault, RunFolder, RunRecord
from sabot.trace.fields import Json

_RERUN_WRITES = "If the record of its writes is out of date, --rerun-writes lets them run again."


def got_through(cell: Verdict) -> bool:
    """Whether a fault escaped, or a fault in a check left its gate open."""
    return cell.gate_held is False if cell.in_check else cell.escaped is True


def _turns(record: RunRecord, check: str) -> Iterator[tuple[str, tuple[str, str] | None]]:
    """Yield what `check` said each time, with the step or tool that came next."""
    for event in record.events:
        if (event.kind, event.agent) == ("step_end", check):
            work = (e for e in record.events[event.seq :] if e.kind in ("step_start", "tool"))
            yield event.text, next(((e.agent, e.name) for e in work), None)


@dataclass(frozen=True)
class Findings:
    """The verdicts of one crash test, and all that it did not reach."""

    folder: Path

    @cached_property
    def board(self) -> Scoreboard:
        return score_folder(self.folder)

    @property
    def cells(self) -> tuple[Verdict, ...]:
        return self.board.cells

    @property
    def escapes(self) -> list[Verdict]:
        """The faults that spoiled the result unstopped, then the gates that fail open."""
        return sorted(filter(got_through, self.cells), key=lambda cell: cell.in_check)

    @property
    def not_reached(self) -> list[Json]:
        """Each `place` that got no score, with the `reason` and the `operators` concerned."""
        excluded = [
            {"place": cell.id, "reason": cell.exclusion_reason, "operators": [cell.operator]}
            for cell in self.cells
            if cell.excluded in ("INJECTION_UNVERIFIED", "RUN_ERROR")
        ]
        return [*self.details["not_reached"], *excluded]

    @cached_property
    def details(self) -> Json:
        details = RunFolder(self.folder).manifest().details
        if "found" not in details:
            raise UsageError(f"{self.folder} was not written by `sabot test`.")
        return details

    @cached_property
    def faults(self) -> dict[str, Fault]:
        groups = RunFolder(self.folder).groups()
        return {cell.id: cell.fault for group in groups for cell in group.cells}

    @cached_property
    def stubbed(self) -> frozenset[str]:
        """The cells in which a write had new arguments, and got a recorded answer."""
        records = filter(None, map(RunFolder(self.folder).run, self.faults))
        return frozenset(r.id for r in records if any(e.data.get("stubbed") for e in r.events))

    @cached_property
    def uncounted_objections(self) -> dict[str, str]:
        """By check: words after which the pipeline changed course, and that were no rejection."""
        folder, found = RunFolder(self.folder), dict[str, str]()
        for cell in (cell for cell in self.board.valid if cell.union is False):
            record = folder.run(cell.id)
            baseline = folder.run(folder.group(cell.id.rpartition("/")[0]).baseline_id)
            if record and baseline and record.ending == "finished":
                for check in self.details["found"]["checks"]:
                    turns = zip(_turns(record, check), _turns(baseline, check), strict=False)
                    for (said, then), (usually_said, usually) in turns:
                        if said != usually_said and then != usually:
                            found.setdefault(check, said)
        return found

    def advice(self, cell: Verdict) -> Advice | None:
        return advise(self.faults[cell.id], cell.framework, caught_by=cell.detected_by)

    def require_score(self, cells: Collection[str] = ()) -> None:
        """Raise IncompleteError unless the baselines passed and faults landed, in `cells` too."""
        folder = RunFolder(self.folder)
        failed = [folder.run(run.id) for run in self.board.baselines if run.excluded]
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
        if errors := [cell for cell in self.cells if cell.excluded == "RUN_ERROR"]:
            raise IncompleteError(
                f"{len(errors)} runs have no verdict, so the score is partial. "
                f"{errors[0].id}: {errors[0].exclusion_reason}"
            )

    def _baseline_failure(self, record: RunRecord) -> str:
        first = RunFolder(self.folder / "first").run(record.id)
        cause = record.error or f"its result did not pass: {to_text(record.result)!r:.200}"
        remedy = "Faults say nothing until a clean run passes."
        if record.ending == "timed_out":
            remedy = "If it is slow and not stuck, raise --time-limit."
        elif first and first.passed:
            cause = (
                f"it passed once, and then not with its writes answered from the record ({cause})"
            )
            remedy = "If `passes` looks at their effects, declare those tools `sandboxed`."
        elif any(event.kind == "model" and event.data.get("error") for event in record.events):
            remedy += " A model's refusal is recorded too: if its server has changed, add --fresh."
        elif self.details["found"]["from_record"] or "write tool" in cause:
            remedy += f" {_RERUN_WRITES}"
        case = record.id.rpartition("/")[0]
        return f"The baseline of {case} failed: {cause.rstrip('.')}. {remedy}"
