"""A whole crash test, from Python."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from sabot.audit.config.settings import load_config
from sabot.audit.run import Audit, Options
from sabot.audit.runner import Runner
from sabot.errors import UsageError
from sabot.report.findings import Findings
from sabot.scoring.publish import write_scoreboard


def crash_test(
    target: str | None = None,
    *,
    input: object = None,
    config: str | Path | None = None,
    cells: Collection[str] | None = None,
    **settings: Any,
) -> Findings:
    """Run `sabot test`, and return its findings. `settings` are the keys of `sabot.toml`.

    `cells` runs only those. Raises IncompleteError if a baseline fails or no fault lands.
    """
    if not isinstance(target, str | None):
        raise UsageError(
            'Name the target as "module:name", since each run imports its own copy. '
            "To plant a fault in an object that you hold, use sabot.plant."
        )
    if input is not None:
        settings["cases"] = [{"input": input}]
    loaded = load_config(Path(config) if config else None, target=target, **settings)
    options = Options() if cells is None else Options.for_cells(loaded, cells)
    with Runner() as runner:
        audit = Audit(loaded, options, runner)
        audit.run()
        findings = Findings(audit.out)
        write_scoreboard(findings.board, audit.out)
    findings.require_score(cells or ())
    return findings
