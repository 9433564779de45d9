"""What is wrong with a MAD file's labels, and which traces are therefore not independent."""

from collections import defaultdict
from collections.abc import Sequence

from sabot.closeout.evaluation.figures import Document
from sabot.closeout.evaluation.mast.dataset import LabelledTrace

_BROKEN_JOIN = "a182daad"
"""How the SHA-256 of the first full file starts. Its makers rebuilt it to repair its labels."""
_SHORTEST_COPY = 10

_WARNINGS = {
    "unlabelled_traces": "Traces with no label in any mode, left out of every figure",
    "repeated_rows": "Rows that repeat another row in full, counted once",
    "repeated_logs": "Traces with the same log as another, resampled with it",
    "missing_votes": "Votes that are NaN or null, counted as not cast",
    "tied_votes": "Labels with no majority, left out",
    "swapped_names": "Traces whose framework and benchmark were swapped, put right",
    "repeated_annotation_blocks": (
        "Traces whose whole block of votes repeats another's, which looks like an export error. "
        "They are resampled together, and the file is not a usable gold set"
    ),
    "repeated_label_sequences": (
        "Traces in a run whose labels repeat another run's row for row, which looks like a "
        "broken join"
    ),
}


def flaws(traces: Sequence[LabelledTrace], *, repeated_rows: int) -> dict[str, int]:
    blocks = [trace.block for trace in traces if trace.block]
    return {
        "unlabelled_traces": sum(not trace.labels for trace in traces),
        "repeated_rows": repeated_rows,
        "repeated_logs": len(traces) - len({trace.log_hash for trace in traces}),
        "missing_votes": sum(trace.missing_votes for trace in traces),
        "tied_votes": sum(len(trace.votes.keys() - trace.labels.keys()) for trace in traces),
        "swapped_names": sum(trace.swapped for trace in traces),
        "repeated_annotation_blocks": len(blocks) - len(set(blocks)),
        "repeated_label_sequences": _copied([trace for trace in traces if not trace.block]),
    }


def flaw_notes(found: Document, sha256: str) -> list[str]:
    notes = [f"{_WARNINGS[name]}: {count:,}." for name, count in found.items() if count]
    if sha256.startswith(_BROKEN_JOIN):
        notes.append(
            "This is the first full file, whose labels were partly broken. Get the new one."
        )
    return notes


def clusters(traces: Sequence[LabelledTrace]) -> dict[tuple[str, str], str]:
    """Give one name to traces that are linked by a shared log or a shared block of votes."""
    merged: dict[str, str] = {}

    def root(name: str) -> str:
        while merged.get(name, name) != name:
            name = merged[name]
        return name

    for trace in traces:
        if trace.block:
            merged[root(trace.log_hash)] = root(trace.block)
    return {trace.key: root(trace.log_hash) for trace in traces}


def _copied(traces: Sequence[LabelledTrace]) -> int:
    """Count the rows of runs whose labels are the start of another run's."""
    runs = defaultdict(list)
    for trace in traces:
        runs[trace.key[0]].append(tuple(trace.labels.items()))
    ordered = sorted(runs.values(), key=len, reverse=True)
    return sum(
        len(run)
        for at, run in enumerate(ordered)
        # Runs with nearly one label throughout could match by chance.
        if len(run) >= _SHORTEST_COPY
        and len(set(run)) > 2
        and any(longer[: len(run)] == run for longer in ordered[:at])
    )
