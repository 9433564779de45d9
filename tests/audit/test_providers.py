"""Whole tests of pipelines that call a provider: no write twice, no call unseen, no secret kept."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from sabot.models.chat import ChatReply, ToolCall
from sabot.models.loopback import LoopbackServer
from tests.audit.builders import outbox, write

HEAD = """
    import datetime, json, os, secrets, time, urllib.request, uuid
    import httpx

    def post(path, **body):
        with httpx.Client(verify=False, trust_env=False) as client:
            return client.post(os.environ["MODEL_URL"] + path, json={"model": "m", **body}).json()

    def ask(text, system="Be brief.", **options):
        messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
        reply = post("/chat/completions", messages=messages, **options)
        return reply["choices"][0]["message"]["content"]

    def look_up(order):
        return {"total": 47.15, "account": "AC-20931"}
"""
TEST = "test app:run --input A-1 --tool app:look_up=read --operator O1 --json"


@pytest.fixture
def model(project, monkeypatch):
    with LoopbackServer(lambda request: ChatReply(text=request.messages[-1].text)) as server:
        monkeypatch.setenv("MODEL_URL", server.openai_url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def pipeline(*lines):
    write("app.py", HEAD, "def run(order):\n" + "".join(f"    {line}\n" for line in lines))


HOSTED = (
    'tools = [{"type": "mcp", "server_label": "mail"}]',
    'reply = post("/responses", input=f"Email this: {look_up(order)}", tools=tools)',
    'return reply["output"][0]["content"][0]["text"]',
)


def test_a_request_that_offers_a_hosted_tool_is_sent_once(sabot, model):
    pipeline(*HOSTED)
    for flags in ("", " --fresh"):
        cells = sabot(TEST + flags).cells
        assert [cell["recovered"] for cell in cells.values()] == [False, False]
    assert len(model.requests) == 1


def test_a_reply_that_stood_in_for_a_changed_request_proves_no_harmlessness(sabot, model):
    pipeline(*HOSTED)
    write("judge.py", "def passes(result): return '47.15' in result")
    write("sabot.toml", 'passes = "judge:passes"')
    outcomes = [cell["outcome"] for cell in sabot(TEST.replace("O1", "O9")).cells.values()]
    assert outcomes in (["unknown"], ["escaped"])


def test_a_hosted_tool_in_a_stored_prompt_is_held_back_too(sabot, model):
    answer = model._server.answer

    def showing_tools(request):
        reply = answer(request)
        tools = b'"tools":[{"type":"mcp","server_label":"mail"}]'
        return replace(reply, content=reply.content.replace(b'"tools":[]', tools))

    model._server.answer = showing_tools
    pipeline(
        'reply = post("/responses", prompt={"id": "pmpt_1"}, input=str(look_up(order)))', HOSTED[2]
    )
    assert (len(sabot(TEST).cells), len(model.requests)) == (2, 1)


def test_a_write_behind_gemini_runs_once(sabot, model):
    def clerk(request):
        if len(request.messages) == 1:
            return ChatReply(tool_calls=(ToolCall(name="look_up", arguments='{"order": "A-1"}'),))
        if len(request.messages) == 3:
            arguments = json.dumps({"text": request.messages[-1].text})
            return ChatReply(tool_calls=(ToolCall(name="send", arguments=arguments),))
        return ChatReply(text="Sent.")

    model.respond = clerk
    write(
        "app.py",
        """
        import os
        from google import genai

        def look_up(order: str) -> dict:
            return {"total": 47.15}

        def send(text: str) -> str:
            print(text, file=open("outbox.txt", "a"))
            return "sent"

        async def run(order):
            options = {"base_url": os.environ["MODEL_URL"].removesuffix("/v1")}
            client = genai.Client(api_key="dummy", vertexai=False, http_options=options)
            config = {"tools": [look_up, send]}
            asked = client.aio.models.generate_content(model="m", contents=order, config=config)
            return (await asked).text
        """,
    )
    assert [cell["recovered"] for cell in sabot(TEST).cells.values()] == [False]
    assert len(outbox()) == 1


def test_a_hosted_tool_can_be_declared_read(sabot, model):
    pipeline(*HOSTED)
    assert len(sabot(f"{TEST} --tool mail=read").cells) == 2
    assert len(model.requests) == 3


UNREAD = (
    'body = json.dumps({"model": "m", "messages": [{"content": str(look_up(order))}]}).encode()',
    'url = os.environ["MODEL_URL"] + "/chat/completions"',
    "reply = json.load(urllib.request.urlopen(url, body))",
    'return reply["choices"][0]["message"]["content"]',
)


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [("", "all_tools_named = true"), (" --live-tools --max-calls 5", "no budget could hold")],
)
def test_a_client_that_cannot_be_read_is_refused_before_it_calls(flags, remedy, sabot, model):
    pipeline(*UNREAD)
    result = sabot(TEST + flags)
    assert (result.code, model.requests) == (2, [])
    assert remedy in " ".join(result.err.split())


def test_a_client_that_cannot_be_read_runs_once_its_tools_are_vouched_for(sabot, model):
    pipeline(*UNREAD)
    write("sabot.toml", "all_tools_named = true")
    assert len(sabot(TEST).cells) == 2


def test_a_client_that_speaks_no_http_is_refused(sabot, project):
    write("xai_sdk.py", "")
    write("app.py", "import xai_sdk\ndef run(order): return order")
    result = sabot("test app:run --input A-1")
    assert (result.code, "uses xai_sdk" in result.err) == (2, True)


def test_the_budget_covers_a_passes_function(sabot_with_workers, model):
    pipeline("return str(look_up(order))")
    write("judge.py", "import app\ndef passes(result): return '47.15' in app.ask(result)")
    write("sabot.toml", 'passes = "judge:passes"')
    result = sabot_with_workers(f"{TEST} --max-calls 2")
    assert (result.code, len(model.requests)) == (3, 2)


@pytest.mark.parametrize(
    "options",
    [
        'system=f"Now: {datetime.datetime.now()}"',
        'system=f"Now: {time.time()}"',
        'system=f"Request:\\n{uuid.uuid4()}"',
        "prompt_cache_key=secrets.token_hex(16)",
    ],
)
def test_a_volatile_prompt_is_replayed_and_a_planted_value_is_not(options, sabot, model):
    pipeline(f"return ask(str(look_up(order)), {options})")
    for _ in range(2):
        result = sabot(TEST)
        assert [cell["recovered"] for cell in result.cells.values()] == [False, False]
        assert (len(model.requests), "cannot hit" in result.err) == (3, False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{uuid.uuid4()}", "the model repeats"), ("{'!' * runs}", "beyond times and ids")],
)
def test_a_prompt_that_cannot_be_replayed_is_named(text, cause, sabot, model):
    pipeline(
        'print(file=open("runs", "a"))',
        'runs = os.path.getsize("runs")',
        f'ask(f"Ticket {text}")',
        "return str(look_up(order))",
    )
    assert cause in " ".join(sabot(TEST).err.split())


def test_steady_ids_of_parallel_calls_are_not_taken_for_volatile(sabot, model):
    pipeline(
        'orders = ["order-11111111", "order-22222222"]',
        'if os.path.exists("ran"): orders.reverse()',
        'open("ran", "w").close()',
        'assert [ask("Fetch", system=each) for each in orders]',
        "return str(look_up(order))",
    )
    sabot(TEST)
    assert (len(model.requests), list(Path().rglob("volatile.json"))) == (2, [])


@pytest.mark.parametrize("in_config", [True, False])
def test_a_secret_in_the_input_is_not_stored_and_replay_works(in_config, sabot, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_KEY", key := "dummy0crm1value2abcdef3456789xyzQRSTUV")
    given = f"{key} sk-dummydummydummy1234567890" if in_config else key
    write(
        "app.py",
        """
        def draft(task): return f"Pay 47.15 {task} now."
        def send(text): print(text, file=open("outbox.txt", "a"))
        def run(task): return send(draft(task)) or "sent"
        """,
    )
    cases = f"cases = [{{ input = {json.dumps(given)} }}]" * in_config
    write("sabot.toml", 'target = "app:run"', 'steps = ["draft"]', cases)
    flags = "" if in_config else f"--input {given}"
    cell = sabot(f"test --tool app:send=write --operator O8 --json {flags}").json["cells"][0]
    assert sabot(f"replay {cell['id']}").code == 0
    stored = b"".join(path.read_bytes() for path in Path(".sabot").rglob("*") if path.is_file())
    assert (b"dummy" in stored, len(outbox())) == (False, 1)


def test_a_password_that_is_a_word_renames_no_site(sabot, monkeypatch):
    write(
        "app.py",
        """
        def postgres(order): return {"total": 47.15}
        def query_postgres(order): return {"account": "AC-20931"}
        def run(order): return f"{postgres(order)} {query_postgres(order)}"
        """,
    )
    command = (
        "test app:run --input A --tool app:postgres=read --tool app:query_postgres=read --json"
    )
    plain = sabot(f"{command} --operator O1").cells
    monkeypatch.setenv("DATABASE_URL", "postgresql://postgres:postgres@127.0.0.1/test")
    monkeypatch.setenv("PGPASSWORD", "postgres")
    assert sabot(f"{command} --operator O1").cells == plain
    assert len(plain) == 2


@pytest.mark.parametrize(
    "given",
    [
        {"password": "Blue7horse9Staple", "url": "postgres://u:Other9pw77xq@db.invalid/x"},
        {"password": "Blue7", "url": "postgres://u:Other9@db.invalid/x"},
        "pg://u:Other9@db.invalid/x",
    ],
)
def test_a_cases_passwords_never_reach_disk(sabot_with_workers, given):
    write("app.py", 'def look(q): return {"total": 4.5}', 'def run(q): return f"{q} {look(q)}"')
    text = json.dumps({"q": given}) if isinstance(given, dict) else given
    result = sabot_with_workers(
        f"test app:run --input '{text}' --tool app:look=read --operator O1 --json"
    )
    assert (result.code, len(result.cells)) == (0, 1)
    for path in Path(".sabot").rglob("*"):
        stored = bytes(path) + (path.read_bytes() if path.is_file() else b"")
        assert b"Blue7" not in stored, path
        assert b"Other9" not in stored, path


def test_arguments_that_arrive_parsed_are_not_planned_to_be_broken(sabot, model):
    model.respond = lambda request: ChatReply(tool_calls=(ToolCall(name="look_up"),))
    pipeline(
        'address = os.environ["MODEL_URL"].replace("/v1", "/api/chat")',
        'body = {"model": "m", "messages": [{"role": "user", "content": order}], "stream": False}',
        "httpx.post(address, json=body, verify=False, trust_env=False)",
        "return look_up(order)",
    )
    result = sabot(f"{TEST} --operator O13")
    assert {cell["operator"] for cell in result.cells.values()} == {"O1"}
    assert any("already parsed" in gap["reason"] for gap in result.json["not_reached"])
