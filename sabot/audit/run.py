"""One test of a pipeline: first baselines, discovery, the cells, and their scoreboard.

```
first/       each case's first baseline, in which write tools really run
writes/      what they answered
traces/      each baseline again, answered from that record as its cells are, and the cells
```
"""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from sabot.audit import cap, resume
from sabot.audit.config.cases import cases_of
from sabot.audit.config.settings import Config
from sabot.audit.effects.policy import UNREAD_MODEL_CALL
from sabot.audit.manifest import (
    expectation_of,
    first_manifest,
    group_of,
    main_framework,
    manifest_of,
    name_late_checks,
)
from sabot.audit.plan import discovery
from sabot.audit.plan.baseline import Baseline
from sabot.audit.plan.cells import plan_cells
from sabot.audit.plan.follow_ups import due_cells, waiting_cells
from sabot.audit.plan.operators import operators_of
from sabot.audit.plan.state import state_cells
from sabot.audit.runner import Runner, recording_of
from sabot.audit.subject import OwnPipeline, write_record_path
from sabot.engine import store
from sabot.engine.encoding import encode_run
from sabot.errors import UsageError, unknown_name
from sabot.faults.actions import lasting
from sabot.scoring.folder import score_folder
from sabot.trace import Cell, Group, Manifest, RunFolder
from sabot.trace.events import SignalEvent, of_kind


@dataclass(frozen=True, kw_only=True)
class Options:
    """How one command differs from the next on the same config."""

    out: Path | None = None
    """Where the runs go, if not into the config's folder. Writes and calls are recorded there."""
    only: Collection[str] | None = None
    """The ids of the cells to make."""
    always: Collection[str] = ()
    """The ids of cells that no cap leaves out."""
    capped: bool = False
    """Whether the default cap holds, if the config sets none."""
    fresh: bool = False
    rerun_writes: bool = False
    hardened: bool = False
    """Whether to plant other values than the seed's, and to plant them again on every retry."""

    @classmethod
    def for_cells(cls, config: Config, cells: Collection[str]) -> "Options":
        """Keep a few cells' runs apart from the whole test's, and from each other's."""
        name = hashlib.sha256(repr(sorted(cells)).encode()).hexdigest()[:12]
        return cls(out=config.folder / "cells" / name, only=cells)


@dataclass(frozen=True)
class AuditPlan:
    manifest: Manifest
    groups: list[Group]
    baselines: dict[str, Baseline]
    """Each case's first baseline, whether or not it passed."""
    waiting: dict[str, Cell]
    """By id: the far misses that are in no group yet."""


