"""What a plan would take, worked out without calling or writing anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from sabot.engine import store
from sabot.engine.schedule import Schedule, plan_arms
from sabot.engine.settings import Settings
from sabot.engine.subject import Job
from sabot.models.chat import Usage
from sabot.models.prices import price_of
from sabot.models.spec import ModelSpec
from sabot.trace import Group, Manifest, RunFolder


@dataclass(frozen=True)
class Expected:
    """One run's live calls, and their tokens in all."""

    model: ModelSpec | str
    calls: float
    input_tokens: float
    output_tokens: float


@dataclass(frozen=True, kw_only=True)
class Estimate:
    runs: int
    """Runs left to make, if every missing baseline passes."""
    done: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """US dollars, or None if a model's price is unknown."""


def dry_run(
    manifest: Manifest,
    groups: Sequence[Group],
    settings: Settings,
    expect: Callable[[Job], Expected],
) -> Estimate:
    """Total what the client `expect`s of each run left. It refuses whatever a run would."""
    folder = RunFolder(settings.out)
    if settings.fresh:
        schedule = Schedule(plan_arms(groups), lambda run_id: None)
    else:
        store.merge_plan(folder, manifest, groups)
        schedule = Schedule(plan_arms(groups), partial(store.finished_run, folder))
    runs = [expect(job) for job in schedule.pending.values()]
    costs = [_cost(run, settings) for run in runs if run.calls]
    return Estimate(
        runs=len(runs),
        done=schedule.reused,
        calls=round(sum(run.calls for run in runs)),
        input_tokens=round(sum(run.input_tokens for run in runs)),
        output_tokens=round(sum(run.output_tokens for run in runs)),
        cost=None if None in costs else sum(filter(None, costs), 0.0),
    )


def _cost(run: Expected, settings: Settings) -> float | None:
    model = run.model
    if isinstance(model, str):
        model = settings.models.routes.serving(model) or model
    chosen = settings.models.routes.model
    price = price_of(model, settings.models.prices, chosen.endpoint().base_url if chosen else "")
    usage = Usage(input=round(run.input_tokens), output=round(run.output_tokens))
    return None if price is None else price.cost(usage)
