"""`sabot fix`: test the pipeline, search for guards, and leave the ones that worked."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from sabot.audit.config.cases import cases_of
from sabot.audit.config.settings import Config
from sabot.audit.fix.candidates import Candidate, CleanRehearsals
from sabot.audit.fix.files import GuardFiles
from sabot.audit.fix.lies import is_a_bare_lie
from sabot.audit.fix.rehearsal import Rehearsal
from sabot.audit.fix.search import Solution, search
from sabot.audit.fix.trials import Trials
from sabot.audit.run import Audit, Options
from sabot.audit.runner import Runner
from sabot.audit.survey import Survey
from sabot.report.findings import Findings
from sabot.report.fixes import Fix, Fixes, Unfixed
from sabot.trace import RunFolder
from sabot.trace.folder import sample_id

_BARE_LIE = "The tool itself gave the wrong value, and the run had no second source for it."
_NO_GUARD = "No guard that Sabot can build from the traces closes it."


def find_fixes(
    config: Config, options: Options, runner: Runner, folder: Path | None = None
) -> tuple[Findings, Fixes]:
    """Return the test of the pipeline as it is, and the fixes that are now in `folder`."""
    folder = (folder or config.folder / "fix").resolve()
    GuardFiles(original=config, folder=folder).require_free()
    Audit(config, replace(options, capped=True), runner).run()
    before = Findings(config.folder)
    before.require_score()
    files = _guard_files(config, folder, before)
    calls = runner.model_calls
    try:
        solution = search(_rehearsed(config, before), Trials(before, files, runner).run)
    finally:
        # A module that did not prove itself must not be left for someone to deploy.
        files.remove()
    if solution:
        files.write(list(solution.closes))
    closed = solution.trial.closed if solution else frozenset()
    return before, Fixes(
        before=len(before.escapes),
        after=len(before.escapes) - len(closed),
        unknown=len(before.unknown),
        fixes=tuple(_fixes(solution, before)) if solution else (),
        unfixed=tuple(_unfixed(config, before, closed)),
        module=str(files.module_path) if solution else None,
        config=str(files.config_path) if solution else None,
        search_calls={kind: made - calls[kind] for kind, made in runner.model_calls.items()},
    )


def _guard_files(config: Config, folder: Path, before: Findings) -> GuardFiles:
    first = RunFolder(config.folder / "first")
    records = filter(None, (first.run(run.id) for run in before.board.baselines))
    surveys = [Survey.of(record) for record in records]
    return GuardFiles(
        original=config,
        folder=folder,
        tools={name: found for each in surveys for name, found in each.plain_tools.items()},
        steps={name: found for each in surveys for name, found in each.plain_steps.items()},
    )


def _rehearsed(config: Config, before: Findings) -> Mapping[Candidate, list[str]]:
    """By candidate, the escapes that it would have stopped in time."""
    cases = cases_of(config)
    records = {name: before.run(f"{name}/baseline") for name in cases}
    clean = {name: Rehearsal.of(record, cases[name]) for name, record in records.items() if record}
    usual = CleanRehearsals(list(clean.values()), before.audit.found)
    stops: dict[Candidate, list[str]] = {candidate: [] for candidate in usual.candidates()}
    for cell in before.escapes:
        record = before.run(sample_id(cell.id, cell.sample))
        assert record is not None
        whole = Rehearsal.of(record, cases[cell.group_id], cell.site)
        in_time = whole.until_a_new_write(clean[cell.group_id], usual.writes)
        if cell.cause and cell.cause.kind == "gate":
            in_time = in_time.until_the_last_write(usual.writes)
        for candidate, stopped in stops.items():
            stopped += [cell.id] if in_time.is_stopped_by(candidate.point, candidate.guard) else []
    return stops


def _fixes(solution: Solution, before: Findings) -> Iterator[Fix]:
    for candidate, cells in solution.closes.items():
        weaknesses = [w for w in before.board.weaknesses if any(c.id in cells for c in w.cells)]
        yield Fix(
            guard=candidate.guard.name,
            code=candidate.source,
            promise=candidate.promise,
            weaknesses=tuple(weakness.id for weakness in weaknesses),
            cells=tuple(sorted(cells)),
        )


def _unfixed(config: Config, before: Findings, closed: frozenset[str]) -> Iterator[Unfixed]:
    cases = cases_of(config)
    for weakness in before.board.weaknesses:
        by_reason: dict[str, list[str]] = {}
        for cell in (cell for cell in weakness.cells if cell.id not in closed):
            why = _BARE_LIE if is_a_bare_lie(cell, before, cases[cell.group_id]) else _NO_GUARD
            by_reason.setdefault(why, []).append(cell.id)
        for why, cells in by_reason.items():
            yield Unfixed(
                weakness=weakness.id,
                title=weakness.title,
                cells=tuple(cells),
                why=why,
                place=weakness.place,
                question=weakness.question,
            )
