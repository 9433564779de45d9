"""A call to a model that lives in the process, and so never passes the transport."""

from collections.abc import Iterable

from sabot.faults.action import ModelReply, ModelRequest, Visit
from sabot.runtime.live import LiveRun, current_agent, watch_model_sites
from sabot.trace import ModelEvent, of_kind
from sabot.values import as_text


class InterceptedModel:
    """Made before a framework calls any model. It deals only with what the transport did not."""

    def __init__(self, run: LiveRun, model: object) -> None:
        self._run = run
        self._model = model
        self._agent = current_agent()
        self._start = len(run.events)
        self._visited = watch_model_sites()

    def answered(self, messages: Iterable[tuple[str, object]], reply: ModelReply) -> ModelReply:
        """Return the reply as the fault leaves it, or raise the fault's error.

        `messages` are roles with their content. An unchanged reply is the same object.
        """
        if self._was_seen():
            return reply
        run, name = self._run, type(self._model).__name__
        shown = [{"role": role, "text": content} for role, content in messages]
        sites = run.visit_model(self._agent, [each["text"] for each in shown], in_memory=True)
        if planter := run.planter_at(*sites):
            # Two objects of one class are two models, as when one is the other's fallback.
            request = ModelRequest(model=f"{name} {id(self._model)}")
            stand_in = planter.before(Visit(given=request))
            if stand_in and stand_in.error:
                raise stand_in.error
            reply = ModelReply(text=as_text(stand_in.result)) if stand_in else planter.after(reply)
        run.record(
            "model",
            self._agent,
            name,
            sites,
            messages=shown,
            tools=[],
            text=reply.text,
            tool_calls=[call._asdict() for call in reply.tool_calls],
            in_memory=True,
            **({"stop": reply.stop} if reply.stop else {}),
        )
        return reply

    def _was_seen(self) -> bool:
        """Whether the call made a request, or only wrapped another model's."""
        since = of_kind(ModelEvent, self._run.events[self._start :])
        requested = any(call.agent == self._agent and not call.in_memory for call in since)
        return requested or self._visited.is_set()
