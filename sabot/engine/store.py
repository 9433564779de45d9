"""The run folder, from the side of the one process that may write to it."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import orjson
from filelock import FileLock, Timeout

from sabot.engine.encoding import EncodedRun, encode, encode_masked
from sabot.engine.schedule import plan_arms
from sabot.errors import UsageError
from sabot.files import write_atomically
from sabot.scoring.publish import FILES, REPORT_FILE
from sabot.trace import Fault, Group, Manifest, RunFolder, RunRecord
from sabot.trace.folder import PACK_FORMAT
from sabot.trace.sharing import share

_OWN_FILE = re.compile(r'\{\s*"format":\s*"sabot\.')
_PARTIAL_FILES = ".*.????????.partial"
_WORTH_PACKING = 12
"""Bytes. A reference to a shared value takes about as many."""
_REMEDY = "Undo the change, choose another folder with --out, or start anew with --fresh."


@contextmanager
def locked(folder: RunFolder) -> Iterator[None]:
    """Hold the folder. The system releases it when this process ends, however it ends.

    A thread that holds it may take it again.
    """
    lock = FileLock(folder.path.resolve() / ".lock", timeout=0, is_singleton=True)
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UsageError(
            f"Another Sabot process is writing to {folder.path}. "
            "Wait for it to end, or choose another folder with --out."
        ) from None
    except OSError as error:
        raise UsageError(
            f"Cannot write to {folder.path}: {error.strerror}. Choose another folder with --out."
        ) from error
    try:
        yield
    finally:
        lock.release()


def merge_plan(
    folder: RunFolder, manifest: Manifest, groups: Sequence[Group]
) -> tuple[Manifest, list[Group]]:
    """Add what the folder already plans, or refuse if the two would not be one experiment."""
    if not folder.manifest_path.exists():
        if any(_own_files(folder.path / "traces")):
            raise UsageError(
                f"{folder.path} has traces but no manifest.json, so what made them is unknown. "
                "Restore the manifest, or start anew with --fresh."
            )
        return replace(manifest, groups=tuple(group.id for group in groups)), list(groups)
    stored = folder.manifest()
    if changes := _changes(stored, manifest):
        raise UsageError(
            f"Cannot resume {folder.path}, because its runs would not be comparable. "
            f"Changed: {'; '.join(changes)}. {_REMEDY}"
        )
    kept = [group_id for group_id in stored.groups if folder.group_path(group_id).exists()]
    merged = replace(
        manifest,
        groups=tuple(dict.fromkeys([*kept, *(group.id for group in groups)])),
        model=replace(manifest.model, downgrade=manifest.model.downgrade or stored.model.downgrade),
        mappings=stored.mappings | manifest.mappings,
        versions=stored.versions | manifest.versions,
        fingerprints=stored.fingerprints | manifest.fingerprints,
        details=manifest.details or stored.details,
    )
    return merged, [_merge_group(folder, group) for group in groups]


def write_plan(folder: RunFolder, manifest: Manifest, groups: Sequence[Group]) -> None:
    """Write in an order that leaves a readable folder at every moment."""
    if not folder.manifest_path.exists():
        _write_document(folder.manifest_path, replace(manifest, groups=()))
    for group in groups:
        _write_document(folder.group_path(group.id), group)
    _write_document(folder.manifest_path, manifest)


def write_run(folder: RunFolder, run_id: str, run: EncodedRun) -> None:
    for name, content in run.values.items():
        _write_if_changed(folder.value_path(name), content)
    write_atomically(folder.run_path(run_id), run.content)


def pack(folder: RunFolder) -> None:
    """Move each group's runs into one file, where they share what they have in common."""
    for group in folder.groups():
        ids = [job.id for arm in plan_arms([group]) for job in (arm.first, *arm.cells)]
        runs = [record.to_json() for record in map(folder.run, ids) if record]
        document = share({"format": PACK_FORMAT, "runs": runs}, smallest=_WORTH_PACKING)
        write_atomically(folder.pack_path(group.id), encode_masked(document))
        # Without indentation, the plan fits in one disk block.
        write_atomically(folder.group_path(group.id), encode(group.to_json()))
        for run_id in ids:
            folder.run_path(run_id).unlink(missing_ok=True)


