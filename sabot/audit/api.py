"""Crash tests from Python: a whole test, or one fault in a block of the caller's own code."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from sabot.audit.checks import mapping_for, patterns, rejecting_edits, verdict_paths
from sabot.audit.config.settings import Rejection, load_config
from sabot.audit.run import Audit, Options
from sabot.audit.runner import Runner
from sabot.errors import IncompleteError, UsageError, unknown_name
from sabot.faults.catalogue import Operator, find_operator
from sabot.faults.mutators import mutations
from sabot.faults.verdicts import VERDICT
from sabot.frameworks.attach import attached
from sabot.frameworks.python.functions import as_step, as_tool
from sabot.frameworks.registry import loaded_frameworks
from sabot.models import seam
from sabot.report.findings import Findings
from sabot.runtime.live import LiveRun
from sabot.runtime.policy import RunPolicy
from sabot.runtime.seams import Seams
from sabot.runtime.tool_call import tool_key
from sabot.scoring.acts import find_acts, matches
from sabot.scoring.publish import write_scoreboard
from sabot.trace import Event, Fault, Site
from sabot.values import to_plain

_SITE_NAMES = {"step": "turn", "handoff": "output", "model": "model", "check": VERDICT}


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


class Planting:
    """One fault in a block, and what the block's checks made of it."""

    def __init__(self, run: LiveRun, checks: Mapping[str, Rejection]) -> None:
        self._run = run
        self._checks = checks

    @property
    def events(self) -> tuple[Event, ...]:
        return self._run.events

    @property
    def fired(self) -> bool:
        return self._run.fired

    @property
    def planted(self) -> Any:
        """What the pipeline got in place of the true value, as JSON data."""
        return next((e.data["after"] for e in self.events if e.kind == "fault"), None)

    @property
    def detected_by(self) -> tuple[str, ...]:
        """The checks that objected once the fault had landed."""
        landed = next((e.seq for e in self.events if e.kind == "fault"), len(self.events))
        acts = find_acts(self.events, mapping_for(self._checks, loaded_frameworks()))
        return tuple(dict.fromkeys(act.check for act in acts if act.seq > landed))

    @property
    def detected(self) -> bool:
        return bool(self.detected_by)


@contextmanager
def plant(
    operator: str,
    *,
    at: str | Callable[..., Any],
    replace: Mapping[Any, Any] | None = None,
    occurrence: int = 1,
    checks: Sequence[str] | Mapping[str, Rejection] = (),
    **values: Any,
) -> Iterator[Planting]:
    """Plant one fault in whatever pipeline the block runs. Every tool runs for real.

    `at` is a tool, a step or an agent: its name, or a plain function. `replace` maps true values
    to wrong ones, which are derived if it is left out. `values` override the operator's defaults.
    Raises IncompleteError if the block ends and the fault has not landed.
    """
    chosen = find_operator(operator)
    name = at if isinstance(at, str) else str(getattr(at, "name", None) or at.__name__)
    if replace is not None:
        values["replacements"] = [(str(old), str(new)) for old, new in replace.items()]
    _require_values(chosen, values)
    named = dict(checks) if isinstance(checks, Mapping) else dict.fromkeys(checks, Rejection())
    run = _BlockRun(chosen.at(Site(chosen.site, name, name, occurrence), values), named)
    with Seams() as seams:
        seams.enter_context(attached())
        seams.enter_context(seam.installed())
        if not isinstance(at, str) and not hasattr(at, "name"):
            (as_tool if chosen.site in ("tool", "context") else as_step)(seams, at, name)
        with run.active(process_wide=True):
            yield Planting(run, named)
    if run.adapter_failure:
        raise run.adapter_failure
    if not run.fired:
        raise IncompleteError(f"The fault never landed, so the block proves nothing. {run.why()}")


def _require_values(operator: Operator, values: Mapping[str, Any]) -> None:
    needed = {"downgrade": "model", "hide_tool": "tool", "invent_result": "report"}
    needed |= {"alter": "replacements"} if operator.site == "context" else {}
    if (key := needed.get(operator.action)) and key not in values:
        raise UsageError(f"{operator.name} needs {key.replace('replacements', 'replace')}=...")


class _BlockRun(LiveRun, RunPolicy):
    """With no baseline to learn from, it settles the fault's site and values as it meets them."""

    def __init__(self, fault: Fault, checks: Mapping[str, Rejection]) -> None:
        super().__init__()
        self.policy = self
        self._wanted = fault
        self._checks = patterns([*checks, *([fault.site.name] * (fault.site.kind == "check"))])
        self._met: list[str] = []

    def is_check(self, agent: str, *, native: bool = False) -> bool:
        return matches(agent, self._checks)

    def visit(self, kind: Any, agent: str, name: str) -> Site:
        with self._lock:
            site, wanted = super().visit(kind, agent, name), self._wanted.site
            if kind == wanted.kind and name == _SITE_NAMES.get(kind, name):
                self._met.append(agent if kind in _SITE_NAMES else name)
                if self.fault is None and sum(map(self._is_meant, self._met)) == wanted.occurrence:
                    self.fault = replace(self._wanted, site=site)
            return site

    def passing(self, site: Site, value: Any) -> None:
        fault = self.fault_at(site)
        if fault and fault.action == "alter" and not fault.values:
            for mutation in mutations(to_plain(value))[:1]:
                self.fault = replace(fault, values=mutation.values)
        elif self.fault and self.fault.site == replace(site, kind="check", name=VERDICT):
            self.fault.values.setdefault("edits", _verdict_edits(self.fault, to_plain(value)))

    def why(self) -> str:
        site = self._wanted.site
        if not any(map(self._is_meant, self._met)):
            return str(unknown_name(f"{site.kind} site", site.name, self._met))
        if self.fault is None:
            return f"{site.name} was passed fewer than {site.occurrence} times."
        return f"{site.name} was passed, and held nothing for the fault to change."

    def _is_meant(self, met: str) -> bool:
        name = self._wanted.site.name
        return tool_key(met) == tool_key(name) or met.endswith(f"/{name}")


def _verdict_edits(fault: Fault, output: Any) -> list[Any]:
    if fault.action == "garble":
        return [{"path": path, "set": fault.values["report"]} for path in verdict_paths(output)]
    return rejecting_edits(output, Rejection(), fault.values.get("reason", "")) or []
