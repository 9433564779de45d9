"""`sabot closeout`: hold an agent's closing message against what it really did."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sabot.cli import closeout_evaluation
from sabot.errors import IncompleteError, UsageError

app = typer.Typer()
closeout = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(closeout, name="closeout", help='Hold an agent\'s "done" against what it did.')
closeout.add_typer(closeout_evaluation.app)

Input = Annotated[
    str,
    typer.Option("--input", metavar="FILE", help="An agent's log, a hook event or text."),
]
Categories = Annotated[
    list[str] | None, typer.Option("--category", help="Use only this category. Repeatable.")
]
Packs = Annotated[
    list[Path] | None, typer.Option("--rules", help="Add a rule pack, or a folder of them.")
]
EveryMessage = Annotated[
    bool, typer.Option("--every-message", help="Check each assistant message, not only the last.")
]
AlwaysJson = Annotated[bool, typer.Option("--json", hidden=True)]
Project = Annotated[Path, typer.Argument(help="The project's root folder.")]


def _print(document: object) -> None:
    print(json.dumps(document, indent=2))


@closeout.command()
def scan(
    source: Input = "-",
    category: Categories = None,
    rules: Packs = None,
    every_message: EveryMessage = False,
    gate: Annotated[bool, typer.Option("--check", help="Exit 1 on a block.")] = False,
    _json: AlwaysJson = False,
) -> None:
    """Check a closing message and print the decision as JSON, or one a line for several runs."""
    from sabot.cli.closeout_scan import scan

    packs = [str(path) for path in rules or ()]
    raise typer.Exit(scan(source, category or (), packs, every_message=every_message, gate=gate))


@closeout.command()
def explain(
    source: Input = "-",
    decision_json: Annotated[
        str | None, typer.Option(metavar="FILE", help="A decision that `scan` printed.")
    ] = None,
    category: Categories = None,
    rules: Packs = None,
    every_message: EveryMessage = False,
) -> None:
    """Say in words what was claimed, and what the record shows."""
    from sabot.closeout import scanning
    from sabot.closeout.decision import explanation
    from sabot.closeout.events import decoded
    from sabot.closeout.sources.detect import parse_input, read_source

    text, name = read_source(decision_json or source)
    saved = decoded(text)
    if decision_json or (isinstance(saved, dict) and "matched_rules" in saved):
        print(explanation(saved, name))
        return
    found, loaded = parse_input(text, name), scanning.rules_with(rules or ())
    for document in scanning.scan_runs(found, loaded, category or (), every_message):
        heading = f"Run {document['run']}: " if "run" in document else ""
        print(heading + (document.get("error") or explanation(document, name)))


@closeout.command()
def lint_rules(
    rules: Annotated[list[Path] | None, typer.Argument(help="Packs, or folders of them.")] = None,
    _json: AlwaysJson = False,
) -> None:
    """Check rule packs, together with the shipped ones, and print their hash."""
    from sabot.closeout import load_rules

    loaded = load_rules(*rules or ())
    counts = {"rule_files": loaded.packs, "rule_count": len(loaded.rules)}
    _print({"ok": True, **counts, "categories": loaded.categories, "rule_pack_hash": loaded.hash})


@closeout.command()
def test_rules(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Packs or their folders, and .jsonl fixtures.")
    ] = None,
    _json: AlwaysJson = False,
) -> None:
    """Run every rule's examples, and any fixtures. Exits 1 on a mismatch."""
    from sabot.closeout import load_rules, scanning

    fixtures = [path for path in paths or () if path.suffix.lower() == ".jsonl"]
    rules = load_rules(*(path for path in paths or () if path not in fixtures))
    results = list(scanning.try_examples(rules))
    for path in fixtures:
        results += scanning.try_fixtures(rules, path)
    failures = [{"id": name, "problem": problem} for name, problem in results if problem]
    counts = {"total": len(results), "passed": len(results) - len(failures)}
    _print({"ok": not failures, **counts, "failures": failures})
    raise typer.Exit(int(bool(failures)))


