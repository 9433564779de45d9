"""The record of a case's writes. It outlives every command, so that none of them is made twice."""

import base64
import hashlib
import io
import json
import os
import pickle
import threading
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sabot.errors import UsageError
from sabot.models.secrets import Secrets
from sabot.runtime.policy import ToolAnswer
from sabot.values import describe_error, to_plain, tool_key

WRITES_FORMAT = "sabot.writes/1"


@dataclass(frozen=True)
class _Entry:
    arguments: str
    """A hash, because arguments may be secret and are only ever compared."""
    answer: str | None
    """None from just before the tool runs until it has answered."""


class WriteRecord:
    """One run's view: what earlier runs recorded, and a way to add to it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._run = uuid.uuid4().hex
        self._earlier = _read(path)
        self._asked: Counter[tuple[str, str]] = Counter()
        self._lock = threading.Lock()

    def has_run(self, tool: str) -> bool:
        """Whether an earlier run began this tool, even if it never saw it end."""
        return tool_key(tool) in self._earlier

    def answer(self, tool: str, arguments: Any) -> ToolAnswer | None:
        """Give the answers to these arguments in their order, or else the tool's last as a stub."""
        entries = [entry for entry in self._earlier.get(tool_key(tool), ()) if entry.answer]
        digest = _digest(arguments)
        same = [entry for entry in entries if entry.arguments == digest]
        if not entries:
            return None
        with self._lock:
            turn = self._asked[tool, digest]
            self._asked[tool, digest] += 1
        result, error = _unpickled((same[turn : turn + 1] or same or entries)[-1].answer or "")
        return ToolAnswer(result=result, error=error, stubbed=not same)

    def begin(self, tool: str, arguments: Any) -> None:
        """Note a write before it happens, in case the process does not outlive it."""
        self._append(tool, _Entry(_digest(arguments), None))

    def end(self, tool: str, arguments: Any, answer: ToolAnswer) -> None:
        self._append(tool, _Entry(_digest(arguments), _pickled(answer)))

    def _append(self, tool: str, entry: _Entry) -> None:
        line = {"format": WRITES_FORMAT, "run": self._run, "tool": tool_key(tool), **vars(entry)}
        with self._lock:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps(line)}")  # The last line may have been cut off.
                file.flush()
                os.fsync(file.fileno())


def _read(path: Path) -> dict[str, list[_Entry]]:
    """Return each tool's entries from the last run that executed it."""
    entries: dict[str, list[_Entry]] = {}
    runs: dict[str, str] = {}
    for text in path.read_bytes().splitlines() if path.exists() else ():
        try:
            line = json.loads(text)
        except ValueError:
            continue  # Cut off by a crash. Its write had not begun, or has an earlier line.
        if not isinstance(line, dict) or line.get("format") != WRITES_FORMAT:
            raise UsageError(
                f"{path} is not in the format {WRITES_FORMAT}, so it is unknown which writes "
                "were made. Upgrade Sabot, or let them run again with --rerun-writes."
            )
        if runs.get(line["tool"]) != line["run"]:
            runs[line["tool"]], entries[line["tool"]] = line["run"], []
        entries[line["tool"]].append(_Entry(line["arguments"], line["answer"]))
    return entries


def _digest(arguments: Any) -> str:
    return hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()


class _MaskingPickler(pickle.Pickler):
    """Stores each string that holds a secret as its masked copy, however deep it lies."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._secrets = Secrets()

    def persistent_id(self, value: Any) -> str | bytes | None:
        if type(value) not in (str, bytes):
            return None
        text = value if isinstance(value, str) else value.decode("latin-1")
        masked: str = self._secrets.mask(text)
        if masked == text:
            return None
        return masked if isinstance(value, str) else masked.encode("latin-1")


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, masked: Any) -> Any:
        return masked


def _pickled(answer: ToolAnswer) -> str:
    """Pickle, because the pipeline needs its own types back. What cannot be is kept as data."""
    try:
        text = _dumps((answer.result, answer.error))
        _unpickled(text)
    except Exception:
        error = RuntimeError(describe_error(answer.error)) if answer.error else None
        text = _dumps((to_plain(answer.result), error))
    return text


def _dumps(value: object) -> str:
    _MaskingPickler(file := io.BytesIO()).dump(value)
    return base64.b64encode(file.getvalue()).decode()


def _unpickled(text: str) -> Any:
    return _Unpickler(io.BytesIO(base64.b64decode(text))).load()
