"""A user's pipeline, as the engine runs it."""

import asyncio
import builtins
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sabot.audit import criterion, recovery
from sabot.audit.checks import HELD_BACK, RAISED, bare, is_reference, mapping_for
from sabot.audit.config.cases import input_digest
from sabot.audit.config.settings import Case, Config
from sabot.audit.driver import run_case
from sabot.audit.effects.policy import CasePolicy, OutsideRuns
from sabot.audit.effects.record import WriteRecord
from sabot.audit.modules import Project
from sabot.audit.survey import SURVEY
from sabot.engine import Job, JobResult
from sabot.errors import SabotError, UsageError
from sabot.frameworks.attach import attached
from sabot.frameworks.python.functions import as_step, as_tool
from sabot.frameworks.registry import loaded_frameworks, tool_name_of, unadapted_frameworks
from sabot.runtime.live import UNATTRIBUTED, LiveRun, current_run
from sabot.runtime.seams import Seams
from sabot.runtime.threads import Threads
from sabot.scoring.acts import find_acts
from sabot.scoring.verdict import CheckAct
from sabot.trace import Event, RunFolder, RunRecord
from sabot.trace.tokens import quotes
from sabot.values import describe_error, to_plain, to_text

_SECONDS_FOR_STRAGGLERS = 5.0


def write_record_path(writes: Path, case: Case) -> Path:
    """A case is its input: one that is renamed has still made its writes."""
    return writes / f"{input_digest(case)[:16]}.jsonl"


