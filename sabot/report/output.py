"""Filling a template, and saving the result."""

from functools import cache
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from sabot.errors import UsageError
from sabot.files import write_atomically
from sabot.report import words
from sabot.scoring.table import count, show


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("sabot.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        show=show,
        counted=count,
        number="{:,}".format,
        name_parts=words.name_parts,
        shortened=words.shortened,
        operator_description=words.operator_description,
    )
    environment.globals["link"] = _link
    return environment


def _link(**state: object) -> str:
    """The address of a cell, or of the list under some filters."""
    return "#" + urlencode({key: words.legible(str(value)) for key, value in state.items()})


def save(path: Path, text: str) -> None:
    path, content = Path(path), words.legible(text).encode()
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(content)  # Such as /dev/stdout, which must not be replaced.
        else:
            write_atomically(path, content)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
