"""The adapter for AutoGen AgentChat, and for `autogen_core` with or without it."""

from typing import Any

from sabot.frameworks.autogen import install, target
from sabot.frameworks.catalogue import load_adapter
from sabot.frameworks.conversation import Target
from sabot.frameworks.framework import Framework
from sabot.runtime.seams import Seams, is_instance


class AutoGen(Framework):
    name = "autogen"
    packages = ("autogen_core", "autogen_agentchat")
    mapping = load_adapter(name).native
    check_signals = ("ledger",)
    priority = -2

    def attach(self, seams: Seams) -> None:
        seams.when_imported("autogen_core", install.core)
        seams.when_imported("autogen_agentchat", install.agentchat)

    def target(self, obj: Any) -> Target | None:
        return target.target_for(obj)

    def answer(self, result: Any) -> Any:
        if not is_instance(result, "autogen_agentchat.base:TaskResult"):
            return None
        spoken = (message for message in result.messages if hasattr(message, "to_model_message"))
        return [{"role": m.source, "content": getattr(m, "content", None)} for m in spoken]

    def tool_name(self, obj: Any) -> str | None:
        return obj.name if is_instance(obj, "autogen_core.tools:BaseTool") else None
