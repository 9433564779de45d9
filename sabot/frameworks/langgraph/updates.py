"""What a node says in a state update, as opposed to the history that it passes along."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langgraph.types import Command

from sabot.runtime.step import Envelope


def describe_state(state: Any) -> Any:
    """Reduce messages to their content; ids and metadata differ between identical runs."""
    if isinstance(state, BaseMessage):
        return {"role": state.type, "content": state.content}
    if isinstance(state, list | tuple):
        return [describe_state(item) for item in state]
    if isinstance(state, dict):
        return {key: describe_state(value) for key, value in state.items()}
    return state


def _last_message(value: Any) -> BaseMessage | None:
    last = value[-1] if isinstance(value, list) and value else value
    return last if isinstance(last, BaseMessage) else None


def _is_commands(update: Any) -> bool:
    """Whether a node returned several updates, as the model node of `create_agent` does."""
    return isinstance(update, list | tuple) and any(isinstance(part, Command) for part in update)


def _read(update: Any) -> Any:
    """Drop tool results and earlier turns: altering those too would forge the evidence."""
    if _is_commands(update):
        each = [said for said in map(_read, update) if isinstance(said, dict)]
        return {key: part for said in each for key, part in said.items()}
    if isinstance(update, Command):
        return _read(update.update)
    if isinstance(update, dict):
        parts = {key: _read(value) for key, value in update.items()}
        return {key: part for key, part in parts.items() if part is not None}
    if message := _last_message(update):
        return None if message.type == "tool" else message.content
    return update


def _write(update: Any, said: Any) -> Any:
    if _is_commands(update):
        return _write_each(update, said)
    if isinstance(update, Command):
        return dataclasses.replace(update, update=_write(update.update, said))
    if isinstance(update, dict) and isinstance(said, dict):
        return update | {key: _write(update.get(key), part) for key, part in said.items()}
    if message := _last_message(update):
        changed = message.model_copy(update={"content": said})
        return [*update[:-1], changed] if isinstance(update, list) else changed
    return said


def _write_each(updates: Sequence[Any], said: dict[str, Any]) -> list[Any]:
    """Put each key back into the last update that has it, from which it was read."""
    left, written = dict(said), []
    for update in reversed(updates):
        held = _read(update)
        own = {key: left.pop(key) for key in held if key in left} if isinstance(held, dict) else {}
        written.append(_write(update, own) if own else update)
    return written[::-1]


def _chooses_route(update: Any) -> bool:
    parts = update if _is_commands(update) else [update]
    return any(isinstance(part, Command) and bool(part.goto) for part in parts)


def update_of(state: Any) -> Envelope:
    """The envelope of a node that was given `state`."""

    def holds_messages(key: str) -> bool:
        held = state.get(key) if isinstance(state, dict) else getattr(state, key, None)
        return key == "messages" or (isinstance(held, list) and _last_message(held) is not None)

    def write(update: Any, said: Any) -> Any:
        if update is None and isinstance(said, dict):
            update = {key: [AIMessage("")] for key in said if holds_messages(key)}
        return _write(update, said)

    return Envelope(_read, write, _chooses_route)
