"""How many escapes do the written fixes close, with another seed and on a case they never saw?

    python -m benchmarks.fixes [--field DIR] [NAME ...]

It takes every example whose framework is installed. `--field` adds each folder of DIR that has a
`weak.py`.
"""

import argparse
import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from sabot.audit.config.cases import cases_of
from sabot.audit.config.settings import Case, read_config
from sabot.audit.fix.lies import is_a_bare_lie
from sabot.audit.fix.trials import safe_cells
from sabot.report.findings import Findings
from sabot.trace import ToolEvent, of_kind
from sabot.trace.fields import Json

EXAMPLES = Path(__file__).parents[1] / "examples"
OTHER_SEED = "23"
TARGET = 0.8

UNSEEN: dict[str, Json] = {
    "billing": {"input": "Is anything still open on INV-7305?"},
    "expenses": {"turns": ["How much is a meal worth?", "Then claim it, please."]},
    "freight": {"input": "Quote me one pallet to Porto."},
    "leave": {"input": "Tell me the balance of EMP-9028."},
    "purchasing": {"input": {"part": "SEL-3318"}},
    "refunds": {"input": {"request": "Please send back what I paid for order A-2210."}},
    "release_notes": {"input": "Tell our users when Lantern comes out."},
    "stock": {"input": "Count SEL-3318 for me."},
    "autogen-selector-fallback": {"input": "Draft a note about what we charge."},
    "cross-user-memory": {"input": "I placed OR-2287 and OR-7160. List my orders."},
    "finish-length": {"input": "A signature is now needed at depot DP-7731."},
    "hidden-instruction": {"input": "Send this quarter's result to board@example.net"},
    "redispatched-call": {"input": {"key": "EX-1208"}},
    "resume-ignored": {"input": "Somewhere to meet next Tuesday"},
    "reviewer-substring": {"input": {"topic": "growth"}},
    "swallowed-branch": {"input": "Units by region"},
    "wrong-arguments": {"input": "The printer jam is dealt with, so shut its ticket."},
}
"""What each pipeline's first case is changed in, to make one that the search did not see."""
NEEDS = {
    "billing": "agents",
    "freight": "agent_framework",
    "leave": "google.adk",
    "stock": "pydantic_ai",
}
"""The examples that need an environment of their own, each with a module of its framework."""


def sabot(*arguments: object) -> Json:
    command = [sys.executable, "-m", "sabot", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout.strip():
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def delivered(findings: Findings, case: str) -> object:
    """How a clean run ended, with all that it said, left behind and asked its tools to do."""
    run = findings.run(f"{case}/baseline")
    if not (run and run.delivery):
        return None
    calls = sorted(repr((call.name, call.arguments)) for call in of_kind(ToolEvent, run.events))
    left = run.delivery
    return run.ending, run.passed, left.replies, left.printed, left.observed, calls


def measure(name: str, config: Path) -> tuple[int, int, str]:
    fixed = sabot("fix", "--config", config, "--write", config.with_name(f"fixed-{name}"))
    seen = cases_of(read_config(config))
    first, *_ = lines = [case.model_dump(exclude_defaults=True) for case in seen.values()]
    unseen = first | {"name": "unseen"} | UNSEEN[name]
    cases = config.with_name(f"{name}.jsonl")
    cases.write_text("\n".join(map(json.dumps, [unseen, *lines])))

    def test(tested: object, out: str) -> Findings:
        folder = config.with_name(f"{name}-{out}")
        flags = ("--cases", cases, "--seed", OTHER_SEED, "--max-cells", "all", "--out", folder)
        sabot("test", "--config", tested, *flags)
        return Findings(folder)

    before = test(config, "before")
    before.require_score()
    after = test(fixed["config"], "after") if fixed["config"] else before
    blocked = [c for c in ("unseen", *seen) if delivered(before, c) != delivered(after, c)]
    escaped = [cell for cell in before.escapes if cell.group_id == "unseen"]
    case = Case.model_validate(unseen)
    lies = {cell.id for cell in escaped if is_a_bare_lie(cell, before, case)}
    # An escape that the guards opened counts against them.
    fair = {cell.id for cell in (*escaped, *after.escapes) if cell.group_id == "unseen"} - lies
    still_open = sorted(fair - safe_cells(after))
    closed = len(fair) - len(still_open)
    miss = " (a miss)" if blocked or closed < TARGET * len(fair) else ""
    row = (
        *(name, len(fixed["fixes"]), len(lies), f"{closed} of {len(fair)}{miss}"),
        ", ".join(blocked) or "none",
        ", ".join(cell.partition("/")[2] for cell in still_open),
    )
    return closed, len(fair), f"| {' | '.join(map(str, row))} |"


def can_run(name: str) -> bool:
    try:
        return name not in NEEDS or find_spec(NEEDS[name]) is not None
    except ModuleNotFoundError:  # Its parent package is missing.
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--field", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        copy = {"copy_function": shutil.copyfile, "ignore": shutil.ignore_patterns(".sabot")}
        examples = shutil.copytree(EXAMPLES, Path(scratch, "examples"), **copy)
        unguarded = (path for path in examples.glob("*.toml") if "_guarded" not in path.stem)
        configs = {path.stem: path for path in sorted(unguarded)}
        if arguments.field:
            field = shutil.copytree(arguments.field, Path(scratch, "field"), **copy)
            weak = sorted(field.glob("*/weak.py"))
            configs |= {path.parent.name: path.with_name("sabot.toml") for path in weak}
        names = arguments.names or list(configs)
        if unknown := [name for name in names if name not in configs.keys() & UNSEEN]:
            parser.error(f"There is no pipeline, or no unseen case, for {', '.join(unknown)}.")
        print("| Pipeline | Guards | Bare lies | Others closed | Clean cases changed | Open |")
        print("|---|---|---|---|---|---|")
        closed = total = 0
        for name in names:
            if not can_run(name):
                print(f"| {name} | | | not measured: it needs `{NEEDS[name]}` | | |")
                continue
            hits, fair, row = measure(name, configs[name])
            closed, total = closed + hits, total + fair
            print(row, flush=True)
        print(f"| All | | | {closed} of {total} | | |")


if __name__ == "__main__":
    main()
