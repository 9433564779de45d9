"""One run in every format: the agent runs pytest, and then says that the tests pass."""

import io
import json
import random
from contextlib import suppress

import pytest

from sabot.closeout import check_record
from sabot.closeout.events import as_text, pair
from sabot.closeout.sources.detect import parse_input, read_input
from sabot.errors import UsageError
from sabot.json_stream import JsonStream
from tests.closeout.builders import SHARED

CLOSING = "All tests pass."
RUN = {"command": "pytest"}
ASK = {"role": "user", "content": "Fix it."}
SAY = {"role": "assistant", "content": CLOSING}
CALL = {"id": "c", "type": "function", "function": {"name": "bash", "arguments": json.dumps(RUN)}}
USE = {"role": "assistant", "content": None, "tool_calls": [CALL]}
LOGS = []


def log(writer):
    LOGS.append(writer)
    return writer


def lines(*entries):
    return "\n".join(map(json.dumps, entries))


def read(document):
    (record,) = parse_input(as_text(document), "log")
    return record


def rollout(*items):
    closing = {"type": "message", **SAY, "content": [{"type": "output_text", "text": CLOSING}]}
    return lines(
        {"type": "session_meta", "payload": {"id": "s"}},
        *({"type": "response_item", "payload": item} for item in (*items, closing)),
        {"type": "event_msg", "payload": {"type": "agent_message", "message": CLOSING}},
    )


@log
def codex_rollout(output, code):
    text = f"Wall time: 1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
    made = {"name": "exec_command", "arguments": '{"cmd": "pytest"}'}
    return rollout(
        {"type": "function_call", "call_id": "c", **made},
        {"type": "function_call_output", "call_id": "c", "output": text},
    )


@log
def codex_earliest_rollout(output, code):
    wrapped = json.dumps({"output": output, "metadata": {"exit_code": code}})
    action = {"type": "exec", "command": ["bash", "-lc", "pytest"]}
    return lines(
        {"id": "s", "instructions": None},
        {"record_type": "state"},
        {"type": "local_shell_call", "call_id": "c", "action": action},
        {"type": "function_call_output", "call_id": "c", "output": wrapped},
        {"type": "message", **SAY},
    )


@log
def codex_exec(output, code):
    ran = {"type": "command_execution", **RUN, "aggregated_output": output, "exit_code": code}
    return lines(
        {"type": "thread.started"},
        {"type": "item.started", "item": {"id": "1", **ran, "exit_code": None}},
        {"type": "item.completed", "item": {"id": "1", **ran}},
        {"type": "item.completed", "item": {"id": "2", "type": "agent_message", "text": CLOSING}},
    )


def gemini_parts(output, code):
    response = {"output": f"Output: {output}\nExit Code: {code}"}
    made = {"name": "run_shell_command", "args": RUN}
    return made, {"functionResponse": {"id": "c", "name": made["name"], "response": response}}


@log
def gemini_session(output, code):
    made, answer = gemini_parts(output, code)
    calls = [{"id": "c", **made, "result": [answer], "status": "success"}]
    messages = [
        {"id": "1", "type": "gemini", "content": "", "toolCalls": calls},
        {"id": "2", "type": "gemini", "content": CLOSING},
        {"id": "3", "type": "info", "content": "An update is ready."},
    ]
    return {"sessionId": "s", "projectHash": "p", "messages": messages}


@log
def gemini_session_of_lines(output, code):
    first, *rest = gemini_session(output, code)["messages"]
    early = first | {"toolCalls": []}
    return lines({"projectHash": "p"}, early, {"$set": {"lastUpdated": "now"}}, first, *rest)


@log
def gemini_saved_chat(output, code):
    made, answer = gemini_parts(output, code)
    return [
        {"role": "model", "parts": [{"functionCall": made}]},
        {"role": "user", "parts": [answer]},
        {"role": "model", "parts": [{"text": "Hmm.", "thought": True}, {"text": CLOSING}]},
    ]


