"""Tools that the provider runs itself, such as a remote MCP server's.

Sabot cannot hold such a tool back, so it holds back the whole request: to the run's policy, the
request is a call of that tool, and the model's reply is the tool's answer.
"""

from sabot.models.gateway import Reply
from sabot.models.seam.call import ModelCall
from sabot.runtime.live import LiveRun
from sabot.runtime.policy import ToolAnswer
from sabot.trace.fields import Json


class HostedTools:
    """Those with side effects that the provider may run for one call."""

    def __init__(self, run: LiveRun, call: ModelCall) -> None:
        self._run = run
        self._call = call
        self._request = request = call.request
        self._names = request.wire.hosted_tools(request.body)
        self._answer: ToolAnswer | None = None
        # A stored prompt's tools show only in a reply, so they are recorded under its id.
        if request.stored_prompt and (known := run.policy.receipt(request.stored_prompt, None)):
            self._names += known.result

    def recorded_reply(self) -> Reply | None:
        """Return the reply that stands in if the request must not be sent. May halt the run."""
        policy, names = self._run.policy, dict.fromkeys(self._names)
        answers = [policy.recorded_answer(name, self._arguments) for name in names]
        self._answer = next(filter(None, answers), None)
        if self._answer is None:
            return None
        if self._call.rewritten and not self._answer.stubbed:
            # The fault changed the model or its tools, and the recorded reply knows nothing of it.
            cause = f"the request offers the write tool {self._names[0]}, and is sent only once"
            self._call.withdraw_fault(self._run, cause)
        return Reply(**self._answer.result)

    def record(self, reply: Reply) -> None:
        request, policy, answer = self._request, self._run.policy, self._answer
        if request.stored_prompt and reply.status == 200 and answer is None:
            if shown := request.wire.hosted_tools(request.document(reply.body)):
                policy.executed(request.stored_prompt, None, ToolAnswer(result=shown))
            self._names += shown
        body = reply.masked_body or reply.body
        result = {"body": body, "status": reply.status, "streamed": reply.streamed}
        marks = {"hosted": True} | ({"stubbed": True} if answer and answer.stubbed else {})
        for name in dict.fromkeys(self._names):
            if answer is None:
                policy.executed(name, self._arguments, ToolAnswer(result=result))
            data = {"arguments": self._arguments, "executions": int(answer is None), **marks}
            self._run.record("tool", self._call.claim.agent, name, **data, result=None)

    @property
    def _arguments(self) -> Json:
        return {"messages": [message.text for message in self._call.chat.messages]}
