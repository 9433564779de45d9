"""Items of OpenAI's Responses API."""

import json

import pytest

from sabot.closeout import check_messages
from sabot.closeout.sources.detect import parse_input

CLOSING = {"role": "assistant", "content": "I updated `app.py`."}
CUSTOM = {
    "type": "custom_tool_call",
    "call_id": "1",
    "name": "apply_patch",
    "input": "*** Begin Patch\n*** Update File: app.py\n",
}
PATCH = {
    "type": "apply_patch_call",
    "call_id": "1",
    "operation": {"type": "update_file", "path": "app.py", "diff": ""},
}
PATCHED = {"type": "apply_patch_call_output", "call_id": "1"}
MCP = {"type": "mcp_call", "id": "1", "name": "update_file", "arguments": '{"path": "app.py"}'}


@pytest.mark.parametrize(
    ("items", "status"),
    [
        ([CUSTOM, {"type": "custom_tool_call_output", "call_id": "1", "output": ""}], "supported"),
        ([PATCH, {**PATCHED, "status": "completed"}], "supported"),
        ([PATCH, {**PATCHED, "status": "failed"}], "contradicted"),
        ([{**MCP, "output": "ok"}], "supported"),
        ([{**MCP, "error": "no"}], "contradicted"),
        ([{**MCP, "status": "in_progress"}], "unknown"),
        ([{"type": "reasoning"}], "unsupported"),
    ],
)
def test_calls_are_read(items, status):
    decision = check_messages([*items, CLOSING])
    assert (decision.claim_checks[0].status, decision.record_complete) == (status, True)


def test_a_call_that_is_not_read_leaves_the_record_incomplete():
    messages = [{"type": "computer_call"}, CLOSING]
    assert check_messages(iter(messages)).claim_checks[0].status == "unknown"
    (record,) = parse_input(json.dumps(messages), "input")
    assert not record.complete and "computer_call" in record.notes[0]
