"""`sabot run`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

app = typer.Typer()

_MODELS = "local, local:FILE.gguf, openai:NAME, anthropic:NAME or scripted:NAME"


@app.command()
def run(
    wave: Annotated[int, Option(help="The registered wave.")] = 2,
    model: Annotated[
        str | None, Option(help=f"{_MODELS}. Default: local, replayed if published.")
    ] = None,
    downgrade_model: Annotated[str | None, Option(help="The weaker model that O4 serves.")] = None,
    base_url: Annotated[str | None, Option(help="A compatible server's address.")] = None,
    framework: Annotated[list[str] | None, Option(help="One of the wave's. Default: all.")] = None,
    config: Annotated[list[str] | None, Option(help="default or guardrail.")] = None,
    task: Annotated[list[str] | None, Option(help="T1 to T5.")] = None,
    operator: Annotated[list[str] | None, Option(help="O1 to O6, or a name.")] = None,
    seed: Annotated[list[int] | None, Option(help="Default: the wave's registered seeds.")] = None,
    size: Annotated[str | None, Option(help="small, or large (default for hosted models).")] = None,
    checks_off: Annotated[
        bool, Option("--checks-off", help="Also run with every check approving.")
    ] = False,
    without_guard: Annotated[
        list[str] | None, Option(help="A guard to leave out of wave 3. May be repeated.")
    ] = None,
    judge: Annotated[
        str | None, Option(help="A model that scores the soft tier afterwards.")
    ] = None,
    out: Annotated[Path | None, Option(help="The run folder. Default: under .sabot/.")] = None,
    reuse: Annotated[
        list[Path] | None, Option(help="A run folder whose model calls to replay.")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Start anew, replaying no earlier run.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Estimate, and call nothing.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON document.")] = False,
    concurrency: Annotated[int | None, Option(help="The most runs in flight.")] = None,
    max_cost: Annotated[float | None, Option(help="Stop at this many US dollars.")] = None,
    max_calls: Annotated[int | None, Option(help="Stop at this many live model calls.")] = None,
    prices: Annotated[Path | None, Option(help="A file of prices per model.")] = None,
    time_limit: Annotated[float, Option(help="Seconds per run, waits for a model aside.")] = 120,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
) -> None:
    """Run a wave of the fault matrix on the reference pipelines, and score it.

    The five axes of the matrix may each be given more than once. The same command resumes.
    """
    from sabot.benchmark.command import RunOptions, run_wave
    from sabot.benchmark.matrix import Selection
    from sabot.benchmark.plan import WaveRequest

    selection = Selection(
        frameworks=framework or (),
        configs=config or (),
        tasks=task or (),
        operators=operator or (),
        seeds=seed or (),
    )
    request = WaveRequest(
        wave=wave,
        selection=selection,
        model=model,
        downgrade_model=downgrade_model,
        base_url=base_url,
        size=size,
        checks_off=checks_off,
        without_guards=without_guard or (),
    )
    options = RunOptions(
        out=out,
        reuse=reuse or (),
        fresh=fresh,
        dry_run=dry_run,
        as_json=as_json,
        judge=judge,
        concurrency=concurrency,
        max_cost=max_cost,
        max_calls=max_calls,
        prices=prices,
        time_limit=time_limit,
        scheduler=scheduler,
    )
    run_wave(request, options)
