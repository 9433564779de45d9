"""The policy of one run of a user's pipeline. Above all, it decides which tools may run."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from sabot.audit.checks import bare, patterns
from sabot.audit.config.settings import Config, Effect
from sabot.audit.effects.record import WriteRecord
from sabot.audit.survey import Survey
from sabot.faults.actions.values import CallFunction
from sabot.faults.place import preview_key
from sabot.frameworks.names import names_a_schema, names_a_tool
from sabot.runtime import lanes
from sabot.runtime.live import LiveRun, current_agent, enclosing_tools
from sabot.runtime.policy import HaltedError, RunPolicy, ToolAnswer
from sabot.scoring.acts import matches
from sabot.scoring.outcomes.writes import WRITE_REFUSED
from sabot.trace import Event, Site
from sabot.trace.events import is_lookup
from sabot.values import describe_error, tool_key

UNREAD_MODEL_CALL = "unread_model_call"
"""The signal that a run was halted before a call that Sabot could not read. Its text says why."""


def effect_of(tool: str, config: Config) -> Effect:
    declared = {tool_key(bare(name)): effect for name, effect in config.tools.items()}
    effect = declared.get(tool_key(tool), "read" if is_lookup(tool) else "write")
    return "sandboxed" if config.live_tools and effect == "write" else effect


def how_to_declare(tool: str) -> str:
    return (
        f'If it changes nothing, declare {tool} = "read" under [tools]. Or else name its function '
        f'there, as in "app:function" = "write", with {tool} = "read" if their names differ.'
    )


def unread_refusal(what: str, config: Config) -> str | None:
    """Say why a pipeline cannot be tested, if it does `what` in a way that Sabot cannot read."""
    cause = f"The pipeline {what} in a way that Sabot cannot read (see docs/models.md)"
    if config.max_calls is not None or config.max_cost is not None:
        return f"{cause}, so no budget could hold. Use a client that it can, or give no budget."
    if config.live_tools or config.all_tools_named:
        return None
    return (
        f"{cause}. Every run would pay for its calls, and could repeat a write that the model asks "
        "for. Use a client that it can. Or name every function with effects under [tools] and set "
        "all_tools_named = true, or give --live-tools if all are safe to repeat."
    )


class OutsideRuns(RunPolicy):
    """For the user's hooks, and for a thread that outlives its run. No write tool runs there."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def recorded_answer(self, tool: str, arguments: Any) -> ToolAnswer | None:
        if effect_of(tool, self._config) == "write":
            raise HaltedError(f"{tool} is a write tool, and was called outside a run")
        return None

    def unread_model_call(self, address: str) -> None:
        has_budget = self._config.max_calls is not None or self._config.max_cost is not None
        if has_budget:
            raise HaltedError(unread_refusal(f"calls a model at {address}", self._config))


