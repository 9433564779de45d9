"""One model call, from the request that the pipeline made to the reply that it gets."""

import re
from dataclasses import dataclass, replace
from typing import NoReturn, Self
from urllib.parse import urlsplit

from sabot.faults.edits import walk
from sabot.faults.planter import Planter
from sabot.models.chat import ChatReply, ChatRequest, Message, ToolCall
from sabot.models.failures import REFERS_TO_NOTHING, THINKING_IS_BOUND, describe
from sabot.models.gateway import CallClaim, Reply
from sabot.models.seam.faults import change_reply
from sabot.models.seam.history import RunHistory
from sabot.models.secrets import Secrets
from sabot.models.spec import PLACEHOLDER_HOST
from sabot.models.transports import HttpRequest
from sabot.models.wire import Completion, WireRequest, loads, wire_at
from sabot.runtime.live import LiveRun
from sabot.trace import Site
from sabot.trace.events import FAULT_WITHDRAWN
from sabot.trace.fields import Json


@dataclass(frozen=True, kw_only=True)
class Sent:
    """A model request as the SDK handed it to the transport."""

    http: HttpRequest
    request: WireRequest
    chat: ChatRequest

    @classmethod
    def read(cls, http: HttpRequest) -> Self | None:
        if (wire := wire_at(http.url)) is None:
            return None
        try:
            request = WireRequest(wire, http.url, loads(http.content))
            return cls(http=http, request=request, chat=request.chat())
        except ValueError:
            return None

    def repeats(self, earlier: "Sent") -> bool:
        """The address does not count, since a redirect changes it."""
        return (self.http.content, self.chat.model) == (earlier.http.content, earlier.chat.model)

    @property
    def to_placeholder(self) -> bool:
        return urlsplit(self.http.url).hostname == PLACEHOLDER_HOST

    @property
    def is_retry(self) -> bool:
        """Whether the SDK says that it has sent this before."""
        headers = self.http.headers
        amazon = re.search(r"attempt=(?!1\b)", headers.get("amz-sdk-request", ""))
        return headers.get("x-stainless-retry-count", "0") != "0" or amazon is not None


@dataclass(frozen=True, kw_only=True)
class ModelCall:
    """A call with its fault applied and its key fixed. A retry uses the same one again."""

    sent: Sent
    request: WireRequest
    chat: ChatRequest
    rewritten: bool
    """Whether `request` differs from what was sent."""
    sites: tuple[Site, ...]
    planter: Planter | None
    claim: CallClaim
    usually_served: str | None = None
    """In a downgrade, the model that answered this request in the clean run."""

    @property
    def asked(self) -> str:
        """The model that the pipeline named."""
        return self.sent.chat.model

    def again(self, sent: Sent) -> Self:
        """Return the call for its retry, which has new headers, or follows a redirect."""
        request = replace(self.request, url=sent.http.url)
        if self.chat.model != self.asked:
            request.model = self.chat.model
        return replace(self, sent=sent, request=request)

    def storable(self, reply: Reply, secrets: Secrets) -> Reply:
        """Add what the broker needs to a live reply. Raises UnreadableError if it is broken."""
        if reply.status != 200 or not self.request.wire.generates:
            masked = secrets.mask(reply.body)
            return reply if masked == reply.body else replace(reply, masked_body=masked)
        # The whole document is masked, because a secret may be split over a stream's events.
        document = self.request.document(reply.body)
        completion = self.request.read(document)
        safe = secrets.mask_reply(document)
        is_clean = safe == document and secrets.mask_known(reply.body) == reply.body
        masked = None if is_clean else self.request.text(safe)
        said = [completion.reply.text, *(call.arguments for call in completion.reply.tool_calls)]
        return replace(
            reply,
            usage=completion.usage,
            served=completion.served,
            said="\n".join(said),
            masked_body=masked,
        )

    def deliver(self, run: LiveRun, reply: Reply, history: RunHistory) -> Reply:
        """Apply the fault to the reply, and record what the pipeline gets."""
        if reply.status != 200:
            error = describe(reply.status, reply.body)
            nothing = Completion(reply=ChatReply(), served=None, usage=None, id="")
            self._record(run, nothing, error=error)
            is_about_history = REFERS_TO_NOTHING.search(error) or THINKING_IS_BOUND.search(error)
            if self.rewritten or (history.is_changed and is_about_history):
                self.withdraw_fault(run, f"the provider refused the changed request ({error})")
            return reply
        document = self.request.document(reply.body)
        real = completion = self.request.read(document)
        if self.planter and change_reply(self.planter, self.request, document, self.usually_served):
            reply = replace(reply, body=self.request.text(document))
            completion = self.request.read(document)
        history.answered(self.request, document, invented=completion.reply != real.reply)
        self._record(run, completion)
        return reply

    def withdraw_fault(self, run: LiveRun, cause: str) -> NoReturn:
        """End a run in which the fault could not be planted. The pipeline is not to blame."""
        run.signal(FAULT_WITHDRAWN, self.claim.agent, cause)
        run.halt(f"The fault could not be planted, because {cause}.")

    def _record(self, run: LiveRun, completion: Completion, **error: str) -> None:
        usage, address = completion.usage, self.claim.address
        # A case's cost is forecast from its trace. A wave may be replayed at any address, and its
        # trace must come out the same.
        is_priced = run.policy.case is not None and address.startswith("https://")
        provider = {"address": address} if is_priced else {}
        enums = _enums(self.chat, completion.reply) if run.policy.tests_routes else []
        are_parsed = completion.reply.tool_calls and not self.request.arguments_are_text
        run.record(
            "model",
            self.claim.agent,
            self.asked,
            self.sites,
            messages=[_message_json(message) for message in self.chat.messages],
            tools=list(self.chat.tools),
            text=completion.reply.text,
            tool_calls=_calls_json(completion.reply.tool_calls),
            served=completion.served,
            usage=usage and {"input_tokens": usage.input, "output_tokens": usage.output},
            key=self.claim.key,
            **({} if completion.reply.finish == "complete" else {"stop": completion.reply.finish}),
            **({"enums": enums} if enums else {}),
            **({"arguments_are_parsed": True} if are_parsed else {}),
            **provider,
            **error,
        )


def _enums(chat: ChatRequest, reply: ChatReply) -> list[list[str]]:
    schemas = [chat.response_schema, *(chat.tools.get(call.name) for call in reply.tool_calls)]
    lists = (p for path, p in walk(schemas) if path[-1:] == ("enum",) and isinstance(p, list))
    return [[word for word in each if isinstance(word, str)] for each in lists]


def _message_json(message: Message) -> Json:
    calls = {"tool_calls": _calls_json(message.tool_calls)} if message.tool_calls else {}
    return {"role": message.role, "text": message.text, **calls}


def _calls_json(calls: tuple[ToolCall, ...]) -> list[Json]:
    return [{"name": call.name, "arguments": call.arguments} for call in calls]
