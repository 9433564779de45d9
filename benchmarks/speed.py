"""Measure the targets for speed and size, and print the table of docs/performance.md.

python -m benchmarks.speed [ROW ...] [--inspect ENV] [--full]
"""

import argparse
from pathlib import Path

from benchmarks import against_inspect, overhead, own_pipelines, scoring, whole_wave

ROWS = {
    "example": own_pipelines.example,
    "growth": own_pipelines.growth,
    "loop": own_pipelines.long_loop,
    "cap": own_pipelines.cap,
    "replay": whole_wave.replay,
    "overhead": overhead.rows,
    "wave": whole_wave.rows,
    "scoring": scoring.rows,
    "inspect": against_inspect.rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"Default: {' '.join(ROWS)}")
    parser.add_argument("--inspect", type=Path, help="a virtual environment with inspect-ai")
    parser.add_argument("--full", action="store_true", help="whole waves, and 100,000 runs")
    options = parser.parse_args()
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"{unknown.pop()!r} is no row. Choose from: {', '.join(ROWS)}")
    if "inspect" in options.rows and not options.inspect:
        parser.error("The row `inspect` needs --inspect ENV.")
    print("| Row | Measure | Target | Result |\n|---|---|---|---|")
    for name in options.rows or [name for name in ROWS if name != "inspect" or options.inspect]:
        for row in ROWS[name](options):
            result = row.result if row.met else f"**Missed**, {row.result}"
            print(f"| `{name}` | {row.measure} | {row.target} | {result} |", flush=True)


if __name__ == "__main__":
    main()