class CasePolicy(RunPolicy):
    """`first` marks a case's first baseline, the only run in which a write tool may execute.

    `on_request` learns of each tool that a model asks for, before the pipeline can call it,
    and returns whether it found a function of that name to intercept.
    """

    tests_routes = True

    def __init__(
        self,
        run: LiveRun,
        config: Config,
        journal: WriteRecord,
        *,
        first: bool,
        functions: Sequence[str] = (),
        on_request: Callable[[str], bool] = lambda name: False,
    ) -> None:
        self.survey = Survey()
        self.first = first
        self._run = run
        self._config = config
        self._journal = journal
        self._functions = functions
        self._on_request = on_request
        self._checks = list(patterns(config.checks))
        self._writing: set[str] = set()

    def is_check(self, agent: str, *, native: bool = False) -> bool:
        if native and agent not in self._checks:
            self._checks.append(agent)
        return matches(agent, self._checks)

    def recorded_answer(self, tool: str, arguments: Any) -> ToolAnswer | None:
        if effect_of(tool, self._config) != "write":
            return None
        if self.first and not self._journal.has_run(tool):
            self._noting(self._journal.begin, tool, arguments)
            self._writing.add(tool)
            return None
        answer = self.receipt(tool, arguments)
        if answer is None:
            # Its arguments may hold the planted value, so they belong in the trace.
            self._run.signal(WRITE_REFUSED, tool, arguments=arguments, caller=current_agent())
            cause = "began once and never answered" if self._journal.has_run(tool) else "is new"
            self._run.halt(f"The write tool {tool} {cause}, so no answer is recorded for it.")
        _add(self.survey.from_record, [tool])
        return answer

    def receipt(self, tool: str, arguments: Any) -> ToolAnswer | None:
        try:
            return self._journal.answer(tool, arguments)
        except Exception as error:
            self._run.halt(
                f"The recorded answer of {tool} no longer loads: {describe_error(error)}."
            )

    def executed(self, tool: str, arguments: Any, answer: ToolAnswer) -> None:
        if self.first and effect_of(tool, self._config) != "read":
            self._noting(self._journal.end, tool, arguments, answer)

    def _noting(self, note: Callable[..., None], *write: Any) -> None:
        """A record that cannot be written must not look to the pipeline like its tool's error."""
        try:
            note(*write)
        except OSError as error:
            self._run.outage = f"The record of writes could not be saved: {error.strerror}."
            self._run.halt(self._run.outage)

    def passing(self, site: Site, value: Any) -> None:
        for function in self._functions if self.first else ():
            preview = CallFunction(function=function).preview(value)
            self.survey.previews[preview_key(function, site)] = preview

    def saw(self, event: Event) -> None:
        if self.first:
            self.survey.lanes[str(event.seq)] = list(lanes.next_position())
        if write := next((tool for tool in enclosing_tools() if tool in self._writing), None):
            self.survey.inside_writes[str(event.seq)] = write
        if event.kind == "model":
            for call in event.data["tool_calls"]:
                # An in-memory model does not show what it was offered.
                offered = event.data.get("in_memory") or call["name"] in event.data["tools"]
                self._requested(call["name"], call["arguments"], offered=bool(offered))

    def _requested(self, tool: str, arguments: Any, *, offered: bool) -> None:
        """Keep the reply from the pipeline if that is the last chance to hold a write back."""
        is_known = self._on_request(tool) or tool_key(tool) in map(tool_key, self.survey.tools)
        if is_known or effect_of(tool, self._config) != "write" or tool in self.survey.schemas:
            return
        if not self.first and (self._journal.has_run(tool) or not offered):
            return
        if names_a_schema(tool):
            self.survey.schemas.append(tool)
        elif not self.first and not names_a_tool(tool):
            self._run.signal(WRITE_REFUSED, tool, arguments=arguments, caller=current_agent())
            self._run.halt(
                f"The model called the tool {tool}, which Sabot cannot find and so could not hold "
                f"back. {how_to_declare(tool)}"
            )

    def exists(self, kind: Literal["tool", "step"], names: Iterable[str]) -> None:
        _add(self.survey.tools if kind == "tool" else self.survey.steps, map(str, names))

    def cannot_fault(self, place: str, reason: str) -> None:
        self.survey.unfaultable[place] = reason

    def holds_back(self, tool: str) -> bool:
        return effect_of(tool, self._config) == "write"

    def unread_model_call(self, address: str) -> None:
        if refusal := unread_refusal(f"calls a model at {address}", self._config):
            self._run.signal(UNREAD_MODEL_CALL, current_agent(), refusal)
            self._run.halt(refusal)

    def unmetered_call(self, address: str) -> None:
        _add(self.survey.unmetered, [address])

    def saves(self, file: Path) -> None:
        _add(self.survey.files, [str(file)])


def _add(known: list[str], names: Iterable[str]) -> None:
    known += [name for name in dict.fromkeys(names) if name not in known]
