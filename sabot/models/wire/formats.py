"""Whole bodies: telling the formats apart, and server-sent events."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from sabot.models.chat import ChatReply, ChatRequest, Usage
from sabot.models.wire import anthropic_messages, openai_chat, openai_responses
from sabot.models.wire.shapes import (
    Completion,
    Dialect,
    Passage,
    UnreadableError,
    dumps,
    loads,
    tool_name,
)
from sabot.trace.fields import Json

_EVENT_DATA = re.compile(r"^data: ?(\{[^\r\n]*)", re.MULTILINE)
_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Wire:
    name: str
    """Part of every recording's keys."""
    path: str
    """How the request's path ends."""
    dialect: Dialect
    generates: bool = True
    """False where the server only counts tokens."""

    @property
    def is_anthropic(self) -> bool:
        return self.dialect is anthropic_messages

    def read_request(self, body: Json) -> ChatRequest:
        with _expecting(f"an {self.name} request"):
            if not isinstance(body["model"], str):
                raise TypeError
            return self.dialect.read_request(body)

    def passages(self, body: Json) -> list[Passage]:
        return [passage for passage in self.dialect.passages(body) if passage.places]

    def remove_tool(self, body: Json, name: str) -> None:
        """Take a tool out of a request, with the options that servers refuse without it."""
        body["tools"] = [tool for tool in body["tools"] if tool_name(tool) != name]
        choice = body.get("tool_choice")
        if isinstance(choice, dict) and tool_name(choice) == name:
            del body["tool_choice"]
        if not body["tools"]:
            for option in ("tools", "tool_choice", "parallel_tool_calls"):
                body.pop(option, None)

    def read(self, text: str, *, streamed: bool) -> Completion:
        with _expecting(f"an {self.name} reply"):
            documents = [
                loads(data) for data in (_EVENT_DATA.findall(text) if streamed else [text])
            ]
            for document in documents:
                if error := document.get("error") or document.get("response", {}).get("error"):
                    raise UnreadableError(dumps(error).decode())
            if streamed:
                return self.dialect.read_stream(documents)
            return self.dialect.read_reply(documents[0])

    def write(self, completion: Completion, body: Json) -> str:
        """Answer the request `body`, as a stream if it asks for one."""
        if not body.get("stream"):
            return dumps(self.dialect.write_reply(completion)).decode()
        events = self.dialect.write_stream(completion, body)
        if self.dialect is openai_chat:
            return "".join(f"data: {dumps(e).decode()}\n\n" for e in events) + "data: [DONE]\n\n"
        return "".join(f"event: {e['type']}\ndata: {dumps(e).decode()}\n\n" for e in events)

    def answer(
        self, body: Json, respond: Callable[[ChatRequest], ChatReply], served: str | None = None
    ) -> str:
        """Play the server. Ids come from the request, and token counts from the texts' lengths."""
        request = self.read_request(body)
        if not self.generates:
            return dumps({"input_tokens": _tokens(*request.messages)}).decode()
        reply = respond(request)
        tag = hashlib.sha256(dumps(body, sort_keys=True)).hexdigest()[:16]
        calls = tuple(
            replace(call, id=call.id or f"call_{tag}_{index}")
            for index, call in enumerate(reply.tool_calls)
        )
        completion = Completion(
            reply=replace(reply, tool_calls=calls),
            served=served or request.model,
            usage=Usage(input=_tokens(*request.messages), output=_tokens(reply)),
            id=f"resp_{tag}",
        )
        return self.write(completion, body)

    @staticmethod
    def edit(text: str, change: Callable[[Json], Json], *, streamed: bool) -> str:
        """Apply `change` to a reply, or to each event of a stream. The rest stays as it is."""

        def edited(data: str) -> str:
            document = change(loads(data))
            return data if document == loads(data) else dumps(document).decode()

        return (
            _EVENT_DATA.sub(lambda m: f"data: {edited(m[1])}", text) if streamed else edited(text)
        )

    @staticmethod
    def error(message: str, kind: str = "invalid_request_error") -> str:
        """An error body that both SDKs read."""
        error = {"type": kind, "code": kind, "message": message}
        return dumps({"type": "error", "error": error}).decode()


_WIRES = (
    Wire("openai-chat", "/chat/completions", openai_chat),
    Wire("openai-responses", "/responses", openai_responses),
    Wire("anthropic-messages", "/messages", anthropic_messages),
    Wire("anthropic-count", "/messages/count_tokens", anthropic_messages, generates=False),
)


def wire_at(path: str) -> Wire | None:
    return next((wire for wire in _WIRES if path.endswith(wire.path)), None)


@contextmanager
def _expecting(what: str) -> Iterator[None]:
    try:
        yield
    except UnreadableError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UnreadableError(f"the body is not {what}") from error


def _tokens(*turns: Any) -> int:
    texts = [text for t in turns for text in (t.text, *(call.arguments for call in t.tool_calls))]
    return 1 + sum(map(len, texts)) // _CHARACTERS_PER_TOKEN
