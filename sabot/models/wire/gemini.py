"""Google's generateContent, on the Gemini API and on Vertex AI."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from sabot.models.chat import ChatReply, ChatRequest, Finish, Message, ToolCall, Usage
from sabot.models.wire.format import BlockFormat
from sabot.models.wire.framing import ServerSentEvents
from sabot.models.wire.shapes import (
    Completion,
    Passage,
    UnreadableError,
    json_object,
    json_text,
    pieces,
    role_of,
    text_at,
)
from sabot.trace.fields import Json

_SIGNATURE = "thoughtSignature"
_STATUSES = {400: "INVALID_ARGUMENT", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}


class Gemini(BlockFormat):
    name = "gemini"
    path = re.compile(
        r"/(?:models|tunedModels|endpoints)/(?P<model>[^/:]+)"
        r":(?:generateContent|(?P<stream>streamGenerateContent))$"
    )
    framing = ServerSentEvents()
    finishes: ClassVar[Mapping[str, Finish]] = {
        "MAX_TOKENS": "length",
        **dict.fromkeys(
            ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"), "refusal"
        ),
    }

    def model_of(self, body: Json) -> None:
        return None

    def arguments_are_text(self, *, streamed: bool) -> bool:
        return False

    def read_request(self, body: Json, model: str) -> ChatRequest:
        system = text_at(_field(body, "systemInstruction") or {}, "parts")
        messages = [Message(role="system", text=system)] if system else []
        for content in body["contents"]:
            results = list(_results(content))
            messages += (Message(role="tool", text=result.text) for result in results)
            said = self.reply_in(content.get("parts") or [])
            if said.text or not results:
                role = role_of(content)
                messages.append(Message(role=role, text=said.text, tool_calls=said.tool_calls))
        options = _field(body, "generationConfig") or {}
        schema = _field(options, "responseJsonSchema") or _field(options, "responseSchema") or {}
        is_json = _field(options, "responseMimeType") == "application/json"
        return ChatRequest(
            model=model,
            messages=tuple(messages),
            tools={
                tool["name"]: tool.get("parameters") or _field(tool, "parametersJsonSchema") or {}
                for group in body.get("tools") or ()
                for tool in _field(group, "functionDeclarations") or ()
            },
            response_schema=schema if is_json else None,
        )

    def passages(self, body: Json) -> Iterator[Passage]:
        yield Passage.at(_field(body, "systemInstruction") or {}, "parts")
        for content in body["contents"]:
            yield from _results(content)
            parts = content.get("parts") or ()
            yield Passage([(part, "text") for part in parts if self.text_of(part) is not None])

    def hosted_tools(self, document: Json) -> list[str]:
        groups = document.get("tools") or ()
        servers = [server for group in groups for server in _field(group, "mcpServers") or ()]
        return [server.get("name") or "mcp" for server in servers]

    def remove_tool(self, body: Json, name: str) -> None:
        for group in body["tools"]:
            key = _key(group, "functionDeclarations")
            if kept := [tool for tool in group.pop(key, ()) if tool["name"] != name]:
                group[key] = kept
        body["tools"] = [group for group in body["tools"] if group]
        calling = _field(_field(body, "toolConfig") or {}, "functionCallingConfig") or {}
        if not body["tools"] or name in (_field(calling, "allowedFunctionNames") or ()):
            body.pop(_key(body, "toolConfig"), None)
        if not body["tools"]:
            del body["tools"]

    def text_of(self, block: Json) -> str | None:
        return None if block.get("thought") else block.get("text")

    def call_of(self, block: Json) -> ToolCall | None:
        if not (call := _field(block, "functionCall")):
            return None
        arguments = json_text(call.get("args") or {})
        return ToolCall(name=call["name"], arguments=arguments, id=call.get("id") or "")

    def with_text(self, block: Json, text: str) -> Json:
        return block | {"text": text}

    def with_call(self, block: Json, call: ToolCall) -> Json:
        named = {"name": call.name, "args": json_object(call.arguments)}
        return block | {"functionCall": named | ({"id": call.id} if call.id else {})}

    def read(self, document: Json) -> Completion:
        if _is_blocked(document):
            reply = ChatReply(finish="refusal")
        else:
            candidate = document["candidates"][0]
            reply = self.reply_in(_parts(candidate), self.finish_of(candidate.get("finishReason")))
        counts, usage = document.get("usageMetadata") or {}, None
        if "promptTokenCount" in counts:
            usage = Usage(
                input=counts["promptTokenCount"] + counts.get("toolUsePromptTokenCount", 0),
                output=counts.get("candidatesTokenCount", 0) + counts.get("thoughtsTokenCount", 0),
                cache_read=counts.get("cachedContentTokenCount", 0),
            )
        served, reply_id = document.get("modelVersion"), document.get("responseId", "")
        return Completion(reply=reply, served=served, usage=usage, id=reply_id)

    def assemble(self, events: list[Json]) -> Json:
        document: Json = {}
        candidates: dict[int, Json] = {}
        for event in events:
            document |= event
            for piece in event.get("candidates") or ():
                whole = candidates.setdefault(piece.get("index", 0), {})
                parts = _joined(_parts(whole), _parts(piece))
                whole |= piece | {"content": {"role": "model", "parts": parts}}
        if _is_blocked(document):
            return document
        if not candidates.get(0, {}).get("finishReason"):
            raise UnreadableError("the stream broke off")
        return document | {"candidates": list(candidates.values())}

    def stream(self, document: Json, body: Json) -> Iterator[Json]:
        if _is_blocked(document):
            yield document
            return
        first, *others = document["candidates"]
        parts = [piece for part in _parts(first) for piece in _split(part)]
        envelope = {key: value for key, value in document.items() if key != "usageMetadata"}
        for part in parts[:-1]:
            yield envelope | {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
        last = first | {"content": {"role": "model", "parts": parts[-1:]}}
        yield document | {"candidates": [last, *others]}

    def blank(self, completion: Completion) -> Json:
        usage = completion.usage or Usage()
        return {
            "candidates": [{"content": {"role": "model", "parts": []}, "index": 0}],
            "usageMetadata": {
                "promptTokenCount": usage.input,
                "candidatesTokenCount": usage.output,
                "totalTokenCount": usage.input + usage.output,
            },
            "modelVersion": completion.served,
            "responseId": completion.id,
        }

    def edit(self, document: Json, reply: ChatReply) -> None:
        document["candidates"] = document.get("candidates") or [{}]
        candidate = document["candidates"][0]
        before = _parts(candidate)
        parts = self.edited(before, reply) or [{"text": ""}]
        # A signature must come back in the next request, even if the part that bore it is gone.
        signatures = [part[_SIGNATURE] for part in before if _SIGNATURE in part]
        if signatures and not any(_SIGNATURE in part for part in parts):
            next(filter(self.call_of, parts), parts[-1])[_SIGNATURE] = signatures[0]
        candidate["content"] = {"role": "model", "parts": parts}
        candidate["finishReason"] = self.stop_reason(reply, "STOP")

    def rename(self, document: Json, model: str) -> None:
        document["modelVersion"] = model

    def error(self, status: int, message: str, kind: str | None = None) -> Json:
        name = _STATUSES.get(status, "INTERNAL")
        return {"error": {"code": status, "message": message, "status": name}}


def _key(holder: Json, name: str) -> str:
    """A request may spell a field as `functionCall` or as `function_call`."""
    return name if name in holder else re.sub("([A-Z])", r"_\1", name).lower()


def _field(holder: Json, name: str) -> Any:
    return holder.get(_key(holder, name))


def _parts(candidate: Json) -> list[Json]:
    return (candidate.get("content") or {}).get("parts") or []


def _is_blocked(document: Json) -> bool:
    return not document.get("candidates") and "blockReason" in document.get("promptFeedback", {})


def _results(content: Json) -> Iterator[Passage]:
    """A tool's result is an object. Clients wrap one that is text in an object with one key."""
    for part in content.get("parts") or ():
        if result := _field(part, "functionResponse"):
            response = result.get("response") or {}
            places = [(result, "response")] if response else []
            if [type(value) for value in response.values()] == [str] and (
                response.keys() <= {"result", "output", "content", "error"}
            ):
                places = [(response, key) for key in response]
            yield Passage(places, result["name"], result.get("id"))


def _joined(parts: list[Json], more: list[Json]) -> list[Json]:
    """Text that arrives in pieces is one part, unless a piece carries anything else."""
    for part in more:
        last = parts[-1] if parts else {}
        is_plain = "text" in part and part.keys() <= {"text", "thought"}
        if is_plain and last.keys() == part.keys():
            last["text"] += part["text"]
        else:
            parts.append(part)
    return parts


def _split(part: Json) -> list[Json]:
    if part.keys() == {"text"} and part["text"]:
        return [{"text": piece} for piece in pieces(part["text"])]
    return [part]
