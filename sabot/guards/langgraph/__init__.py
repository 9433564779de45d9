"""Guards in LangGraph: a node of their own after any node, or middleware for `create_agent`."""

from typing import TYPE_CHECKING, Any

from sabot.guards.langgraph.node import add_guards

if TYPE_CHECKING:
    from sabot.guards.langgraph.middleware import GuardMiddleware

__all__ = ["GuardMiddleware", "add_guards"]


def __getattr__(name: str) -> Any:
    # Middleware needs the `langchain` package, which a bare graph does not.
    if name == "GuardMiddleware":
        from sabot.guards.langgraph.middleware import GuardMiddleware

        return GuardMiddleware
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