@closeout.command()
def plant(
    source: Input = "-",
    output: Annotated[Path | None, typer.Option(help="Write here, not to standard output.")] = None,
    alteration: Annotated[
        list[str] | None, typer.Option(help="removed, failed or stale. Repeatable.")
    ] = None,
    writes: Annotated[
        str | None, typer.Option(help="A pattern for the names of the tools that write.")
    ] = None,
) -> None:
    """Turn real runs into labelled pairs, one JSON object a line."""
    from sabot.closeout.plant import ALTERATIONS, DEFAULT_WRITES, labelled_rows
    from sabot.closeout.sources.detect import read_input
    from sabot.files import write_atomically

    records = read_input(source)
    if not isinstance(records, list):
        raise UsageError("A hook event holds no calls. Give messages, a transcript or a trace.")
    if output and output.resolve() == Path(source).resolve():
        raise UsageError(f"{output} is the input. Choose another --output.")
    chosen = alteration or ALTERATIONS
    rows = labelled_rows(records, writes=writes or DEFAULT_WRITES, alterations=chosen)
    text = "".join(f"{json.dumps(row)}\n" for row in rows)
    if not text:
        raise IncompleteError("No successful write is followed by a message. Try --writes.")
    if output:
        write_atomically(output, text.encode())
    else:
        print(text, end="")


@closeout.command()
def install(
    project: Project,
    categories: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
    mode: Annotated[str | None, typer.Option(help="enforce (default) or observe.")] = None,
    loop_guard: Annotated[str | None, typer.Option(help="release (default) or strict.")] = None,
    tamper_guard: Annotated[str | None, typer.Option(help="on (default) or off.")] = None,
    telemetry: Annotated[str | None, typer.Option(help="off (default) or on.")] = None,
    rules: Packs = None,
    local: Annotated[bool, typer.Option("--local", help="Use settings.local.json.")] = False,
) -> None:
    """Add the hooks to a Claude Code project. Safe to repeat."""
    from sabot.closeout.hooks import install as hooks

    path = hooks.install(
        project,
        categories or (),
        packs=rules or (),
        local=local,
        mode=mode,
        loop_guard=loop_guard,
        tamper_guard=tamper_guard,
        telemetry=telemetry,
    )
    print(f"The hooks are in {path}.")
    doctor(project)


@closeout.command()
def uninstall(project: Project = Path()) -> None:
    """Remove the hooks, their config, ledgers and telemetry. Other settings stay."""
    from sabot.closeout.hooks import install as hooks

    print("The hooks are removed." if hooks.uninstall(project) else "No hooks were installed.")


@closeout.command()
def doctor(
    project: Project = Path(),
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Check an installation. Exits 1 if it is broken."""
    from sabot.closeout.hooks.install import problems

    found = list(problems(project))
    if as_json:
        _print({"ok": not found, "problems": found})
    else:
        print("\n".join(found) or "The wiring, config and pinned rules are in order.")
    raise typer.Exit(int(bool(found)))


@closeout.command()
def telemetry_preview(project: Project = Path(), _json: AlwaysJson = False) -> None:
    """Count the telemetry rows kept on this machine."""
    from sabot.closeout.hooks import telemetry
    from sabot.closeout.hooks.install import home_of

    _print(telemetry.summarize(telemetry.read_rows(home_of(project).telemetry)))


@closeout.command()
def telemetry_export(project: Project = Path()) -> None:
    """Print the telemetry rows, after checking that they hold no content."""
    from sabot.closeout.hooks import telemetry
    from sabot.closeout.hooks.install import home_of

    for row in telemetry.read_rows(home_of(project).telemetry):
        print(json.dumps(row))


@closeout.command()
def telemetry_purge(project: Project = Path(), _json: AlwaysJson = False) -> None:
    """Delete the telemetry rows."""
    from sabot.closeout.hooks.install import home_of

    path = Path(home_of(project).telemetry)
    existed = path.exists()
    path.unlink(missing_ok=True)
    _print({"ok": True, "purged": existed})
