"""Bodies as other servers write them, which the loopback server's own never show."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sabot.models.chat import ChatReply, ToolCall, Usage
from sabot.models.secrets import Secrets
from sabot.models.wire import UnreadableError, WireRequest, wire_at

CHAT, RESPONSES, ANTHROPIC = "/v1/chat/completions", "/v1/responses", "/v1/messages"
GEMINI, CONVERSE, OLLAMA = "/v1/models/m:generateContent", "/model/m/converse", "/api/chat"
PATHS = [CHAT, RESPONSES, ANTHROPIC, GEMINI, CONVERSE, OLLAMA]
SCHEMA = {"type": "object"}


def stream(*events):
    return ": keep-alive\r\n\r\n" + "".join(f"data:{json.dumps(e)}\r\n\r\n" for e in events)


def request_to(path, streamed=False, **fields):
    if streamed:
        path = path.replace(":generate", ":streamGenerate").replace("converse", "converse-stream")
    body = {"model": "m", "messages": [], "contents": [], "stream": streamed}
    options = {"stream_options": {"include_usage": True}}
    return WireRequest(wire_at(path), path, body | options | fields)


def read(path, text, streamed):
    request = request_to(path, streamed)
    return request.read(request.document(text))


replies = st.builds(
    ChatReply,
    text=st.text(st.characters() | st.sampled_from("\r\n\u2028"), max_size=80),
    tool_calls=st.lists(st.integers(0, 3), unique=True).map(
        lambda ns: tuple(
            ToolCall(name="f", arguments=f'{{"n":{n}}}', id=f"c{n}") for n in sorted(ns)
        )
    ),
    finish=st.sampled_from(["complete", "length"]),
)


@given(path=st.sampled_from(PATHS), streamed=st.booleans(), first=replies, second=replies)
def test_what_is_written_or_edited_is_read_back(path, streamed, first, second):
    request = request_to(path, streamed)
    text, framing = request.answer(lambda _: first), request.wire.framing
    document = request.document(framing.decode(framing.encode(text)) if streamed else text)
    assert request.read(document).reply == first
    assert request.read(document).usage.input == 1
    request.edit(document, second)
    edited = read(path, request.text(document), streamed).reply
    assert (edited.text, set(edited.tool_calls), edited.finish) == (
        second.text,
        set(second.tool_calls),
        second.finish,
    )


OPAQUE = "AIza" + "x" * 40
USE = {"id": "t", "name": "f", "input": {}}
THOUGHTFUL = {
    CHAT: {
        "choices": [
            {
                "finish_reason": "tool_calls",
                "message": {
                    "reasoning_details": [{"type": "reasoning.encrypted", "data": OPAQUE}],
                    "tool_calls": [{"id": "t", "function": {"name": "f", "arguments": "{}"}}],
                },
            }
        ]
    },
    RESPONSES: {
        "id": "r",
        "output": [
            {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": OPAQUE},
            {"type": "function_call", "call_id": "t", "name": "f", "arguments": "{}"},
        ],
    },
    ANTHROPIC: {
        "content": [
            {"type": "thinking", "thinking": "Hm.", "signature": OPAQUE},
            {"type": "tool_use", **USE},
        ]
    },
    GEMINI: {
        "candidates": [
            {"content": {"parts": [{"functionCall": {"name": "f"}, "thoughtSignature": OPAQUE}]}}
        ]
    },
    CONVERSE: {
        "output": {
            "message": {
                "content": [
                    {"reasoningContent": {"text": "Hm.", "signature": OPAQUE}},
                    {"toolUse": {"toolUseId": "t", **USE}},
                ]
            }
        }
    },
}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("path", THOUGHTFUL)
@pytest.mark.parametrize("finish", ["complete", "length", "refusal"])
def test_edits_and_masking_keep_signatures_and_unknown_fields(path, streamed, finish):
    request, reply = request_to(path, streamed), ChatReply(text="No.", finish=finish)
    document = json.loads(json.dumps(THOUGHTFUL[path])) | {"novel": "kept"}
    request.edit(document, reply)
    again = request.document(request.text(Secrets().mask_reply(document)))
    assert (request.read(again).reply, again["novel"]) == (reply, "kept")
    assert OPAQUE in json.dumps(again)


def test_cache_writes_and_compaction_are_counted():
    details = {"cached_tokens": 2, "cache_write_tokens": 5}
    usage = {"input_tokens": 9, "output_tokens": 1, "input_tokens_details": details}
    counted = Usage(input=9, output=1, cache_read=2, cache_write=5)
    assert request_to(RESPONSES).read(THOUGHTFUL[RESPONSES] | {"usage": usage}).usage == counted
    usage = {"prompt_tokens": 9, "completion_tokens": 1, "prompt_tokens_details": details}
    assert request_to(CHAT).read(THOUGHTFUL[CHAT] | {"usage": usage}).usage == counted
    last = {"input_tokens": 20, "output_tokens": 1}
    compaction = {"type": "compaction", "input_tokens": 1000, "output_tokens": 30}
    usage = last | {"iterations": [compaction, {"type": "message", **last}]}
    assert request_to(ANTHROPIC).read({"content": [], "usage": usage}).usage == Usage(
        input=1020, output=31
    )


def test_a_chat_choice_that_ends_in_an_error_is_no_reply():
    choice = {"message": {"content": "Refu"}, "delta": {}, "finish_reason": "error"}
    for streamed, write in ((False, json.dumps), (True, stream)):
        with pytest.raises(UnreadableError):
            read(CHAT, write({"choices": [choice]}), streamed)


def test_a_chat_stream_with_interleaved_calls_and_empty_chunks():
    def fragment(index, **function):
        call = {"index": index, "function": function}
        return {"model": "m", "choices": [{"delta": {"content": None, "tool_calls": [call]}}]}

    counts = {"prompt_tokens": 9, "completion_tokens": 2}
    body = stream(
        {"model": "", "choices": []},
        fragment(0, name="a"),
        fragment(1, name="b", arguments="{"),
        fragment(0, arguments="{}"),
        fragment(1, arguments="}"),
        {"choices": [{"delta": {}, "finish_reason": "tool_calls"}], "usage": None},
        {"choices": [], "usage": {**counts, "prompt_tokens_details": {"cached_tokens": 4}}},
    )
    completion = read(CHAT, body, True)
    assert completion.reply == ChatReply(tool_calls=(ToolCall(name="a"), ToolCall(name="b")))
    assert (completion.served, completion.usage) == ("m", Usage(input=9, output=2, cache_read=4))


def test_an_anthropic_stream_with_thinking_and_cached_input():
    counts = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
    use = {"type": "tool_use", "id": "t", "name": "f", "input": {}}
    body = stream(
        {"type": "message_start", "message": {"model": "m", "usage": counts}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking"}},
        {"type": "content_block_delta", "index": 0, "delta": {"thinking": "Hm."}},
        {"type": "ping"},
        {"type": "content_block_start", "index": 1, "content_block": use},
        {"type": "message_delta", "usage": {"input_tokens": None, "output_tokens": 7}},
        {"type": "message_stop"},
    )
    completion = read(ANTHROPIC, body, True)
    assert completion.reply == ChatReply(tool_calls=(ToolCall(name="f", id="t"),))
    assert completion.usage == Usage(input=321, output=7, cache_read=20, cache_write=300)


@pytest.mark.parametrize("wire", [CHAT, RESPONSES, ANTHROPIC, GEMINI])
@pytest.mark.parametrize(
    ("body", "streamed", "message"),
    [
        ("<html>Sign in</html>", False, "is not a reply"),
        ("{}", False, "is not a reply"),
        ('{"error": {"message": "Upstream failed"}}', False, "Upstream failed"),
        (stream({"type": "error", "error": {"message": "Overloaded"}}), True, "Overloaded"),
    ],
)
def test_a_success_that_holds_no_reply_is_unreadable(wire, body, streamed, message):
    with pytest.raises(UnreadableError, match=message):
        read(wire, body, streamed)


@pytest.mark.parametrize(
    ("wire", "options", "expected"),
    [
        (CHAT, {}, None),
        (CHAT, {"response_format": {"type": "json_object"}}, {}),
        (CHAT, {"response_format": {"json_schema": {"schema": SCHEMA}}}, SCHEMA),
        (RESPONSES, {"text": {"format": {"type": "text"}}}, None),
        (RESPONSES, {"text": {"format": {"type": "json_schema", "schema": SCHEMA}}}, SCHEMA),
        (ANTHROPIC, {"output_config": {"format": {"schema": SCHEMA}}}, SCHEMA),
    ],
)
def test_response_schemas(wire, options, expected):
    assert request_to(wire, **options).chat().response_schema == expected
