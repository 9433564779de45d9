"""The one way in which a fault lands, in a test, in a block of code or in a wrapper."""

import threading
from collections.abc import Callable
from typing import Any

from sabot.faults.action import Action, ModelRequest, OperatorError, StandIn, Visit
from sabot.faults.actions import action_of
from sabot.faults.aim import Aim, PlannedAim, is_same_place
from sabot.faults.place import VERDICT
from sabot.trace import Fault, Site
from sabot.trace.fields import Json
from sabot.values import describe_error

_LONGEST_OUTAGE = 12
"""A lasting failure ends after this many attempts, so that an endless retry loop ends too."""


class Planter:
    """One fault in one run. It knows where the fault is due, applies it, and reports its landing.

    `on_landing` gets the site and the proof, once. `on_bug` learns that a user's operator broke.
    """

    def __init__(
        self,
        fault: Fault,
        *,
        aim: Aim | None = None,
        on_landing: Callable[[Site, Json], None] = lambda site, proof: None,
        on_bug: Callable[[str], None] = lambda cause: None,
    ) -> None:
        self.action: Action = action_of(fault)
        self._aim = aim or PlannedAim(fault)
        self._on_landing = on_landing
        self._on_bug = on_bug
        self.site = fault.site
        """Where it lands. With parallel passes, that may be another pass than in the clean run."""
        self._due: set[Site] = set()
        self._holding = False
        self._failures = 0
        self._spent = threading.Lock()
        self._one_at_a_time = threading.Lock()

    @property
    def fired(self) -> bool:
        return self._spent.locked()

    def meet(self, site: Site, given: Any = None) -> None:
        """Learn of a pass of any site. The caller makes these calls one at a time."""
        is_own = is_same_place(site, self.site)
        if not self.fired and self._aim.hits(site, given):
            self.site, self._holding = site, True
            self._due.add(site)
        elif self._holding and is_own and self._still_holds(given):
            self._due.add(site)
        elif (site.agent, site.name) == (self.site.agent, VERDICT) or self._ends_a_choice(site):
            self._holding = self._holding and self.action.span != "judgement"

    def is_due(self, *sites: Site) -> bool:
        return not self._due.isdisjoint(sites)

    def before(self, visit: Visit | None = None) -> StandIn | None:
        """Return what the caller gets in place of the work, or None to let the work run."""
        stand_in = self.action.before(visit or Visit())
        if stand_in is None:
            return None
        if stand_in.error:
            self._failures += 1
        self.fire(before=None, after=_described(stand_in))
        return stand_in

    def request(self, request: ModelRequest) -> ModelRequest:
        changed = self.action.request(request)
        if changed != request:
            self.fire(**self.action.proof(request, changed))
        return changed

    def after(self, value: Any) -> Any:
        """Return `value` as the fault leaves it, or raise its error. Only a real change fires."""
        try:
            changed = self.action.after(value)
        except OperatorError as error:
            self._on_bug(str(error))
            return value
        if isinstance(changed, StandIn) and changed.error:
            self._failures += 1
            self.fire(before=value, after=_described(changed))
            raise changed.error
        if changed is not value:
            self.fire(**self.action.proof(value, changed))
        return changed

    def once(self, apply: Callable[[Any], Any], value: Any) -> Any:
        """Apply `before` or `after`, unless the fault has landed, for a caller with no site."""
        with self._one_at_a_time:
            return value if self.fired else apply(value)

    def fire(self, **proof: Any) -> None:
        """Report that the fault has landed. Later calls, and calls with no proof, add nothing."""
        if proof and self._spent.acquire(blocking=False):
            self._on_landing(self.site, proof)

    def _ends_a_choice(self, site: Site) -> bool:
        return site.kind == "route" and "route" in self.action.sites

    def _still_holds(self, given: Any) -> bool:
        span = self.action.span
        if span == "retries" and self._aim.is_retry(given):
            return self._failures < _LONGEST_OUTAGE
        return span in ("judgement", "run") or self.action.awaits(given)


def _described(stand_in: StandIn) -> Any:
    return describe_error(stand_in.error) if stand_in.error else stand_in.result
