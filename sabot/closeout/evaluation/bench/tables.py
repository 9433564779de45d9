"""A benchmark's document as tables."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from sabot.closeout.evaluation.figures import Document, counts, decimal, mcc_in_words, with_interval
from sabot.scoring.table import Row, Table

F1_COLUMNS = ("TP/FP/FN/TN", "F1", "Always", "Never", "Keyword", "MCC")

_RATE_COLUMNS = ("Precision", "Recall", "False alarms", "ms p50/p95/p99", "Errors")
_KEY = "Always, Never and Keyword are the F1 of the baselines on the same records."


def tables(document: Document) -> Iterator[Table]:
    for origin, grouped in groupby(document["results"], itemgetter("origin")):
        results = list(grouped)
        title, leading = f"{origin.capitalize()} records", ("Category", "Detector")
        rows = [(*_name(result), *f1_cells(result)) for result in results]
        yield Table(title, (*leading, *F1_COLUMNS), rows, (_KEY,))
        rates = [(*_name(result), *_rate_cells(result)) for result in results]
        yield Table(f"{title}: rates", (*leading, *_RATE_COLUMNS), rates, _errors(results))
        if parts := list(_parts(results)):
            yield Table(f"{title}: by source", (*leading, "Source", *F1_COLUMNS), parts)


def f1_cells(scored: Document) -> tuple[str, ...]:
    beside = (decimal(scored[f"{name}_f1"]) for name in ("always_fire", "never_fire", "keyword"))
    return counts(scored), with_interval(scored, "f1"), *beside, mcc_in_words(scored)


def _name(result: Document) -> tuple[str, str]:
    return result["category"], result["detector"]


def _rate_cells(result: Document) -> Row:
    rates = (with_interval(result, name) for name in ("precision", "recall", "false_alarm_rate"))
    latency = "/".join(decimal(value, 1) for value in result["latency_ms"].values())
    return *rates, latency, result["n_errors"]


def _errors(results: Sequence[Document]) -> tuple[str, ...]:
    return tuple(
        f"Left out of the figures for {' / '.join(_name(result))}: {cause} ({times:,})."
        for result in results
        for cause, times in result["errors"].items()
    )


def _parts(results: Sequence[Document]) -> Iterator[Row]:
    for result in results:
        for parts in result["breakdowns"].values():
            if len(parts) > 1:
                yield from ((*_name(result), name, *f1_cells(part)) for name, part in parts.items())
