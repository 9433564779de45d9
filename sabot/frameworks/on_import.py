"""Attaching to whichever frameworks a pipeline imports, whenever it does."""

import builtins
import sys
import threading
from typing import Any

from sabot.errors import UsageError
from sabot.frameworks import mcp
from sabot.frameworks.attach import attached
from sabot.runtime.seams import ChangedSeamError, Seams

_ADAPTERS = {
    "langgraph": "langgraph",
    "langchain_core": "langgraph",
    "crewai": "crewai",
    "autogen_core": "autogen",
    "autogen_agentchat": "autogen",
    "mcp": "mcp",
}


def loaded_frameworks() -> list[str]:
    return sorted({_ADAPTERS[package] for package in _ADAPTERS if package in sys.modules} - {"mcp"})


def attach_on_import(seams: Seams) -> None:
    """Attach to what is loaded now, and to the rest as soon as an import statement has loaded it.

    Importing every installed framework up front would cost seconds in each worker.
    """
    waiting = dict(_ADAPTERS)
    lock = threading.RLock()
    original = builtins.__import__

    def attach_loaded() -> None:
        with lock:
            due = {adapter for package, adapter in waiting.items() if package in sys.modules}
            later = {package: adapter for package, adapter in waiting.items() if adapter not in due}
            waiting.clear()  # An adapter's own imports must start no other.
            try:
                for adapter in sorted(due):
                    _attach(seams, adapter)
            finally:
                waiting.update(later)

    def importing(name: str, *args: Any, **kwargs: Any) -> Any:
        module = original(name, *args, **kwargs)
        if sys.modules.keys().isdisjoint(tuple(waiting)) or _is_importing(sys._getframe()):
            return module
        # Python itself has waited for any other thread that was importing this very package.
        asked_for_it = name.partition(".")[0] in waiting
        if asked_for_it or not any(map(_is_importing, sys._current_frames().values())):
            attach_loaded()
        return module

    attach_loaded()
    seams.replace(builtins, "__import__", importing)


def _is_importing(frame: Any) -> bool:
    """Whether a thread is within a framework's own import, when it is only half there."""
    while frame:
        if frame.f_code.co_name == "_find_and_load":  # The import system's own function.
            name = str(frame.f_locals.get("name"))
            if name.partition(".")[0] in _ADAPTERS or name.startswith("sabot.frameworks."):
                return True
        frame = frame.f_back
    return False


def _attach(seams: Seams, adapter: str) -> None:
    if adapter != "mcp":
        seams.enter_context(attached(adapter))
        return
    try:
        mcp.install(seams)
    except ChangedSeamError as error:
        raise UsageError(f"This version of mcp is not supported: {error}. Use 1.30.") from error
