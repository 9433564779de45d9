"""One test of a pipeline: first baselines, discovery, the cells, and their scoreboard.

```
first/       each case's first baseline, in which write tools really run
writes/      what they answered
traces/      each baseline again, answered from that record as its cells are, and the cells
```
"""

import hashlib
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from sabot.audit.checks import mapping_for, native_checks, patterns
from sabot.audit.config.cases import cases_of
from sabot.audit.config.settings import Case, Config
from sabot.audit.effects.policy import effect_of
from sabot.audit.plan import discovery
from sabot.audit.plan.operators import operators_of
from sabot.audit.plan.variants import Baseline
from sabot.audit.subject import OwnPipeline, write_record_path
from sabot.engine import Settings, Summary, run_plan, store
from sabot.errors import IncompleteError, UsageError, unknown_name
from sabot.files import write_atomically
from sabot.frameworks.registry import leading_framework
from sabot.masking import mask_json
from sabot.models.prices import read_prices
from sabot.models.settings import ModelSettings
from sabot.scoring.acts import matches
from sabot.trace import ActMapping, Group, Manifest, ModelLabel, RunFolder, ToolEvent, of_kind
from sabot.trace.details import AuditDetails, Parts

_ROW_CONFIG = "own"


@dataclass(frozen=True, kw_only=True)
class Options:
    """How one command differs from the next on the same config."""

    out: Path | None = None
    """Where the runs go, if not into the config's folder. Writes and calls are recorded there."""
    only: Collection[str] | None = None
    """The ids of the cells to make."""
    fresh: bool = False
    rerun_writes: bool = False
    progress: bool = False
    show_output: bool = False

    @classmethod
    def for_cells(cls, config: Config, cells: Collection[str]) -> "Options":
        """Keep a few cells' runs apart from the whole test's, and from each other's."""
        name = hashlib.sha256(repr(sorted(cells)).encode()).hexdigest()[:12]
        return cls(out=config.folder / "cells" / name, only=cells)


