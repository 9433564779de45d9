"""What an agent's items tell their next reader: its own words, and its tools' results."""

import copy
from collections.abc import Sequence
from typing import Any

from agents import ItemHelpers, MessageOutputItem, ToolCallOutputItem

from sabot.runtime.blame import adapter_code


@adapter_code
def texts_of(items: Sequence[Any], agent: str) -> list[str]:
    return [text for item in items if (text := _text(item, agent))]


@adapter_code
def with_texts(items: Sequence[Any], agent: str, texts: Any) -> list[Any]:
    """Put each text in the place that `texts_of` read it from. Places left over become empty."""
    left = iter(texts if isinstance(texts, list) else [texts])
    return [saying(item, str(next(left, ""))) if _text(item, agent) else item for item in items]


def saying(item: Any, text: str) -> Any:
    changed = copy.copy(item)
    if isinstance(item, MessageOutputItem):
        part = item.raw_item.content[0].model_copy(update={"text": text})
        changed.raw_item = item.raw_item.model_copy(update={"content": [part]})
    else:
        changed.raw_item = {**item.raw_item, "output": text}
    return changed


def _text(item: Any, agent: str) -> str | None:
    if not isinstance(item, MessageOutputItem | ToolCallOutputItem) or item.agent.name != agent:
        return None
    if isinstance(item, MessageOutputItem):
        return str(ItemHelpers.text_message_output(item))
    output = item.raw_item.get("output") if isinstance(item.raw_item, dict) else None
    return output if isinstance(output, str) else None
