"""The adapter for Google's Agent Development Kit."""

from typing import Any

from sabot.frameworks.adk.events import answer_in
from sabot.frameworks.adk.target import target_for
from sabot.frameworks.conversation import Target
from sabot.frameworks.framework import Framework
from sabot.runtime.seams import Seams, is_instance


class Adk(Framework):
    name = "adk"
    packages = ("google.adk",)
    priority = -6

    def install(self, seams: Seams) -> None:
        from sabot.frameworks.adk import callbacks, runner, steps, tools

        for part in (callbacks, runner, steps, tools):
            part.install(seams)

    def target(self, obj: Any) -> Target | None:
        return target_for(obj)

    def answer(self, result: Any) -> Any:
        return answer_in(result)

    def tool_name(self, obj: Any) -> str | None:
        return obj.name if is_instance(obj, "google.adk.tools.base_tool:BaseTool") else None
