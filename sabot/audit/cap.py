"""Choosing the cells that teach the most, when a test has more than it should run."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from sabot.report.words import describe_site
from sabot.scoring.table import count
from sabot.trace import Cell, Group, Site
from sabot.trace.details import Gap

DEFAULT_CAP = 200
_LEFT_OUT = "left out by the cap: raise --max-cells, or give `--max-cells all`"

_Spot = tuple[str, Site]
"""An operator and a site."""


def default_cap(groups: Sequence[Group]) -> int:
    """It never cuts a test of one case, and never leaves an operator out at a site."""
    spots = {_spot(cell) for group in groups for cell in group.cells}
    return max(DEFAULT_CAP, len(spots), *(len(group.cells) for group in groups))


def choose_cells(groups: Sequence[Group], cap: int) -> set[str]:
    """Take each operator at each site, then its other variants, then all of them in more cases.

    A variant is what a cell's name says, such as the field that it changes. Cases with the same
    sites take the same path, and tend to show the same weaknesses. So a variant goes to the path
    where it was tried least, and there to the case that has had the fewest cells so far.
    """
    variants: defaultdict[_Spot, dict[str, list[str]]] = defaultdict(dict)
    for group in groups:
        for cell in group.cells:
            name = cell.id.removeprefix(group.id)
            variants[_spot(cell)].setdefault(name, []).append(group.id)
    turns, sites_of = [], Counter[str]()
    for (operator, _), named in variants.items():
        sites_of[operator] += 1  # Operators take turns, in case the cap is less than one round.
        for rank, (name, cases) in enumerate(named.items()):
            turns += [((n, rank, sites_of[operator]), name, cases) for n in range(len(cases))]
    path_of = {group.id: frozenset(cell.fault.site for cell in group.cells) for group in groups}
    chosen, cells_of, tried = set(), Counter[str](), Counter[tuple[str, frozenset[Site]]]()
    for _, name, cases in sorted(turns, key=lambda turn: turn[0])[:cap]:
        case = min(cases, key=lambda each: (tried[name, path_of[each]], cells_of[each]))
        cases.remove(case)
        cells_of[case] += 1
        tried[name, path_of[case]] += 1
        chosen.add(case + name)
    return chosen


def gaps_left(cells: Collection[Cell], chosen: Collection[str]) -> Iterator[Gap]:
    """Say how many cells were left out, and name each site where an operator got none."""
    if left_out := len(cells) - len(chosen):
        yield Gap(f"{left_out:,} of {count(len(cells), 'cell')}", _LEFT_OUT)
    covered = {_spot(cell) for cell in cells if cell.id in chosen}
    operators_at: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for operator, site in (spot for spot in map(_spot, cells) if spot not in covered):
        again = f" (pass {site.occurrence})" if site.occurrence > 1 else ""
        operators_at[describe_site(site) + again][operator] = None
    for place, operators in operators_at.items():
        yield Gap(place, "the cap left it out of every case", tuple(operators))


def room_for(far_misses: int, made: int, max_cells: int | str | None) -> int:
    """How many far misses may follow `made` cells. Only the user's own cap holds them back."""
    return min(far_misses, max(0, max_cells - made)) if isinstance(max_cells, int) else far_misses


def far_misses_left(ids: Collection[str]) -> list[Gap]:
    return [Gap(f"{count(len(ids), 'cell')} with a far miss", _LEFT_OUT)] if ids else []


def _spot(cell: Cell) -> _Spot:
    return cell.fault.operator, cell.fault.site
