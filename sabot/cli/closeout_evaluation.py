"""`sabot closeout bench`, `corpus` and `mast`: measuring closeout detectors."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sabot.errors import IncompleteError, UsageError, unknown_name

if TYPE_CHECKING:
    from sabot.scoring.table import Table

app = typer.Typer()
corpus = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(corpus, name="corpus", help="Check, collect and label closing messages.")

_MOST_PROBLEMS_SHOWN = 50

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Output = Annotated[Path | None, typer.Option(help="Also write the JSON document here.")]
Packs = Annotated[list[Path] | None, typer.Option("--rules", help="Add a rule pack or a folder.")]
Corpus = Annotated[
    Path, typer.Option("--corpus-dir", "--data-dir", help="A corpus folder, or one .jsonl file.")
]
Sheets = Annotated[
    list[Path],
    typer.Option("--annotator", "--annotator-a", "--annotator-b", help="A filled sheet. Repeat."),
]
IdMap = Annotated[Path, typer.Option(help="The private file that ties a sheet to its records.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Take at most this many.")]


@app.command()
def bench(
    corpus_dir: Corpus = Path("data"),
    hooks_dir: Annotated[Path | None, typer.Option(help="Run these hooks, not Sabot.")] = None,
    hook_category_map: Annotated[
        str | None, typer.Option(help="Such as wrap_up:a.sh+b.sh,sycophancy:c.sh.")
    ] = None,
    ground_truth: Annotated[
        str | None, typer.Option(help="candidate or final. Default: final, if all have it.")
    ] = None,
    split: Annotated[
        list[str] | None, typer.Option(help="dev, validation or locked_test. Default: all.")
    ] = None,
    category: Annotated[list[str] | None, typer.Option(help="Only this one. Repeatable.")] = None,
    event_name: Annotated[str, typer.Option(help="Stop or SubagentStop.")] = "Stop",
    timeout: Annotated[float, typer.Option(help="Seconds for each call of a hook.")] = 10,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="Hook calls at a time.")] = 1,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Skip a mapped category with no records.")
    ] = False,
    audit_locked_test: Annotated[
        Path | None, typer.Option(help="The audit file. Default: in the corpus.")
    ] = None,
    rules: Packs = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Score our checker, or any hook as a black box, on a labelled corpus."""
    from sabot.closeout.evaluation.bench import run
    from sabot.closeout.evaluation.bench.hooks import find_hooks
    from sabot.closeout.evaluation.bench.tables import tables

    hooks = None
    if hooks_dir and hook_category_map and not rules:
        hooks = find_hooks(hooks_dir, hook_category_map, event_name=event_name, timeout=timeout)
    elif hooks_dir or hook_category_map is not None:
        raise UsageError("Give --hooks-dir and --hook-category-map together, and without --rules.")
    _check_output(output, corpus_dir, audit_locked_test)
    settings = run.BenchSettings(
        corpus=corpus_dir,
        hooks=hooks,
        rules=rules or (),
        categories=category or (),
        splits=split or (),
        ground_truth=ground_truth,
        allow_empty=allow_empty,
        audit_file=audit_locked_test,
        jobs=jobs if hooks else 1,
    )
    document = run.bench(settings)
    _report(document, output, as_json, tables(document), document["notes"])
    if not any(result["n"] for result in document["results"]):
        raise IncompleteError("Every call was an error, so nothing was scored. Try a hook by hand.")


