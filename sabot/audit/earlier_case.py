"""Running another case first, so that the pipeline keeps whatever state it leaves."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any

from sabot.audit.config.settings import Case
from sabot.audit.driver import converse
from sabot.frameworks import Target
from sabot.models.seam import lending
from sabot.runtime.live import LiveRun
from sabot.runtime.policy import HaltedError, RunPolicy
from sabot.trace import EventKind, Site


class _EarlierRun(LiveRun):
    """No part of the trace. After `stop_after` events, every site that it passes raises."""

    def __init__(self, stop_after: int | None) -> None:
        super().__init__()
        self._stop_after = stop_after

    def record(
        self, kind: EventKind, agent: str, name: str, sites: tuple[Site, ...] = (), /, **data: Any
    ) -> None:
        super().record(kind, agent, name, sites, **data)
        if self._stop_after and len(self.events) >= self._stop_after:
            with suppress(HaltedError):
                self.halt("The run was interrupted.")


async def run_earlier_case(
    target: Target,
    *,
    run: LiveRun,
    case: Case,
    stop_after: int | None,
    policy_for: Callable[[LiveRun, Case], RunPolicy],
) -> None:
    """Its writes are answered from its own record, and its model calls are replayed."""
    assert run.fault is not None and run.planter is not None
    earlier = _EarlierRun(stop_after)
    earlier.policy = policy_for(earlier, case)
    with (
        earlier.active(process_wide=True),
        lending(run, earlier),
        redirect_stdout(io.StringIO()),
        suppress(Exception, SystemExit),  # However it ends, what it has left is the fault.
    ):
        await converse(target, case, lambda result: None)
    run.outage = earlier.outage
    if earlier.adapter_failure:
        run.break_down(earlier.adapter_failure)
    run.planter.fire(before=None, after=[anchor.planted for anchor in run.fault.anchors])
