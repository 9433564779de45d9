"""`sabot test`, `sabot fix`, `sabot init` and `sabot schema`."""

import inspect
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from sabot.errors import UsageError

if TYPE_CHECKING:
    from sabot.audit.command import Outputs
    from sabot.audit.config.settings import Config
    from sabot.audit.run import Options

_SETTINGS = (
    *("target", "passes", "downgrade_model", "known_escapes", "out", "seed", "samples"),
    *("concurrency", "time_limit", "max_cost", "prices", "max_calls", "max_cells"),
)
"""The options that set the config's key of the same name."""

app = typer.Typer()

Target = Annotated[
    str | None,
    Argument(
        metavar="[MODULE:NAME]",
        help="A graph, crew, flow, team or agent, or a function that returns or runs one.",
    ),
]
Inputs = Annotated[list[str] | None, Option("--input", help="A case, as text or JSON.")]
Cases = Annotated[Path | None, Option(help="A JSONL or CSV file of cases.")]
Checks = Annotated[list[str] | None, Option(help="A step or function that judges the work.")]
Tools = Annotated[list[str] | None, Option(help="NAME=read, NAME=write or NAME=sandboxed.")]
TimeLimit = Annotated[float | None, Option(help="Seconds per run, waits for a model aside.")]


@app.command()
def test(
    context: typer.Context,
    target: Target = None,
    inputs: Inputs = None,
    cases: Cases = None,
    check: Checks = None,
    tool: Tools = None,
    operator: Annotated[
        list[str] | None, Option(help="An id, a name, a file or MODULE:FUNCTION. Default: all.")
    ] = None,
    passes: Annotated[str | None, Option(help="MODULE:FUNCTION that tests a result.")] = None,
    config: Annotated[Path | None, Option(help="Default: sabot.toml or pyproject.toml.")] = None,
    live_tools: Annotated[
        bool, Option("--live-tools", help="Treat every tool as sandboxed: all run every time.")
    ] = False,
    all_tools_named: Annotated[
        bool, Option("--all-tools-named", help="Go on with a framework that has no adapter.")
    ] = False,
    rerun_writes: Annotated[
        bool, Option("--rerun-writes", help="Let write tools run once more, and record them anew.")
    ] = False,
    downgrade_model: Annotated[str | None, Option(help="The weaker model for O4 and O16.")] = None,
    misses: Annotated[bool, Option("--misses", help="Run only the last test's misses.")] = False,
    fail_under: Annotated[
        list[str] | None, Option(help="A floor on the percentage caught: 80, or O1=100.")
    ] = None,
    known_escapes: Annotated[Path | None, Option(help="Fail on any escape not in it.")] = None,
    accept: Annotated[
        bool, Option("--accept", help="Write escapes and doubts to the --known-escapes file.")
    ] = False,
    junit: Annotated[Path | None, Option(help="Write JUnit XML here.")] = None,
    markdown: Annotated[Path | None, Option(help="Write Markdown here.")] = None,
    out: Annotated[Path | None, Option(help="The run folder. Default: under .sabot/.")] = None,
    fresh: Annotated[bool, Option("--fresh", help="Forget the recorded model calls.")] = False,
    seed: Annotated[int | None, Option(help="Chooses the planted values.")] = None,
    samples: Annotated[
        int | None, Option(help="Repeat each run this often, with model replies of its own.")
    ] = None,
    concurrency: Annotated[int | None, Option(help="The most runs in flight.")] = None,
    time_limit: TimeLimit = None,
    max_cost: Annotated[float | None, Option(help="Stop at this many US dollars.")] = None,
    prices: Annotated[Path | None, Option(help="A file of prices per model.")] = None,
    max_calls: Annotated[int | None, Option(help="Stop at this many live model calls.")] = None,
    max_cells: Annotated[
        str | None, Option(metavar="N|all", help="The most cells to run. Default: about 200.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Make only the clean runs, and give cells, calls and cost.")
    ] = False,
    show_output: Annotated[
        bool, Option("--show-output", help="Show what the pipeline prints.")
    ] = False,
    full: Annotated[bool, Option("--full", help="Print every escape, rate and gap.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Plant faults in your own pipeline, and learn which ones its checks miss.

    A tool that is not declared `read` or `sandboxed` runs once for each case, and never again.
    --input, --check, --tool, --operator and --fail-under may each be given more than once.
    """
    from sabot.audit.command import run_test
    from sabot.audit.runner import Runner

    with Runner(progress=True, show_output=show_output) as runner:
        passed = run_test(*_read_options(context.params), runner, misses=misses)
    if not passed:
        raise typer.Exit(1)


def fix(
    context: typer.Context,
    write: Annotated[
        Path | None, Option(metavar="DIR", help="Put the guarded module and its config here.")
    ] = None,
    **options_of_test: Any,
) -> None:
    """Find the fewest guards that close what escapes, prove them by running them, and write them.

    It takes the options of `sabot test`. Your own files are never changed.
    """
    from sabot.audit.command import run_fix
    from sabot.audit.runner import Runner

    with Runner(progress=True, show_output=options_of_test["show_output"]) as runner:
        run_fix(*_read_options(context.params), runner, write)


vars(fix)["__signature__"] = inspect.Signature(
    [
        *(
            p
            for p in inspect.signature(test).parameters.values()
            if p.name not in ("misses", "accept")
        ),
        inspect.signature(fix).parameters["write"],
    ]
)
app.command()(fix)


@app.command()
def init(
    target: Target = None,
    inputs: Inputs = None,
    cases: Cases = None,
    check: Checks = None,
    tool: Tools = None,
    time_limit: TimeLimit = None,
    force: Annotated[bool, Option("--force", help="Replace an existing sabot.toml.")] = False,
) -> None:
    """Run the pipeline once for each case, and write a sabot.toml from what it shows."""
    from sabot.audit.config.settings import CONFIG_FILE, load_config, parse_tools
    from sabot.audit.init import write_config
    from sabot.scoring.render import printable

    def confirm(question: str) -> bool:
        return sys.stdin.isatty() and sys.stdout.isatty() and typer.confirm(printable(question))

    settings = load_config(
        None,
        target=target,
        cases=_cases(inputs, cases),
        checks=check,
        tools=parse_tools(tool or []),
        time_limit=time_limit,
    )
    for sentence in write_config(settings, Path(CONFIG_FILE), confirm=confirm, force=force):
        print(printable(sentence))
    print(f"Wrote {CONFIG_FILE}. Look over its tools and checks, then run: sabot test")


@app.command()
def schema() -> None:
    """Print the JSON Schema of sabot.toml, for an editor."""
    from sabot.audit.config.settings import SCHEMA_FILE

    print(SCHEMA_FILE.read_text(encoding="utf-8"), end="")


def _read_options(given: dict[str, Any]) -> "tuple[Config, Options, Outputs]":
    from sabot.audit.command import Outputs, parse_floors
    from sabot.audit.config.settings import load_config, parse_tools
    from sabot.audit.run import Options

    def path(name: str) -> Path | None:
        return Path(given[name]) if given[name] else None

    config = load_config(
        path("config"),
        cases=_cases(given["inputs"], path("cases")),
        checks=given["check"] or None,
        tools=parse_tools(given["tool"] or []),
        operators=given["operator"] or None,
        fail_under=parse_floors(given["fail_under"] or []),
        live_tools=given["live_tools"] or None,
        all_tools_named=given["all_tools_named"] or None,
        **{name: given[name] for name in _SETTINGS},
    )
    outputs = Outputs(
        junit=path("junit"),
        markdown=path("markdown"),
        **{name: given.get(name, False) for name in ("as_json", "full", "accept", "dry_run")},
    )
    return config, Options(fresh=given["fresh"], rerun_writes=given["rerun_writes"]), outputs


def _cases(inputs: list[str] | None, file: Path | None) -> Any:
    from sabot.audit.config.cases import parse_input

    if inputs and file:
        raise UsageError("Give --input or --cases, and not both.")
    return [{"input": parse_input(text)} for text in inputs] if inputs else file
