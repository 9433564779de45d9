"""The adapter for the OpenAI Agents SDK."""

import sys
from typing import Any

from sabot.frameworks.conversation import SimpleTarget, Target
from sabot.frameworks.framework import Framework
from sabot.frameworks.openai_agents.target import RunnerDialogue, request_of
from sabot.runtime.seams import Seams, is_instance


class OpenAIAgents(Framework):
    name = "openai-agents"
    # Many projects have an `agents` module of their own.
    packages = ("agents.function_schema",)
    environment = {"OPENAI_AGENTS_DISABLE_TRACING": "1"}
    priority = -4

    def attach(self, seams: Seams) -> None:
        seams.when_imported("agents", self.install)

    def install(self, seams: Seams) -> None:
        if self.packages[0] not in sys.modules:
            return
        from sabot.frameworks.openai_agents import checks, connections, pauses, steps, tools

        for part in (checks, connections, pauses, steps, tools):
            part.install(seams)

    def target(self, obj: Any) -> Target | None:
        if is_instance(obj, "agents:Agent"):
            return SimpleTarget(lambda case: RunnerDialogue(obj, case))
        return None

    def answer(self, result: Any) -> Any:
        if not is_instance(result, "agents.result:RunResultBase"):
            return None
        if result.interruptions:
            return list(map(request_of, result.interruptions))
        return "" if result.final_output is None else result.final_output

    def tool_name(self, obj: Any) -> str | None:
        return obj.name if is_instance(obj, "agents:FunctionTool", "agents:CustomTool") else None
