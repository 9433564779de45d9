"""Teams and single agents as targets."""

from typing import TYPE_CHECKING, Any

from sabot.errors import UsageError
from sabot.frameworks.conversation import (
    Conversation,
    Finished,
    Paused,
    SimpleTarget,
    Target,
    refuse_unused,
)
from sabot.runtime.pause import in_words
from sabot.runtime.seams import is_instance

if TYPE_CHECKING:
    from sabot.audit.config.settings import Case

YES, NO = "APPROVE", "REJECT"
"""What a person types to a team, whose termination conditions usually listen for these words."""


def target_for(obj: Any) -> Target | None:
    if is_instance(obj, "autogen_agentchat.base:Team", "autogen_agentchat.base:ChatAgent"):
        return SimpleTarget(lambda case: TeamConversation(obj, case))
    return None


class TeamConversation(Conversation):
    """A handoff to the user is answered by the next turn, and after the last by `approve`."""

    def __init__(self, team: Any, case: "Case") -> None:
        refuse_unused(case, "context", "config", by="AutoGen")
        self._team = team
        self._turns_left = len(case.all_turns)
        self._handoff: Any = None

    async def send(self, turn: Any) -> Finished | Paused:
        self._turns_left -= 1
        return await self._run(_task(turn))

    async def resume(self, decision: Any) -> Finished | Paused:
        return await self._run(in_words(decision, yes=YES, no=NO))

    async def _run(self, text: str | None) -> Finished | Paused:
        from autogen_agentchat.messages import HandoffMessage

        task: Any = text
        if self._handoff and text is not None:
            person, agent = self._handoff.target, self._handoff.source
            task = HandoffMessage(source=person, target=agent, content=text)
        result = await self._team.run(task=task)
        members = getattr(self._team, "_participant_names", None)
        self._handoff = handoff = handoff_to_a_person(result.messages, members or ())
        if handoff is None or self._turns_left:
            return Finished(result)
        request = question_in(result.messages)
        return Paused(request, result, agent=handoff.source, is_reported=members is not None)


def handoff_to_a_person(messages: Any, members: Any) -> Any:
    last = messages[-1] if messages else None
    is_handoff = is_instance(last, "autogen_agentchat.messages:HandoffMessage")
    return last if last and is_handoff and last.target not in members else None


def question_in(messages: Any) -> str:
    """Return what a person is shown last. A handoff's own text is only the framework's notice."""
    kinds = ("TextMessage", "ThoughtEvent", "ToolCallSummaryMessage", "StructuredMessage")
    spoken = [m for m in messages if type(m).__name__.startswith(kinds)] or messages
    return str(spoken[-1].to_text()) if spoken else ""


def _task(turn: Any) -> str | None:
    if isinstance(turn, dict) and turn.keys() == {"task"}:
        turn = turn["task"]
    if turn is not None and not isinstance(turn, str):
        raise UsageError("A team takes its task as text. Give --input as text, and not as JSON.")
    return turn
