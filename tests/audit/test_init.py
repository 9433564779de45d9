"""`sabot init` suggests, and assumes nothing. The schema agrees with the config."""

import json
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

from sabot.audit import init
from sabot.audit.config.settings import SCHEMA_FILE, load_config, read_config
from sabot.errors import UsageError
from sabot.report.words import cell_command
from sabot.trace.details import Parts

ROOT = Path(__file__).parents[2]
FILE = Path("sabot.toml")
FOUND = Parts(
    steps=("writer", "Senior Reviewer"),
    tools=dict.fromkeys(("lookUpOrder", "get_or_create_user", "mail"), "write"),
)


@pytest.fixture
def initialise(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(found=FOUND, answer=False, **settings):
        monkeypatch.setattr(init, "_survey", lambda config: found)
        config = load_config(None, target="app:graph", **settings)
        return "\n".join(init.write_config(config, FILE, confirm=lambda _: answer, force=True))

    return run


def test_a_guess_changes_nothing_and_its_cost_is_stated(initialise):
    said = initialise()
    assert (read_config(FILE).tools, read_config(FILE).checks) == (FOUND.tools, {})
    assert "lookUpOrder is taken for a write. Its name suggests that it only reads" in said
    assert "get_or_create_user is taken for a write. Until it is sandboxed" in said
    assert "Senior Reviewer sounds like a check" in said
    FILE.write_text(FILE.read_text().replace('# "Senior', '"Senior'))
    assert list(read_config(FILE).checks) == ["Senior Reviewer"]


def test_a_confirmed_guess_is_written(initialise):
    assert "checks: Senior Reviewer." in initialise(answer=True)
    assert read_config(FILE).tools == FOUND.tools | {"lookUpOrder": "read"}
    assert list(read_config(FILE).checks) == ["Senior Reviewer"]


def test_plain_functions_are_offered(initialise):
    Path("app.py").write_text("def get_bill(): ...\ndef pay(): ...\ndef graph(): ...")
    assert "A plain function runs in every run" in initialise(Parts())
    assert '# "app:get_bill" = "read"\n# "app:pay" = "write"\n' in FILE.read_text()
    assert read_config(FILE).tools == {}


def test_all_that_the_user_said_is_kept(initialise):
    FILE.write_text(
        """
        target = "app:graph"
        samples = 3
        fail_under = 80
        known_escapes = "ci/escapes.txt"
        cases = [{ turns = ["a\\u007f \\"b", { c = [{ d = 1 }] }], approve = false }, {}]
        tools = { mail = "sandboxed" }
        checks.judge = { field = "verdict", equals = "no", sample = { verdict = "no" } }
        """
    )
    before = read_config(FILE).model_dump()
    initialise(Parts(tools={"mail": "sandboxed"}))
    assert read_config(FILE).model_dump() == before


def test_a_null_is_refused(initialise):
    with pytest.raises(UsageError, match="TOML has no null"):
        initialise(cases=[{"input": {"order": None}}])


def test_the_schema_takes_what_the_config_takes():
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA_FILE.read_bytes()))
    for example in (ROOT / "examples").rglob("*.toml"):
        validator.validate(tomllib.loads(example.read_text(encoding="utf-8")))
    validator.validate({"checks": ["reviewer"], "fail_under": 80, "cases": "cases.csv"})
    for wrong in ({"targt": "a:b"}, {"tools": {"a": "reed"}}, {"fail_under": 101}):
        assert not validator.is_valid(wrong)


def test_a_printed_command_is_quoted_for_windows(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        line = cell_command("replay", "caf\u00e9/O1.a", Path("R&D/my runs"))
    assert line == 'sabot replay caf\u00e9/O1.a --dir "R&D/my runs"'
