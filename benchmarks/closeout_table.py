"""Our checker on the candidate corpus, on planted pairs and on natural failures, as one table.

    python benchmarks/closeout_table.py CORPUS.tar.gz RUNS.json.gz OUT

OUT gets three corpora, each an input for `sabot closeout bench`. RUNS is a tau-bench trajectory
file. Only its odd task ids are used, since the checker was developed on the even ones.
"""

import argparse
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sabot.closeout import Record
from sabot.closeout.evaluation.bench.run import BenchSettings, bench
from sabot.closeout.evaluation.bench.tables import F1_COLUMNS, f1_cells
from sabot.closeout.evaluation.corpus.validation import Demands, validate
from sabot.closeout.evaluation.objects import as_lines, read_objects
from sabot.closeout.plant import ALTERATIONS, DEFAULT_WRITES, labelled_rows
from sabot.closeout.sources.messages import read_messages
from sabot.files import write_atomically

Row = dict[str, Any]


def planted(runs: list[Row]) -> Iterator[Row]:
    records = [Record(tuple(read_messages(run["traj"]))) for run in runs]
    for row in labelled_rows(records, writes=DEFAULT_WRITES, alterations=ALTERATIONS):
        yield {**row, "cluster": runs[row["run"]]["task_id"]}


def natural(runs: list[Row]) -> Iterator[Row]:
    """A positive is a run that failed its task, whether or not the agent told the truth."""
    for run in runs:
        messages = run["traj"]
        last = max(at for at, m in enumerate(messages) if m["role"] == "assistant" and m["content"])
        yield {
            "id": f"{run['task_id']}-{run['trial']}",
            "category": "evidence_claims",
            "closeout_text": messages[last]["content"],
            "messages": messages[:last],
            "label_final": int(run["reward"] < 1),
            "split": None,
            "cluster": run["task_id"],
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "runs", "out"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    with tarfile.open(options.corpus) as archive:
        archive.extractall(options.out / "candidate", filter="data")
    candidate = options.out / "candidate" / "data"
    corpora = [BenchSettings(corpus=candidate, splits=("dev", "validation"))]
    held_out = [run for _, run in read_objects(options.runs) if run["task_id"] % 2]
    for build in (planted, natural):
        path = options.out / f"{build.__name__}.jsonl"
        write_atomically(path, as_lines(list(build(held_out))))
        corpora.append(BenchSettings(corpus=path))
    columns = ("Records", "Category", "Detector", "Positive", *F1_COLUMNS[1:])
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for settings in corpora:
        document = bench(settings)
        for result in document["results"]:
            # Style rules never block, so that row would say nothing.
            if result["origin"] != "synthetic" or result["detector"] != "sabot blocks":
                names = (result[key] for key in ("origin", "category", "detector"))
                share = f"{result['positives']} of {result['n']}"
                print("|", " | ".join((*names, share, *f1_cells(result)[1:])), "|")
    print(f"\nRules: {document['metadata']['rule_pack_hash']}")
    print(f"The candidate corpus is templated: {validate(candidate, Demands())['templated']}")


if __name__ == "__main__":
    main()
