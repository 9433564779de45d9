"""Crews, Flows and single agents as targets."""

from typing import Any

from sabot.frameworks.conversation import (
    Conversation,
    Finished,
    SimpleTarget,
    Target,
    blocking,
    keyed,
)
from sabot.runtime.seams import is_instance


def target_for(obj: Any) -> Target | None:
    if hasattr(type(obj), "is_crew_class") and not isinstance(obj, type):
        return SimpleTarget(lambda case: KickoffConversation(obj.crew()))
    if is_instance(obj, "crewai:Crew", "crewai:Flow"):
        return SimpleTarget(lambda case: KickoffConversation(obj))
    if is_instance(obj, "crewai:Agent"):
        return SimpleTarget(lambda case: AgentConversation(obj))
    return None


class KickoffConversation(Conversation):
    """A crew or a Flow, which takes its input by key."""

    def __init__(self, pipeline: Any) -> None:
        self._pipeline = pipeline
        pipeline.tracing = False  # It would override the environment.

    async def send(self, turn: Any) -> Finished:
        pipeline = self._pipeline
        is_crew = is_instance(pipeline, "crewai:Crew")
        keys = pipeline.fetch_inputs() if is_crew else dict(pipeline.state).keys() - {"id"}
        return Finished(await blocking(pipeline.kickoff, inputs=keyed(turn, sorted(keys))))


class AgentConversation(Conversation):
    def __init__(self, agent: Any) -> None:
        self._agent = agent

    async def send(self, turn: Any) -> Finished:
        return Finished(await blocking(self._agent.kickoff, turn))
