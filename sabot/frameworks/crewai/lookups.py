"""A crew's knowledge and its memory, as lookups."""

import inspect
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from crewai.flow.persistence.base import FlowPersistence
from crewai.knowledge.knowledge import Knowledge

from sabot.runtime.live import LiveRun
from sabot.runtime.lookup import InterceptedLookup, items_by, loading_state
from sabot.runtime.seams import Seams
from sabot.values import as_text


def install(seams: Seams) -> None:
    seams.intercept_subclasses(FlowPersistence, {"load_state": loading_state})
    for method in ("query", "aquery"):
        if hasattr(Knowledge, method):
            seams.intercept_attribute(Knowledge, method, _search)
    if find_spec("crewai.memory.unified_memory"):
        seams.when_imported("crewai.memory.unified_memory", _install_memory)
    else:
        seams.intercept("crewai.memory.memory:Memory.search", _search, takes=("query",))


def _install_memory(seams: Seams) -> None:
    seams.intercept("crewai.memory.unified_memory:Memory.recall", _search, takes=("query",))


def _search(
    run: LiveRun, original: Callable[..., Any], source: Any, /, *args: Any, **kwargs: Any
) -> Any:
    query = args[0] if args else kwargs.get("query")
    kind: Any = "retriever" if isinstance(source, Knowledge) else "memory"
    lookup = InterceptedLookup(run, kind, source, query, items_by(_content_of, _with_content))
    call = lookup.acall if inspect.iscoroutinefunction(original) else lookup.call
    return call(lambda: original(source, *args, **kwargs))


def _content_of(found: Any) -> Any:
    return found.get("content") if isinstance(found, dict) else found.record.content


def _with_content(found: Any, content: Any) -> Any:
    change = {"content": as_text(content)}
    if isinstance(found, dict):
        return found | change
    return found.model_copy(update={"record": found.record.model_copy(update=change)})
