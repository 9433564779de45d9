"""How many escapes do the written fixes close, with another seed and on a case they never saw?

    python -m benchmarks.fixes [--field DIR] [NAME ...]

It takes every example. `--field` adds each folder of DIR that has a `weak.py`.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sabot.audit.config.cases import cases_of
from sabot.audit.config.settings import read_config
from sabot.trace.fields import Json

EXAMPLES = Path(__file__).parents[1] / "examples"
OTHER_SEED = "23"

UNSEEN: dict[str, Json] = {
    "purchasing": {"input": {"part": "SEL-3318"}},
    "refunds": {"input": {"request": "Please send back what I paid for order A-2210."}},
    "release_notes": {"input": "Tell our users when Lantern comes out."},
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


def sabot(*arguments: object) -> Json:
    command = [sys.executable, "-m", "sabot", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout.strip():
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def is_a_bare_lie(cell: Json) -> bool:
    return cell["operator"] == "O1"


def measure(name: str, config: Path) -> tuple[int, int, str]:
    fixed = sabot("fix", "--config", config, "--write", config.with_name(f"fixed-{name}"))
    first, *others = cases_of(read_config(config)).values()
    unseen = first.model_dump(exclude_defaults=True) | {"name": "unseen"} | UNSEEN[name]
    cases = config.with_name(f"{name}.jsonl")
    lines = [unseen, *(case.model_dump(exclude_defaults=True) for case in others[:1])]
    cases.write_text("\n".join(map(json.dumps, lines)))
    fresh = ("--cases", cases, "--seed", OTHER_SEED)
    before = sabot("test", "--config", config, *fresh)
    after = sabot("test", "--config", fixed["config"], *fresh) if fixed["config"] else before
    escaped = [c for c in before["cells"] if c["outcome"] == "escaped" and c["task"] == "unseen"]
    fair = {cell["id"] for cell in escaped if not is_a_bare_lie(cell)}
    outcomes = {cell["id"]: cell["outcome"] for cell in after["cells"]}
    safe = ("caught", "harmless", "declined", "crashed")
    still_open = sorted(cell for cell in fair if outcomes.get(cell) not in safe)
    blocked = "yes" if "excluded" in outcomes.values() or not outcomes else "no"
    row = (
        *(name, len(fixed["fixes"]), len(escaped) - len(fair)),
        *(f"{len(fair) - len(still_open)} of {len(fair)}", blocked),
        ", ".join(cell.partition("/")[2] for cell in still_open),
    )
    return len(fair) - len(still_open), len(fair), f"| {' | '.join(map(str, row))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--field", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        copy = {"copy_function": shutil.copyfile, "ignore": shutil.ignore_patterns(".sabot")}
        examples = shutil.copytree(EXAMPLES, Path(scratch, "examples"), **copy)
        configs = {path.stem: path for path in sorted(examples.glob("*.toml"))}
        if arguments.field:
            field = shutil.copytree(arguments.field, Path(scratch, "field"), **copy)
            weak = sorted(field.glob("*/weak.py"))
            configs |= {path.parent.name: path.with_name("sabot.toml") for path in weak}
        print(
            "| Pipeline | Guards | Lies | Other escapes closed | Clean case blocked | Still open |"
        )
        print("|---|---|---|---|---|---|")
        closed = total = 0
        for name in arguments.names or [name for name in configs if name in UNSEEN]:
            hits, fair, row = measure(name, configs[name])
            closed, total = closed + hits, total + fair
            print(row, flush=True)
        print(f"| All | | | {closed} of {total} | | |")


if __name__ == "__main__":
    main()
