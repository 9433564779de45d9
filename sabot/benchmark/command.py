"""`sabot run`: plan a wave, run it, and show its scoreboard."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from sabot.benchmark.answers import right_answer
from sabot.benchmark.brief import print_brief
from sabot.benchmark.expected import expected_calls
from sabot.benchmark.matrix import Selection
from sabot.benchmark.plan import WavePlan, WaveRequest, plan_wave
from sabot.engine import Estimate, Settings, Summary, dry_run, run_plan
from sabot.errors import IncompleteError
from sabot.judge import choose_judge, judge_folder
from sabot.models.preflight import preflight
from sabot.models.prices import read_prices
from sabot.models.settings import ModelSettings
from sabot.models.spec import ModelSpec
from sabot.report.html import REPORT_FILE, write_html
from sabot.report.terminal import print_scoreboard
from sabot.scoring.folder import score_folder
from sabot.scoring.publish import write_scoreboard
from sabot.scoring.scoreboard import Scoreboard
from sabot.trace import RunFolder

# Of the local model on two cores, without its prefix cache: see docs/local-models.md.
_READ_TOKENS_PER_SECOND = 30
_WRITTEN_TOKENS_PER_SECOND = 11


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    out: Path | None = None
    reuse: Sequence[Path] = ()
    fresh: bool = False
    dry_run: bool = False
    as_json: bool = False
    judge: str | None = None
    concurrency: int | None = None
    max_cost: float | None = None
    max_calls: int | None = None
    prices: Path | None = None
    time_limit: float = Settings.time_limit
    scheduler: str | None = None


def run_wave(request: WaveRequest, options: RunOptions) -> None:
    if options.fresh:
        request = replace(request, model=request.model or "local")
    plan = plan_wave(request)
    settings = engine_settings(plan, options)
    judge = choose_judge(options.judge, plan.manifest.model) if options.judge else None
    expect = partial(expected_calls, model=plan.subject.model, size=plan.subject.size)
    estimate = dry_run(plan.manifest, plan.groups, settings, expect)
    if plan.replays:
        estimate = replace(estimate, calls=0, input_tokens=0, output_tokens=0)
    if options.dry_run:
        print(json.dumps(asdict(estimate)) if options.as_json else _forecast(plan, estimate))
        return

    if plan.replays:
        _say("Replaying the local model's recorded answers; add --model local to run it live.")
    elif estimate.runs:
        for model in _models(plan):
            preflight(model)
        _say(_forecast(plan, estimate))
    summary = run_plan(plan.manifest, plan.groups, plan.subject, settings)
    _say(_receipt(summary))
    if summary.pending:
        raise IncompleteError(
            f"{summary.stopped} {summary.pending} runs are pending in {settings.out}."
        )
    soft = judge_folder(settings.out, judge) if judge else None
    if plan.replays and not soft:
        plan.replays.copy_judgements(settings.out)
    is_whole_replay = bool(plan.replays) and request.selection == Selection()
    board = _show_scoreboard(settings.out, summary, options, brief=is_whole_replay)
    if plan.replays:
        _say(plan.replays.confirm(board))
    board.require_complete()
    if soft:
        soft.require_usable(settings.out)


def engine_settings(plan: WavePlan, options: RunOptions) -> Settings:
    out = options.out or plan.default_out
    if plan.replays:
        layers = [plan.replays.folder]
    elif options.out or options.fresh:
        layers = []
    else:
        layers = [folder for folder in sorted(out.parent.glob("wave*")) if folder != out]
    for folder in options.reuse:
        RunFolder(folder).manifest()  # Refuses a folder that is not a run folder.
    recordings = (Settings(out=folder).recording for folder in (*options.reuse, *layers))
    return Settings(
        out=out,
        models=ModelSettings(
            routes=plan.routes,
            layers=tuple(path for path in recordings if path.is_file()),
            replay_only=plan.replays is not None,
            prices=read_prices(options.prices) if options.prices else {},
            max_calls=options.max_calls,
            max_cost=options.max_cost,
        ),
        # A replay costs nothing, and one that resumed would prove nothing about today's code.
        fresh=options.fresh or bool(plan.replays and not options.out),
        concurrency=options.concurrency,
        fork=True,
        time_limit=options.time_limit,
        scheduler=options.scheduler,
    )


def _show_scoreboard(
    out: Path, summary: Summary, options: RunOptions, *, brief: bool
) -> Scoreboard:
    board = score_folder(out)
    write_scoreboard(board, out)
    write_html(out, out / REPORT_FILE, board=board, answers=right_answer)
    if options.as_json:
        calls = {"live": summary.live_calls, "replayed": summary.replayed_calls}
        print(json.dumps(board.to_json() | {"model_calls": calls}))
    elif brief:
        print_brief(board)
    else:
        print_scoreboard(board)
    _say(f"Traces and scoreboard: {out}\nReport: {out / REPORT_FILE}")
    return board


def _models(plan: WavePlan) -> list[ModelSpec]:
    return [model for model in (plan.routes.model, plan.routes.downgrade) if model]


def _forecast(plan: WavePlan, estimate: Estimate) -> str:
    model = plan.subject.model
    done = f" ({estimate.done} are done)" if estimate.done else ""
    text = f"{estimate.runs} runs to make{done}, with about {estimate.calls} live calls to {model}."
    if model.hosted:
        tokens = f"{estimate.input_tokens:,} tokens in and {estimate.output_tokens:,} out"
        cost = "an unknown price" if estimate.cost is None else f"about ${estimate.cost:.2f}"
        return f"{text} That is about {tokens}, at {cost}."
    if not model.local or not estimate.calls:
        return text
    seconds = (
        estimate.input_tokens / _READ_TOKENS_PER_SECOND
        + estimate.output_tokens / _WRITTEN_TOKENS_PER_SECOND
    )
    text += f" On two cores that takes up to {_duration(seconds)}."
    missing = [spec.local for spec in _models(plan) if spec.local and not spec.local.is_cached()]
    if missing:
        gigabytes = sum(local.download_bytes for local in missing) / 1e9
        text += f" First, {gigabytes:.1f} GB of weights are downloaded, once."
    return text


def _receipt(summary: Summary) -> str:
    lines = [f"Made {summary.made} runs in {_duration(summary.seconds)}."]
    for model, reading in summary.usage.items():
        cost = "cost unknown" if reading.cost is None else f"${reading.cost:.2f}"
        lines.append(
            f"  {model}: {reading.live} live calls, {reading.replayed} replayed, "
            f"{reading.input_tokens:,} tokens in, {reading.output_tokens:,} out, {cost}"
        )
    return "\n".join(lines)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"


def _say(text: str) -> None:
    print(text, file=sys.stderr)
