"""Which files a clean run depends on, so that an edit to one stops a test from resuming."""

import builtins
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sabot.runtime.seams import Seams

_LIBRARIES = ("site-packages", "dist-packages")
_SYSTEM = tuple(
    f"{folder}{os.sep}"
    for folder in (Path(os.__file__).parent, Path(__file__).parents[1], "/dev", "/proc", "/sys")
)


class Reads:
    """Notes what is opened from now until the seams close."""

    def __init__(self, seams: Seams) -> None:
        self._read: set[str] = set()
        self._written: set[str] = set()
        for holder in (builtins, io):
            seams.intercept_attribute(holder, "open", self._open)

    def files(self) -> list[str]:
        """The modules and data, but no library, and nothing that the pipeline itself writes."""
        modules = list(sys.modules.values())  # A worker may have inherited some of them.
        sources = (getattr(module, "__dict__", {}).get("__file__") for module in modules)
        paths = self._read.union(file for file in sources if isinstance(file, str)) - self._written
        return sorted(
            path
            for path in paths
            if not any(part in path for part in _LIBRARIES) and not path.startswith(_SYSTEM)
        )

    def _open(self, _: object, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        given = dict(zip(("file", "mode"), args, strict=False)) | kwargs
        if isinstance(file := given.get("file"), str | os.PathLike):
            noted = self._written if set("wax") & set(given.get("mode", "")) else self._read
            noted.add(str(Path(os.fsdecode(file)).absolute()))
        return original(*args, **kwargs)
