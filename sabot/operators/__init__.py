"""Faults, and the sites at which they are planted.

The functions here plant one by hand, on any callable or tool. Adapters plant the same faults from
outside a pipeline.
"""

from sabot.operators.wrappers import (
    false_success,
    has_fired,
    message_alteration,
    model_downgrade,
    silent_noop,
    stale_context,
    tool_lie,
)

__all__ = [
    "false_success",
    "has_fired",
    "message_alteration",
    "model_downgrade",
    "silent_noop",
    "stale_context",
    "tool_lie",
]