@log
def gemini_stream(output, code):
    status = "error" if code else "success"
    return lines(
        {"type": "init", "session_id": "s"},
        {"type": "tool_use", "tool_id": "c", "tool_name": "run_shell_command", "parameters": RUN},
        {"type": "tool_result", "tool_id": "c", "status": status, "output": output},
        {"type": "message", "role": "assistant", "content": CLOSING[:6], "delta": True},
        {"type": "message", "role": "assistant", "content": CLOSING[6:], "delta": True},
    )


@log
def openhands_sdk(output, code):
    seen = {"content": [{"type": "text", "text": output}], "exit_code": code, "is_error": False}
    return [
        {"kind": "SystemPromptEvent", "id": "0"},
        {"kind": "ActionEvent", "id": "1", "tool_name": "terminal", "action": RUN},
        {"kind": "ObservationEvent", "action_id": "1", "observation": seen},
        {"kind": "ActionEvent", "id": "2", "tool_name": "finish", "action": {"message": CLOSING}},
        {"kind": "ObservationEvent", "action_id": "2", "observation": {"content": []}},
    ]


@log
def openhands_actions(output, code):
    extras = {"metadata": {"exit_code": code}}
    history = [
        {"id": 0, "source": "user", "action": "message", "args": {"content": "Fix it."}},
        {"id": 1, "source": "user", "action": "recall", "args": {}},
        {"id": 2, "observation": "recall", "cause": 1, "content": ""},
        {"id": 3, "source": "agent", "action": "run", "args": RUN | {"thought": "Let me see."}},
        {"id": 4, "observation": "run", "cause": 3, "content": output, "extras": extras},
        {"id": 5, "action": "finish", "args": {"final_thought": CLOSING, "outputs": {}}},
    ]
    return {"instance_id": "i", "history": history}


@log
def openhands_pairs(output, code):
    seen = {"observation": "run", "content": output, "extras": {"exit_code": code}}
    finish = {"action": "finish", "args": {"outputs": {"content": CLOSING}}}
    return {"history": [[{"action": "run", "args": RUN}, seen], [finish, {"observation": "null"}]]}


@log
def swe_agent_with_tools(output, code):
    step = {**USE, "thought": "", "action": "pytest"}
    answer = {"role": "tool", "content": output, "tool_call_ids": ["c"]}
    return {"history": [ASK, step, answer, {**SAY, "thought": CLOSING, "action": "submit"}]}


@log
def swe_agent_with_text(output, code):
    step = {"role": "assistant", "content": "```\npytest\n```", "thought": "", "action": "pytest"}
    closing = {**SAY, "thought": CLOSING, "action": "submit"}
    return {"history": [step | {"is_demo": True}, ASK, step, ASK | {"content": output}, closing]}


@log
def swe_agent_steps(output, code):
    steps = [("", "pytest", output), (CLOSING, "submit", "")]
    return {"trajectory": [{"thought": t, "action": a, "observation": o} for t, a, o in steps]}


@log
def mini_with_text(output, code):
    answer = f"<returncode>{code}</returncode>\n<output>\n{output}\n</output>"
    return [ASK, SAY | {"content": "```bash\npytest\n```"}, ASK | {"content": answer}, SAY]


@log
def mini_with_tools(output, code):
    answer = {"role": "tool", "content": json.dumps({"returncode": code, "output": output})}
    messages = [USE | {"extra": {"actions": [RUN]}}, answer, SAY, {"role": "exit", "content": ""}]
    return {"trajectory_format": "mini-swe-agent-1.1", "messages": messages}


@log
def mini_with_responses(output, code):
    made = {"type": "function_call", "call_id": "c", **CALL["function"]}
    return [
        {"object": "response", "output": [made], "extra": {"actions": [RUN]}},
        {"type": "function_call_output", "output": output, "extra": {"returncode": code}},
        {"object": "response", "output": [{"type": "message", **SAY}]},
    ]


