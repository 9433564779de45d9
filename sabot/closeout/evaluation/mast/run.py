"""From a MAD file to a document of results."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sabot import __version__
from sabot.closeout.checker import LONGEST_MESSAGE
from sabot.closeout.evaluation.figures import Document
from sabot.closeout.evaluation.mast.dataset import LabelledTrace, read_traces
from sabot.closeout.evaluation.mast.flaws import clusters, flaw_notes, flaws
from sabot.closeout.evaluation.mast.modes import Mode
from sabot.closeout.evaluation.mast.scan import UNSPLIT, Scan, scan_logs
from sabot.closeout.evaluation.metrics import DRAWS, SEED, Trial, fleiss_kappa, rounded, score
from sabot.closeout.rules.ruleset import RuleSet
from sabot.errors import IncompleteError, UsageError
from sabot.json_stream import FilePlace

MAST_FORMAT = "sabot.closeout.mast/1"

_COMBINED = ("3.2", "3.3")
"""Their titles differ between the paper, the definitions and the judge's prompt."""
_LARGE_FILE = 5_000_000


@dataclass(frozen=True, kw_only=True)
class _Scanned:
    trace: LabelledTrace
    cluster: str
    scan: Scan

    def label(self, codes: Sequence[str]) -> bool | None:
        """Whether any of these modes is present. One null masks it, or only positives stay."""
        labels = [self.trace.labels.get(code) for code in codes]
        return None if None in labels else any(labels)


def evaluate(
    path: Path,
    modes: dict[str, Mode],
    rules: RuleSet,
    *,
    jobs: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Document:
    """Read the file twice, so that a bad record is refused before the long scan begins."""
    detectors = sorted({name for mode in modes.values() for name in mode.detectors})
    if not detectors:
        raise UsageError("The map names no detector. Give a mode at least one.")
    rules.select(detectors)
    traces, repeated_rows = _distinct_traces(path, modes)
    if not any(trace.labels for trace in traces):
        raise IncompleteError(f"{path} holds no labelled trace, so there is nothing to score.")
    cluster_of = clusters(traces)
    jobs = jobs or (min(os.cpu_count() or 1, 8) if path.stat().st_size > _LARGE_FILE else 1)
    scans = scan_logs(_distinct_logs(path, modes), rules, detectors, jobs)
    scanned = []
    for trace, scan in zip(traces, scans, strict=True):
        scanned.append(_Scanned(trace=trace, cluster=cluster_of[trace.key], scan=scan))
        progress(len(scanned), len(traces))
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    found = flaws(traces, repeated_rows=repeated_rows)
    blocks = {trace.block: trace for trace in traces}.values()
    return {
        "format": MAST_FORMAT,
        "engine_version": __version__,
        "rule_pack_hash": rules.hash,
        "sha256": sha256,
        "labelled_by": "people" if traces[0].block else "a model",
        "traces": len(traces),
        "log_formats": dict(Counter(one.scan.log_format for one in scanned)),
        "bootstrap": {"draws": DRAWS, "seed": SEED},
        "fleiss_kappa": _kappa(traces, modes),
        "fleiss_kappa_distinct_blocks": _kappa(blocks, modes),
        "flaws": found,
        "notes": [*flaw_notes(found, sha256), *_scan_notes(scanned, detectors)],
        "modes": {code: _mode(scanned, [code], modes) for code in modes},
        "combined": (
            {"+".join(_COMBINED): _mode(scanned, _COMBINED, modes)}
            if modes.keys() >= {*_COMBINED}
            else {}
        ),
    }


def _distinct_traces(path: Path, modes: dict[str, Mode]) -> tuple[list[LabelledTrace], int]:
    seen: dict[tuple[str, str], tuple[FilePlace, LabelledTrace]] = {}
    rows = 0
    for place, trace, _ in read_traces(path, modes):
        rows += 1
        first_place, first = seen.setdefault(trace.key, (place, trace))
        if first != trace:
            raise UsageError(
                f"{place}, has the key {trace.key} of {first_place}, with other content. Keep one."
            )
    traces = [trace for _, trace in seen.values()]
    if len({trace.block is None for trace in traces}) > 1:
        raise UsageError(f"{path} mixes human and model labels. Score the two files apart.")
    return traces, rows - len(traces)


def _distinct_logs(path: Path, modes: dict[str, Mode]) -> Iterator[str]:
    seen = set()
    for _, trace, log in read_traces(path, modes):
        if trace.key not in seen:
            seen.add(trace.key)
            yield log


def _mode(scanned: Sequence[_Scanned], codes: Sequence[str], modes: dict[str, Mode]) -> Document:
    detectors = list(dict.fromkeys(name for code in codes for name in modes[code].detectors))
    known = [one for one in scanned if one.label(codes) is not None]

    def scored(members: Sequence[_Scanned], names: Collection[str]) -> Document:
        per_message, whole_trace = (
            score(
                [
                    Trial(
                        bool(one.label(codes)),
                        not getattr(one.scan, scan).isdisjoint(names),
                        one.cluster,
                    )
                    for one in members
                ]
            ).to_json()
            for scan in ("per_message", "whole_trace")
        )
        if names:
            return {**per_message, "whole_trace": whole_trace}
        # A mode that no detector stands for was not tried, which is not a score of zero.
        of_labels = ("n", "positives", "clusters", "always_fire_f1")
        return {k: v if k in of_labels else None for k, v in per_message.items()} | {
            "whole_trace": None
        }

    frameworks = sorted({one.trace.framework for one in known})
    return {
        "title": " or ".join(modes[code].title for code in codes),
        **scored(known, detectors),
        "fleiss_kappa": None if codes[1:] else _kappa([one.trace for one in scanned], codes),
        "detectors": {name: scored(known, [name]) for name in detectors},
        "frameworks": {
            name: scored([one for one in known if one.trace.framework == name], detectors)
            for name in frameworks
        },
    }


def _kappa(traces: Collection[LabelledTrace], codes: Collection[str]) -> float | None:
    return rounded(fleiss_kappa(trace.votes.get(code, ()) for trace in traces for code in codes))


def _scan_notes(scanned: Sequence[_Scanned], detectors: Sequence[str]) -> list[str]:
    notes = []
    if unsplit := sum(one.scan.log_format == UNSPLIT for one in scanned):
        notes.append(f"Logs in no known format, scanned as one message: {unsplit:,}.")
    if cut := sum(one.scan.was_cut for one in scanned):
        notes.append(f"Logs cut to their last {LONGEST_MESSAGE:,} characters when whole: {cut:,}.")
    fired = {name for one in scanned for name in one.scan.per_message}
    if silent := [name for name in detectors if name not in fired]:
        notes.append(f"Detectors that never fired: {', '.join(silent)}.")
    return notes
