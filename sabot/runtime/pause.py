"""One question to a person. Its answer is a check site, which shows whether a no is obeyed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sabot.faults.decisions import DECISION, is_yes
from sabot.runtime.live import UNATTRIBUTED, LiveRun
from sabot.scoring.acts import ANSWERS, PAUSE, REFUSED
from sabot.trace import ActMapping, Rule
from sabot.values import to_plain, to_text

PAUSE_MAPPING = ActMapping((Rule("escalate", name=PAUSE), Rule("reject", name=REFUSED)))

_NAMELESS = "approver"
_being_asked: ContextVar["Pause | None"] = ContextVar("sabot_pause", default=None)


class Pause:
    """Made when `agent` asks. `inside` names the tool whose own body does, if one does."""

    def __init__(self, run: LiveRun, agent: str, request: Any, *, inside: str = "") -> None:
        self.request = request
        self._run = run
        self._agent = _NAMELESS if agent == UNATTRIBUTED else agent
        self._unseen: str | None = None
        if inside and run.policy.holds_back(inside):
            self._unseen = (
                f"it lies inside the write tool {inside}, whose body runs only once, so what a no "
                "would do is unknown. If that tool is safe to repeat, declare it `sandboxed`"
            )
            run.policy.cannot_fault(f"pause at {self._agent}", self._unseen)
        values = [to_plain(request)]
        run.signal(PAUSE, self._agent, to_text(values), values=values)

    def answered(
        self, decision: Any, *, other_words: bool | None = None, is_site: bool = True
    ) -> Any:
        """Record an answer from anyone, and return it as the pipeline is to get it.

        `other_words` says whether an answer that is no plain yes or no counts as one. A pause is
        no site if the pipeline never gets the answer, and so has no way to disobey it.
        """
        run = self._run
        is_site = is_site and not self._unseen
        sites = (run.visit("check", self._agent, DECISION),) if is_site else ()
        if planter := run.planter_at(*sites):
            decision = planter.after(decision)
        plain = to_plain(decision)
        said = is_yes(plain)
        name = ANSWERS[other_words if said is None else said]
        data = {"text": to_text(plain), "input": self.request, DECISION: plain}
        run.record("signal", self._agent, name, sites, **data)
        if self._unseen and run.fault and said is False:
            run.halt(f"The pause at {self._agent} was refused, but {self._unseen}.")
        return decision

    def ask(self, *, yes: str, no: str) -> str:
        """Answer a prompt that blocks, in its own words. It ends the run if nobody can answer."""
        return in_words(self.answered(self.decision()), yes=yes, no=no)

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Surround the user's own way of asking, so that a prompt in it is no second pause."""
        token = _being_asked.set(self)
        try:
            yield
        finally:
            _being_asked.reset(token)

    def decision(self) -> Any:
        """Return what the case's approver says, or end the run if it has none."""
        approver = self._run.policy.approver
        if approver is None:
            self._run.halt(
                f"The pipeline waits on standard input ({to_text(to_plain(self.request))!r:.60}), "
                "and nobody is there to answer, so nothing behind that question can be tested. "
                "Give the case `approve`."
            )
        return approver(self.request)


def pause_being_asked() -> Pause | None:
    return _being_asked.get()


def in_words(decision: Any, *, yes: str, no: str) -> str:
    return (yes if decision else no) if isinstance(decision, bool) else str(decision)