class Audit:
    def __init__(self, config: Config, options: Options) -> None:
        self.config = config
        self.out = options.out or config.folder
        self.summaries: list[Summary] = []
        self._options = options
        self._cases = cases_of(config)
        self._operators = operators_of(config)
        self._writes = config.folder / "writes"
        self._recording = Settings(out=config.folder).recording
        self._prices = read_prices(config.prices) if config.prices else {}
        if options.only is not None:
            wanted = [cell_id.rpartition("/")[0] for cell_id in options.only]
            if unknown := [name for name in wanted if name not in self._cases]:
                raise unknown_name("case", unknown[0], self._cases)
            self._cases = {name: case for name, case in self._cases.items() if name in wanted}

    def run(self) -> None:
        """Make every run anew, since code and data may have changed. Model calls are replayed."""
        folder = RunFolder(self.out)
        if folder.manifest_path.exists() and folder.manifest().wave is not None:
            raise UsageError(f"{self.out} holds a wave. Choose another folder with --out.")
        if self._options.fresh:
            store.remove_if_own(self._recording)
        baselines = self.first_baselines()
        passed = {name: b for name, b in baselines.items() if b.record.passed}
        if len(passed) == len(baselines) and self._options.only is None:
            discovery.refuse_unknown_names(self.config, list(passed.values()))
        discovery.refuse_unseen_writes(self.config, list(passed.values()))
        manifest, groups = self._plan(baselines, passed)
        with store.locked(folder):
            store.clear(folder)
            store.write_plan(folder, *store.merge_plan(folder, manifest, groups))
            for name in baselines.keys() - passed.keys():
                run_id = baselines[name].record.id
                failed = RunFolder(self.out / "first").run_path(run_id).read_bytes()
                write_atomically(folder.run_path(run_id), failed)
        with _restoring(manifest.audit_details.files):
            self._run_plan(manifest, groups, self._subject(self.out))
        self._name_late_checks()

    def first_baselines(self) -> dict[str, Baseline]:
        folder = RunFolder(self.out / "first")
        groups = [self._group(name, "python") for name in self._cases]
        manifest = self._manifest(groups[0].row, ActMapping(), ModelLabel("unknown"))
        _keep_out_of_git(self.config.folder)
        with store.locked(folder):
            self._writes.mkdir(exist_ok=True, parents=True)
        # Two commands must not both find that a write has yet to be made.
        with FileLock(self._writes / ".lock"):
            for case in self._cases.values() if self._options.rerun_writes else ():
                write_record_path(self._writes, case).unlink(missing_ok=True)
            self._run_plan(manifest, groups, self._subject(folder.path, first=True))
        records = {group.id: folder.run(group.baseline_id) for group in groups}
        return {name: Baseline(record, self.config) for name, record in records.items() if record}

    def replay(self, source: Path, cell_id: str) -> None:
        """Make one of a folder's cells again, with the very fault that it had."""
        folder = RunFolder(source)
        group = folder.group(cell_id.rpartition("/")[0])
        group = replace(group, cells=tuple(cell for cell in group.cells if cell.id == cell_id))
        manifest = folder.manifest()
        with _restoring(manifest.audit_details.files):
            self._run_plan(manifest, [group], self._subject(self.out))

    def _plan(
        self, baselines: dict[str, Baseline], passed: dict[str, Baseline]
    ) -> tuple[Manifest, list[Group]]:
        config, every, gaps = self.config, list(baselines.values()), discovery.Gaps()
        frameworks = sorted({name for baseline in every for name in baseline.survey.frameworks})
        groups = [self._group(name, leading_framework(frameworks)) for name in baselines]
        groups = [
            replace(g, cells=discovery.plan_cells(g.id, passed[g.id], self._operators, gaps))
            if g.id in passed
            else g
            for g in groups
        ]
        if passed:
            cells = [cell for group in groups for cell in group.cells]
            discovery.list_unreached(list(passed.values()), self._operators, cells, gaps)
        if (only := self._options.only) is not None:
            planned = [cell.id for group in groups for cell in group.cells]
            for cell_id in only:
                if cell_id not in planned and cell_id.rpartition("/")[0] in passed:
                    hint = str(unknown_name("cell", cell_id, planned)).partition(" Choose")[0]
                    gaps.add(cell_id, hint)
            groups = [replace(g, cells=tuple(c for c in g.cells if c.id in only)) for g in groups]
        events = [event for baseline in every for event in baseline.record.events]
        models = list(dict.fromkeys(event.name for event in events if event.kind == "model"))
        manifest = self._manifest(
            groups[0].row,
            mapping_for(config.checks, frameworks, native_checks(events)),
            ModelLabel(
                ", ".join(models) or "none seen",
                scripted=any(name.startswith("scripted") for name in models),
                downgrade=config.downgrade_model,
            ),
        )
        stored = {"out": config.folder, "operators": (), "extra_operators": ()}
        details = AuditDetails(
            config=mask_json(config.model_copy(update=stored).model_dump(mode="json")),
            config_file=config.file,
            found=found_in(every),
            files=tuple(sorted({file for baseline in every for file in baseline.survey.files})),
            not_reached=gaps.listed(),
            recovered=_criterion(config, self._cases.values()),
            operators={operator.id: operator.name for operator in self._operators},
            partial=only is not None,
        )
        return replace(manifest, details=details), groups

    def _name_late_checks(self) -> None:
        """Add the checks that speak only when they object, and so were silent in the baselines."""
        folder = RunFolder(self.out)
        manifest = folder.manifest()
        records = (folder.run(cell.id) for group in folder.groups() for cell in group.cells)
        late = [name for record in records if record for name in native_checks(record.events)]
        details = manifest.audit_details
        found = replace(details.found, checks=tuple(dict.fromkeys([*details.found.checks, *late])))
        details = replace(details, found=found)
        mappings = {
            row: replace(mapping, checks=tuple(dict.fromkeys([*mapping.checks, *late])))
            for row, mapping in manifest.mappings.items()
        }
        with store.locked(folder):
            store.write_plan(folder, replace(manifest, mappings=mappings, details=details), [])

    def _run_plan(self, manifest: Manifest, groups: Sequence[Group], subject: OwnPipeline) -> None:
        config, options = self.config, self._options
        # Runs that share a sandbox or a file would trample on each other's writes.
        sandboxed = config.live_tools or config.reset or "sandboxed" in config.tools.values()
        shares = sandboxed or manifest.audit_details.files
        calls = sum(summary.live_calls for summary in self.summaries)
        # What unmetered calls have left of the budget is unknown, so nothing is taken to be left.
        cost = sum(math.inf if each.cost is None else each.cost for each in self.summaries)
        settings = Settings(
            out=subject.folder,
            models=ModelSettings(
                recording=self._recording,
                prices=self._prices,
                max_calls=config.max_calls and max(0, config.max_calls - calls),
                max_cost=config.max_cost and max(0, config.max_cost - cost),
            ),
            fresh=subject.first,
            concurrency=config.concurrency or (1 if shares else None),
            isolation="fresh_process" if config.fresh_process else "process",
            time_limit=config.time_limit,
            progress=options.progress,
            show_output=options.show_output,
        )
        self.summaries.append(summary := run_plan(manifest, groups, subject, settings))
        if summary.pending:
            raise IncompleteError(f"{summary.stopped} Runs still to make: {summary.pending}.")

    def _subject(self, folder: Path, *, first: bool = False) -> OwnPipeline:
        functions = (op.defaults["function"] for op in self._operators if op.action == "call")
        return OwnPipeline(
            config=self.config,
            cases=self._cases,
            folder=folder,
            writes=self._writes,
            first=first,
            functions=tuple(functions),
        )

    def _group(self, case: str, framework: str) -> Group:
        return Group(case, framework, _ROW_CONFIG, case, self.config.seed)

    def _manifest(self, row: str, mapping: ActMapping, model: ModelLabel) -> Manifest:
        return Manifest(f"Crash test of {self.config.target}", model, {row: mapping})


def _keep_out_of_git(folder: Path) -> None:
    """Traces hold a pipeline's real data. A `.sabot` that exists is as its owner wants it."""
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


def found_in(baselines: Sequence[Baseline]) -> Parts:
    config = baselines[0].config
    events = [event for baseline in baselines for event in baseline.record.events]
    steps = list(dict.fromkeys(event.agent for event in events if event.kind == "step_start"))
    named = [step for step in steps if matches(step, patterns(config.checks))]
    tools = [event.name for event in of_kind(ToolEvent, events) if not event.routes_only]
    return Parts(
        steps=tuple(step for step in steps if step not in named),
        tools={tool: effect_of(tool, config) for tool in tools},
        checks=tuple(dict.fromkeys([*named, *native_checks(events)])),
        from_record=tuple(sorted({t for each in baselines for t in each.survey.from_record})),
    )


def _criterion(config: Config, cases: Collection[Case]) -> str:
    if config.passes:
        return f"RECOVERED is what {config.passes} says."
    expects = ", and the result holds the case's `expected`" * any(
        case.expected is not None for case in cases
    )
    return (
        "No `passes` function was given, so RECOVERED means that the planted value did not reach "
        f"the result{expects}."
    )
