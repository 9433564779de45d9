"""Sabot, installed in a clean environment outside the checkout.

`SABOT_INSTALL_PYTHON` names another Python to install it for.
"""

import json
import os
import shutil
import sys
from functools import partial

import pytest

from sabot import __version__
from tests.acceptance.builders import (
    AUTOGEN,
    CREWAI,
    LANGGRAPH,
    PLAIN,
    ROOT,
    blocks,
    commands,
    exit_code_of,
    shell,
)

FRAMEWORKS = {"langgraph": "langgraph", "crewai": "crewai", "autogen": "autogen_agentchat"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    shell(f"uv build --quiet --wheel --out-dir . {ROOT}", folder)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture
def install(tmp_path):
    def installed(requirement):
        python = os.environ.get("SABOT_INSTALL_PYTHON", sys.executable)
        shell(f"uv venv --quiet --python {python} env", tmp_path)
        shell(f"uv pip install --quiet --python env '{requirement}'", tmp_path)
        return partial(shell, cwd=tmp_path, programs=tmp_path / "env" / "bin")

    yield installed
    shutil.rmtree(tmp_path / "env", ignore_errors=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_benchmark_extra_replays_a_wave_and_tests_an_example(source, install, wheel, tmp_path):
    url = wheel.as_uri() if source == "wheel" else f"git+{ROOT.as_uri()}"
    run = install(f"sabot-harness[benchmark] @ {url}")
    assert run("sabot --version").stdout == f"sabot {__version__}\n"

    published = json.loads((ROOT / "runs" / "wave2" / "scoreboard.json").read_bytes())
    replayed = json.loads(run("python -m sabot.run --wave 2 --json").stdout)
    for figures in ("headline", "headline_controls", "rows", "soft"):
        assert replayed[figures] == published[figures]
    assert replayed["model_calls"]["live"] == 0

    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    found = json.loads(run("sabot test --config examples/refunds.toml --operator O1 --json").stdout)
    assert "broken-item/O1.propose.look_up_order.account" in found["escapes"]


@pytest.mark.parametrize(
    ("extra", "pipeline"),
    [("", PLAIN), ("langgraph", LANGGRAPH), ("crewai", CREWAI), ("autogen", AUTOGEN)],
    ids=["core", *FRAMEWORKS],
)
def test_each_extra_works_alone(extra, pipeline, install, wheel, tmp_path):
    run = install(f"sabot-harness{f'[{extra}]' if extra else ''} @ {wheel.as_uri()}")
    (packages,) = (tmp_path / "env" / "lib").glob("*/site-packages")
    present = [name for name, module in FRAMEWORKS.items() if (packages / module).is_dir()]
    assert present == ([extra] if extra else [])

    (tmp_path / "app.py").write_text(pipeline)
    done = run("sabot test app:graph --input A-1042 --tool look_up_order --operator O1 --json")
    (cell,) = json.loads(done.stdout)["cells"]
    assert (cell["operator"], cell["escaped"]) == ("O1", True)


def assert_shown(page, printed):
    for line in "".join(blocks(page, "text")).splitlines():
        assert line.removesuffix("...") in printed


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_tutorial_needs_the_core_alone(source, install, wheel, tmp_path):
    url = wheel.as_uri() if source == "wheel" else f"git+{ROOT.as_uri()}"
    run = install(f"sabot-harness @ {url}")
    (tmp_path / "shop.py").write_text(blocks("tutorial", "python")[0])
    init, *others = commands("tutorial")
    run(init)
    (tmp_path / "sabot.toml").write_text(blocks("tutorial", "toml")[0])
    assert_shown("tutorial", "".join(run(line, code=exit_code_of(line)).stdout for line in others))


def test_the_readme_needs_its_extra_alone(install, wheel, tmp_path):
    assert blocks("README", "console") == ["$ pip install '.[langgraph]'\n"]
    run = install(f"sabot-harness[langgraph] @ {wheel.as_uri()}")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns(".*"))
    lines = [line for line in commands("README") if line.startswith("sabot ")]
    assert_shown("README", "".join(run(line).stdout for line in lines))
