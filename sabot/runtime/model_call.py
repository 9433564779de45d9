"""A call to a model that lives in the process, and so never passes the transport."""

from collections.abc import Iterable

from sabot.runtime.live import LiveRun, current_agent


class ObservedModel:
    """Made before a framework calls any model. It records only what the transport did not."""

    def __init__(self, run: LiveRun, model: object) -> None:
        self._run = run
        self._name = type(model).__name__
        self._agent = current_agent()
        self._start = len(run.events)

    def answered(
        self,
        messages: Iterable[tuple[str, object]],
        text: object,
        tool_calls: Iterable[tuple[str, object]] = (),
    ) -> None:
        """`messages` are roles with their content, and `tool_calls` names with their arguments."""
        since = self._run.events[self._start :]
        if not any(e.kind in ("model", "fault") and e.agent == self._agent for e in since):
            self._run.record(
                "model",
                self._agent,
                self._name,
                messages=[{"role": role, "text": content} for role, content in messages],
                tools=[],
                text=text,
                tool_calls=[{"name": name, "arguments": given} for name, given in tool_calls],
                in_memory=True,
            )