class Audit:
    def __init__(self, config: Config, options: Options, runner: Runner) -> None:
        self.config = config
        self.out = options.out or config.folder
        self.resumed = 0
        """The runs that it kept from an unfinished test."""
        self._runner = runner
        self._options = options
        self._cases = cases_of(config)
        self._operators = operators_of(config)
        self._carrying_state = [each for each in self._operators if each.site == "state"]
        """The operators whose cells need a second case."""
        self._writes = config.folder / "writes"
        if options.only is not None:
            wanted = [cell_id.rpartition("/")[0] for cell_id in options.only]
            if unknown := [name for name in wanted if name not in self._cases]:
                raise unknown_name("case", unknown[0], self._cases)
            marks = [f"/{operator.id}." for operator in self._carrying_state]
            if not any(mark in cell_id for mark in marks for cell_id in options.only):
                self._cases = {name: case for name, case in self._cases.items() if name in wanted}

    def run(self) -> None:
        """Make every run anew, unless the last test is unfinished and nothing has changed."""
        folder, plan = RunFolder(self.out), self.plan()
        manifest, groups = plan.manifest, plan.groups
        passed = {name: b for name, b in plan.baselines.items() if b.record.passed}
        anew = self._options.fresh or self._options.rerun_writes
        if kept := set() if anew else resume.runs_to_keep(folder, manifest, groups, passed):
            self.resumed = len(kept)
            store.keep_only(folder, kept)
        else:
            store.clear(folder)
        store.write_plan(folder, manifest, groups)
        for name in plan.baselines.keys() - passed.keys():
            failed = plan.baselines[name].record
            store.write_run(folder, failed.id, encode_run(failed.to_json()))
        self._runner.run(manifest, groups, self.subject(self.out), "Faults")
        self._follow_up(plan)
        name_late_checks(folder)

    def _follow_up(self, plan: AuditPlan) -> None:
        """Go far in each direction with the values whose near miss did not escape."""
        due = due_cells(plan.waiting, score_folder(self.out).cells) if plan.waiting else []
        if not due:
            return
        made = sum(len(group.cells) for group in plan.groups)
        room = cap.room_for(len(due), made, self.config.max_cells)
        cells = [plan.waiting[far] for far in due[:room]]
        details = plan.manifest.audit_details
        details = replace(
            details,
            not_reached=(*details.not_reached, *cap.far_misses_left(due[room:])),
            left_out=(*details.left_out, *due[room:]),
        )
        manifest = replace(plan.manifest, details=details)
        groups = [
            replace(g, cells=(*g.cells, *(c for c in cells if c.id.rpartition("/")[0] == g.id)))
            for g in plan.groups
        ]
        store.write_plan(RunFolder(self.out), manifest, groups)
        if cells:
            self._runner.run(manifest, groups, self.subject(self.out), "Far misses")

    def plan(self) -> AuditPlan:
        """Make the first baselines, and plan the cells from them."""
        folder = RunFolder(self.out)
        if folder.manifest_path.exists() and folder.manifest().wave is not None:
            raise UsageError(f"{self.out} holds a wave. Choose another folder with --out.")
        self._runner.hold(self.out)
        if self._options.fresh or self._options.rerun_writes:
            self._runner.hold(self.config.folder)
        if self._options.fresh:
            store.remove_if_own(recording_of(self.config))
        # Before the runs, so that an edit made during them counts as a change.
        fingerprints = resume.fingerprints(self.config, self._cases)
        baselines = self.first_baselines()
        fingerprints |= resume.files_read(self.config, baselines.values())
        passed = {name: b for name, b in baselines.items() if b.record.passed}
        if len(passed) == len(baselines) and self._options.only is None:
            discovery.refuse_unknown_names(self.config, list(passed.values()))
        discovery.refuse_unseen_writes(self.config, list(passed.values()))
        manifest, groups, waiting = self._plan(baselines, passed)
        manifest = replace(manifest, groups=tuple(baselines), fingerprints=fingerprints)
        return AuditPlan(manifest, groups, baselines, waiting)

    def first_baselines(self) -> dict[str, Baseline]:
        folder = RunFolder(self.out / "first")
        groups = [group_of(name, self.config) for name in self._cases]
        self._runner.hold(self.out)
        self._writes.mkdir(exist_ok=True, parents=True)
        # Two commands must not both find that a write has yet to be made.
        with FileLock(self._writes / ".lock"):
            for case in self._cases.values() if self._options.rerun_writes else ():
                write_record_path(self._writes, case).unlink(missing_ok=True)
            subject = self.subject(folder.path, first=True)
            self._runner.run(first_manifest(self.config), groups, subject, "Clean runs")
        records = {group.id: folder.run(group.baseline_id) for group in groups}
        events = [event for record in records.values() if record for event in record.events]
        if unread := [e for e in of_kind(SignalEvent, events) if e.name == UNREAD_MODEL_CALL]:
            raise UsageError(unread[0].text)
        baselines = {name: Baseline(run, self.config) for name, run in records.items() if run}
        self._runner.unmetered.update(*(each.survey.unmetered for each in baselines.values()))
        return baselines

    def replay(self, source: Path, cell_id: str) -> None:
        """Make one of a folder's cells again, with the very fault that it had."""
        folder = RunFolder(source)
        group = folder.group(cell_id.rpartition("/")[0])
        group = replace(group, cells=tuple(cell for cell in group.cells if cell.id == cell_id))
        group = replace(group, samples=1)
        self._runner.run(folder.manifest(), [group], self.subject(self.out))

    def subject(self, folder: Path, *, first: bool = False) -> OwnPipeline:
        """The pipeline, as it makes runs into `folder`."""
        functions = (name for op in self._operators for name in op.planned_action.functions)
        return OwnPipeline(
            config=self.config,
            cases=self._cases,
            folder=folder,
            writes=self._writes,
            first=first,
            functions=tuple(functions),
        )

    def _cells(self, case: str, baseline: Baseline, gaps: discovery.Gaps) -> tuple[Cell, ...]:
        hardened, only = self._options.hardened, self._options.only or ()
        if hardened:
            # The runs keep their own seed, and so their recorded model calls.
            reseeded = self.config.model_copy(update={"seed": self.config.seed + 1})
            baseline = replace(baseline, config=reseeded)
        cells = plan_cells(case, baseline, self._operators, gaps, only)
        return tuple(replace(c, fault=lasting(c.fault)) for c in cells) if hardened else cells

    def _plan(
        self, baselines: dict[str, Baseline], passed: dict[str, Baseline]
    ) -> tuple[Manifest, list[Group], dict[str, Cell]]:
        every, gaps, only = list(baselines.values()), discovery.Gaps(), self._options.only
        framework = main_framework(every)
        groups = {
            name: replace(
                group_of(name, self.config, framework),
                samples=self.config.samples if name in passed else 1,
                refuse=self._cases[name].refuse,
                details={} if name in passed else expectation_of(self._cases[name]),
            )
            for name in baselines
        }
        self._runner.progress.begin("Planning", len(passed))
        for name, baseline in passed.items():
            cells = self._cells(name, baseline, gaps)
            for operator in self._carrying_state:
                cells += tuple(state_cells(name, self._cases, passed, operator, gaps))
            groups[name] = replace(groups[name], cells=cells)
            self._runner.progress.advance()
        planned = {cell.id: cell for group in groups.values() for cell in group.cells}
        if passed:
            discovery.list_unreached(
                list(passed.values()), self._operators, list(planned.values()), gaps
            )
        for cell_id in only or ():
            if cell_id not in planned and cell_id.rpartition("/")[0] in passed:
                hint = str(unknown_name("cell", cell_id, planned)).partition(" Choose")[0]
                gaps.add(cell_id, hint)
        waiting = {} if only is not None else waiting_cells(planned, self._options.always)
        planned = {cell_id: cell for cell_id, cell in planned.items() if cell_id not in waiting}
        groups = {name: _with_only(group, planned) for name, group in groups.items()}
        chosen = planned.keys() & (self._within_cap([*groups.values()]) if only is None else only)
        wanted = [cell for cell in planned.values() if only is None or cell.id in chosen]
        manifest = manifest_of(every, self._cases.values(), self._operators)
        details = replace(
            manifest.audit_details,
            not_reached=(*cap.gaps_left(wanted, chosen), *gaps.listed()),
            partial=only is not None,
            left_out=tuple(cell.id for cell in wanted if cell.id not in chosen),
        )
        kept = [_with_only(group, chosen) for group in groups.values()]
        return replace(manifest, details=details), kept, waiting

    def _within_cap(self, groups: Sequence[Group]) -> set[str]:
        most = self.config.max_cells or (cap.default_cap(groups) if self._options.capped else "all")
        if most == "all":
            return {cell.id for group in groups for cell in group.cells}
        return cap.choose_cells(groups, most) | set(self._options.always)


def _with_only(group: Group, ids: Collection[str]) -> Group:
    return replace(group, cells=tuple(cell for cell in group.cells if cell.id in ids))
