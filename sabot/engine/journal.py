"""A run's events, noted as they happen, so that they survive if its process has to be killed.

Each run has a scratch file, which is read only then. Sending every event to the main process
would cost a context switch each.
"""

import io
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from sabot.masking import mask_json
from sabot.runtime.live import LiveRun
from sabot.trace import Event, EventKind, Fault, Site

_SUFFIX = ".journal"


@dataclass(frozen=True)
class Journal:
    """What a run had done when its process ended."""

    events: tuple[Event, ...] = ()
    outage: str | None = None


class JournaledRun(LiveRun):
    """It also keeps each text once, since every model call repeats the history before it."""

    def __init__(self, fault: Fault | None, scratch: Path, caller: str) -> None:
        super().__init__(fault)
        self.mask: Callable[[Any], Any] = mask_json
        self._path = scratch / f"{caller}{_SUFFIX}"
        self._texts: dict[str, str] = {}
        self._file: IO[bytes] | None = None
        with suppress(OSError):  # A full disk must not look to the pipeline like its own failure.
            self._file = self._path.open("wb", buffering=0)
            # One pickler for all the entries, because it writes no object twice.
            self._pickler = pickle.Pickler(self._file, pickle.HIGHEST_PROTOCOL)

    def record(
        self, kind: EventKind, agent: str, name: str, sites: tuple[Site, ...] = (), /, **data: Any
    ) -> None:
        with self._lock:
            super().record(kind, agent, name, sites, **data)
            event = self._events[-1]
            self._keep_texts_once(event.data)
            if self._file:
                try:
                    self._pickler.dump(self.mask([event.to_json(), self.outage]))
                except OSError:
                    self._close()

    def _keep_texts_once(self, data: dict[Any, Any] | list[Any]) -> None:
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            if isinstance(value, str):
                data[key] = self._texts.setdefault(value, value)
            elif isinstance(value, dict | list):
                self._keep_texts_once(value)

    def discard_journal(self) -> None:
        with self._lock, suppress(OSError):
            self._close()
            self._path.unlink()

    def _close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()


def read_journals(scratch: Path) -> dict[str, Journal]:
    """Return the journals that a dead process left, by caller."""
    return {path.stem: _read(io.BytesIO(path.read_bytes())) for path in scratch.glob(f"*{_SUFFIX}")}


def _read(file: io.BytesIO) -> Journal:
    events, outage, entries = [], None, pickle.Unpickler(file)
    with suppress(EOFError, pickle.UnpicklingError):  # The last entry may be cut off.
        while True:
            event, outage = entries.load()
            events.append(Event.from_json(event))
    return Journal(tuple(events), outage)
