"""Files of JSON objects: an array of them, or one to a line."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from pydantic import ValidationError

from sabot.errors import UsageError
from sabot.json_stream import FilePlace, JsonStream


def read_objects(path: Path) -> Iterator[tuple[FilePlace, dict[str, Any]]]:
    """Yield each object with where it starts. The file may be gzipped, or UTF-16."""
    try:
        with _opened(path) as file:
            for place, value in JsonStream(file, path).records():
                if not isinstance(value, dict):
                    raise UsageError(f"{place}, is not a JSON object. Correct it or remove it.")
                yield place, value
    except UnicodeError as error:
        raise UsageError(f"{path} is not valid Unicode text. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read {path}: {cause}. Check the path and the file.") from error


def as_lines(objects: list[dict[str, Any]]) -> bytes:
    return "".join(f"{json.dumps(item)}\n" for item in objects).encode()


def faults(error: ValidationError) -> str:
    """Name the wrong fields, and quote none of their values."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:8]
    )


def _opened(path: Path) -> TextIO:
    with path.open("rb") as file:
        opener = gzip.open if file.read(2) == b"\x1f\x8b" else io.open
    with opener(path, "rb") as file:
        is_wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    text: TextIO = opener(path, "rt", encoding="utf-16" if is_wide else "utf-8")
    return text
