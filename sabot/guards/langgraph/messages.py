"""What the two LangGraph forms share: reading a conversation, and acting on a ruling."""

from collections.abc import Sequence
from dataclasses import replace

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from sabot.guards.guard import Ruling
from sabot.guards.work import ToolUse, Work

STRUCTURED = "structured_response"
"""A key of a tool message's metadata, which says that its call was the agent's answer."""

_OBJECTOR = "guards"
_STRUCTURED_RECEIPT = "Returning structured response:"


def objection(reason: str) -> HumanMessage:
    return HumanMessage(reason, name=_OBJECTOR)


def this_turn(messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
    """The messages since the user last spoke."""
    spoke = [at for at, message in enumerate(messages) if _is_request(message)]
    return messages[spoke[-1] + 1 :] if spoke else messages


def objections_in(messages: Sequence[BaseMessage]) -> list[int]:
    return [at for at, message in enumerate(messages) if _is_objection(message)]


def read_messages(messages: Sequence[BaseMessage]) -> Work:
    turn = this_turn(messages)
    earlier = messages[: len(messages) - len(turn)]
    attempt = turn[max(objections_in(turn), default=0) :]
    tools = tool_uses(turn)
    result: object = str(messages[-1].text) if messages else None
    if turn and _is_structured_answer(turn[-1]):
        # Among the tools' results, the answer would be its own source.
        result, tools = tools[-1].arguments, [use for use in tools if use.name != tools[-1].name]
    return Work(
        result,
        tools=tools,
        context=[
            str(message.text)
            for message in earlier
            if not isinstance(message, AIMessage) and not _is_objection(message)
        ],
        served=[served_by(message) for message in attempt if isinstance(message, AIMessage)],
    )


def tool_uses(messages: Sequence[object]) -> list[ToolUse]:
    """Where a result's call is not among the messages, its id keeps it apart from the others."""
    arguments = {
        call["id"]: call["args"]
        for message in messages
        if isinstance(message, AIMessage)
        for call in message.tool_calls
    }
    return [
        ToolUse(
            message.name or "",
            arguments.get(message.tool_call_id, {"tool_call_id": message.tool_call_id}),
            str(message.text),
            message.status == "error",
        )
        for message in messages
        if isinstance(message, ToolMessage)
    ]


def served_by(message: BaseMessage) -> str | None:
    return message.response_metadata.get("model_name") or message.response_metadata.get("model")


def enforce(ruling: Ruling) -> str | None:
    """As `Ruling.enforce`, but an escalation interrupts the graph. Resume with True to go on."""
    if ruling.act != "escalate":
        return ruling.enforce()
    try:
        answer = interrupt(ruling.reason)
    except GraphInterrupt:
        ruling.announce()
        raise
    if answer is True:
        return None
    findings = [(replace(guard, then="block"), finding) for guard, finding in ruling.findings]
    refusing = [replace(guard, then="block") for guard in ruling.stopped_by]
    return Ruling("block", findings, refusing).enforce()


def _is_structured_answer(message: BaseMessage) -> bool:
    marked = STRUCTURED in message.response_metadata or message.text.startswith(_STRUCTURED_RECEIPT)
    return marked and isinstance(message, ToolMessage)


def _is_objection(message: BaseMessage) -> bool:
    return isinstance(message, HumanMessage) and message.name == _OBJECTOR


def _is_request(message: BaseMessage) -> bool:
    return isinstance(message, HumanMessage) and not _is_objection(message)
