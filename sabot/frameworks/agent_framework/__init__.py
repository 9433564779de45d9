"""The adapter for Microsoft's Agent Framework."""

from typing import Any

from sabot.frameworks.agent_framework.messages import answer_in
from sabot.frameworks.agent_framework.target import target_for
from sabot.frameworks.conversation import Target
from sabot.frameworks.framework import Framework
from sabot.runtime.seams import Seams, is_instance


class AgentFramework(Framework):
    name = "agent-framework"
    packages = ("agent_framework",)
    environment = {"ENABLE_INSTRUMENTATION": "false", "AGENT_FRAMEWORK_USER_AGENT_DISABLED": "true"}
    priority = -5

    def install(self, seams: Seams) -> None:
        from sabot.frameworks.agent_framework import agents, checks, executors, pauses, tools

        for part in (agents, checks, executors, pauses, tools):
            part.install(seams)

    def target(self, obj: Any) -> Target | None:
        return target_for(obj)

    def answer(self, result: Any) -> Any:
        return answer_in(result)

    def tool_name(self, obj: Any) -> str | None:
        return obj.name if is_instance(obj, "agent_framework._tools:FunctionTool") else None
