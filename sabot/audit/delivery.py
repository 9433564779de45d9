"""Recording what a run delivered. Whether that is right is for `sabot.scoring` to say."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from typing import Any, TextIO, cast

from sabot.audit import criterion
from sabot.audit.config.settings import Case, Config
from sabot.audit.effects.policy import effect_of
from sabot.audit.modules import Project
from sabot.engine import JobResult
from sabot.errors import SabotError, UsageError
from sabot.frameworks.results import part_of, read_result
from sabot.runtime.live import LiveRun
from sabot.scoring.outcomes.answers import Authorship
from sabot.scoring.outcomes.facts import clock_readings, leaves
from sabot.scoring.outcomes.notices import is_notice
from sabot.trace import Delivery, Event, SignalEvent, ToolEvent, of_kind
from sabot.trace.tokens import quotes
from sabot.values import describe_error, to_plain, to_text

_MAX_PRINTED = 200_000
"""In characters. A script's answer comes last, so the end is what is kept."""
_FILE_CLOCK_LAG = 0.05


@dataclass(kw_only=True)
class Recorder:
    """Takes down one run's delivery, and applies the user's own tests to it."""

    run: LiveRun
    config: Config
    case: Case
    project: Project
    call_hook: Callable[[str, Callable[[], Any]], Any]
    """Calls a function of the user's outside the run."""

    def record(self, turns: Iterable[Any], settle: Callable[[], object]) -> JobResult:
        """`turns` runs the pipeline as it is read, and `settle` waits for the threads it left."""
        run, start = self.run, time.time() - _FILE_CLOCK_LAG
        results: list[Any] = []
        replies: list[Any] = []
        failure: BaseException | None = None
        with _printing() as printed:
            try:
                for result in turns:
                    results.append(result)
                    replies.append(self._reply(result, start))
            except SystemExit as ending:
                failure = ending if ending.code else None
            except Exception as error:
                failure = error
            settle()
        if isinstance(failure, SabotError) and run.fault is None and not run.halted:
            raise failure
        delivery = self._delivery(replies, "".join(printed), start)
        if run.halted:
            return JobResult(ending="halted", passed=None, error=run.halted, delivery=delivery)
        if failure is not None:
            cause = describe_error(failure) + self.project.where(failure)
            refused = self._is_refusal(failure)
            return JobResult(ending="crashed", passed=refused, error=cause, delivery=delivery)
        return self._tested(results[-1] if results else None, delivery)

    def _reply(self, result: Any, start: float) -> Any:
        try:
            path = self.config.result
            return read_result(part_of(result, path) if path else result, start)
        except UsageError:
            if self.run.fault is None:
                raise
            return None

    def _delivery(self, replies: list[Any], printed: str, start: float) -> Delivery:
        says_nothing = all(reply in (None, 0, 1) for reply in replies)
        delivery = Delivery(tuple(replies), printed[-_MAX_PRINTED:] if says_nothing else "")
        if self.config.observe:
            try:
                observed = self.call_hook("observe", self.project.resolve(self.config.observe))
                delivery = replace(delivery, observes=True, observed=read_result(observed, start))
            except UsageError:
                if self.run.fault is None:
                    raise
        calls = [call.arguments for call in of_kind(ToolEvent, self.run.events)]
        values = [delivery.replies, delivery.printed, delivery.observed, calls]
        return replace(delivery, clock=tuple(clock_readings(values, start, time.time())))

    def _is_refusal(self, failure: BaseException) -> bool:
        """Whether a clean run that must be turned down was, by an exception."""
        if not self.case.refuse or self.run.fault is not None:
            return False
        last = self.run.events[-1:]
        by_a_check = any(self.run.policy.is_check(event.agent) for event in last)
        announced = bool(of_kind(SignalEvent, last))
        return by_a_check or announced or is_notice(str(failure))

    def _tested(self, result: Any, delivery: Delivery) -> JobResult:
        is_clean, answer = self.run.fault is None, self._answer(delivery)
        passed: bool | None = True if is_clean else None
        error = None
        if self.config.passes:
            passes = self.project.resolve(self.config.passes)
            delivery = replace(delivery, criterion="passes")
            try:
                said = self.call_hook("passes", lambda: criterion.ask(passes, result, self.case))
                passed = bool(said)
                error = criterion.RETURNED_NONE if said is None and is_clean else None
            except UsageError as failure:
                if is_clean:
                    raise
                error = str(failure)
        elif self.case.expected is not None:
            delivery = replace(delivery, criterion="expected")
            text = _text([answer, *_write_arguments(self.run.events, self.config)])
            wanted = to_text(to_plain(self.case.expected)).splitlines()
            passed = all(quotes(text, line) for line in wanted)
        return JobResult(passed=passed, result=answer, error=error, delivery=delivery)

    def _answer(self, delivery: Delivery) -> Any:
        """The replies without their transcripts and their checks' remarks, or what was printed."""
        authorship = Authorship(self.run.events, self.run.policy.is_check)
        answers = []
        for answer in map(authorship.last_said, delivery.replies):
            if isinstance(answer, dict) and (kept := answer.keys() - authorship.check_fields):
                answer = {key: part for key, part in answer.items() if key in kept}
            answers.append(answer)
        return delivery.printed or (answers if len(answers) > 1 else next(iter(answers), None))


def _write_arguments(events: Iterable[Event], config: Config) -> list[Any]:
    calls = (call for call in of_kind(ToolEvent, events) if not call.routes_only)
    return [call.arguments for call in calls if effect_of(call.name, config) != "read"]


def _text(value: Any) -> str:
    found = (leaf for _, leaf in leaves(value))
    return "\n".join(str(leaf).lower() if isinstance(leaf, bool) else str(leaf) for leaf in found)


class _Tee:
    """Standard output, with a copy of all that is written to it."""

    def __init__(self, stream: TextIO, copy: list[str]) -> None:
        self._stream, self._copy = stream, copy

    def write(self, text: str) -> int:
        written = self._stream.write(text)
        self._copy.append(text)
        return written

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def _printing() -> Iterator[list[str]]:
    printed: list[str] = []
    with redirect_stdout(cast(TextIO, _Tee(sys.stdout, printed))):
        yield printed
