"""`sabot test --dry-run`: what the cells would take, judged from the clean runs."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sabot.audit.cap import room_for
from sabot.audit.plan.follow_ups import near_miss_of
from sabot.audit.run import AuditPlan
from sabot.engine.schedule import plan_arms
from sabot.faults.actions import action_of
from sabot.faults.actions.models import Downgrade
from sabot.models.chat import Usage
from sabot.models.prices import Price, price_of
from sabot.scoring.table import count
from sabot.trace import ModelEvent, of_kind


@dataclass(frozen=True, kw_only=True)
class Forecast:
    cases: int
    cells: int
    left_out: int
    """The cells that a cap left out."""
    far_misses: int
    """The most cells that may follow, for values whose near miss does not escape."""
    by_operator: dict[str, int]
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """US dollars, or None if the price or the tokens of a call are unknown."""

    def lines(self) -> Iterator[str]:
        operators = ", ".join(f"{name}: {cells}" for name, cells in self.by_operator.items())
        yield f"{count(self.cells, 'cell')} in {count(self.cases, 'case')} ({operators})."
        if self.left_out:
            yield f"The cap leaves out {self.left_out:,} more. `--max-cells all` runs them too."
        if self.far_misses:
            yield f"Up to {self.far_misses:,} more follow, for values whose near miss gets nowhere."
        cost = "an unknown price" if self.cost is None else f"about ${self.cost:,.2f}"
        yield (
            f"They would make about {count(self.calls, 'model call')}, of {self.input_tokens:,} "
            f"tokens in and {self.output_tokens:,} out, at {cost}."
        )
        yield "Calls that are recorded already are free, and a pipeline that retries makes more."


def forecast(plan: AuditPlan, prices: Mapping[str, Price], max_cells: int | str | None) -> Forecast:
    chosen = {cell.id for group in plan.groups for cell in group.cells}
    far_misses = sum(near_miss_of(far) in chosen for far in plan.waiting)
    calls = [call for call in _calls(plan) if not call.in_memory]
    costs = [_cost(call, prices) for call in calls]
    return Forecast(
        cases=len(plan.groups),
        cells=len(chosen),
        left_out=len(plan.manifest.audit_details.left_out),
        far_misses=room_for(far_misses, len(chosen), max_cells),
        by_operator=dict(Counter(c.fault.operator for group in plan.groups for c in group.cells)),
        calls=len(calls),
        input_tokens=sum(call.tokens[0] for call in calls if call.tokens),
        output_tokens=sum(call.tokens[1] for call in calls if call.tokens),
        cost=None if None in costs else sum(filter(None, costs), 0.0),
    )


def _calls(plan: AuditPlan) -> Iterator[ModelEvent]:
    """A cell replays its clean run up to the fault, and is taken to pay for as much as follows."""
    for job in (job for arm in plan_arms(plan.groups) for job in arm.cells):
        clean = plan.baselines[job.group.id].record
        if job.sample:  # A further sample has replies of its own, from its first call on.
            yield from of_kind(ModelEvent, clean.events)
        elif job.fault and (event := clean.event_at(job.fault.site)):
            # A fault in a reply is made from the recorded one, unless it changes the model.
            is_downgrade = isinstance(action_of(job.fault), Downgrade)
            is_free = job.fault.site.kind == "model" and not is_downgrade
            yield from of_kind(ModelEvent, clean.events[event.seq - (not is_free) :])


def _cost(call: ModelEvent, prices: Mapping[str, Price]) -> float | None:
    names = filter(None, (call.name, call.served))
    price = next(filter(None, (price_of(name, prices, call.address) for name in names)), None)
    if price is None or call.tokens is None:
        return None
    return price.cost(Usage(input=call.tokens[0], output=call.tokens[1]))
