"""The run folder's layout, and reading it.

```
manifest.json
traces/<group id>/group.json
traces/<run id>.json               a baseline or a cell
traces/<run id>.checks-off.json    the same run with every check forced to approve
```
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sabot.errors import UsageError
from sabot.trace.fields import read_versioned
from sabot.trace.manifest import GROUP_FORMAT, MANIFEST_FORMAT, Group, Manifest
from sabot.trace.record import RUN_FORMAT, RunRecord


def checks_off_id(run_id: str) -> str:
    return f"{run_id}.checks-off"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def manifest_path(self) -> Path:
        return self.path / "manifest.json"

    def group_path(self, group_id: str) -> Path:
        return self._trace_path(f"{group_id}/group")

    def run_path(self, run_id: str) -> Path:
        return self._trace_path(run_id)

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
            return None
        record = read_versioned(path, RUN_FORMAT, RunRecord.from_json)
        _require_id(path, record.id, run_id)
        return record

    def _trace_path(self, name: str) -> Path:
        if "\\" in name or ":" in name or {"", ".", ".."} & set(name.split("/")):
            raise UsageError(f"{name!r} is not a valid id in {self.path}. Restore the folder.")
        return self.path / f"traces/{name}.json"


def _require_id(path: Path, found: str, expected: str) -> None:
    if found != expected:
        raise UsageError(f"{path} holds {found!r}, not {expected!r}. Restore the right file.")
