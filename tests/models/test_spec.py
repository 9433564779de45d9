import pickle

import pytest

from sabot.errors import IncompleteError, UsageError
from sabot.models import local
from sabot.models.chat import Usage
from sabot.models.loopback import LoopbackServer
from sabot.models.preflight import preflight
from sabot.models.prices import FREE, price_of, read_prices
from sabot.models.spec import Endpoint, parse_model
from sabot.trace import ModelLabel
from tests.models.builders import model


@pytest.fixture(autouse=True)
def no_provider_settings(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


def test_a_spec_holds_no_secret(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "very-secret\n")
    spec = parse_model(" Anthropic: claude-x ", "http://127.0.0.1:9/v1/")
    assert spec.endpoint() == Endpoint(
        wire="anthropic", model="claude-x", base_url="http://127.0.0.1:9", api_key="very-secret"
    )
    assert b"very-secret" not in pickle.dumps(spec) + repr(spec.endpoint()).encode()


@pytest.mark.parametrize(
    ("text", "base_url", "lineage"),
    [
        ("local", None, "granite"),
        ("openai:o3", None, "gpt"),
        ("openai:qwen3:8b", "http://127.0.0.1:9/v1", "qwen"),
        ("openai:mystery", "http://127.0.0.1:9/v1", None),
    ],
)
def test_lineage(text, base_url, lineage):
    assert parse_model(text, base_url).lineage == lineage


def test_a_file_is_named_by_its_content(tmp_path):
    (path := tmp_path / "Tiny-Llama.gguf").write_bytes(b"GGUF weights")
    spec = parse_model(f"local:{path}")
    assert (spec.lineage, str(tmp_path) in str(spec)) == ("llama", False)


def test_downgrades():
    careful = parse_model("scripted:careful")
    label = ModelLabel("scripted:careful", "scripted", True, False, "scripted:weak")
    assert careful.label(careful.downgrade()) == label
    assert parse_model("local").downgrade().local == local.DOWNGRADE
    hosted = parse_model("openai:big", "http://127.0.0.1:9/v1")
    assert hosted.downgrade("openai:small").base_url == hosted.base_url
    for given, message in (
        (None, "--downgrade-model openai:NAME"),
        ("anthropic:small", "one provider"),
        ("openai:big", "itself"),
    ):
        with pytest.raises(UsageError, match=message):
            hosted.downgrade(given)


@pytest.mark.parametrize(
    ("text", "base_url", "message"),
    [
        ("gpt-4o", None, "Unknown model 'gpt-4o'.*openai:NAME"),
        ("scripted:carefull", None, "Did you mean 'careful'"),
        ("openai:", None, "has no name"),
        ("local:", None, "local:FILE.gguf"),
        ("local:absent.gguf", None, "absent.gguf"),
        ("local", "http://127.0.0.1:9", "does not apply"),
        ("openai:m", "127.0.0.1:9", "not a web address"),
        ("openai:m", "http://127.0.0.1:port", "not a web address"),
        ("openai:m", "http://me:word@127.0.0.1:9", "OPENAI_API_KEY"),
    ],
)
def test_bad_names(text, base_url, message):
    with pytest.raises(UsageError, match=message):
        parse_model(text, base_url)


def test_preflight():
    with pytest.raises(UsageError, match="Set OPENAI_API_KEY"):
        preflight(parse_model("openai:m"))
    with LoopbackServer(model) as server:
        preflight(spec := parse_model("openai:m", server.openai_url))
    with pytest.raises(IncompleteError, match=r"No server for openai:m answers at 127\.0\.0\.1"):
        preflight(spec)
    assert server.requests == []


def prices_file(tmp_path, price):
    path = tmp_path / "prices.json"
    path.write_text(f'{{"format": "sabot.prices/1", "models": {{"openai:m": {price}}}}}')
    return path


def test_prices(tmp_path):
    prices = read_prices(prices_file(tmp_path, '{"input": 2, "output": 8, "cache_read": 0.5}'))
    usage = Usage(input=3_000_000, cache_read=1_000_000, cache_write=1_000_000, output=500_000)
    assert price_of(parse_model("openai:m"), prices).cost(usage) == 8.5
    assert price_of(parse_model("local"), prices).cost(usage) == 0
    assert price_of("m-mini", prices) is None


@pytest.mark.parametrize(
    "price", ['{"input": 2}', '{"input": -2, "output": 8}', '{"input": 2, "output": 8, "ouput": 1}']
)
def test_bad_prices(price, tmp_path):
    with pytest.raises(UsageError, match=r"models\.openai:m\."):
        read_prices(prices_file(tmp_path, price))


def test_list_prices_hold_at_the_providers_own_address_and_behind_the_users_file():
    usage, openai = Usage(input=1000, output=100), "https://api.openai.com"
    assert price_of("gpt-4o-2024-08-06", {}, openai).cost(usage) == pytest.approx(0.0035)
    assert price_of("gpt-4o", {"gpt-4o": FREE}, openai) is FREE
    assert price_of("no-such-model", {}, openai) is None
    for address in ("http://127.0.0.1", "https://localhost", "https://models.example.com"):
        assert price_of("gpt-4o", {}, address) is None
