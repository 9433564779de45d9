"""The adapter for Pydantic AI."""

from typing import Any

from sabot.frameworks.conversation import Target
from sabot.frameworks.framework import Framework
from sabot.frameworks.pydantic_ai.target import request_of, target_for
from sabot.runtime.seams import Seams, is_instance


class PydanticAI(Framework):
    name = "pydantic-ai"
    packages = ("pydantic_ai",)
    environment = {"PYDANTIC_AI_NO_BANNER": "1", "PYDANTIC_AI_NO_VERSION_CHECK": "1"}
    priority = -4

    def install(self, seams: Seams) -> None:
        from sabot.frameworks.pydantic_ai import checks, graphs, pauses, steps, tools

        for part in (checks, graphs, pauses, steps, tools):
            part.install(seams)

    def target(self, obj: Any) -> Target | None:
        return target_for(obj)

    def answer(self, result: Any) -> Any:
        if is_instance(result, "pydantic_ai:DeferredToolRequests"):
            return [request_of(call) for call in (*result.approvals, *result.calls)]
        if not is_instance(result, "pydantic_ai:AgentRunResult"):
            return None
        return self.answer(result.output) or ("" if result.output is None else result.output)

    def tool_name(self, obj: Any) -> str | None:
        return obj.name if is_instance(obj, "pydantic_ai:Tool") else None
