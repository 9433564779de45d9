"""Teams and single agents as targets."""

from typing import Any

from sabot.errors import UsageError
from sabot.frameworks.conversation import Conversation, Finished, SimpleTarget, Target
from sabot.runtime.seams import is_instance


def target_for(obj: Any) -> Target | None:
    if is_instance(obj, "autogen_agentchat.base:Team", "autogen_agentchat.base:ChatAgent"):
        return SimpleTarget(lambda case: TeamConversation(obj))
    return None


class TeamConversation(Conversation):
    def __init__(self, team: Any) -> None:
        self._team = team

    async def send(self, turn: Any) -> Finished:
        return Finished(await self._team.run(task=_task(turn)))


def _task(turn: Any) -> str | None:
    if isinstance(turn, dict) and turn.keys() == {"task"}:
        turn = turn["task"]
    if turn is not None and not isinstance(turn, str):
        raise UsageError("A team takes its task as text. Give --input as text, and not as JSON.")
    return turn
