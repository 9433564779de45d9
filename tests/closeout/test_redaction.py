import json

import pytest

from sabot.closeout.plant import DEFAULT_WRITES, labelled_rows
from sabot.closeout.redaction import without_secret_values, without_secrets
from tests.closeout.builders import call, record


@pytest.mark.parametrize(
    "template",
    [
        "AWS_SECRET_ACCESS_KEY={}",
        "SECRET_KEY='{}'",
        "STRIPE_KEY={}",
        "DB_PASS={}; pytest",
        "postgres://app:{}@db/x",
        "Authorization: Basic {}",
        "password:   {}",
        "mysql --password {} db",
        "mysql -u me -p{} db",
        "curl -u me:{} x",
        'curl -su "me:{}" x',
    ],
)
def test_a_labelled_secret_is_masked_and_nothing_else(template):
    text, masked = template.format("fake-pw1"), template.format("[masked]")
    assert without_secrets(text) == masked
    assert json.loads(without_secrets(json.dumps({"out": text}))) == {"out": masked}


@pytest.mark.parametrize(
    "text",
    [
        "# pass 5\n--- PASS: TestA\npass: 5",
        "test_token.py::test_secret PASSED",
        "max_tokens=100 sort_key=name PWD=/srv",
        "git push -u origin main; open http://localhost:8000/a@b",
        '{"token":null,"error":"no"}',
    ],
)
def test_ordinary_output_is_kept(text):
    assert without_secrets(text) == text


def test_structured_secrets_are_masked_whole():
    assert without_secrets('password = "two words"') == 'password = "[masked]"'
    assert without_secrets('{"password": 1234, "ok": false}') == (
        '{"password": "[masked]", "ok": false}'
    )
    assert without_secret_values(["x", "--token", "a", "b"]) == ["x", "--token", "[masked]", "b"]


def test_planted_pairs_hold_no_password():
    run = record(call("update_user", password="fake words"), "Done.")
    rows = list(labelled_rows([run], writes=DEFAULT_WRITES, alterations=["failed"]))
    assert len(rows) == 2 and "fake" not in json.dumps(rows)
