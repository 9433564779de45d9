"""What the adapter for a framework is written with. Importing this imports no framework."""

from sabot.frameworks.conversation import (
    Conversation,
    Finished,
    Paused,
    SimpleTarget,
    Target,
    blocking,
    refuse_unused,
)
from sabot.frameworks.framework import Framework
from sabot.frameworks.names import expect_schema, expect_tool
from sabot.runtime.check import InterceptedCheck
from sabot.runtime.live import LiveRun, acting_as, current_agent
from sabot.runtime.lookup import InterceptedLookup
from sabot.runtime.pause import Pause
from sabot.runtime.route import routed
from sabot.runtime.seams import Seams
from sabot.runtime.step import Envelope, InterceptedStep
from sabot.runtime.tool_call import InterceptedTool
from sabot.trace import ActMapping, Rule

__all__ = [
    "ActMapping",
    "Conversation",
    "Envelope",
    "Finished",
    "Framework",
    "InterceptedCheck",
    "InterceptedLookup",
    "InterceptedStep",
    "InterceptedTool",
    "LiveRun",
    "Pause",
    "Paused",
    "Rule",
    "Seams",
    "SimpleTarget",
    "Target",
    "acting_as",
    "blocking",
    "current_agent",
    "expect_schema",
    "expect_tool",
    "refuse_unused",
    "routed",
]