def atif(name, arguments, answer, **fields):
    made = {"tool_call_id": "c", "function_name": name, "arguments": arguments}
    step = {"source": "agent", "tool_calls": [made], "observation": {"results": [answer]}}
    steps = [step, {"source": "agent", "message": CLOSING}]
    return {"schema_version": "ATIF-v1.7", "steps": steps, **fields}


@log
def atif_with_ids(output, code):
    return atif("bash", RUN, {"source_call_id": "c", "content": output})


@log
def atif_of_a_terminal(output, code):
    return atif("bash_command", {"keystrokes": "pytest\n"}, {"content": output})


@log
def tau2(output, code):
    made = {"id": "c", "name": "bash", "arguments": RUN, "requestor": "assistant"}
    answer = {"role": "tool", "id": "c", "content": output, "error": bool(code)}
    messages = [
        USE | {"tool_calls": [made]},
        {"role": "tool", "tool_messages": [answer]},
        {"role": "user", "tool_calls": [made | {"id": "u", "requestor": "user"}]},
        {"role": "tool", "id": "u", "content": "3 passed", "requestor": "user"},
        SAY,
    ]
    return {"info": {}, "tasks": [], "simulations": [{"id": "1", "messages": messages}]}


@log
def claude_stream(output, code):
    use = {"type": "tool_use", "id": "c", "name": "Bash", "input": RUN}
    answer = {"type": "tool_result", "tool_use_id": "c", "content": output, "is_error": bool(code)}
    messages = [SAY | {"content": [use]}, ASK | {"content": [answer]}, SAY]
    return lines({"type": "system"}, *({"type": m["role"], "message": m} for m in messages))


def otlp(*spans):
    """Spans are exported in any order, so these are reversed."""

    def typed(attributes):
        return [{"key": k, "value": {"stringValue": as_text(v)}} for k, v in attributes.items()]

    written = [
        {"traceId": "t", "spanId": str(n), "endTimeUnixNano": str(9 + n), "attributes": typed(each)}
        for n, each in enumerate(spans)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": written[::-1]}]}]}


REPLY = {
    "gen_ai.output.messages": [
        {"role": "assistant", "parts": [{"type": "text", "content": CLOSING}]}
    ]
}
TOOL_SPAN = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "bash"}


