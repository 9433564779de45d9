"""Bodies as other servers write them, which the loopback server's own never show."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sabot.models.chat import ChatReply, ToolCall, Usage
from sabot.models.wire import Completion, UnreadableError, wire_at

CHAT, RESPONSES, ANTHROPIC = map(wire_at, ("/chat/completions", "/responses", "/v1/messages"))
SCHEMA = {"type": "object"}


def stream(*events):
    return ": keep-alive\r\n\r\n" + "".join(f"data:{json.dumps(e)}\r\n\r\n" for e in events)


@given(
    wire=st.sampled_from([CHAT, RESPONSES, ANTHROPIC]),
    streamed=st.booleans(),
    text=st.text(st.characters() | st.sampled_from("\r\n\ud800"), max_size=80),
    count=st.integers(0, 3),
)
def test_what_is_written_is_read_back(wire, streamed, text, count):
    calls = tuple(ToolCall(name="f", arguments=f'{{"n":{n}}}', id=f"c{n}") for n in range(count))
    reply = ChatReply(text=text, tool_calls=calls)
    completion = Completion(reply=reply, served="m", usage=Usage(input=3, output=4), id="r")
    body = {"stream": streamed, "stream_options": {"include_usage": True}}
    assert wire.read(wire.write(completion, body), streamed=streamed) == completion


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
    completion = CHAT.read(body, streamed=True)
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
    completion = ANTHROPIC.read(body, streamed=True)
    assert completion.reply == ChatReply(tool_calls=(ToolCall(name="f", id="t"),))
    assert completion.usage == Usage(input=321, output=7, cache_read=20, cache_write=300)


@pytest.mark.parametrize("wire", [CHAT, RESPONSES, ANTHROPIC], ids=lambda wire: wire.name)
@pytest.mark.parametrize(
    ("body", "streamed", "message"),
    [
        ("<html>Sign in</html>", False, "is not an"),
        ("{}", False, "is not an"),
        ('{"error": {"message": "Upstream failed"}}', False, "Upstream failed"),
        (stream({"type": "error", "error": {"message": "Overloaded"}}), True, "Overloaded"),
    ],
)
def test_a_success_that_holds_no_reply_is_unreadable(wire, body, streamed, message):
    with pytest.raises(UnreadableError, match=message):
        wire.read(body, streamed=streamed)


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
    assert wire.read_request({"model": "m", "messages": [], **options}).response_schema == expected
