"""The adapter for CrewAI."""

from typing import Any

from sabot.frameworks.catalogue import load_adapter
from sabot.frameworks.conversation import Target
from sabot.frameworks.crewai import target
from sabot.frameworks.framework import Framework
from sabot.frameworks.names import class_names, expect_schema, expect_tool, report_instances
from sabot.runtime.seams import Seams, is_instance

_TOOL = "crewai.tools.base_tool:BaseTool"
_STRUCTURED_TOOL = "crewai.tools.structured_tool:CrewStructuredTool"
_INSTRUCTOR = "crewai.utilities.internal_instructor:InternalInstructor"
_ANTHROPIC = "crewai.llms.providers.anthropic.completion:AnthropicCompletion"


class CrewAI(Framework):
    name = "crewai"
    packages = ("crewai",)
    environment = {
        "CREWAI_DISABLE_TELEMETRY": "true",
        "CREWAI_DISABLE_TRACKING": "true",
        "CREWAI_DISABLE_VERSION_CHECK": "true",
        "CREWAI_TRACING_ENABLED": "false",
        # Without it, the first run on a machine collects traces and waits to ask about them.
        "CREWAI_TESTING": "true",
    }
    storage_variables = ("CREWAI_STORAGE_DIR",)
    mapping = load_adapter(name).native
    check_signals = ("guardrail_*",)
    priority = -1

    def install(self, seams: Seams) -> None:
        from sabot.frameworks.crewai.install import install

        install(seams)
        for tool_class in (_TOOL, _STRUCTURED_TOOL):
            report_instances(seams, tool_class, lambda tool: [tool.name], expect_tool)
        report_instances(seams, _INSTRUCTOR, lambda made: class_names(made.model), expect_schema)
        report_instances(seams, _ANTHROPIC, lambda _: ["structured_output"], expect_schema)

    def target(self, obj: Any) -> Target | None:
        return target.target_for(obj)

    def answer(self, result: Any) -> Any:
        if not (type(result).__module__.startswith("crewai.") and hasattr(result, "raw")):
            return None
        outputs = getattr(result, "tasks_output", None) or [result]
        return [{"role": "assistant", "content": output.raw} for output in outputs]

    def tool_name(self, obj: Any) -> str | None:
        return obj.name if is_instance(obj, _TOOL) else None
