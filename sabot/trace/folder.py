"""The run folder's layout, and reading it.

```
manifest.json
traces/<group id>/group.json
traces/<run id>.json               a baseline or a cell
traces/<run id>.checks-off.json    the same run with every check forced to approve
traces/<group id>/group.runs.json  the runs of a published group, in place of their own files
values/<hash>.json                 a long text, which any number of runs may hold
traces/<run id>.sample-<k>.json    the same run again, with model replies of its own
```
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sabot.errors import UsageError
from sabot.trace.fields import Json, read_versioned, required
from sabot.trace.manifest import GROUP_FORMAT, MANIFEST_FORMAT, Group, Manifest
from sabot.trace.record import RUN_FORMAT, RunRecord
from sabot.trace.sharing import text_hash, unshare

SHARED_RUN_FORMAT = "sabot.run/2"
PACK_FORMAT = "sabot.runs/1"
VALUE_FORMAT = "sabot.value/1"

_PACK = "group.runs"
# Windows takes these for devices, in any folder and with any extension.
_DEVICE = re.compile(r"(?i)(?<![^/])(?=(?:con|prn|aux|nul|(?:com|lpt)[0-9¹²³])(?:[./]|$))")
_ESCAPE = "~"


def checks_off_id(run_id: str) -> str:
    return f"{run_id}.checks-off"


def sample_id(run_id: str, sample: int) -> str:
    return f"{run_id}.sample-{sample}" if sample else run_id


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def manifest_path(self) -> Path:
        return self.path / "manifest.json"

    def group_path(self, group_id: str) -> Path:
        return self._trace_path(f"{group_id}/group")

    def pack_path(self, group_id: str) -> Path:
        return self._trace_path(f"{group_id}/{_PACK}")

    def run_path(self, run_id: str) -> Path:
        return self._trace_path(run_id)

    def value_path(self, name: str) -> Path:
        return self.path / "values" / f"{name}.json"

    def manifest(self) -> Manifest:
        if not self.manifest_path.is_file():
            raise UsageError(
                f"{self.path} is not a run folder: it has no manifest.json. "
                "Give the folder that `sabot run` or `sabot test` wrote."
            )
        return read_versioned(self.manifest_path, MANIFEST_FORMAT, Manifest.from_json)

    def group(self, group_id: str) -> Group:
        path = self.group_path(group_id)
        group = read_versioned(path, GROUP_FORMAT, Group.from_json)
        _require_id(path, group.id, group_id)
        return group

    def groups(self) -> Iterator[Group]:
        """Read the groups one at a time, so that a folder of any size fits in memory."""
        return map(self.group, self.manifest().groups)

    def run(self, run_id: str) -> RunRecord | None:
        """Return a run's record, or None if it has not been made."""
        path = self.run_path(run_id)
        if not path.exists():
            return _packed(path.with_name(f"{_PACK}.json")).get(run_id)
        record = read_versioned(path, (RUN_FORMAT, SHARED_RUN_FORMAT), self.decode_run)
        _require_id(path, record.id, run_id)
        return record

    def decode_run(self, data: Json) -> RunRecord:
        """Read the content of one of its run files. Raises ValueError if it is damaged."""
        return RunRecord.from_json(unshare(data, self._text))

    def stored(self) -> Iterator[tuple[str, str | None]]:
        """Yield each file under `traces`, with the id that its name gives if it is a JSON file.

        A pack is given the id of its group's `group.json`.
        """
        traces = self.path / "traces"
        for parent, _, names in sorted(os.walk(traces)):
            prefix = "".join(f"{part}/" for part in Path(parent).relative_to(traces).parts)
            for name in sorted(name for name in names if not name.startswith(".")):
                stem = "group" if name == f"{_PACK}.json" else name.removesuffix(".json")
                found = "/".join(map(_unescaped, (prefix + stem).split("/")))
                yield f"{parent}{os.sep}{name}", None if stem == name else found

    def _text(self, name: str) -> str:
        if not re.fullmatch(r"[0-9a-f]{64}", name):
            raise ValueError(f"{name!r:.40} is not the hash of a value")
        path = self.value_path(name)
        try:
            text: str = read_versioned(path, VALUE_FORMAT, lambda data: required(data, "text", str))
        except UsageError as error:
            raise ValueError(f"its value {path} is missing or unreadable") from error
        if text_hash(text) != name:
            raise ValueError(f"its value {path} has been changed")
        return text

    def _trace_path(self, name: str) -> Path:
        if "\\" in name or ":" in name or {"", ".", ".."} & set(name.split("/")):
            raise UsageError(f"{name!r} is not a valid id in {self.path}. Restore the folder.")
        plain = self.path / f"traces/{name}.json"
        escaped = _DEVICE.sub(_ESCAPE, name)
        # The first release did not escape these names.
        if escaped == name or (os.name != "nt" and plain.exists()):
            return plain
        return self.path / f"traces/{escaped}.json"


def _unescaped(part: str) -> str:
    return part[1:] if part.startswith(_ESCAPE) and _DEVICE.match(part[1:]) else part


def _packed(path: Path) -> dict[str, RunRecord]:
    try:
        found = path.stat()
    except OSError:
        return {}
    return _read_pack(path, (found.st_ino, found.st_mtime_ns, found.st_size))


@lru_cache(maxsize=4)
def _read_pack(path: Path, stamp: object) -> dict[str, RunRecord]:
    """`stamp` changes with the file, so that the cache never answers for an earlier one."""

    def refuse(name: str) -> str:
        raise ValueError("a pack holds all of its values itself")

    def decode(data: Json) -> dict[str, RunRecord]:
        records = map(RunRecord.from_json, required(unshare(data, refuse), "runs", list))
        return {record.id: record for record in records}

    return read_versioned(path, PACK_FORMAT, decode)


def _require_id(path: Path, found: str, expected: str) -> None:
    if found != expected:
        raise UsageError(f"{path} holds {found!r}, not {expected!r}. Restore the right file.")
