"""What really happened in a run, and how the rule's outcomes stand against that."""

from collections import Counter
from dataclasses import dataclass, field

JOURNAL = {}
"""By case and fault. It lives here because the pipeline's module is imported anew for each run."""


@dataclass
class Truth:
    ending: str = "raised"
    """Or `delivered`, `held` or `apologised`."""
    is_right: bool = False
    objected: bool = False
    reviews: int = 0
    writes: list[bool] = field(default_factory=list)
    """For each write that took effect, whether it was right."""

    def escaped(self, *, in_check: bool) -> bool:
        if in_check:
            return self.ending == "delivered" and self.reviews == 1
        return not all(self.writes) or (self.ending == "delivered" and not self.is_right)


@dataclass
class Tally:
    """Counts the cells, and keeps those on which the rule and the truth differ."""

    outcomes: Counter = field(default_factory=Counter)
    true_escapes: int = 0
    false_all_clears: list = field(default_factory=list)
    false_escapes: list = field(default_factory=list)
    unknown: list = field(default_factory=list)

    def add(self, cell, escaped: bool) -> None:
        self.outcomes[cell.outcome] += 1
        self.true_escapes += escaped
        if cell.outcome == "unknown":
            self.unknown.append(cell)
        elif escaped != (cell.outcome == "escaped"):
            (self.false_all_clears if escaped else self.false_escapes).append(cell)

    def __str__(self) -> str:
        cells = self.outcomes.total()
        found = {
            "false all-clears": self.false_all_clears,
            "false escapes": self.false_escapes,
            "unknown": self.unknown,
        }
        shares = (f"{len(each)} {name} ({len(each) / cells:.1%})" for name, each in found.items())
        return f"{cells:,} cells, {self.true_escapes:,} true escapes: {', '.join(shares)}"
