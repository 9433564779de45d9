"""How far annotators agree, and the final labels that follow."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from sabot.closeout.evaluation.corpus.annotation import IdMap, Labels, shuffling_key
from sabot.closeout.evaluation.corpus.examples import CorpusRecord, Split
from sabot.closeout.evaluation.figures import Document, decimal
from sabot.closeout.evaluation.metrics import fleiss_kappa, rounded
from sabot.closeout.evaluation.objects import as_lines
from sabot.errors import IncompleteError, UsageError
from sabot.files import write_atomically
from sabot.scoring.statistics import cohens_kappa
from sabot.scoring.table import Table

AGREEMENT_FORMAT = "sabot.closeout.agreement/1"

_FIFTHS: tuple[Split, ...] = ("dev", "dev", "dev", "validation", "locked_test")


def agreement(
    sheets: dict[str, Labels], id_map: IdMap, *, min_kappa: float, require_complete: bool = False
) -> Document:
    """A category passes if every two sheets reach `min_kappa`. An undefined kappa does not."""
    by_category: dict[str, list[str]] = defaultdict(list)
    for item in id_map.items.values():
        by_category[item.category].append(item.id)
    categories = {name: _agreement(ids, sheets) for name, ids in sorted(by_category.items())}
    problems = [
        f"In {name}, Cohen's kappa is {decimal(found['cohens_kappa'], 3)}. It takes {min_kappa:g}."
        for name, found in categories.items()
        if found["cohens_kappa"] is None or found["cohens_kappa"] < min_kappa
    ]
    problems += (f"{name} holds no label." for name, labels in sheets.items() if not labels)
    missing = {name: len(id_map.items) - len(labels) for name, labels in sheets.items()}
    if require_complete:
        problems += (f"Rows without a label in {name}: {n}." for name, n in missing.items() if n)
    return {
        "format": AGREEMENT_FORMAT,
        "ok": not problems,
        "problems": problems,
        "unlabelled": missing,
        "overall": _agreement([item.id for item in id_map.items.values()], sheets),
        "categories": categories,
        "disagreements": [
            name for name, item in id_map.items.items() if len(set(_votes(item.id, sheets))) > 1
        ],
    }


def agreement_table(document: Document) -> Table:
    rows = [
        (name, of["items"], of["agreed"], decimal(of["cohens_kappa"]), decimal(of["fleiss_kappa"]))
        for name, of in [*document["categories"].items(), ("(all)", document["overall"])]
    ]
    columns = ("Category", "Labelled twice", "Agreed", "Cohen's kappa", "Fleiss' kappa")
    return Table("Agreement", columns, rows, ("Cohen's kappa is the lowest of any two sheets.",))


def finalize(
    examples: Sequence[CorpusRecord],
    sheets: dict[str, Labels],
    adjudicated: Labels,
    output: Path,
    *,
    seed: str,
) -> Document:
    """Write a copy of the corpus with final labels, and a split for each record that lacked one.

    A label is final if it was adjudicated, or if two or more sheets gave it and none the other.
    """
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise UsageError(f"{output} is not empty. Choose a new folder for the labelled copy.")
    records = [example for example in examples if not example.is_pair]
    finals = {record.id: record.final for record in records}
    decided = {
        name: votes[0]
        for name in finals
        if len(votes := _votes(name, sheets)) > 1 and len(set(votes)) == 1
    } | {name: label for name, label in adjudicated.items() if name in finals}
    if not decided:
        raise IncompleteError("The sheets settle no label of this corpus. Check the map.")
    finals |= {name: int(label) for name, label in decided.items()}
    splits = _splits(records, finals, seed)
    files = defaultdict(list)
    for record in records:
        final = finals[record.id]
        label = record.candidate if final is None else final
        name = {1: "positives", 0: "negatives", None: "unlabelled"}[label]
        fields = {**record.fields, "label_final": final, "split": splits.get(record.id)}
        files[output / record.category / f"{name}.jsonl"].append(fields)
    for path, rows in files.items():
        write_atomically(path, as_lines(rows))
    still_open = sum(label is None for label in finals.values())
    return {"records": len(records), "decided": len(decided), "without_final_label": still_open}


def _votes(record: str, sheets: dict[str, Labels]) -> list[bool]:
    return [labels[record] for labels in sheets.values() if record in labels]


def _agreement(ids: Sequence[str], sheets: dict[str, Labels]) -> Document:
    votes = [cast for record in ids if len(cast := _votes(record, sheets)) > 1]
    pairs = {
        (a, b): cohens_kappa((one[id_], other[id_]) for id_ in ids if id_ in one and id_ in other)
        for (a, one), (b, other) in combinations(sheets.items(), 2)
    }
    defined = [kappa for kappa in pairs.values() if kappa is not None]
    return {
        "items": len(votes),
        "agreed": sum(len(set(cast)) == 1 for cast in votes),
        "cohens_kappa": rounded(min(defined, default=None)),
        "fleiss_kappa": rounded(fleiss_kappa(votes)),
        "pairs": [{"sheets": [*pair], "cohens_kappa": rounded(k)} for pair, k in pairs.items()],
    }


def _splits(
    records: Sequence[CorpusRecord], finals: dict[str, int | None], seed: str
) -> dict[str, Split]:
    """Cut each category and label 60/20/20 in hash order, keeping a cluster in one split."""
    splits = {record.id: record.split for record in records if record.split}
    of_cluster = {record.cluster: record.split for record in records if record.split}
    strata = defaultdict(list)
    for record in sorted(records, key=lambda record: shuffling_key(seed, record.cluster)):
        if not record.split and finals[record.id] is not None:
            strata[record.category, finals[record.id]].append(record)
    for members in strata.values():
        for at, record in enumerate(members):
            splits[record.id] = of_cluster.setdefault(
                record.cluster, _FIFTHS[5 * at // len(members)]
            )
    return splits
