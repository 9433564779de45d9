"""The adapter for LangGraph, and for `langchain_core` with or without it."""

from typing import Any

from sabot.frameworks.catalogue import load_adapter
from sabot.frameworks.conversation import Target
from sabot.frameworks.framework import Framework
from sabot.frameworks.langgraph import install, lookups, schemas, target
from sabot.runtime.seams import Seams, is_instance

_MESSAGE = "langchain_core.messages.base:BaseMessage"


class LangGraph(Framework):
    name = "langgraph"
    packages = ("langchain_core", "langgraph.graph")
    environment = dict.fromkeys(
        ("LANGCHAIN_TRACING_V2", "LANGSMITH_TRACING", "LANGSMITH_TRACING_V2"), "false"
    )
    mapping = load_adapter(name).native
    priority = -3

    def attach(self, seams: Seams) -> None:
        seams.when_imported("langchain_core", install.core)
        seams.when_imported("langgraph.pregel", install.runner)
        seams.when_imported("langgraph.graph", install.branches)
        seams.when_imported("langchain_core.retrievers", lookups.retrievers)
        seams.when_imported("langchain_core.vectorstores.base", lookups.vector_stores)
        seams.when_imported("langgraph.store.base", lookups.stores)
        schemas.attach(seams)

    def target(self, obj: Any) -> Target | None:
        return target.target_for(obj)

    def answer(self, result: Any) -> Any:
        if is_instance(result, _MESSAGE):
            return result.content
        if isinstance(result, list) and any(is_instance(item, _MESSAGE) for item in result):
            return [_spoken(item) if is_instance(item, _MESSAGE) else item for item in result]
        if isinstance(result, dict) and target.INTERRUPTS in result:
            return {key: part for key, part in result.items() if key != target.INTERRUPTS} or None
        return None

    def tool_name(self, obj: Any) -> str | None:
        return obj.name if is_instance(obj, "langchain_core.tools.base:BaseTool") else None


def _spoken(message: Any) -> dict[str, Any]:
    return {"role": message.type, "content": message.content}
