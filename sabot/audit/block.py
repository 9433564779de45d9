"""One fault in a block of the caller's own code."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sabot.audit.checks import mapping_for, patterns
from sabot.errors import IncompleteError, UsageError, unknown_name
from sabot.faults.actions import make_action
from sabot.faults.catalogue import Operator, find_operator
from sabot.faults.mutators import tokens_in
from sabot.faults.place import MODEL, VERDICT
from sabot.faults.rejections import Rejection
from sabot.frameworks.attach import attached
from sabot.frameworks.python.functions import as_step, as_tool
from sabot.frameworks.registry import loaded_frameworks
from sabot.models import seam
from sabot.runtime.live import LiveRun
from sabot.runtime.policy import RunPolicy
from sabot.runtime.seams import Seams
from sabot.scoring.acts import find_acts, matches
from sabot.scoring.evidence import MIN_ANCHOR_CHARACTERS, quotes_any
from sabot.scoring.flags import find_flags, is_noticed
from sabot.trace import Event, FaultEvent, Site, of_kind
from sabot.values import tool_key

_SITE_NAMES = {"step": "turn", "handoff": "output", "model": "model", "check": VERDICT}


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
        return next((landing.after for landing in of_kind(FaultEvent, self.events)), None)

    @property
    def detected_by(self) -> tuple[str, ...]:
        """The checks that objected once the fault had landed, or whose FLAGS line quotes it."""
        events, mapping = self.events, mapping_for(self._checks, loaded_frameworks())
        for landing in of_kind(FaultEvent, events):
            acts = [act.check for act in find_acts(events, mapping) if act.seq > landing.seq]
            flags = [f for f in find_flags(events[landing.seq :], mapping) if is_noticed(f.text)]
            quoting = [flag.check for flag in flags if quotes_any(flag.text, _anchors(landing))]
            return tuple(dict.fromkeys([*acts, *quoting]))
        return ()

    @property
    def detected(self) -> bool:
        return bool(self.detected_by)


def _anchors(landing: FaultEvent) -> list[str]:
    """The tokens that the fault brought in."""
    before, after = (set(tokens_in(value, limit=None)) for value in (landing.before, landing.after))
    return [
        token for token in after - before if sum(map(str.isalnum, token)) >= MIN_ANCHOR_CHARACTERS
    ]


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
    to wrong ones, which are derived if it is left out. `values` override the operator's defaults,
    and `lasting=True` plants the fault again on every retry.
    Raises IncompleteError if the block ends and the fault has not landed.
    """
    chosen = find_operator(operator)
    name = at if isinstance(at, str) else str(getattr(at, "name", None) or at.__name__)
    if replace is not None:
        values["replacements"] = [(str(old), str(new)) for old, new in replace.items()]
    _require_values(chosen, values)
    named = dict(checks) if isinstance(checks, Mapping) else dict.fromkeys(checks, Rejection())
    aim = _NamedAim(Site(chosen.site, name, name, occurrence))
    run = LiveRun(chosen.at(aim.wanted, values), aim)
    run.policy = _NamedChecks([*named, *([name] * (chosen.site == "check"))])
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
        raise IncompleteError(f"The fault never landed, so the block proves nothing. {aim.why()}")


def _require_values(operator: Operator, values: Mapping[str, Any]) -> None:
    action = make_action(operator.action, operator.site, {**operator.defaults, **values})
    for key in (*action.planned, *(["replacements"] * (operator.site == "context"))):
        if key not in values:
            raise UsageError(f"{operator.name} needs {key.replace('replacements', 'replace')}=...")


class _NamedChecks(RunPolicy):
    def __init__(self, checks: Sequence[str]) -> None:
        self._patterns = patterns(checks)

    def is_check(self, agent: str, *, native: bool = False) -> bool:
        return matches(agent, self._patterns)


class _NamedAim:
    """With no clean run to learn from, it knows its site only by the name that the caller gave."""

    def __init__(self, wanted: Site) -> None:
        self.wanted = wanted
        self._met: list[str] = []
        self._passes = 0

    def hits(self, site: Site, given: Any) -> bool:
        kind = site.kind
        if kind != self.wanted.kind:
            return False
        met = site.agent if kind in _SITE_NAMES else site.name
        if site.name == _SITE_NAMES.get(kind, site.name):
            self._met.append(met)
            self._passes += self._is_meant(met)
        elif site.name != MODEL:  # The model behind a check is part of its judgement.
            return False
        return self._is_meant(met) and self._passes == self.wanted.occurrence

    def is_retry(self, given: Any) -> bool:
        return True

    def why(self) -> str:
        site = self.wanted
        if not self._passes:
            return str(unknown_name(f"{site.kind} site", site.name, self._met))
        if self._passes < site.occurrence:
            return f"{site.name} was passed fewer than {site.occurrence} times."
        return f"{site.name} was passed, and held nothing for the fault to change."

    def _is_meant(self, met: str) -> bool:
        name = self.wanted.name
        return tool_key(met) == tool_key(name) or met.endswith(f"/{name}")