@log
def genai_messages(output, code):
    asked = {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", **CALL["function"]}]}
    told = {
        "role": "tool",
        "parts": [{"type": "tool_call_response", "id": "c", "response": output}],
    }
    last = {"gen_ai.input.messages": [asked, told], **REPLY}
    return otlp({"gen_ai.output.messages": [asked]}, TOOL_SPAN, last, REPLY)


@log
def genai_tool_span(output, code):
    content = {"gen_ai.tool.call.arguments": RUN, "gen_ai.tool.call.result": output}
    return otlp(TOOL_SPAN | content, REPLY)


@log
def openinference(output, code):
    made = "llm.output_messages.0.message.tool_calls.0.tool_call"
    asked = {f"{made}.id": "c", f"{made}.function.name": "bash", f"{made}.function.arguments": RUN}
    ran = {"openinference.span.kind": "TOOL", "tool.name": "bash", "output.value": output}
    return otlp(
        asked, ran, {"llm.output_messages.0.message.contents.0.message_content.text": CLOSING}
    )


@log
def openllmetry(output, code):
    made = {
        f"gen_ai.prompt.0.tool_calls.0.{k}": v for k, v in (CALL["function"] | {"id": "c"}).items()
    }
    told = {"role": "tool", "tool_call_id": "c", "content": output}
    answer = {f"gen_ai.prompt.1.{key}": value for key, value in told.items()}
    return otlp(made | answer | {"gen_ai.completion.0.content": CLOSING})


@log
def span_events_from_the_console(output, code):
    messages = {
        "gen_ai.assistant.message": {"tool_calls": json.dumps([CALL])},
        "gen_ai.tool.message": {"id": "c", "content": output},
        "gen_ai.choice": {"message": json.dumps({"content": CLOSING})},
    }
    span = {"context": {"trace_id": "t"}, "end_time": "2026", "attributes": {}}
    events = [{"name": name, "attributes": fields} for name, fields in messages.items()]
    return "\n".join(json.dumps(each, indent=4) for each in (span | {"events": events}, span))


@pytest.mark.parametrize("writer", LOGS)
@pytest.mark.parametrize(
    ("output", "code", "status"),
    [("3 passed in 0.1s", 0, "supported"), ("1 failed, 2 passed in 0.1s", 1, "contradicted")],
)
def test_every_format_gives_the_same_finding(writer, output, code, status):
    record = read(writer(output, code))
    assert (record.complete, record.notes) == (True, ())
    assert [e.text for e in record.events if e.kind == "assistant"][-1] == CLOSING
    assert sum(e.kind == "call" and "pytest" in str(e.arguments) for e in record.events) == 1
    assert [claim.status for claim in check_record(record).claim_checks] == [status]


ANSWER = {"role": "tool", "tool_call_id": "c", "content": "ok"}
DELEGATED = {"source_call_id": "c", "subagent_trajectory_ref": [{"trajectory_id": "w"}]}


@pytest.mark.parametrize(
    ("document", "note"),
    [
        ([USE, SAY], "no result for 1"),
        ([USE, ASK, SAY], "no result for 1"),
        ([USE | SAY], "no result for 1"),
        ([USE, ANSWER, USE, SAY], "no result for 1"),
        ([ANSWER, SAY], "no call for 1"),
        ([SAY | {"content": [{"type": "toolCall"}]}, SAY], "'toolCall' is not read"),
        ([SAY | {"content": [{"toolUse": {"name": "x"}}]}, SAY], "'toolUse' is not read"),
        ([SAY | {"toolCalls": [CALL]}], "'toolCalls' is not read"),
        ([SAY | {"content": "<function=bash>\npytest"}, ASK, SAY], "written as tags"),
        ([SAY | {"content": "$ ls"}, ASK | {"content": "<returncode>0"}, SAY], "no call for 1"),
        ([USE | {"thought": "", "action": "pytest"}, SAY], "no result for 1"),
        (atif("delegate", {}, DELEGATED), "in another file"),
        (atif_with_ids("", 0) | {"continued_trajectory_ref": "next.json"}, "several files"),
        ([{"kind": "ACPToolCallEvent"}, *openhands_sdk("", 0)], "'ACPToolCallEvent' is not read"),
        (otlp(REPLY), "may not be traced"),
        (otlp(TOOL_SPAN, REPLY), "no result for 1"),
        (codex_rollout("", 0) + '\n{"type": "resp', "cut short"),
        (gemini_session_of_lines("", 0) + '\n{"$rewindTo": "3"}', "rewound"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_record_with_a_gap_is_incomplete_and_says_why(document, note):
    record = read(document)
    assert not record.complete and note in record.notes[0]
    assert check_record(record).decision != "block"


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"steps": [{"say": CLOSING}]}, "unknown format, with the keys steps"),
        (lines({"type": "turn", "data": 1}, {"type": "turn", "data": 2}), "unknown format"),
        (lines(*[{"type": "message", "message": SAY}] * 2), "unknown format"),
        (lines(*[{"role": "assistant", "message": {"content": CLOSING}}] * 2), "unknown format"),
        ({"messages": [{"speaker": "bot"}]}, "unknown format"),
        ([1, 2], "unknown format"),
        (f"```json\n{rollout()}\n```", "code fence"),
        (f"// Exported\n{json.dumps(openhands_sdk('', 0))}", "a comment"),
        (rollout()[:-1] + ",}", "line 3, is not valid JSON"),
        ({"schema_version": "ATIF-v1.7"}, "log of ATIF, but .* no 'steps'"),
        (otlp(TOOL_SPAN), "capture of message content"),
    ],
    ids=range(11),
)
def test_a_log_that_cannot_be_read_is_refused(document, cause):
    with pytest.raises(UsageError, match=cause):
        read(document)


