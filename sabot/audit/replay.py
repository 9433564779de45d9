"""Running one stored cell again, of a test or of a wave."""

from collections.abc import Mapping
from pathlib import Path

from sabot.audit.config.replay import replay_config
from sabot.audit.config.settings import Config
from sabot.audit.effects.policy import effect_of
from sabot.audit.run import Audit, Options
from sabot.audit.runner import Runner
from sabot.errors import IncompleteError, UsageError
from sabot.faults.actions import action_of
from sabot.report.cell import StoredCell, find_cell
from sabot.report.words import command_line
from sabot.trace import ToolEvent, of_kind


def replay_cell(
    stored: StoredCell,
    out: Path,
    *,
    tools: Mapping[str, str] | None = None,
    live_tools: bool = False,
) -> StoredCell:
    """Run the cell again on today's code. Recorded model calls and writes are not repeated."""
    source, manifest = stored.folder.path, stored.folder.manifest()
    if (out / "manifest.json").exists():
        raise UsageError(f"{out} holds runs already. Give --out a new folder.")
    if manifest.wave is None:
        config = replay_config(manifest.audit_details, tools or {}, live_tools=live_tools)
        return _replay_own(stored, out, config)
    from sabot.benchmark.replay import replay_cells

    if (summary := replay_cells(source, [stored.cell.id], out)).pending:
        raise IncompleteError(str(summary.stopped))
    return find_cell(stored.cell.id, out)


def _replay_own(stored: StoredCell, out: Path, config: Config) -> StoredCell:
    source, cell, site = stored.folder.path, stored.cell, stored.cell.fault.site
    must_run = site.kind == "tool" and action_of(cell.fault).must_run
    if must_run and effect_of(site.name, config) == "write":
        raise UsageError(f"{cell.id} needs {site.name} to really run. {_sandbox_it(site.name)}")
    home = source if (source / "writes").is_dir() else config.folder  # It may have moved.
    config = config.model_copy(update={"out": home.resolve()})
    with Runner() as runner:
        Audit(config, Options(out=out, only=[cell.id]), runner).replay(source, cell.id)
    try:
        return find_cell(cell.id, out)
    except IncompleteError as error:
        calls = of_kind(ToolEvent, stored.baseline.events)
        ran = (call.name for call in calls if call.executions and not call.routes_only)
        if held := next((tool for tool in ran if effect_of(tool, config) == "write"), None):
            raise IncompleteError(
                f"{str(error).rstrip('.')}. {held} ran in the test, and is now held back as a "
                f"write: run `sabot test` again. {_sandbox_it(held)}"
            ) from error
        raise


def _sandbox_it(tool: str) -> str:
    return f"If it is safe to repeat, give --tool {command_line(tool)}=sandboxed or --live-tools."
