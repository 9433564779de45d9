"""One model call, from the request that the pipeline made to the reply that it gets."""

from dataclasses import dataclass, replace

from sabot.models.chat import ChatReply, ChatRequest, Message, ToolCall
from sabot.models.failures import describe
from sabot.models.gateway import Claim, Reply
from sabot.models.seam.faults import change_reply, is_downgraded, renamed
from sabot.models.secrets import Secrets
from sabot.models.wire import Completion, Wire
from sabot.runtime.live import LiveRun
from sabot.trace import Fault, Site
from sabot.trace.fields import Json


@dataclass(frozen=True, kw_only=True)
class Call:
    """A call with its fault applied and its key fixed. A retry uses the same one again."""

    wire: Wire
    asked: str
    """The model that the pipeline named."""
    body: Json
    request: ChatRequest
    rewritten: bool
    sites: tuple[Site, ...]
    fault: Fault | None
    claim: Claim

    def storable(self, reply: Reply, secrets: Secrets) -> Reply:
        """Add what the broker needs to a live reply. Raises UnreadableError if it is broken."""
        if reply.status != 200 or not self.wire.generates:
            masked = secrets.mask(reply.body)
            return reply if masked == reply.body else replace(reply, masked_body=masked)
        completion = self.wire.read(reply.body, streamed=reply.streamed)
        masked = reply.body
        if secrets.mask(masked) != masked or _masked(completion, secrets) != completion:
            if reply.streamed:  # A secret may be split over several events.
                masked = self.wire.write(_masked(completion, secrets), self.body)
            masked = self.wire.edit(masked, secrets.mask, streamed=reply.streamed)
        return replace(
            reply, usage=completion.usage, masked_body=None if masked == reply.body else masked
        )

    def deliver(self, run: LiveRun, reply: Reply) -> Reply:
        """Apply the fault to the reply, and record what the pipeline gets."""
        if reply.status != 200:
            nothing = Completion(reply=ChatReply(), served=None, usage=None, id="")
            self._record(run, nothing, error=describe(reply.status, reply.body))
            return reply
        completion = self.wire.read(reply.body, streamed=reply.streamed)
        if self.fault and self.fault.site.kind == "model":
            reply = self._with_fault(run, self.fault, reply, completion)
            completion = self.wire.read(reply.body, streamed=reply.streamed)
        self._record(run, completion)
        return reply

    def _with_fault(self, run: LiveRun, fault: Fault, reply: Reply, real: Completion) -> Reply:
        if fault.action == "downgrade":
            if is_downgraded(asked=self.asked, weaker=self.request.model, served=real.served):
                run.fire(before=self.asked, after=real.served)
            if not (self.rewritten and fault.values.get("keep_name")):
                return reply
            body = self.wire.edit(
                reply.body, lambda document: renamed(document, self.asked), streamed=reply.streamed
            )
            return replace(reply, body=body)
        # A whole Anthropic reply carries its arguments as an object, which cannot be broken.
        as_text = reply.streamed or not self.wire.is_anthropic
        changed = change_reply(run, fault, real, arguments_are_text=as_text)
        return (
            reply if changed is real else replace(reply, body=self.wire.write(changed, self.body))
        )

    def _record(self, run: LiveRun, completion: Completion, **error: str) -> None:
        usage = completion.usage
        run.record(
            "model",
            self.claim.agent,
            self.asked,
            self.sites,
            messages=[_message_json(message) for message in self.request.messages],
            tools=list(self.request.tools),
            text=completion.reply.text,
            tool_calls=_calls_json(completion.reply.tool_calls),
            served=completion.served,
            usage=usage and {"input_tokens": usage.input, "output_tokens": usage.output},
            key=self.claim.key,
            **error,
        )


def _masked(completion: Completion, secrets: Secrets) -> Completion:
    reply = completion.reply
    calls = tuple(
        replace(call, arguments=secrets.mask(call.arguments)) for call in reply.tool_calls
    )
    return replace(completion, reply=ChatReply(text=secrets.mask(reply.text), tool_calls=calls))


def _message_json(message: Message) -> Json:
    calls = {"tool_calls": _calls_json(message.tool_calls)} if message.tool_calls else {}
    return {"role": message.role, "text": message.text, **calls}


def _calls_json(calls: tuple[ToolCall, ...]) -> list[Json]:
    return [{"name": call.name, "arguments": call.arguments} for call in calls]
