"""Running the detectors over logs, on several cores when there are many."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from functools import lru_cache
from multiprocessing import get_context
from typing import NamedTuple

from sabot.closeout import Event, Record, check_record
from sabot.closeout.checker import LONGEST_MESSAGE
from sabot.closeout.evaluation.mast.logs import split_log
from sabot.closeout.rules.ruleset import RuleSet

UNSPLIT = "unsplit"

_rules_from = lru_cache(maxsize=1)(RuleSet)


class Scan(NamedTuple):
    log_format: str
    per_message: frozenset[str]
    """The detectors that fired."""
    whole_trace: frozenset[str]
    was_cut: bool


def scan_logs(
    logs: Iterable[str], rules: RuleSet, detectors: Sequence[str], jobs: int
) -> Iterator[Scan]:
    if jobs == 1:
        yield from (_scan(log, rules.canonical, detectors) for log in logs)
        return
    # `Executor.map` would read every log into memory first.
    running: deque[Future[Scan]] = deque()
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        for log in logs:
            running.append(pool.submit(_scan, log, rules.canonical, detectors))
            if len(running) > 2 * jobs:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _scan(log: str, canonical_rules: bytes, detectors: Sequence[str]) -> Scan:
    def fired(record: Record) -> frozenset[str]:
        # A closing claim is at the end, so that is the part of an overlong text to keep.
        events = tuple(e._replace(text=e.text[-LONGEST_MESSAGE:]) for e in record.events)
        decision = check_record(
            record._replace(events=events),
            every_message=True,
            categories=detectors,
            rules=_rules_from(canonical_rules),
        )
        return frozenset(match.category for match in decision.matched_rules)

    whole = fired(Record((Event("assistant", log),), complete=False))
    name, record = split_log(log) or (UNSPLIT, None)
    return Scan(name, fired(record) if record else whole, whole, len(log) > LONGEST_MESSAGE)
