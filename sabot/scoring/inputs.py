"""The files that a user can give to change what is scored, and how."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from sabot.errors import UsageError
from sabot.files import read_json
from sabot.trace import ActMapping
from sabot.trace.fields import Json, read_versioned, required

ADAPTER_FORMAT = "sabot.adapter/1"


def read_seeds(path: Path) -> list[int]:
    """Read the seeds of a file like those in `seeds/`."""
    data = read_json(path)
    seeds = data.get("seeds") if isinstance(data, dict) else None
    if not isinstance(seeds, list) or not seeds or any(type(seed) is not int for seed in seeds):
        raise UsageError(f'{path} is not a seeds file. It needs a list such as "seeds": [11, 12].')
    return seeds


def read_mappings(paths: Iterable[Path]) -> dict[str, ActMapping]:
    """Read files like those in `adapters/`, into a mapping for each row that they name."""
    files = (read_versioned(path, ADAPTER_FORMAT, _by_row) for path in paths)
    return {row: mapping for rows in files for row, mapping in rows.items()}


def _by_row(data: Json) -> dict[str, ActMapping]:
    framework, native = required(data, "framework", str), _mapping(required(data, "native", dict))
    configs = required(data, "configs", dict).items()
    return {f"{framework}/{config}": _mapping(mapping) + native for config, mapping in configs}


def _mapping(data: Json) -> ActMapping:
    mapping = ActMapping.from_json(data)
    if unknown := sorted(set(data) - set(vars(mapping))):
        raise ValueError(f"a mapping has the unknown key {unknown[0]!r}")
    return mapping
