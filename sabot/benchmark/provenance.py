"""What a wave's runs depend on: the versions, and a fingerprint of each file that shapes them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from sabot import __version__, guards
from sabot.adapters.attach import installed_version
from sabot.adapters.catalogue import load_adapter
from sabot.benchmark.matrix import Matrix
from sabot.benchmark.waves import wave_path
from sabot.errors import missing_extra
from sabot.files import read_text
from sabot.operators.catalogue import find_operator
from sabot.standard import standard_dir

_PIPELINES = Path(__file__).parent / "pipelines"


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
    for framework in matrix.frameworks:
        code = [_PIPELINES / "setup.py", *_PIPELINES.glob(f"{framework}*.py")]
        if matrix.wave.guards:
            code += [_PIPELINES / "guarded" / f"{name}.py" for name in ("guards", framework)]
        prints[f"the {framework} pipelines"] = _of_files(code)
    if matrix.wave.guards:
        prints["the guards' code"] = _of_files(Path(guards.__file__).parent.glob("*.py"))
    return prints | {f"the version of {name}": found for name, found in versions(matrix).items()}


def _of_files(paths: Iterable[Path]) -> str:
    return _of_text("\0".join(map(read_text, sorted(paths))))


def _of_text(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()[:16]}"
