"""The tool calls made inside a node, carried to the guards that follow it.

They travel in a channel of their own, so that the node's update stays as it was. The channel is
checkpointed, which an escalation needs, and it lasts one step, so no call reaches a later turn.
"""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import merge_configs
from langgraph.pregel._read import ChannelRead
from langgraph.pregel._write import ChannelWrite, ChannelWriteEntry
from langgraph.types import Command

from sabot.guards.work import ToolUse, as_text, parse_arguments


def with_own_context(node: Runnable[Any, Any]) -> Runnable[Any, Any]:
    """Wrap a node so that the agents which it calls inherit the callbacks in its config."""

    def run(state: Any, config: RunnableConfig) -> Any:
        return node.invoke(state, config)

    async def arun(state: Any, config: RunnableConfig) -> Any:
        return await node.ainvoke(state, config)

    return RunnableLambda(run, arun)


def noting_calls(node: Runnable[Any, Any], channel: str) -> Runnable[Any, Any]:
    """Wrap a node so that it sends its calls on, after those of the attempts that were refused."""
    inner = with_own_context(node)

    def run(state: Any, config: RunnableConfig) -> Any:
        listener = _ToolListener()
        update = inner.invoke(state, merge_configs(config, {"callbacks": [listener]}))
        send_calls(config, channel, [*receive_calls(config, channel), *listener.calls])
        return update

    async def arun(state: Any, config: RunnableConfig) -> Any:
        listener = _ToolListener()
        update = await inner.ainvoke(state, merge_configs(config, {"callbacks": [listener]}))
        send_calls(config, channel, [*receive_calls(config, channel), *listener.calls])
        return update

    return RunnableLambda(run, arun)


def send_calls(config: RunnableConfig, channel: str, calls: Sequence[ToolUse]) -> None:
    if calls:
        ChannelWrite.do_write(config, [ChannelWriteEntry(channel, [vars(call) for call in calls])])


def receive_calls(config: RunnableConfig, channel: str) -> list[ToolUse]:
    received = ChannelRead.do_read(config, select=[channel]).get(channel, ())
    return [ToolUse(**call) for call in received]


class _ToolListener(BaseCallbackHandler):
    run_inline = True

    def __init__(self) -> None:
        self.calls: list[ToolUse] = []
        self._started: dict[UUID, tuple[str, dict[str, Any]]] = {}

    def on_tool_start(
        self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **kwargs: Any
    ) -> None:
        given = kwargs.get("inputs")
        arguments = {"input": input_str} if given is None else parse_arguments(as_text(given))
        self._started[run_id] = serialized["name"], arguments

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if isinstance(output, Command) and isinstance(output.update, dict):
            output = (output.update.get("messages") or [output.update])[-1]
        if isinstance(output, ToolMessage):
            self._note(run_id, str(output.text), failed=output.status == "error")
        else:
            self._note(run_id, as_text(output), failed=False)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._note(run_id, f"{type(error).__name__}: {error}", failed=True)

    def _note(self, run_id: UUID, result: str, *, failed: bool) -> None:
        self.calls.append(ToolUse(*self._started.pop(run_id), result, failed))
