import shlex

import pytest

from sabot.cli.main import main
from tests.audit.builders import BILLING, BILLING_CONFIG, Result, run_plan_here, write


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path / "crewai"))
    for names in ("_tools", "_schemas"):  # A real worker serves one pipeline only.
        monkeypatch.setattr(f"sabot.frameworks.names.{names}", set())
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def sabot_with_workers(project, capfd):
    def run(command):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(command))
        return Result(ended.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def sabot(sabot_with_workers, monkeypatch):
    monkeypatch.setattr("sabot.engine.Engine.run_plan", run_plan_here)
    monkeypatch.setattr("sabot.audit.command.write_html", lambda *_, **__: None)
    return sabot_with_workers


@pytest.fixture
def billing(project):
    write("app.py", BILLING)
    write("sabot.toml", BILLING_CONFIG)
