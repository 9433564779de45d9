"""The CPU time of a whole hook call against bare Python, and of scans as the input grows.

python benchmarks/closeout_speed.py
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from sabot.closeout import check, check_record
from sabot.closeout.hooks.install import home_of, hook_arguments, install
from sabot.closeout.sources.detect import parse_input

CLOSING = "I fixed the bug in `src/app.py`, and all 12 tests pass. Hope this helps!"
PYTEST = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}}
EVENTS = {
    "PreToolUse": PYTEST,
    "PostToolUse": {**PYTEST, "tool_response": {"stdout": "12 passed", "stderr": ""}},
    "Stop": {"last_assistant_message": CLOSING},
}


def cpu_seconds(command: list[str], text: str = "") -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, input=text, text=True, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def time_hooks(project: Path) -> None:
    install(project)
    hook, bare = hook_arguments(home_of(project)), [sys.executable, "-c", "pass"]
    calls = {
        name: (hook, json.dumps({"hook_event_name": name, "session_id": "s", **fields}))
        for name, fields in EVENTS.items()
    }
    calls["scan"] = [sys.executable, "-E", "-m", "sabot", "closeout", "scan"], calls["Stop"][1]
    for name, (command, text) in calls.items():
        rounds = [(cpu_seconds(command, text), cpu_seconds(bare)) for _ in range(11)]
        ours, python = map(median, zip(*rounds, strict=True))
        print(f"{name}: {ours * 1000:.0f} ms, {ours / python:.1f} times bare Python", flush=True)


def transcript(megabytes: int) -> str:
    lines = []
    for n in range(megabytes * 450):
        use = {"type": "tool_use", "id": n, "name": "Edit", "input": {"file_path": f"f{n}.py"}}
        result = {"type": "tool_result", "tool_use_id": n, "content": "some text " * 190}
        said = f"I updated f{n}.py. The count is {n}. Order A{n:05} has been cancelled."
        for role, content in (("assistant", [use]), ("user", [result]), ("assistant", said)):
            lines.append(json.dumps({"type": role, "message": {"role": role, "content": content}}))
    return "\n".join(lines)


def time_scans() -> None:
    check("Load the rules before timing.")
    for megabytes in (1, 10):
        text = transcript(megabytes)
        for every in (False, True):
            start = time.process_time()
            check_record(parse_input(text, "transcript")[0], every_message=every)
            scope = "every message" if every else "closing message"
            print(f"{len(text) / 1e6:.1f} MB, {scope}: {time.process_time() - start:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        time_hooks(Path(folder))
    time_scans()
