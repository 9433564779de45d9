"""One model request in its wire format, and the replies to it."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote, urlsplit

from sabot.models.chat import ChatReply, ChatRequest, Message, Usage
from sabot.models.wire.format import WireFormat
from sabot.models.wire.shapes import Completion, Passage, UnreadableError, dumps, json_text, loads
from sabot.trace.fields import Json

_CHARACTERS_PER_TOKEN = 4


@dataclass
class WireRequest:
    """A decoded request, which a fault changes in place."""

    wire: WireFormat
    url: str
    body: Json

    @property
    def streamed(self) -> bool:
        return bool(self._in_path("stream")) or self.wire.is_streamed(self.body)

    @property
    def format_name(self) -> str:
        """The format as a call's key names it, with streaming if the body does not show that."""
        return self.wire.name + "-stream" * bool(self._in_path("stream"))

    @property
    def model(self) -> str:
        """The model that the body names, or else the path, or else the stored prompt's id."""
        model = self.wire.model_of(self.body) or self._in_path("model") or self.stored_prompt
        if not model:
            raise UnreadableError("the request names no model")
        return model

    @model.setter
    def model(self, model: str) -> None:
        parts = urlsplit(self.url)
        if self._in_path("model"):
            start, end = self._path().span("model")
            path = parts.path[:start] + quote(model, safe="") + parts.path[end:]
            self.url = parts._replace(path=path).geturl()
        if self.body.get("model") or not self._in_path("model"):
            self.body["model"] = model

    @property
    def arguments_are_text(self) -> bool:
        return self.wire.arguments_are_text(streamed=self.streamed)

    @property
    def stored_prompt(self) -> str | None:
        """The id of a prompt that the provider holds, whose model and tools the body leaves out."""
        prompt = self.body.get("prompt")
        return prompt.get("id") if isinstance(prompt, dict) else None

    @property
    def is_alias(self) -> bool:
        """Whether only the reply can tell which model this is."""
        return "/deployments/" in self._path()[0] or self.model == self.stored_prompt

    def copy(self) -> "WireRequest":
        return replace(self, body=loads(dumps(self.body)))

    def chat(self) -> ChatRequest:
        with _expecting(f"a request in the format {self.wire.name}"):
            return self.wire.read_request(self.body, self.model)

    def passages(self) -> list[Passage]:
        return [passage for passage in self.wire.passages(self.body) if passage.places]

    def remove_tool(self, name: str) -> None:
        self.wire.remove_tool(self.body, name)

    def document(self, text: str) -> Json:
        """Decode a reply's body. Raises UnreadableError if it is broken, or carries an error."""
        with _expecting(f"a reply in the format {self.wire.name}"):
            events = self.wire.framing.events(text) if self.streamed else [loads(text)]
            for event in events:
                if error := event.get("error") or (event.get("response") or {}).get("error"):
                    raise UnreadableError(json_text(error))
            return self.wire.assemble(events) if self.streamed else events[0]

    def read(self, document: Json) -> Completion:
        with _expecting(f"a reply in the format {self.wire.name}"):
            return self.wire.read(document)

    def text(self, document: Json) -> str:
        """Encode a reply, as a stream if the request asks for one."""
        if self.streamed:
            return self.wire.framing.text(self.wire.stream(document, self.body))
        return json_text(document)

    def answer(self, respond: Callable[[ChatRequest], ChatReply], served: str | None = None) -> str:
        """Play the server. Ids come from the request, and token counts from the texts' lengths."""
        request = self.chat()
        if not self.wire.generates:
            return json_text({"input_tokens": _tokens(*request.messages)})
        reply = respond(request)
        completion = Completion(
            reply=ChatReply(),
            served=served or request.model,
            usage=Usage(input=_tokens(*request.messages), output=_tokens(reply)),
            id=f"resp_{self._tag()}",
        )
        self.edit(document := self.wire.blank(completion), reply)
        return self.text(document)

    def edit(self, document: Json, reply: ChatReply) -> None:
        """Make the document say `reply`. A new tool call is given an id."""
        known = self.wire.read(document).reply.tool_calls
        unnamed = {call.name for call in known if not call.id}
        calls = tuple(
            call
            if call.id or call.name in unnamed
            else replace(call, id=f"call_{self._tag()}_{index}")
            for index, call in enumerate(reply.tool_calls)
        )
        self.wire.edit(document, replace(reply, tool_calls=calls))

    def _tag(self) -> str:
        return hashlib.sha256(dumps(self.body, sort_keys=True)).hexdigest()[:16]

    def _path(self) -> re.Match[str]:
        match = self.wire.path.search(urlsplit(self.url).path)
        assert match, "a request is made only for a path of its format"
        return match

    def _in_path(self, group: str) -> str:
        return unquote(self._path().groupdict().get(group) or "")


@contextmanager
def _expecting(what: str) -> Iterator[None]:
    try:
        yield
    except UnreadableError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UnreadableError(f"the body is not {what}") from error


def _tokens(*turns: Message | ChatReply) -> int:
    texts = [text for t in turns for text in (t.text, *(call.arguments for call in t.tool_calls))]
    return 1 + sum(map(len, texts)) // _CHARACTERS_PER_TOKEN
