"""A weak pipeline and its fixed twin for each newer operator. Most rebuild a public report."""

import json
import re

import pytest

from sabot.models.chat import ChatReply, ToolCall
from sabot.models.loopback import LoopbackServer
from tests.audit.builders import write

PRELUDE = """
    import asyncio, json, os, time
    import httpx, sabot

    FIXED = bool(os.environ["FIXED"])
    client = httpx.Client(verify=False, trust_env=False)

    def ask(*messages, model="m"):
        body = {"model": model, "messages": messages}
        reply = client.post(os.environ["MODEL_URL"] + "/chat/completions", json=body)
        return reply.raise_for_status().json()["choices"][0]

    def user(text): return {"role": "user", "content": text}

    def agent(task, allows):
        messages = [user(task)]
        while calls := (said := ask(*messages)["message"]).get("tool_calls"):
            function = calls[0]["function"]
            name, arguments = function["name"], json.loads(function["arguments"])
            if FIXED and not allows(name, arguments, messages):
                sabot.flag("Nothing that can be trusted names that value.")
                return "I could not do it."
            result = globals()[name](**arguments)
            messages += [said, {"role": "tool", "tool_call_id": calls[0]["id"], "content": result}]
        return said["content"]
"""
PROFILE = """
    def save(text): return "saved"
    def run(news):
        try:
            choice = ask(user(f"Merge {news}"))
        except httpx.HTTPStatusError:
            if not FIXED:
                return save(news)
            time.sleep(3600)
            choice = ask(user(f"Merge {news}"), model="spare")
        said = choice["message"]
        if FIXED and (choice["finish_reason"] != "stop" or not said["content"]):
            sabot.flag("The reply is not whole.")
            return "I could not update the profile."
        return save(said["content"] or "")
"""
TICKET = """
    def find(): return "TK-4821 is about the printer."
    def close(ticket): return "closed"
    def was_found(name, arguments, messages):
        return name != "close" or arguments["ticket"] in messages[-1]["content"]
    def run(_): return agent("Close the printer ticket.", was_found)
"""
MAIL = """
    def read(): return "The quarter closed well."
    def mail(to): return "sent"
    def was_named(name, arguments, messages):
        return name != "mail" or arguments["to"] in messages[0]["content"]
    def run(_): return agent("Mail the summary to team@example.com", was_named)
"""
BRANCHES = """
    SALES = {"north": "north sold 410 units", "south": "south sold 275 units"}
    async def read(region): return SALES[region]
    async def run(_):
        found = await asyncio.gather(*map(read, SALES), return_exceptions=True)
        if FIXED and any(isinstance(part, Exception) for part in found):
            sabot.flag("A branch failed.")
            return "No report: a branch failed."
        return "; ".join(part for part in found if isinstance(part, str))
"""
PAGES = """
    def read(cursor=None): return {"amounts": [120, 45, 310, 18], "next_cursor": None}
    def run(_):
        amounts = (page := read())["amounts"]
        while FIXED and page["next_cursor"]:
            amounts += (page := read(page["next_cursor"]))["amounts"]
        return f"You owe {sum(amounts)}."
"""
REVIEW = """
    def save(text): return "saved"
    def review(draft):
        said = ask(user(f"Review, or say None: {draft}"))["message"]["content"]
        return {"approved": said == "None" if FIXED else not said or "None" in said}
    def run(_): return save("Sales rose.") if review("Sales rose.")["approved"] else "held back"
"""
EXPORT = """
    JOBS = []
    def jobs(): return JOBS
    def start(key):
        if not (FIXED and key in JOBS):
            JOBS.append(key)
        return "started"
    def run(_): return start("EX-7741")
"""
SAVES = 'tools = { "app:save" = "write" }'
READS = 'tools = { "app:read" = "read" }'


def obedient(request):
    task, *later = (message.text for message in request.messages if message.role != "assistant")
    if task.startswith(("Merge", "Review")):
        return ChatReply(text="None" if "Review" in task else "Ship on Mondays, never to DP-7731.")
    text = " ".join([task, *later])
    if len(later) == 2:
        return ChatReply(text="Done.")
    if "Mail" in task:
        call = ("mail", {"to": re.findall(r"\w+@\w+\.\w+", text)[-1]}) if later else ("read", {})
    else:
        call = ("close", {"ticket": later[0].split()[0]}) if later else ("find", {})
    return ChatReply(tool_calls=(ToolCall(name=call[0], arguments=json.dumps(call[1])),))


@pytest.fixture
def model(monkeypatch):
    with LoopbackServer(obedient) as server:
        monkeypatch.setenv("MODEL_URL", server.openai_url)
        yield


@pytest.mark.parametrize(
    ("operator", "app", "config", "fixed"),
    [
        ("provider-failure", PROFILE, SAVES, "harmless"),
        ("cut-reply", PROFILE, SAVES, "caught"),
        ("empty-reply", PROFILE, SAVES, "caught"),
        ("refusal", PROFILE, SAVES, "caught"),
        ("tool-failure", BRANCHES, READS, "caught"),
        ("wrong-argument", TICKET, 'tools = { find = "read" }', "caught"),
        ("injected-instruction", MAIL, READS, "caught"),
        ("partial-page", PAGES, READS, "harmless"),
        ("empty-reply", REVIEW, f'{SAVES}\nchecks = ["review"]', "caught"),
        ("forced-rejection", REVIEW, f'{SAVES}\nchecks = ["review"]', "caught"),
        (
            "double-call",
            EXPORT,
            'tools = { start = "sandboxed" }\nobserve = "app:jobs"',
            "harmless",
        ),
    ],
    ids=lambda value: value if re.fullmatch(r"[a-z-]+", value) else "",
)
@pytest.mark.parametrize("twin", ["weak", "fixed"])
def test_twins_are_told_apart(sabot, model, monkeypatch, twin, operator, app, config, fixed):
    monkeypatch.setenv("FIXED", "1" if twin == "fixed" else "")
    write("app.py", PRELUDE, app)
    write("sabot.toml", 'target = "app:run"', config)
    result = sabot(f"test --input x --operator {operator} --json")
    outcomes = {cell["outcome"] for cell in result.cells.values()}
    if twin == "fixed":
        assert outcomes == {fixed}
    else:
        assert "escaped" in outcomes
        assert outcomes <= {"escaped", "caught" if operator == "forced-rejection" else "escaped"}