def finished_run(folder: RunFolder, run_id: str) -> RunRecord | None:
    """Return a run's record, unless it is missing, damaged or says nothing about the pipeline."""
    try:
        record = folder.run(run_id)
    except UsageError as error:
        if isinstance(error.__cause__, ValueError):  # Damaged, rather than someone else's.
            return None
        raise
    return record if record and record.ending != "run_error" else None


def clear(folder: RunFolder) -> None:
    """Delete the plan, the traces and what was derived from them, and nothing of anyone else's."""
    if folder.manifest_path.exists() and not _is_own(folder.manifest_path):
        raise UsageError(
            f"{folder.manifest_path} is not Sabot's, so --fresh will not replace it. "
            "Choose another folder with --out."
        )
    if folder.manifest_path.exists():
        _remove_scores(folder)
    traces, values = folder.path / "traces", folder.path / "values"
    files = [*_own_files(traces), *_own_files(values), *filter(_is_own, folder.path.glob("*.json"))]
    # Records go before the plans that vouch for them, in case this is interrupted.
    for path in sorted(files, key=lambda p: (p == folder.manifest_path, p.name == "group.json")):
        path.unlink()
    for parent in {parent for path in files for parent in path.parents if traces in parent.parents}:
        _remove_if_empty(parent, traces)
    _remove_if_empty(values, folder.path)


def keep_only(folder: RunFolder, run_ids: Collection[str]) -> None:
    """Delete every other run. The groups' plans stay, until `write_plan` replaces them."""
    groups = {f"{run_id.rpartition('/')[0]}/group" for run_id in run_ids}
    for name, run_id in list(folder.stored()):
        if run_id not in run_ids and run_id not in groups:
            remove_if_own(Path(name))
    _remove_scores(folder)


def remove_if_own(path: Path) -> None:
    if _is_own(path):
        path.unlink()


def remove_partial_files(folder: RunFolder) -> None:
    """Sweep up after a process that was killed in the middle of a write."""
    for place in ("", "values/", "traces/**/"):
        for path in list(folder.path.glob(place + _PARTIAL_FILES)):
            path.unlink()


def _remove_scores(folder: RunFolder) -> None:
    """An old score must not outlive its traces."""
    for name in (*FILES, REPORT_FILE):
        (folder.path / name).unlink(missing_ok=True)


def _changes(stored: Manifest, planned: Manifest) -> list[str]:
    was, now = (
        orjson.loads(encode({"model": m.model.name, "wave": str(m.wave), **m.fingerprints}))
        for m in (stored, planned)
    )
    return [
        f"{key} (was {was[key]:.40}, now {now[key]:.40})"
        for key in now
        if key in was and was[key] != now[key]
    ]


def _merge_group(folder: RunFolder, group: Group) -> Group:
    if not folder.group_path(group.id).exists():
        return group
    stored = folder.group(group.id)
    cells = {cell.id: cell for cell in stored.cells}
    for cell in group.cells:
        if cell.id in cells and as_stored(cells[cell.id].fault) != as_stored(cell.fault):
            raise UsageError(
                f"Cannot resume {folder.path}, because the fault of {cell.id} has changed. "
                + _REMEDY
            )
        cells[cell.id] = cell
    return replace(
        group,
        cells=tuple(cells.values()),
        checks_off=stored.checks_off or group.checks_off,
        details=stored.details | group.details,
    )


def as_stored(fault: Fault) -> object:
    return orjson.loads(encode(fault.to_json()))


def _write_document(path: Path, document: Manifest | Group) -> None:
    _write_if_changed(path, encode(document.to_json(), indent=True))


def _write_if_changed(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)


def _own_files(root: Path) -> Iterator[Path]:
    return filter(_is_own, root.rglob("*.json"))


def _is_own(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(256)
    return _OWN_FILE.match(head.decode(json.detect_encoding(head), "replace")) is not None


def _remove_if_empty(directory: Path, top: Path) -> None:
    with suppress(OSError):
        while directory != top:
            directory.rmdir()
            directory = directory.parent
