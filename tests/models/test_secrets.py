import pytest

from sabot.models.secrets import Secrets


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
    values = {"A_TOKEN": "none", "MAX_TOKENS": "10000000", "A_URL": "redis://:short@cache:6379/0"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    assert Secrets().mask(values) == values
