"""Guards at named places of any pipeline, which itself stays as it is. `sabot fix` writes this.

    with guarding(graph, before_tool("pay", guards.sourced({"account": ["look_up"]}))) as guarded:
        guarded.invoke(request)

It watches through the adapters that `sabot test` uses, and plants nothing.
"""

from sabot.guarding.block import guarding
from sabot.guarding.posts import (
    after_model,
    after_step,
    after_tool,
    before_step,
    before_tool,
    on_return,
)

__all__ = [
    "after_model",
    "after_step",
    "after_tool",
    "before_step",
    "before_tool",
    "guarding",
    "on_return",
]