@dataclass(kw_only=True)
class OwnPipeline:
    """Needs a process to itself for each run: it imports the user's modules anew every time."""

    config: Config
    cases: dict[str, Case]
    folder: Path
    """Where the baselines of its runs are."""
    writes: Path
    first: bool = False
    """Whether its runs are first baselines."""
    functions: tuple[str, ...] = ()
    """The user's operator functions."""
    _project: Project = field(init=False)
    _threads: Threads = field(init=False)

    def may_repeat(self, job: Job) -> bool:
        return not self.first

    def may_detach(self) -> bool:
        return self._threads.wait(0)

    @contextmanager
    def attach(self) -> Iterator[None]:
        self._project = Project(self.config.root, self.config.target)
        idle = LiveRun()
        idle.policy = OutsideRuns(self.config)
        with Seams() as seams:
            seams.callback(sys.path.__setitem__, slice(None), list(sys.path))
            sys.path[:0] = map(str, self._project.paths)
            seams.callback(self._project.forget)
            seams.enter_context(attached())
            seams.intercept_attribute(builtins, "input", _refuse_input)
            self._threads = Threads(seams)
            seams.enter_context(idle.in_background())
            self._import()  # A framework takes seconds to load, which are no run's doing.
            yield
            if not self._threads.wait(0):
                self._kept = seams.pop_all()  # Without the patches, a straggler could write.

    def execute(self, job: Job) -> JobResult:
        run = current_run()
        assert run is not None
        case = self.cases[job.group.id]
        seams = Seams()  # Never closed, for stragglers' sake. The modules are discarded instead.
        run.policy = policy = CasePolicy(
            run,
            self.config,
            WriteRecord(write_record_path(self.writes, case)),
            first=self.first,
            functions=self.functions,
            on_request=lambda name: bool(self._intercept(seams, as_tool, name, bare_only=True)),
        )
        target = self._import()
        self._prepare(policy, seams)
        try:
            return self._run(job, run, policy, target)
        finally:
            policy.first = False
            if self.first:
                policy.survey.frameworks = loaded_frameworks()
                policy.survey.foreign = unadapted_frameworks()
                run.signal(SURVEY, UNATTRIBUTED, **{SURVEY: policy.survey})
            try:
                self._refuse_unadapted()  # The run may have imported one.
            finally:
                self._project.forget()

    def _refuse_unadapted(self) -> None:
        if not (self.config.live_tools or self.config.all_tools_named):
            for framework in unadapted_frameworks():
                raise UsageError(
                    f"The pipeline uses {framework}, which has no adapter, so Sabot cannot see its "
                    "tools or keep a write from being repeated. Name every function with effects "
                    'under [tools], as in "app:send" = "write", and set all_tools_named = true. '
                    "Or give --live-tools, if all are safe to repeat."
                )

    def _import(self) -> Any:
        config = self.config
        with self._aside() as aside:
            target = self._project.resolve(config.target)
            for reference in filter(None, (config.passes, config.reset, *self.functions)):
                self._project.resolve(reference)
        if aside.adapter_failure:
            raise aside.adapter_failure
        self._refuse_unadapted()
        if any(event.kind == "step_start" for event in aside.events):
            raise UsageError(
                f"Importing {config.target} runs the pipeline, so every run would repeat it. "
                'Put that call under `if __name__ == "__main__":`.'
            )
        return target

    def _aside(self) -> AbstractContextManager[LiveRun]:
        """A run for the user's code that is no part of the trace, and in which nothing writes."""
        aside = LiveRun()
        aside.policy = OutsideRuns(self.config)
        return aside.active()

    def _prepare(self, policy: CasePolicy, seams: Seams) -> None:
        config, project = self.config, self._project
        for name in config.tools:
            policy.exists("tool", self._intercept(seams, as_tool, name))
        for name in (*config.checks, *config.steps):
            policy.exists("step", self._intercept(seams, as_step, name))
        for name in (*config.tools, *config.checks, *config.steps) if self.first else ():
            policy.survey.functions += project.nearest_functions(bare(name))
        values = (value for module in project.modules() for value in list(vars(module).values()))
        policy.exists("tool", filter(None, map(tool_name_of, values)))
        if config.reset:
            self._call_hook("reset", project.resolve(config.reset))

    def _intercept(
        self,
        seams: Seams,
        wrap: Callable[[Seams, Any, str], None],
        name: str,
        *,
        bare_only: bool = False,
    ) -> list[str]:
        """Intercept the plain functions that a name stands for, and return it if there are any."""
        if is_reference(name) and not bare_only:
            found = [f for f in [self._project.resolve(name)] if not tool_name_of(f)]
        else:
            found = [f for f in self._project.functions(name) if not _streams(f)]
        for function in found:
            wrap(seams, function, bare(name))
        return [bare(name)] if found else []

    def _run(self, job: Job, run: LiveRun, policy: CasePolicy, target: Any) -> JobResult:
        failure: BaseException | None = None
        self._threads.forget()
        try:
            result = run_case(target, self.cases[job.group.id])
        except (Exception, SystemExit) as error:
            failure = error
        self._threads.wait(_SECONDS_FOR_STRAGGLERS)
        if run.halted:
            return JobResult(ending="halted", passed=None, error=run.halted)
        if isinstance(failure, SabotError) and job.fault is None:
            raise failure
        acts = self._acts_in(run.events)
        if failure is None:
            return self._judge(job, run, policy, result, acts)
        if acts and _last_word(run, acts) == acts[-1].check:
            run.signal(RAISED, acts[-1].check, acts[-1].reason)
        cause = describe_error(failure) + self._project.where(failure)
        return JobResult(ending="crashed", passed=False, error=cause)

    def _judge(
        self, job: Job, run: LiveRun, policy: CasePolicy, result: Any, acts: list[CheckAct]
    ) -> JobResult:
        config, case = self.config, self.cases[job.group.id]
        answer = None
        try:
            part = recovery.part_of(result, config.result) if config.result else result
            answer = recovery.answer_in(part, run.events, policy.is_check)
        except UsageError:
            if job.fault is None:
                raise
        baseline = RunFolder(self.folder).run(job.group.baseline_id) if job.fault else None
        if job.fault and baseline:
            check = _last_word(run, acts)
            if check and recovery.held_back_by(check, answer, run.events, baseline):
                run.signal(HELD_BACK, check)
            if recovery.reached_a_stub(job.fault, run.events, baseline):
                return JobResult(passed=False, result=answer)
        if config.passes:
            passes = self._project.resolve(config.passes)
            try:
                passed = self._call_hook("passes", lambda: criterion.ask(passes, result, case))
            except UsageError as error:
                if job.fault is None:
                    raise
                return JobResult(passed=None, result=answer, error=str(error))
            cause = criterion.RETURNED_NONE if passed is None and job.fault is None else None
            return JobResult(passed=bool(passed), result=answer, error=cause)
        delivery = recovery.Delivery.of(answer, run.events, config)
        if case.expected is not None:
            wanted = to_text(to_plain(case.expected)).splitlines()
            if not all(quotes("\n".join(delivery.texts), line) for line in wanted):
                return JobResult(passed=False, result=answer)
        if not (job.fault and baseline):
            return JobResult(passed=True, result=answer)
        clear = recovery.stayed_out(
            job.fault,
            delivery.masked(),
            baseline,
            config,
            [act.reason for act in acts],
            checked=self._objected_anew(acts, baseline),
        )
        as_expected = clear is None and case.expected is not None
        return JobResult(passed=as_expected or clear, result=answer)

    def _acts_in(self, events: Sequence[Event]) -> list[CheckAct]:
        return find_acts(events, mapping_for(self.config.checks, loaded_frameworks()))

    def _objected_anew(self, acts: list[CheckAct], baseline: RunRecord) -> bool:
        """An act that the clean run has too, such as a routine interrupt, explains no change."""
        usual = Counter((act.check, act.act) for act in self._acts_in(baseline.events))
        return bool(Counter((act.check, act.act) for act in acts) - usual)

    def _call_hook(self, key: str, hook: Callable[[], Any]) -> Any:
        try:
            with self._aside():
                value = hook()
                return asyncio.run(value) if inspect.iscoroutine(value) else value
        except Exception as error:
            raise UsageError(
                f"The `{key}` function raised {describe_error(error)}"
                f"{self._project.where(error)}. Correct it."
            ) from error


def _last_word(run: LiveRun, acts: list[CheckAct]) -> str | None:
    """Name the check after whose rejection, or planted failure, no work was done."""
    events, fault = run.events, run.fault
    if acts and acts[-1].act == "reject":
        check, since = acts[-1].check, acts[-1].seq
    elif fault and run.fired and fault.site.kind == "check" and not acts:
        check = fault.site.agent
        since = max(event.seq for event in events if event.agent == check)
    else:
        return None
    return None if any(e.kind in ("step_start", "tool", "model") for e in events[since:]) else check


def _refuse_input(run: LiveRun, original: Any, prompt: object = "") -> None:
    run.halt(
        f"The pipeline waits on standard input ({str(prompt).strip()!r:.60}), and nobody is there "
        "to answer. Give it that answer as part of its input."
    )


def _streams(function: Any) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
