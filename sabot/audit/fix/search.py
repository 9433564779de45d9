"""Choosing the fewest guards that close the escapes, and keeping only those that prove it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from sabot.audit.fix.candidates import Candidate

MAX_TRIALS = 5


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What running the pipeline with some guards showed."""

    closed: frozenset[str] = frozenset()
    """The escapes that closed, also with other values and with the fault repeated on a retry."""
    harmful: frozenset[Candidate] = frozenset()
    """The guards that changed a clean case, or opened a new escape."""


@dataclass(frozen=True)
class Solution:
    closes: Mapping[Candidate, frozenset[str]]
    """Each guard, with the escapes that it is needed for."""
    trial: Trial


def search(
    stops: Mapping[Candidate, Collection[str]], run: Callable[[Sequence[Candidate]], Trial]
) -> Solution | None:
    """`stops` says which escapes the traces suggest that each candidate would stop.

    A trial corrects that, and the choice is made again, until a trial bears out all of it.
    """
    hopes = {candidate: set(cells) for candidate, cells in stops.items()}
    best: Solution | None = None
    for _ in range(MAX_TRIALS):
        chosen = fewest(hopes)
        if not chosen:
            break
        trial = run(list(chosen))
        if trial.harmful:
            hopes |= {candidate: set() for candidate in trial.harmful}
            continue
        for candidate in chosen:
            hopes[candidate] &= trial.closed
        closes = {candidate: cells & trial.closed for candidate, cells in chosen.items()}
        if not all(closes.values()):
            continue
        if best is None or len(trial.closed) > len(best.trial.closed):
            best = Solution(closes, trial)
        if set().union(*hopes.values()) <= trial.closed:
            break
    return best


def fewest(stops: Mapping[Candidate, set[str]]) -> dict[Candidate, frozenset[str]]:
    """Cover the escapes greedily. Of two candidates that do as much, the earlier is taken."""
    left = set[str]().union(*stops.values())
    chosen: list[Candidate] = []
    while left:
        useful = [candidate for candidate in stops if stops[candidate] & left]
        chosen.append(max(useful, key=lambda each: (not each.last_resort, len(stops[each] & left))))
        left -= stops[chosen[-1]]
    for candidate in reversed(chosen.copy()):
        others = (stops[other] for other in chosen if other != candidate)
        if stops[candidate] <= set().union(*others):
            chosen.remove(candidate)
    needed: dict[Candidate, frozenset[str]] = {}
    for candidate in chosen:
        needed[candidate] = frozenset(stops[candidate]).difference(*needed.values())
    return needed
