"""The seams of AutoGen, each patched once its own package is imported."""

from sabot.frameworks.names import expect_tool, report_instances
from sabot.runtime.lookup import loading_state
from sabot.runtime.seams import Hook, Seams

_GROUP_CHAT = "autogen_agentchat.teams._group_chat"
_MANAGER = f"{_GROUP_CHAT}._base_group_chat_manager:BaseGroupChatManager"
_SELECTOR = f"{_GROUP_CHAT}._selector_group_chat:SelectorGroupChatManager"
_ORCHESTRATOR = f"{_GROUP_CHAT}._magentic_one._magentic_one_orchestrator:MagenticOneOrchestrator"


def core(seams: Seams) -> None:
    import autogen_core.tools
    from autogen_core.memory import Memory
    from autogen_core.models import ChatCompletionClient

    from sabot.frameworks.autogen import lookups, models, tools

    tool = "autogen_core.tools:BaseTool"
    seams.require("autogen_core.tools:FunctionTool", "_func")
    seams.intercept(f"{tool}.run_json", tools.run_json, takes=("args",))
    report_instances(seams, tool, lambda made: [made.name], expect_tool)
    if hasattr(autogen_core.tools, "BaseStreamTool"):  # Since 0.6.2.
        streaming = "autogen_core.tools:BaseStreamTool.run_json_stream"
        seams.intercept(streaming, tools.run_json_stream, takes=("args",))
    seams.intercept_subclasses(autogen_core.tools.Workbench, {"call_tool": tools.call_tool})
    seams.intercept_subclasses(ChatCompletionClient, {"create": models.create})
    recalls: dict[str, Hook] = {"query": lookups.query, "update_context": lookups.update_context}
    seams.intercept_subclasses(Memory, recalls)


def agentchat(seams: Seams) -> None:
    from sabot.frameworks.autogen import agents, pauses, routes, teams

    team = "autogen_agentchat.teams:BaseGroupChat"
    seams.require(team, "_participants", "_participant_names")
    seams.require("autogen_agentchat.agents:AssistantAgent", "_tools")
    seams.require(_MANAGER, "_name", "_message_thread", "_participant_names")
    seams.intercept(f"{team}.run_stream", teams.survey)
    seams.intercept(f"{_MANAGER}.on_message_impl", teams.manage)
    seams.intercept(f"{_MANAGER}._signal_termination", teams.stop, takes=("message",))
    seams.intercept(f"{_ORCHESTRATOR}._log_message", teams.log, takes=("log_message",))
    seams.intercept(f"{team}.run_stream", pauses.starting, takes=("task",))
    seams.intercept(f"{_MANAGER}._signal_termination", pauses.stopping)
    proxy = "autogen_agentchat.agents:UserProxyAgent"
    seams.intercept(f"{proxy}._get_input", pauses.get_input, takes=("prompt",))
    seams.intercept(f"{team}.run_stream", routes.survey)
    seams.intercept(f"{_SELECTOR}.select_speaker", routes.select_speaker)
    for owner in (team, "autogen_agentchat.agents:AssistantAgent"):
        seams.intercept(f"{owner}.load_state", loading_state)
    agents.intercept_every_agent_class(seams)
