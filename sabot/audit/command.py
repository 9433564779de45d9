"""`sabot test` and `sabot fix`: run the test, write its files, show it, and apply its gates."""

import json
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from sabot.audit import gates
from sabot.audit.config.settings import OVERALL, Config
from sabot.audit.fix.command import find_fixes
from sabot.audit.forecast import forecast
from sabot.audit.known_escapes import KnownEscapes, needs_accepting
from sabot.audit.run import Audit, Options
from sabot.audit.runner import Runner
from sabot.errors import IncompleteError, UsageError
from sabot.files import write_atomically
from sabot.models.prices import read_prices
from sabot.report import presentation
from sabot.report.findings import Findings
from sabot.report.fixes import print_fixes, write_fixes
from sabot.report.html import REPORT_FILE, write_html
from sabot.report.junit import write_junit
from sabot.report.words import folder_name
from sabot.scoring.publish import write_scoreboard
from sabot.scoring.render import printable
from sabot.scoring.table import count


@dataclass(frozen=True, kw_only=True)
class Outputs:
    as_json: bool = False
    full: bool = False
    junit: Path | None = None
    markdown: Path | None = None
    dry_run: bool = False
    accept: bool = False
    """Whether to write the escapes and doubts into the file of known ones."""


def parse_floors(texts: list[str]) -> dict[str, str]:
    """Read `80` and `O1=100`. The config checks the numbers."""
    parts = (text.removesuffix("%").rpartition("=") for text in texts)
    return {name.strip() or OVERALL: number for name, _, number in parts}


def misses_in(config: Config) -> list[str]:
    """The cells of the last whole test that escaped, went undetected or left a doubt."""
    if not (config.folder / "manifest.json").exists():
        raise UsageError(f"{config.folder} holds no test yet. Run it once without --misses.")
    cells = Findings(config.folder).cells
    return [c.id for c in cells if needs_accepting(c) or (c.union is False and not c.in_check)]


def run_test(
    config: Config, options: Options, outputs: Outputs, runner: Runner, *, misses: bool = False
) -> bool:
    """Return whether every gate passed."""
    floors = gates.floors_of(config)
    if outputs.accept and config.known_escapes is None:
        raise UsageError("--accept needs a file to write. Add --known-escapes FILE.")
    known = None
    if config.known_escapes and (config.known_escapes.exists() or not outputs.accept):
        known = KnownEscapes.read(config.known_escapes)
    # A gate is about every cell, unless the user has chosen a cap.
    named = known.ids if known else ()
    options = replace(options, always=named, capped=not (floors or config.known_escapes))
    if misses:
        options = replace(options, only=misses_in(config), out=config.folder / "misses")
    if outputs.dry_run:
        _dry_run(config, options, runner, as_json=outputs.as_json)
        return True
    if misses and not options.only:
        _say("The last test had no miss, so there is nothing to run again. This is that test:")
        findings = Findings(config.folder)
    else:
        audit = Audit(config, options, runner)
        audit.run()
        runner.progress.close()
        if audit.resumed:
            _say(f"Resumed an unfinished test, and kept {count(audit.resumed, 'run')}.")
        if runner.replay_warning:
            _say(runner.replay_warning)
        findings = Findings(audit.out)
    _publish(findings, outputs, runner)
    findings.require_score()
    if outputs.accept and config.known_escapes:
        known = _accept(findings, known or KnownEscapes(), config.known_escapes)
    results = gates.apply_gates(findings.cells, floors, known)
    for line in (*results.notes, *(f"Gate failed. {failure}" for failure in results.failures)):
        _say(line)
    if left_out := len(findings.audit.left_out):
        gated = ", and no gate speaks for them" if floors or config.known_escapes else ""
        _say(f"The cap left out {count(left_out, 'cell')}{gated}. `--max-cells all` runs them.")
    if results.undecided and not results.failures:
        raise IncompleteError(" ".join(results.undecided))
    return not results.failures


def run_fix(
    config: Config, options: Options, outputs: Outputs, runner: Runner, folder: Path | None
) -> None:
    if outputs.dry_run:
        _dry_run(config, replace(options, capped=True), runner, as_json=outputs.as_json)
        return
    before, fixes = find_fixes(config, options, runner, folder)
    runner.progress.close()
    write_fixes(fixes, before.folder)
    if outputs.as_json:
        print(json.dumps(fixes.model_dump() | {"model_calls": runner.model_calls}))
    else:
        print_fixes(fixes)
    _write_reports(before, outputs, runner)


def _accept(findings: Findings, known: KnownEscapes, path: Path) -> KnownEscapes:
    known = known.accepting(findings.cells)
    known.write(path)
    escapes = len(findings.escapes)
    doubts = sum(map(needs_accepting, findings.cells)) - escapes
    also = f" and {count(doubts, 'cell')} unknown or not landed" if doubts else ""
    _say(f"Accepted {count(escapes, 'escape')}{also}. Commit {path}.")
    return known


def _dry_run(config: Config, options: Options, runner: Runner, *, as_json: bool) -> None:
    if options.only is not None and not options.only:
        raise UsageError("The last test had no miss, so there is nothing to run again.")
    # In a folder of its own, so that the last test stays whole.
    plan = Audit(config, replace(options, out=config.folder / "dry-run"), runner).plan()
    runner.progress.close()
    for name, baseline in plan.baselines.items():
        if not baseline.record.passed:
            cause = baseline.record.error or "its result did not pass"
            raise IncompleteError(f"The baseline of {name} failed, so it has no cells: {cause}")
    expected = forecast(plan, read_prices(config.prices) if config.prices else {}, config.max_cells)
    if as_json:
        print(json.dumps(asdict(expected) | {"model_calls": runner.model_calls}))
    else:
        print("\n".join(map(printable, expected.lines())))
    _say(f"Only the clean runs were made, with {count(runner.model_calls['live'], 'live call')}.")
    _name_unmetered_calls(runner)


def _publish(findings: Findings, outputs: Outputs, runner: Runner) -> None:
    if outputs.as_json:
        print(json.dumps(presentation.document(findings) | {"model_calls": runner.model_calls}))
    else:
        presentation.print_findings(findings, full=outputs.full)
    _write_reports(findings, outputs, runner)


def _write_reports(findings: Findings, outputs: Outputs, runner: Runner) -> None:
    folder, board, calls = findings.folder, findings.board, runner.model_calls
    write_scoreboard(board, folder)
    if outputs.junit:
        write_junit(folder, outputs.junit, board=board)
    if outputs.markdown:
        try:
            write_atomically(outputs.markdown, presentation.markdown(findings).encode())
        except OSError as error:
            raise UsageError(f"Cannot write {outputs.markdown}: {error.strerror}.") from error
    write_html(folder, folder / REPORT_FILE, board=board)
    _say(f"Model calls: {calls['live']} live, {calls['replayed']} replayed.")
    _name_unmetered_calls(runner)
    _say(f"Report: {folder_name(folder / REPORT_FILE)}")


def _name_unmetered_calls(runner: Runner) -> None:
    if addresses := ", ".join(sorted(runner.unmetered)):
        _say(f"Calls to {addresses} are live in every run. No count or budget includes them.")


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)
