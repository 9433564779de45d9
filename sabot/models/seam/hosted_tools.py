"""Tools that the provider runs itself, such as a remote MCP server's.

Sabot cannot hold such a tool back, so it holds back the whole request: to the run's policy, the
request is a call of that tool, and the model's reply is the tool's answer.
"""

from dataclasses import dataclass

from sabot.models.gateway import Reply
from sabot.models.seam.call import ModelCall
from sabot.runtime.live import LiveRun
from sabot.runtime.policy import ToolAnswer
from sabot.trace.fields import Json


@dataclass
class HostedTools:
    run: LiveRun
    call: ModelCall
    names: list[str]
    _answer: ToolAnswer | None = None

    def recorded_reply(self) -> Reply | None:
        """Return the reply that stands in if the request must not be sent. May halt the run."""
        answers = [self.run.policy.recorded_answer(name, self._arguments) for name in self.names]
        self._answer = next(filter(None, answers), None)
        if self._answer is None:
            return None
        return Reply(**self._answer.result, streamed=self.call.request.streamed)

    def record(self, reply: Reply) -> None:
        marks = {"stubbed": True} if self._answer and self._answer.stubbed else {}
        for name in self.names:
            if self._answer is None:
                result = {"body": reply.masked_body or reply.body, "status": reply.status}
                self.run.policy.executed(name, self._arguments, ToolAnswer(result=result))
            data = {"arguments": self._arguments, "executions": int(self._answer is None), **marks}
            self.run.record("tool", self.call.claim.agent, name, **data, result=None, hosted=True)

    @property
    def _arguments(self) -> Json:
        return {"messages": [m.text for m in self.call.chat.messages if m.role != "system"]}
