"""The seams of AutoGen AgentChat."""

from autogen_core.models import ChatCompletionClient
from autogen_core.tools import Workbench

from sabot.frameworks.autogen import agents, models, teams, tools
from sabot.runtime.seams import Seams

_GROUP_CHAT = "autogen_agentchat.teams._group_chat"
_MANAGER = f"{_GROUP_CHAT}._base_group_chat_manager:BaseGroupChatManager"
_ORCHESTRATOR = f"{_GROUP_CHAT}._magentic_one._magentic_one_orchestrator:MagenticOneOrchestrator"


def install(seams: Seams) -> None:
    seams.intercept("autogen_core.tools:BaseTool.run_json", tools.run_json, takes=("args",))
    seams.intercept(
        "autogen_core.tools:BaseStreamTool.run_json_stream", tools.run_json_stream, takes=("args",)
    )
    seams.intercept_subclasses(Workbench, {"call_tool": tools.call_tool})
    seams.intercept_subclasses(ChatCompletionClient, {"create": models.create})
    seams.intercept("autogen_agentchat.teams:BaseGroupChat.run_stream", teams.survey)
    seams.intercept(f"{_MANAGER}.on_message_impl", teams.manage)
    seams.intercept(f"{_MANAGER}._signal_termination", teams.stop, takes=("message",))
    seams.intercept(f"{_ORCHESTRATOR}._log_message", teams.log, takes=("log_message",))
    agents.intercept_every_agent_class(seams)