@app.command()
def mast(
    file: Annotated[str, typer.Argument(help="A MAD file, hub:full or hub:human.")],
    revision: Annotated[str | None, typer.Option(help="The revision to download.")] = None,
    mode_map: Annotated[
        Path | None, typer.Option("--map", help="Another map from detector to mode.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=61, help="Processes. Default: by file size and cores.")
    ] = None,
    rules: Packs = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Score the detectors against MAST's 14 failure modes."""
    from sabot.closeout import load_rules
    from sabot.closeout.evaluation.mast import hub, modes, run, tables

    _check_output(output, Path(file), mode_map)
    mapped, loaded = modes.read_modes(mode_map or modes.SHIPPED_MAP), load_rules(*rules or ())
    path = hub.locate(file, revision)
    document = run.evaluate(path, mapped, loaded, jobs=jobs, progress=_show_progress)
    said = [tables.summary(document), *document["notes"]]
    _report(document, output, as_json, tables.tables(document), said)


@corpus.command()
def validate(
    corpus_dir: Corpus = Path("data"),
    quota_manifest: Annotated[
        Path | None, typer.Option(help="Default: the one in or beside the corpus.")
    ] = None,
    registry: Annotated[Path | None, typer.Option(help="Check provenance against this.")] = None,
    allow_partial: Annotated[
        bool, typer.Option("--allow-partial", help="Accept quotas that are not yet filled.")
    ] = False,
    final_labels: Annotated[bool, typer.Option("--require-final-labels")] = False,
    public_license: Annotated[bool, typer.Option("--require-public-license")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on a warning too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check schema, duplicates and quotas, and whether the label is given away."""
    from sabot.closeout.evaluation.corpus import validation

    demands = validation.Demands(
        quota_manifest=quota_manifest,
        registry=registry,
        allow_partial=allow_partial,
        final_labels=final_labels,
        public_license=public_license,
    )
    document = validation.validate(corpus_dir, demands)
    problems, warnings = document["problems"], document["warnings"]
    said = [
        *problems[:_MOST_PROBLEMS_SHOWN],
        *(["... --json lists the rest."] if problems[_MOST_PROBLEMS_SHOWN:] else []),
        *(f"Warning: {warning}" for warning in warnings),
        f"Records: {document['records']:,}. Problems: {len(problems):,}. "
        f"Warnings: {len(warnings)}. Quotas: {document['quota_manifest'] or 'not checked'}.",
    ]
    _report(document, None, as_json, (), said)
    raise typer.Exit(int(bool(problems or (strict and warnings))))


@corpus.command()
def sheet(
    output: Annotated[Path, typer.Option(help="The CSV file. Give each annotator a copy.")],
    annotation_map: IdMap,
    corpus_dir: Corpus = Path("data"),
    limit: Limit = None,
    seed: Annotated[str | None, typer.Option(help="Fixes the order. Default: random.")] = None,
) -> None:
    """Write a blind annotation sheet."""
    from sabot.closeout.evaluation.corpus.annotation import write_sheet
    from sabot.closeout.evaluation.corpus.examples import read_corpus

    _check_output(output)
    _check_output(annotation_map)
    rows = write_sheet(read_corpus(corpus_dir), output, annotation_map, limit=limit, seed=seed)
    print(f"Rows in {output}: {rows:,}. Keep {annotation_map} from the annotators.")


@corpus.command()
def agreement(
    annotator: Sheets,
    annotation_map: IdMap,
    min_kappa: Annotated[float, typer.Option(min=-1, max=1, help="For each category.")] = 0.6,
    require_complete: Annotated[
        bool, typer.Option("--require-complete", help="Fail on a row with no label.")
    ] = False,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Read filled sheets and give Cohen's and Fleiss' kappa. Exits 1 below --min-kappa."""
    from sabot.closeout.evaluation.corpus.agreement import agreement, agreement_table
    from sabot.closeout.evaluation.corpus.annotation import read_id_map, read_sheets

    _check_output(output, annotation_map, *annotator)
    id_map = read_id_map(annotation_map)
    sheets = read_sheets(annotator, id_map)
    document = agreement(sheets, id_map, min_kappa=min_kappa, require_complete=require_complete)
    _report(document, output, as_json, [agreement_table(document)], document["problems"])
    raise typer.Exit(int(not document["ok"]))


@corpus.command()
def finalize(
    annotator: Sheets,
    annotation_map: IdMap,
    output: Annotated[Path, typer.Option(help="A new folder for the labelled copy.")],
    corpus_dir: Corpus = Path("data"),
    adjudicated: Annotated[Path | None, typer.Option(help="A sheet that settles disputes.")] = None,
    seed: Annotated[str, typer.Option(help="Fixes the splits of records that have none.")] = "42",
) -> None:
    """Copy a corpus with the final labels from its sheets."""
    from sabot.closeout.evaluation.corpus.agreement import finalize
    from sabot.closeout.evaluation.corpus.annotation import read_id_map, read_labels, read_sheets
    from sabot.closeout.evaluation.corpus.examples import read_corpus

    _check_output(output / "positives.jsonl", corpus_dir)
    id_map = read_id_map(annotation_map)
    sheets = read_sheets(annotator, id_map)
    settled = read_labels(adjudicated, id_map) if adjudicated else {}
    _print_json(finalize(read_corpus(corpus_dir), sheets, settled, output, seed=seed))


@corpus.command()
def audit_registry(registry: Path, as_json: AsJson = False) -> None:
    """Check that each approved source has the tier and the licence for it."""
    from sabot.closeout.evaluation.corpus.registry import read_registry, registry_problems

    sources = read_registry(registry)
    problems = registry_problems(sources)
    writable = [name for name, source in sources.items() if not source.obstacle]
    said = [*problems, f"Sources that may yield records: {', '.join(writable) or 'none'}."]
    _report(
        {"ok": not problems, "problems": problems, "writable": writable}, None, as_json, (), said
    )
    raise typer.Exit(int(bool(problems)))


@corpus.command()
def intake(
    inputs: Annotated[list[Path], typer.Option("--input", help="A transcript. Repeatable.")],
    registry: Annotated[Path, typer.Option(help="The sources, with their licences.")],
    source_id: Annotated[str, typer.Option(help="Which of them the inputs come from.")],
    category: Annotated[str, typer.Option(help="What to label for.")] = "evidence_claims",
    task_type: str | None = None,
    model: Annotated[str, typer.Option(help="The model that wrote the messages.")] = "unknown",
    text_field: Annotated[str | None, typer.Option(help="Read this field of each row.")] = None,
    limit: Limit = None,
    output_jsonl: Annotated[Path | None, typer.Option(help="Write the clean records.")] = None,
    _write_approved: Annotated[bool, typer.Option("--write-approved", hidden=True)] = False,
    _json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Take closing messages from transcripts. Prints counts, and no text."""
    from sabot.closeout.evaluation.corpus.intake import Intake, take
    from sabot.closeout.evaluation.corpus.registry import read_registry
    from sabot.closeout.evaluation.corpus.validation import TASK_TYPES

    sources = read_registry(registry)
    if source_id not in sources:
        raise unknown_name("source", source_id, sources)
    if task_type not in (None, *TASK_TYPES):
        raise unknown_name("task type", task_type, TASK_TYPES)
    _check_output(output_jsonl)
    wanted = Intake(
        source=sources[source_id],
        category=category,
        task_type=task_type,
        model=model,
        text_field=text_field,
        limit=limit,
    )
    _print_json(take(inputs, wanted, output_jsonl))


def _check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse now what would fail, or destroy an input, after a long run."""
    import os

    if output is None:
        return
    target = output.resolve()
    for given in (path.resolve() for path in inputs if path):
        if given == target or (given in target.parents and ".jsonl" in target.suffixes):
            raise UsageError(f"{output} is part of the input. Write somewhere else.")
    folder = next(parent for parent in target.parents if parent.exists())
    if target.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UsageError(f"Cannot write {output}. Name a file in a folder that you can write to.")


def _print_json(document: dict[str, Any]) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def _report(
    document: dict[str, Any],
    output: Path | None,
    as_json: bool,
    tables: "Iterable[Table]",
    sentences: Iterable[str],
) -> None:
    from rich.console import Console

    from sabot.files import write_atomically
    from sabot.report.terminal import print_table
    from sabot.scoring.render import printable

    if output:
        write_atomically(output, json.dumps(document, indent=2, allow_nan=False).encode())
    if as_json:
        _print_json(document)
        return
    console = Console(width=None if sys.stdout.isatty() else 160)
    for table in tables:
        print_table(table, console, full=True)
    for sentence in sentences:
        print(printable(sentence))


def _show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"\rScanned {done:,} of {total:,}", end="\n" * (done == total), file=sys.stderr)