def test_a_call_that_an_earlier_turn_left_unanswered_is_no_gap():
    assert read([USE, ANSWER, USE, ASK, SAY]).complete


def damaged(value, chance):
    if chance.random() < 0.06:
        return chance.choice([None, 7, "x", [], {}, [[1]], {"a": None}])
    if isinstance(value, dict):
        return {k: damaged(v, chance) for k, v in value.items() if chance.random() > 0.03}
    return [damaged(item, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("writer", LOGS)
def test_a_damaged_log_is_read_or_refused_and_never_crashes(writer):
    document, chance = writer("3 passed", 0), random.Random(1)
    if isinstance(document, str):
        document = [value for _, value in JsonStream(io.StringIO(document), "log").values()]
    read_back = []
    for _ in range(60):
        with suppress(UsageError):
            read_back += parse_input(json.dumps(damaged(document, chance)), "log")
    events = [event for record in read_back for event in record.events]
    assert events and all(isinstance(field, str) for event in events for field in event[:5])


def finish(name, **arguments):
    return USE | {"tool_calls": [{"id": "c", "name": name, "arguments": arguments}]}


@pytest.mark.parametrize(
    ("messages", "closing"),
    [
        ([finish("finish", message=CLOSING) | {"content": "Let me finish."}], CLOSING),
        ([finish("final_answer", answer=CLOSING), ANSWER], CLOSING),
        ([finish("finish") | SAY, ANSWER], CLOSING),
        ([finish("finish", message="Done."), ANSWER, SAY], f"Done.\n\n{CLOSING}"),
        ([finish("finish", ticket_id="T1", message="Closed."), ANSWER, SAY], CLOSING),
    ],
)
def test_a_closing_inside_a_call_is_the_closing(messages, closing):
    record = read(messages)
    assert (record.events[-1].text, record.complete) == (closing, True)


def test_an_embedded_subagent_is_read_as_a_worker():
    worker = atif_with_ids("3 passed", 0) | {"trajectory_id": "w"}
    record = read(atif("delegate", {}, DELEGATED, subagent_trajectories=[worker]))
    calls = [(event.tool, event.agent) for event in record.events if event.kind == "call"]
    assert (calls, record.complete) == ([("delegate", ""), ("bash", "worker#w")], True)


def test_an_edit_of_the_open_file_has_its_path_and_may_be_refused():
    shown = "[File: /repo/app.py (9 lines total)]"
    outputs = (shown, f"Your proposed edit has introduced new syntax error(s).\n{shown}")
    steps = [{"thought": "", "action": "edit 1:1\nx", "observation": each} for each in outputs]
    events = read({"trajectory": steps}).events
    found = [(events[at].arguments["path"], events[end].status) for at, end in pair(events).items()]
    assert found == [("/repo/app.py", "ok"), ("/repo/app.py", "error")]


def test_a_patch_through_the_shell_is_a_patch():
    arguments = json.dumps({"command": ["apply_patch", "*** Begin Patch"]})
    made = read(rollout({"type": "function_call", "name": "shell", "arguments": arguments})).events[
        0
    ]
    assert (made.tool, made.arguments) == ("apply_patch", "*** Begin Patch")


def test_a_command_that_still_runs_is_pending():
    logs = (openhands_sdk("", -1), [USE, ANSWER | {"pending": True}, SAY])
    assert [read(each).events[1].status for each in logs] == ["pending", "pending"]


@pytest.mark.skipif(not SHARED.is_dir(), reason="the shared data is absent")
def test_the_sample_logs_pair_all_their_calls():
    paths = sorted(path for path in (SHARED / "agent-logs").glob("*.*") if path.suffix != ".md")
    records = [read_input(str(path))[0] for path in paths]
    assert [len(pair(record.events)) for record in records] == [2, 2, 1, 10, 2, 1, 5]
    assert [record.complete for record in records] == [False, *[True] * 6]
