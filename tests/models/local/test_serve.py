"""Through the real 135M model."""

import json
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import openai
import pytest

from sabot.errors import IncompleteError, UsageError
from sabot.models.local import PIPELINE, PLUMBING, from_file, serve
from sabot.models.local import server as local_server
from sabot.models.local.weights import fetch


@pytest.fixture(scope="module", autouse=True)
def environment():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SABOT_LOCAL_THREADS", "1")
        patch.delenv("SABOT_LOCAL_SERVERS", raising=False)
        yield


@pytest.fixture(scope="module")
def weights():
    try:
        return fetch(PLUMBING)
    except IncompleteError as error:
        if str(error).startswith("Could not download"):
            pytest.skip(str(error))
        raise


@pytest.fixture(scope="module")
def url(weights):
    with serve(PLUMBING) as url:
        yield url


def ask(url, text, **options):
    with openai.OpenAI(base_url=url, api_key="none") as client:
        messages = [{"role": "user", "content": text}]
        return client.chat.completions.create(model="any", messages=messages, **options)


def listens(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def test_the_converted_model_answers_under_its_served_name(url):
    reply = ask(url, "What is the capital of France?", max_tokens=12)
    assert "Paris" in reply.choices[0].message.content
    assert reply.model == "smollm2-135m-instruct-q8_0"


def test_a_temperature_changes_nothing(url):
    replies = [ask(url, "Invent a name.", max_tokens=12, temperature=2, seed=n) for n in range(3)]
    assert len({reply.choices[0].message.content for reply in replies}) == 1


def test_a_reply_follows_a_json_schema(url):
    properties = {"colour": {"enum": ["teal", "mauve"]}}
    schema = {"type": "object", "properties": properties, "required": ["colour"]}
    shape = {"type": "json_schema", "json_schema": {"name": "c", "schema": schema}}
    reply = ask(url, "Name a colour.", response_format=shape)
    assert json.loads(reply.choices[0].message.content)["colour"] in ("teal", "mauve")


def test_a_reply_is_capped_unless_the_request_asks_for_more(url):
    endless = {"extra_body": {"ignore_eos": True}}
    assert ask(url, "Count.", **endless).usage.completion_tokens == 400
    assert ask(url, "Count.", max_tokens=404, **endless).usage.completion_tokens == 404


def test_prompts_that_take_turns_are_both_cached(url):
    worker, reviewer = "Work on this. " * 20, "Review this. " * 20
    for prompt in (worker, reviewer):
        ask(url, prompt, max_tokens=1)
    for prompt in (worker, reviewer):
        usage = ask(url, prompt, max_tokens=1).usage
        assert usage.prompt_tokens - usage.prompt_tokens_details.cached_tokens == 1


def test_a_shared_server_is_used_and_left_running(url, monkeypatch):
    monkeypatch.setenv("SABOT_LOCAL_SERVERS", f"other={url}, {PLUMBING.name} = {url}/,")
    with serve(PLUMBING) as shared:
        assert shared == url
    assert listens(url)


def test_a_shared_server_with_another_model_is_refused(url, monkeypatch):
    monkeypatch.setenv("SABOT_LOCAL_SERVERS", f"{PIPELINE.name}={url}")
    with pytest.raises(UsageError, match="not granite"), serve(PIPELINE):
        pass


def test_any_gguf_file_is_served_until_the_block_ends(weights, monkeypatch):
    model = from_file(weights)
    with serve(model) as url:
        assert ask(url, "Hello", max_tokens=1).model == model.name
    monkeypatch.setenv("SABOT_LOCAL_SERVERS", f"{model.name}={url}")
    with pytest.raises(IncompleteError, match="No server for"), serve(model):
        pass


def test_the_server_dies_with_a_killed_parent(weights):
    command = [sys.executable, "-m", "sabot.models.local", "plumbing"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as parent:
        try:
            url = parent.stdout.readline().strip().rpartition("=")[2]
            assert listens(url)
        finally:
            parent.kill()
    deadline = time.monotonic() + 30
    while listens(url) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not listens(url)


def test_a_taken_port_is_named(url):
    port = urlsplit(url).port
    with pytest.raises(UsageError, match=f"Port {port}"), local_server.start(PLUMBING, port=port):
        pass


def test_a_truncated_file_gets_llama_cpps_reason(weights, tmp_path):
    with weights.open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(3_000_000))
    model = from_file(tmp_path / "cut.gguf")
    with pytest.raises(UsageError, match=r"cut.gguf: .*corrupted or incomplete"), serve(model):
        pass


@pytest.mark.parametrize(
    ("variable", "value"),
    [("SABOT_LOCAL_THREADS", "0"), ("SABOT_LOCAL_THREADS", "two"), ("SABOT_LOCAL_SERVERS", "x")],
)
def test_a_bad_setting_is_named(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(UsageError, match=variable), serve(PLUMBING):
        pass


def test_a_missing_extra_is_named_before_any_download(monkeypatch):
    monkeypatch.setattr(local_server, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match="'local' extra"), serve(PIPELINE):
        pass


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, sabot.models.local; print({'numpy', 'gguf', 'xllamacpp'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
