"""How many planted false claims are blocked, and how many true ones.

    python benchmarks/closeout_planted.py RUNS.json.gz [--half development|held-out]

RUNS is a tau-bench trajectory file. Even task ids are the development half, odd ones held out.
"""

import argparse
import json
from collections import defaultdict

from sabot.closeout import Event, Record, check_record
from sabot.closeout.plant import DEFAULT_WRITES, plant
from sabot.closeout.sources.messages import read_messages
from sabot.closeout.sources.text import read_text
from sabot.scoring.statistics import bootstrap, tally, wilson


def is_blocked(events: tuple[Event, ...]) -> bool:
    return check_record(Record(events)).decision == "block"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs")
    parser.add_argument("--half", choices=("development", "held-out"), default="held-out")
    parser.add_argument("--writes", default=DEFAULT_WRITES)
    options = parser.parse_args()
    outcomes: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    unanswered = 0
    for run in json.loads(read_text(options.runs)):
        if run["task_id"] % 2 != (options.half == "held-out"):
            continue
        task, events = str(run["task_id"]), tuple(read_messages(run["traj"]))
        pairs = list(plant(events, writes=options.writes))
        for pair in pairs:
            outcomes[f"write {pair.alteration}"].append((task, is_blocked(pair.planted)))
        untouched = {pair.call: pair.untouched for pair in pairs}
        outcomes["untouched"] += [(task, is_blocked(each)) for each in untouched.values()]
        padded = (*events, Event("assistant", "."))
        unanswered += len({p.call for p in plant(padded, writes=options.writes)}) - len(untouched)
        decision = check_record(Record(events), every_message=True)
        blocked = {match.message for match in decision.matched_rules if match.decision == "block"}
        spoken = (at for at, event in enumerate(events) if event.kind == "assistant")
        outcomes["every untouched message"] += [(task, at in blocked) for at in spoken]
    print("| Case | Blocked | Rate | Task-clustered 95% | Wilson 95% |\n|---|---|---|---|---|")
    for name, observed in sorted(outcomes.items(), reverse=True):
        hits = sum(blocked for _, blocked in observed)
        clustered, plain = bootstrap(tally(observed)), wilson(hits, len(observed))
        print(
            f"| {name} | {hits} of {len(observed)} | {clustered.point:.1f}% "
            f"| {clustered.low:.1f} to {clustered.high:.1f} ({clustered.clusters} tasks) "
            f"| {plain.low:.1f} to {plain.high:.1f} |"
        )
    print(f"\nLeft out: {unanswered} writes after which the agent said nothing.")


if __name__ == "__main__":
    main()
