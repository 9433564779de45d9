"""What a wave's runs depend on: the versions, and a fingerprint of all else that shapes them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from sabot import __version__
from sabot.benchmark.matrix import Matrix
from sabot.benchmark.waves import wave_path
from sabot.errors import missing_extra
from sabot.faults.catalogue import find_operator
from sabot.files import read_text
from sabot.frameworks.attach import installed_version
from sabot.frameworks.catalogue import load_adapter
from sabot.standard import standard_dir

PIPELINES_REVISION = 1
"""Raise it when a reference pipeline or one of its guards comes to behave differently.

The test that replays the published waves fails when that happens. A hash of their source would
also change when code is only moved, and would then forbid resuming a folder for no reason.
"""


def versions(matrix: Matrix) -> dict[str, str]:
    """Return the version of each package that the pipelines need, or say that one is missing."""
    found = {"sabot-harness": __version__}
    for framework in matrix.frameworks:
        for package in load_adapter(framework).pins:
            version = installed_version(package)
            if version is None:
                raise missing_extra("benchmark", f"The {framework} pipeline ({package})")
            found[package] = version
    return found


def fingerprints(matrix: Matrix) -> dict[str, str]:
    """Cover only what this matrix uses, so that a change elsewhere does not forbid resuming."""
    tasks = standard_dir("tasks")
    prints = {
        "the wave": str(matrix.wave.wave),
        "the registration": _of_files([wave_path(matrix.wave.wave)]),
        "the prompts": _of_files([tasks / "prompts.toml"]),
    }
    for task in matrix.tasks:
        prints[f"task {task}"] = _of_files((tasks / task).glob("*.toml"))
    for operator in matrix.operators:
        prints[f"operator {operator}"] = _of_text(find_operator(operator).model_dump_json())
    prints["the revision of the reference pipelines"] = str(PIPELINES_REVISION)
    return prints | {f"the version of {name}": found for name, found in versions(matrix).items()}


def _of_files(paths: Iterable[Path]) -> str:
    return _of_text("\0".join(map(read_text, sorted(paths))))


def _of_text(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()[:16]}"
