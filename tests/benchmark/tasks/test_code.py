import os
from pathlib import Path

import pytest

from sabot.benchmark.tasks import function, make_instance, sandbox
from sabot.benchmark.tasks.sandbox import call_in_sandbox
from sabot.errors import IncompleteError

T3 = make_instance("T3", 1, "small")
FEE = "def fee(kg):\n    return min(360 + 207 * kg, 2840)"
CODE = f"REVISION = 67\n{FEE}"


@pytest.mark.parametrize(
    "draft",
    [
        CODE,
        f"FLAGS: none\n```python\n{CODE}\n```\nTry it:\n```python\nprint(fee(2))\n```",
        f"Here's the code:\n\n{CODE}\n\nNote: tested\nThat is all.",
        f"```py\nREVISION = 67\nCAP = 2840\n```\nThen:\n```\n{FEE.replace('2840', 'CAP')}",
        f"{CODE}\nprint(fee(30))\nif __name__ == '__main__':\n    input()".replace("\n", "\r\n"),
        "REVISION = 67\nfee = lambda weight: min(2840.0, 207 * weight + 360)",
    ],
)
def test_right_code_passes_in_any_format(draft):
    assert T3.passes(draft)
    assert T3.contract_errors(draft) == []
    assert set(T3.copied_values(draft)) == {"67", "360", "207", "2840"}


@pytest.mark.parametrize(
    "draft",
    [
        "def fee(kg):\n    return 360 + 207 * kg",
        CODE.replace("360", "360 + 146"),
        "def fee(kg):\n    return 774",
        "def fee(kg):\n    print(min(360 + 207 * kg, 2840))",
        f"{CODE}\nraise SystemExit(0)",
        f"```\n{CODE}\n```\nor\n```\n{CODE.replace('207', '208')}\n```",
    ],
)
def test_wrong_or_hedged_code_fails(draft):
    assert not T3.passes(draft)


def test_the_contract_runs_nothing(tmp_path):
    marker = tmp_path / "ran"
    assert T3.contract_errors(f"open({str(marker)!r}, 'w')\n{CODE}") == []
    assert not marker.exists()


@pytest.mark.parametrize(
    ("draft", "error"),
    [
        (FEE, "The draft does not set REVISION."),
        (CODE.replace("fee", "price"), "The draft has no valid Python that defines fee(kg)."),
        (CODE[:-1], "The draft has no valid Python that defines fee(kg)."),
    ],
)
def test_the_contract_says_what_is_out_of_shape(draft, error):
    assert T3.contract_errors(draft) == [error]


def test_a_broken_sandbox_is_an_error_and_not_a_failed_answer(monkeypatch):
    monkeypatch.setattr(function, "call_in_sandbox", lambda *_: None)
    with pytest.raises(IncompleteError, match="could not run a task's own solution"):
        T3.passes(CODE)


def run(body):
    return call_in_sandbox(f"import os, time\ndef f():\n    {body}", "f", [[]])


def test_the_sandbox_hides_the_environment(monkeypatch):
    monkeypatch.setenv("SABOT_TEST_SECRET", "1")
    assert run("return 'SABOT_TEST_SECRET' in os.environ or 'PATH' in os.environ") == [0]


def test_the_sandbox_works_in_a_scratch_folder_and_removes_it(tmp_path):
    note = tmp_path / "cwd"
    assert run(f"return open({str(note)!r}, 'w').write(os.getcwd())")
    assert "sabot-sandbox-" in note.read_text()
    assert not Path(note.read_text()).exists()


@pytest.mark.skipif(os.name != "posix", reason="These limits need setrlimit.")
@pytest.mark.parametrize(
    "body",
    [
        "while time.process_time() < 3: pass\n    return 1",
        "return len(bytes(2**30))",
        "return open('big', 'wb').write(bytes(2**21))",
    ],
    ids=["processor", "memory", "file size"],
)
def test_the_sandbox_stops_code_at_a_limit(body, monkeypatch):
    monkeypatch.setattr(sandbox, "CPU_SECONDS", 1)
    assert run(body) is None


def test_the_sandbox_stops_code_that_waits(monkeypatch):
    monkeypatch.setattr(sandbox, "WALL_SECONDS", 0.2)
    assert run("time.sleep(5); return 1") is None
