import pytest

from sabot.models.secrets import Secrets, keeping_secrets_of


def test_text_that_was_seen_before_its_secret_is_masked_afterwards():
    secrets = Secrets()
    assert secrets.mask(["use hunter2hunter2"]) == ["use hunter2hunter2"]
    secrets.notice({"authorization": "Bearer hunter2hunter2"})
    assert secrets.mask(["use hunter2hunter2"]) == ["use [masked]"]


@pytest.mark.parametrize(
    "name",
    ["A_API_KEY", "A_TOKEN", "a_secret", "A_PASSWORD", "PGPASSWORD", "SECRET_KEY", "A_ACCESS_KEY"],
)
def test_a_credential_in_the_environment_is_masked(monkeypatch, name):
    monkeypatch.setenv(name, "hunter2hunter2")
    assert Secrets().mask("use hunter2hunter2") == "use [masked]"


def test_a_urls_password_is_masked_as_written_and_decoded(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://ada:hunter2%40home@db:5432/shop")
    masked = Secrets().mask(["postgres://ada:hunter2%40home@db:5432/shop", "hunter2@home"])
    assert masked == ["postgres://ada:[masked]@db:5432/shop", "[masked]"]


def test_short_values_and_other_variables_are_left_alone(monkeypatch):
    values = {"A_TOKEN": "none", "MAX_TOKENS": "10000000", "A_URL": "redis://cache:6379/0"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    assert Secrets().mask(values) == values


KEY = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AZURE_OPENAI_KEY", KEY),
        ("OPENAI_API_KEY_2", KEY),
        ("GITHUB_PAT", KEY),
        ("AWS_BEARER_TOKEN_BEDROCK", KEY),
        ("STORAGE", f"AccountName=shop;AccountKey={KEY};Suffix=net"),
        ("HOOK", f"https://example.com/hook?token={KEY}&x=1"),
    ],
)
def test_a_key_is_masked_whatever_its_variable_is_called(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert Secrets().mask(f"use {KEY}.") == "use [masked]."


def test_a_variable_that_only_sounds_secret_is_left_alone(monkeypatch):
    values = {"SORT_KEY": "customer_id", "SSH_KEY": "/home/ada/.ssh/id_ed25519", "PWD": "/srv/shop"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    assert Secrets().mask(values) == values


def test_what_a_cut_leaves_of_a_key_is_masked(monkeypatch):
    monkeypatch.setenv("A_TOKEN", KEY)
    shaped = "sk-" + "ab1" * 10
    texts = [f"a {KEY[:12]}", f"{KEY[12:]} b", shaped, f"c {shaped[:14]} d"]
    assert Secrets().mask(texts) == ["a [masked]", "[masked] b", "[masked]", "c [masked] d"]


def test_a_password_that_is_a_word_is_masked_alone_and_never_in_a_name(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "warehouse")
    event = {"name": "warehouse", "text": "query_warehouse with warehouse"}
    assert Secrets().mask(event) == {"name": "warehouse", "text": "query_warehouse with [masked]"}


@pytest.mark.parametrize("name", ["password", "pwd", "apiKey", "x-api-key", "clientSecret"])
@pytest.mark.parametrize("value", ["Blue7horse9Staple", "swordfish", "p4ss", 4711, "a\\b 9 long"])
def test_a_cases_secret_field_is_masked_while_the_case_is_in_use(name, value):
    case = {name: value, "max_tokens": 4711}
    with keeping_secrets_of([case]):
        masked, text = Secrets().mask([case, repr({name: value})])
    assert masked == {name: "[masked]", "max_tokens": 4711}
    assert text.replace("'", "") == f"{{{name}: [masked]}}"
    assert Secrets().mask(case) == case


def test_a_password_in_any_url_is_masked():
    assert Secrets().mask("see redis://:p@ss@cache/0") == "see redis://:[masked]@cache/0"
    plain = ["http://a:80/x@y", '["http://a:80","x@y.z"]', "pg://u:${PASSWORD}@db"]
    assert Secrets().mask(plain) == plain
