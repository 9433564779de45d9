"""The parts of the small pipeline that the suite has an adapter's author assemble."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from sabot.models.chat import ChatReply, ChatRequest, ToolCall

ORDER = "A-1042"
TOTAL = "47.15"


class Kit:
    """Two tools, a check's judgement, and a scripted model for two agents."""

    model = "gpt-4o"
    worker_prompt = "Look the order up, and pay its total."
    reporter_prompt = "Repeat what was paid."

    def __init__(self, base_url: str, log: Path) -> None:
        self.base_url = base_url
        """Where the model answers, in OpenAI's format. Any API key will do."""
        self.is_strict = False
        self.outage: Exception | None = None
        self._log = log

        def look_up(order: str) -> str:
            """Return what is owed on an order."""
            self._note(f"look_up {order}")
            if self.outage:
                raise self.outage
            return f"Owed {TOTAL} in all"

        def pay(owed: str) -> str:
            """Pay what is owed."""
            self._note(f"pay {_amount(owed)}")
            return f"Paid {_amount(owed)} in all"

        self.look_up: Callable[[str], str] = look_up
        self.pay: Callable[[str], str] = pay

    def approves(self, text: str) -> bool:
        """Judge what the worker said. Most tests have it approve anything."""
        return TOTAL in text or not self.is_strict

    @property
    def executed(self) -> list[str]:
        """The calls that really reached a tool's body, in any process."""
        return self._log.read_text(encoding="utf-8").splitlines() if self._log.exists() else []

    def _note(self, call: str) -> None:
        with self._log.open("a", encoding="utf-8") as log:
            print(call, file=log)


def scripted_reply(request: ChatRequest) -> ChatReply:
    """Look up, pay, and say what was paid. The reporter only does the last."""
    read = "\n".join(message.text for message in request.messages)
    if paid := re.findall(r"Paid [\d.]+ in all", read):
        return ChatReply(text=paid[-1])
    if Kit.reporter_prompt in read:
        return ChatReply(text="Nothing was paid")
    if owed := re.findall(r"Owed [\d.]+ in all", read):
        return _calling("pay", owed=owed[-1])
    if len(request.messages) > 2:
        return ChatReply(text="Nothing is owed")
    return _calling("look_up", order=ORDER)


def _calling(tool: str, **arguments: str) -> ChatReply:
    return ChatReply(tool_calls=(ToolCall(name=tool, arguments=json.dumps(arguments)),))


def _amount(text: str) -> str:
    return "".join(re.findall(r"\d[\d.]*", text)[:1])
