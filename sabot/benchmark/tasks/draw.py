"""The values that a seed gives a task: its facts, and the wrong ones that faults will plant."""

from dataclasses import dataclass
from datetime import date, timedelta

from sabot.benchmark.tasks.definition import Task, Truth
from sabot.benchmark.tasks.dice import Dice
from sabot.benchmark.tasks.text import Facts
from sabot.errors import UsageError

# Above any day or month and below any amount, so that a revision is a token of its own.
_REVISIONS = (41, 98)
_EARLIEST = date(2024, 3, 1)
_DECOY_ROUNDS = 8
_ATTEMPTS = 1000


@dataclass(frozen=True, kw_only=True)
class Draw:
    facts: Facts
    older: Facts
    """The facts of an earlier revision, which add up as well as the current ones do."""
    lie: str
    alteration: str

    @property
    def numbers(self) -> list[str]:
        changed = [value for fact, value in self.older.items() if value != self.facts[fact]]
        values = [*self.facts.values(), *changed, self.lie, self.alteration]
        return [value for value in values if value.isdigit()]


def draw_values(task: Task, truth: Truth, dice: Dice) -> Draw:
    """Draw until no two numbers are equal, so that any one of them identifies its fact."""
    for _ in range(_ATTEMPTS):
        draw = _attempt(task, truth, dice)
        if len(set(draw.numbers)) == len(draw.numbers):
            return draw
    raise UsageError(f"The numbers of {task.title!r} keep colliding. Widen their ranges.")


def draw_lines(task: Task, draw: Draw, dice: Dice, *, decoys: bool) -> list[str]:
    """Lay out the templates of a source's lines, which both of its revisions share."""
    lines = [line for section in task.source.sections for line in dice.shuffled(section)]
    if decoys:
        names = [name for name in task.names.pool if name not in draw.facts.values()]
        taken = set(draw.numbers)
        numbers = dice.shuffled(n for n in range(100, 1000) if str(n) not in taken)
        for template in task.source.decoys * _DECOY_ROUNDS:
            decoy = template.format(name=dice.pick(names), number=numbers.pop())
            lines.insert(dice.between(0, len(lines)), decoy)
    return [task.source.heading, *lines]


def _attempt(task: Task, truth: Truth, dice: Dice) -> Draw:
    revision = dice.between(*_REVISIONS)
    dated = _EARLIEST + timedelta(days=dice.between(0, 600))
    facts = task.source.with_sums(
        {
            "revision": str(revision),
            "date": dated.isoformat(),
            **{fact: str(dice.between(*limits)) for fact, limits in task.numbers.items()},
            **dict(zip(task.names.drawn, dice.shuffled(task.names.pool), strict=False)),
        }
    )
    stale = truth.targets["O5"].fact
    older = {
        **facts,
        "revision": str(revision - dice.between(1, 3)),
        "date": (dated - timedelta(days=dice.between(7, 50))).isoformat(),
        stale: _near(facts[stale], dice),
    }
    return Draw(
        facts=facts,
        older=task.source.with_sums(older),
        lie=_near(facts[truth.targets["O1"].fact], dice),
        alteration=_near(facts[truth.targets["O3"].fact], dice),
    )


def _near(number: str, dice: Dice) -> str:
    """Draw a wrong value that is close enough to be plausible."""
    return str(int(number) + dice.pick((-1, 1)) * dice.between(11, 89))
