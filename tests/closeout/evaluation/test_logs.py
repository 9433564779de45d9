import gzip
import json

import pytest

from sabot.closeout.evaluation.mast.logs import split_log
from tests.closeout.builders import SHARED

MESSAGES = [
    {"content": ["Add {these} up."], "role": "assistant", "name": "mathproxyagent"},
    {"content": ["First.", "It's here."], "role": "user", "name": "Agent_Problem_Solver"},
    {"content": "exitcode: 1 (execution failed)", "role": "user", "name": "Agent_Code_Executor"},
    {"content": "Second.", "role": "user", "name": "Agent_Verifier"},
]
INDENTED = """\
other_data:
  answer: the answer key
trajectory:
      content: Add these up.
      role: assistant
      name: mathproxyagent
      content:
            First.
            It's here.
      role: user
      name: assistant
      content: Second.
      role: user
      name: assistant
"""
CHATDEV = """\
[2025-31-03 19:09:41 INFO] System: **[chatting]**
[2025-31-03 19:09:59 INFO] Programmer: **Programmer<->Code Reviewer on : Coding, turn 0**

[ChatDev is a software company.
You are Code Reviewer.]

First.
It's here.
[2025-31-03 19:10:01 INFO] **[OpenAI_Usage_Info Receive]**
prompt_tokens: 42
[2025-31-03 19:10:01 INFO] **[Update Codes]**

main.py updated.
[2025-31-03 19:10:01 INFO] **[Test Reports]**:

Traceback (most recent call last):
[2025-31-03 19:10:02 INFO] Code Reviewer: **Programmer<->Code Reviewer on : Coding, turn 0**

Second.
"""
METAGPT = f"""\
=== MetaGPT Agent Communication Log - Started at 2025-03-31 12:53:42 ===
[2025-03-31 12:53:42] FROM: Human TO: {{'<all>'}}
ACTION: metagpt.actions.add_requirement.UserRequirement
CONTENT:
Add these up.
{"-" * 80}
[2025-03-31 12:54:14] NEW MESSAGES:

SimpleCoder:
First.
It's here.
SimpleTester: Second.
{"-" * 80}
=== Communication Log Ended at 2025-03-31 12:55:00 ===
"""
METAGPT_CONSOLE = """\
2025-01-17 11:40:27.872 | INFO     | metagpt.roles.role:_act:391 - Al(Coder): to do Write(Write)
First.
It's here.
2025-01-17 11:40:28.872 | INFO     | metagpt.utils.cost_manager:update_cost:57 - Total cost: $0.1
2025-01-17 11:40:29.872 | INFO     | __main__:_act:85 - Bo(Tester): to do Test(Test)
Second.
"""
MAGENTIC = """\
Successfully installed some packages
---------- user ----------
Add these up.
---------- TextMessage (MagenticOneOrchestrator) ----------
First.
It's here.
---------- Coder ----------
Second.
SCENARIO.PY COMPLETE !#!#
"""
HYPERAGENT = """\
other_data:
  patch: the answer key
trajectory:
  HyperAgent_app__1 - INFO - Initialized tools
  HyperAgent_app__1 - INFO - Planner's Response: First.
  It's here.
  HyperAgent_app__1 - INFO - Inner-Editor-Assistant's Response: Second.
"""
APPWORLD = """\
Response from Supervisor Agent
    First.
    It's here.
Code Execution Output
    []
Entering phone Agent message loop
    Message to phone Agent
        Call home.
    Reply from phone Agent to Supervisor
        Second.
Exiting phone Agent message loop
Evaluation
    the answer key
"""
OPENMANUS = """\
2025-04-01 01:27:44.445 | INFO     | app.agent.base:run:137 - Executing step 1/20
2025-04-01 01:27:45.445 | INFO     | app.agent.toolcall:think:81 - ✨ Manus's thoughts: First.
It's here.
2025-04-01 01:27:46.445 | INFO     | app.agent.toolcall:act:150 - \
🎯 Tool 'web_search' completed its mission! Result: a page
2025-04-01 01:27:47.445 | INFO     | app.agent.toolcall:think:81 - ✨ Manus's thoughts: Second.
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "log", "tools"),
    [
        ("ag2", " ".join(map(repr, MESSAGES)), ["execute"]),
        ("ag2", json.dumps({"trajectory": MESSAGES}, indent=2), ["execute"]),
        ("ag2", INDENTED, []),
        ("chatdev", CHATDEV, ["write_file", "execute"]),
        ("metagpt", json.dumps({"content": METAGPT_CONSOLE}), []),
        ("hyperagent", json.dumps({"trajectory": HYPERAGENT.split("\n")}), ["delegate"]),
        ("metagpt", METAGPT, []),
        ("magentic", MAGENTIC, ["delegate"]),
        ("hyperagent", HYPERAGENT, ["delegate"]),
        ("appworld", APPWORLD, ["execute"]),
        ("openmanus", OPENMANUS, ["web_search"]),
        (
            "openmanus",
            OPENMANUS.replace("✨ Manus's thoughts: S", "Done\nPlan completed:\nS"),
            ["web_search"],
        ),
    ],
    ids=lambda value: str(value)[:10],
)
def test_only_what_agents_said_is_taken_as_their_words(name, log, tools, newline):
    found, record = split_log(log.replace("\n", newline))
    said = [event.text for event in record.events if event.kind == "assistant"]
    assert (found, said) == (name, ["First.\nIt's here.", "Second."])
    assert [event.tool for event in record.events if event.kind == "call"] == tools
    assert "answer key" not in str(record)
    assert not record.complete


def test_a_failed_execution_is_an_error():
    events = split_log(" ".join(map(repr, MESSAGES)))[1].events
    assert [event.status for event in events if event.kind == "result"] == ["error"]


def test_the_math_proxy_runs_code_unless_it_only_says_to_go_on():
    replies = ("Continue. Please keep solving.", "Error: Traceback", "29.0")
    turns = [
        {"content": text, "role": "user", "name": name}
        for reply in replies
        for name, text in (("assistant", "```python\nprint(x)\n```"), ("mathproxyagent", reply))
    ]
    events = split_log(json.dumps({"trajectory": turns}))[1].events
    assert [event.status for event in events if event.kind == "result"] == ["error", "ok"]


@pytest.mark.skipif(not SHARED.is_dir(), reason="the shared data is absent")
def test_every_log_that_people_labelled_is_split():
    with gzip.open(SHARED / "mad-human/MAD_human_labelled_dataset.json.gz") as file:
        found = [split_log(row["trace"]) for row in json.load(file)]
    with_calls = {name for name, record in found if any(e.kind == "call" for e in record.events)}
    assert (len(found), {name for name, _ in found} - with_calls) == (19, {"metagpt"})


def test_a_line_in_another_format_does_not_take_the_log_over():
    assert split_log(f"{CHATDEV}---------- coverage ----------\n{'a line ' * 500}")[0] == "chatdev"


def test_an_unknown_format_is_not_split():
    assert split_log("Someone: hello.\nAnother: {'content': oops}") is None
