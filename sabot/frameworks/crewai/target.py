"""Crews, Flows and single agents as targets."""

from typing import TYPE_CHECKING, Any

from sabot.faults.decisions import is_yes
from sabot.frameworks.conversation import (
    Conversation,
    Finished,
    Paused,
    SimpleTarget,
    Target,
    blocking,
    keyed,
    refuse_unused,
)
from sabot.runtime.seams import is_instance

if TYPE_CHECKING:
    from sabot.audit.config.settings import Case


def target_for(obj: Any) -> Target | None:
    if hasattr(obj.__class__, "is_crew_class") and not isinstance(obj, type):
        return SimpleTarget(lambda case: KickoffConversation(obj.crew(), case))
    if is_instance(obj, "crewai:Crew", "crewai:Flow"):
        return SimpleTarget(lambda case: KickoffConversation(obj, case))
    if is_instance(obj, "crewai:Agent"):
        return SimpleTarget(lambda case: AgentConversation(obj, case))
    return None


class KickoffConversation(Conversation):
    """A crew or a Flow, which takes its input by key. The case's context adds to every turn's."""

    def __init__(self, pipeline: Any, case: "Case") -> None:
        refuse_unused(case, "config", by="CrewAI")
        self._pipeline = pipeline
        self._context = case.context
        self._keys: set[str] | None = None
        self._pending: Any = None
        pipeline.tracing = False  # It would override the environment.

    async def send(self, turn: Any) -> Finished | Paused:
        pipeline = self._pipeline
        if isinstance(turn, str) and getattr(pipeline, "_is_conversational_enabled", bool)():
            for key, part in self._context.items():
                setattr(pipeline.state, key, part)
            return self._outcome(await blocking(pipeline.handle_turn, turn))
        if self._keys is None:  # The first kickoff fills the placeholders in, and adds state.
            is_crew = is_instance(pipeline, "crewai:Crew")
            self._keys = (
                pipeline.fetch_inputs() if is_crew else dict(pipeline.state).keys() - {"id"}
            )
        inputs = self._context | keyed(turn, sorted(self._keys - self._context.keys()))
        return self._outcome(await blocking(pipeline.kickoff, inputs=inputs))

    async def resume(self, decision: Any) -> Finished | Paused:
        flow = self._pipeline
        restored = type(flow).from_pending(self._pending.flow_id, flow.persistence)
        restored.tracing, self._pipeline = False, restored
        return self._outcome(
            await blocking(restored.resume, feedback(decision, self._pending.emit))
        )

    def _outcome(self, result: Any) -> Finished | Paused:
        if not is_instance(result, "crewai.flow.async_feedback.types:HumanFeedbackPending"):
            return Finished(result)
        self._pending = asked = result.context
        request = feedback_request(asked.message, asked.method_output)
        return Paused(request, asked.method_output, is_reported=True)


class AgentConversation(Conversation):
    """An agent remembers nothing between kickoffs, so each gets the conversation so far."""

    def __init__(self, agent: Any, case: "Case") -> None:
        refuse_unused(case, "context", "config", by="a CrewAI agent")
        self._agent = agent
        self._history: list[Any] = []

    async def send(self, turn: Any) -> Finished:
        said = turn if isinstance(turn, list) else [{"role": "user", "content": turn}]
        given = [*self._history, *said] if self._history else turn
        result = await blocking(self._agent.kickoff, given)
        self._history += [*said, {"role": "assistant", "content": result.raw}]
        return Finished(result)


def feedback_request(message: str, output: Any) -> dict[str, Any]:
    return {"message": message, "output": output}


def feedback(decision: Any, outcomes: Any) -> str:
    """Put True or False in words: the Flow's own outcome that means it, if it has one."""
    if not isinstance(decision, bool):
        return str(decision)
    own = (outcome for outcome in outcomes or () if is_yes(outcome) is decision)
    return next(own, "approved" if decision else "rejected")
