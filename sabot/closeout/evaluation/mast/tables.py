"""A MAST document as tables."""

from collections.abc import Iterator

from sabot.closeout.evaluation.figures import Document, decimal, mcc_in_words, with_interval
from sabot.scoring.table import UNKNOWN, Row, Table

_COLUMNS = ("Positive", "F1", "Always fire", "MCC", "Whole trace F1, MCC")


def summary(document: Document) -> str:
    said = f"{document['traces']:,} traces, labelled by {document['labelled_by']}."
    if document["fleiss_kappa"] is None:
        return said
    return (
        f"{said} Fleiss' kappa among them is {decimal(document['fleiss_kappa'])}, and "
        f"{decimal(document['fleiss_kappa_distinct_blocks'])} with repeated blocks counted once."
    )


def tables(document: Document) -> Iterator[Table]:
    modes = document["modes"] | document["combined"]
    for part, heading in (("frameworks", "Framework"), ("detectors", "Detector")):
        rows = [
            (code, name, *_cells(scored))
            for code, mode in modes.items()
            if mode["detectors"]
            for name, scored in mode[part].items()
        ]
        yield Table(f"By {heading.lower()}", ("Mode", heading, *_COLUMNS), rows)
    rows = [
        (code, mode["title"], *_cells(mode), decimal(mode["fleiss_kappa"]))
        for code, mode in modes.items()
    ]
    yield Table("By mode", ("Mode", "Title", *_COLUMNS, "Kappa"), rows).without_unknown_columns()


def _cells(scored: Document) -> Row:
    share, always = f"{scored['positives']}/{scored['n']}", decimal(scored["always_fire_f1"])
    if not (whole := scored["whole_trace"]):
        return share, "no detector", always, UNKNOWN, UNKNOWN
    baseline = f"{decimal(whole['f1'])}, {decimal(whole['mcc'])}"
    return share, with_interval(scored, "f1"), always, mcc_in_words(scored), baseline
