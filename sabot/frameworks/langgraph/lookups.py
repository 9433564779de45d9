"""Retrievers, vector stores and the long-term store, as lookups."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

from sabot.runtime.live import LiveRun
from sabot.runtime.lookup import InterceptedLookup, items_by
from sabot.runtime.seams import Hook, Seams
from sabot.runtime.step import Envelope
from sabot.values import as_text

_SEARCHES = (
    "similarity_search",
    "similarity_search_by_vector",
    "similarity_search_with_score",
    "similarity_search_with_relevance_scores",
    "max_marginal_relevance_search",
)


def retrievers(seams: Seams) -> None:
    hook = _hook("retriever", _DOCUMENTS)
    for method in ("invoke", "ainvoke"):
        seams.intercept(f"langchain_core.retrievers:BaseRetriever.{method}", hook, takes=("input",))


def vector_stores(seams: Seams) -> None:
    from langchain_core.vectorstores.base import VectorStore

    names = [f"{prefix}{name}" for name in _SEARCHES for prefix in ("", "a")]
    seams.intercept_subclasses(VectorStore, dict.fromkeys(names, _hook("retriever", _DOCUMENTS)))


def stores(seams: Seams) -> None:
    from langgraph.store.base import BaseStore

    one = _hook("memory", Envelope(lambda item: item and item.value, _with_value))
    many = _hook("memory", items_by(lambda item: item.value, _with_value))
    seams.intercept_subclasses(BaseStore, {"get": one, "aget": one})
    seams.intercept_subclasses(BaseStore, {"search": many, "asearch": many})


def _hook(kind: Any, envelope: Envelope) -> Hook:
    def hook(
        run: LiveRun, original: Callable[..., Any], source: Any, *args: Any, **kwargs: Any
    ) -> Any:
        query = args[0] if args else kwargs.get("input", kwargs.get("query"))
        lookup = InterceptedLookup(run, kind, source, query, envelope)
        call = lookup.acall if inspect.iscoroutinefunction(original) else lookup.call
        return call(lambda: original(source, *args, **kwargs))

    return hook


def _text_of(found: Any) -> Any:
    document = found[0] if isinstance(found, tuple) else found  # It may come with its score.
    return getattr(document, "page_content", document)


def _with_text(found: Any, text: Any) -> Any:
    if isinstance(found, tuple):
        return (_with_text(found[0], text), *found[1:])
    is_document = hasattr(found, "page_content")
    return found.model_copy(update={"page_content": as_text(text)}) if is_document else text


def _with_value(item: Any, value: Any) -> Any:
    if item is not None:
        item = copy.copy(item)
        item.value = value
    return item


_DOCUMENTS = items_by(_text_of, _with_text)
