"""A user's pipeline, as the engine runs it."""

import asyncio
import builtins
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from sabot.audit.approver import Approver, answer_input
from sabot.audit.checks import bare, is_reference
from sabot.audit.config.cases import input_digest
from sabot.audit.config.settings import Case, Config
from sabot.audit.delivery import Recorder
from sabot.audit.driver import Prelude, run_case
from sabot.audit.earlier_case import run_earlier_case
from sabot.audit.effects.policy import CasePolicy, OutsideRuns, unread_refusal
from sabot.audit.effects.record import WriteRecord
from sabot.audit.modules import Project
from sabot.audit.reads import Reads
from sabot.audit.survey import SURVEY
from sabot.engine import Job, JobResult
from sabot.errors import UsageError, unknown_name
from sabot.faults.actions.state import CarryOver
from sabot.frameworks.attach import attached
from sabot.frameworks.conversation import outside_the_loop
from sabot.frameworks.python.functions import as_step, as_tool
from sabot.frameworks.registry import loaded_frameworks, tool_name_of, unadapted_frameworks
from sabot.models.seam import unread_clients
from sabot.models.secrets import keeping_secrets_of
from sabot.runtime.live import UNATTRIBUTED, LiveRun, current_run
from sabot.runtime.seams import Seams
from sabot.runtime.threads import Threads
from sabot.trace import StepStart, ToolEvent, of_kind
from sabot.values import describe_error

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
    _reads: Reads = field(init=False)
    _plain: dict[object, dict[str, str]] = field(init=False, default_factory=dict)
    """The plain functions that were intercepted, by `as_tool` or `as_step` and then by name."""

    def may_repeat(self, job: Job) -> bool:
        return not self.first

    def may_detach(self) -> bool:
        return self._threads.wait(0)

    @contextmanager
    def attach(self) -> Iterator[None]:
        self._project = Project(self.config.root, self.config.target)
        idle = LiveRun()
        idle.policy = OutsideRuns(self.config)
        cases = [dict(case) for case in self.cases.values()]
        with keeping_secrets_of(cases), Seams() as seams:
            seams.callback(sys.path.__setitem__, slice(None), list(sys.path))
            sys.path[:0] = map(str, self._project.paths)
            seams.callback(self._project.forget)
            seams.enter_context(attached())
            seams.intercept_attribute(builtins, "input", answer_input)
            self._threads = Threads(seams)
            if self.first:
                self._reads = Reads(seams)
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
        run.policy = policy = self._policy_for(run, case, seams=seams)
        target = self._import()
        self._prepare(policy, seams)
        recorder = Recorder(
            run=run, config=self.config, case=case, project=self._project, call_hook=self._call_hook
        )
        self._threads.forget()
        home = Path.cwd()
        try:
            turns = run_case(target, case, self._earlier_case(run, seams))
            return recorder.record(turns, lambda: self._threads.wait(_SECONDS_FOR_STRAGGLERS))
        finally:
            os.chdir(home)  # The next run in this process must start where this one did.
            policy.first = False
            if self.first:
                policy.survey.frameworks = loaded_frameworks()
                policy.survey.foreign = unadapted_frameworks()
                policy.survey.plain_tools = self._plain.pop(as_tool, {})
                policy.survey.plain_steps = self._plain.pop(as_step, {})
                parts = {event.agent for event in of_kind(StepStart, run.events)}
                parts |= {event.name for event in of_kind(ToolEvent, run.events)}
                policy.survey.locations = self._project.locations(parts)
                policy.survey.reads = self._reads.files()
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

    def _policy_for(self, run: LiveRun, case: Case, *, seams: Seams) -> CasePolicy:
        policy = CasePolicy(
            run,
            self.config,
            WriteRecord(write_record_path(self.writes, case)),
            first=self.first,
            functions=self.functions,
            on_request=lambda name: bool(self._intercept(seams, as_tool, name, bare_only=True)),
        )
        if case.approve is not None:
            policy.approver = Approver(run, case, self._ask_approver)
        policy.case = write_record_path(self.writes, case).stem
        return policy

    def _earlier_case(self, run: LiveRun, seams: Seams) -> Prelude | None:
        """Return what runs another case first, if the run's fault is the state that it leaves."""
        action = run.planter and run.planter.action
        if not isinstance(action, CarryOver):
            return None
        if action.case not in self.cases:
            raise unknown_name("case", action.case, self.cases)
        return partial(
            run_earlier_case,
            run=run,
            case=self.cases[action.case],
            stop_after=action.stop_after,
            policy_for=partial(self._policy_for, seams=seams),
        )

    def _import(self) -> Any:
        config = self.config
        with self._aside() as aside:
            target = self._project.resolve(config.target)
            approvers = {c.approve for c in self.cases.values() if isinstance(c.approve, str)}
            hooks = (config.passes, config.reset, config.observe, *self.functions, *approvers)
            for reference in filter(None, hooks):
                self._project.resolve(reference)
        if aside.adapter_failure:
            raise aside.adapter_failure
        for client in unread_clients():
            if refusal := unread_refusal(f"uses {client}, which calls models", config):
                raise UsageError(refusal)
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
            own_name = (
                name if is_reference(name) else f"{function.__module__}:{function.__qualname__}"
            )
            if "<" not in own_name:  # A lambda or a nested function cannot be imported.
                self._plain.setdefault(wrap, {})[bare(name)] = own_name
        return [bare(name)] if found else []

    def _ask_approver(self, reference: str, request: Any) -> Any:
        with outside_the_loop():
            return self._call_hook("approve", lambda: self._project.resolve(reference)(request))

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


def _streams(function: Any) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
