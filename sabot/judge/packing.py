"""Moving a folder's judgements into one file and back. Each is far smaller than a disk block."""

from contextlib import suppress
from itertools import product

from sabot.engine.encoding import encode
from sabot.files import write_atomically
from sabot.scoring.judgements import JUDGEMENTS_FORMAT, READINGS, JudgeFolder
from sabot.trace import RunFolder
from sabot.trace.fields import Json


def pack_judgements(runs: RunFolder) -> None:
    store = JudgeFolder(runs)
    cells = [cell.id for group in runs.groups() for cell in group.cells]
    packed: dict[str, Json] = {reading: {} for reading in READINGS}
    for reading, cell_id in product(READINGS, cells):
        if judgement := store.stored(reading, cell_id):
            packed[reading][cell_id] = judgement.to_json()
    write_atomically(store.pack_path, encode({"format": JUDGEMENTS_FORMAT, **packed}, indent=True))
    for reading, cell_id in product(READINGS, cells):
        store.judgement_path(reading, cell_id).unlink(missing_ok=True)
    for directory in sorted(store.path.glob("*/**/"), reverse=True):
        with suppress(OSError):
            directory.rmdir()


def unpack_judgements(runs: RunFolder) -> None:
    store = JudgeFolder(runs)
    for (reading, cell_id), judgement in store.packed.items():
        if not (path := store.judgement_path(reading, cell_id)).exists():
            write_atomically(path, encode(judgement.to_json(), indent=True))
    store.pack_path.unlink(missing_ok=True)
