"""Guards on a model's reply, whatever it says. They stand at `guarding.after_model`."""

from typing import Unpack

from sabot.guards.guard import Finding, Guard, GuardOptions
from sabot.guards.work import ModelUse, StepUse, Work


def whole_reply(**options: Unpack[GuardOptions]) -> Guard:
    """The reply must have arrived, and be neither cut off, empty, refused nor malformed."""

    def examine(work: Work) -> Finding:
        flaw = _reply(work).flaw
        return Finding(seen=work.text, problems=[f"The model's reply {flaw}."] if flaw else [])

    return Guard(**(GuardOptions(name="whole_reply") | options), examine=examine)


def offered(tool: str, **options: Unpack[GuardOptions]) -> Guard:
    """The model must have been offered `tool`, or have used it already."""

    def examine(work: Work) -> Finding:
        tools = _reply(work).offered
        within_reach = tool in tools or any(use.name == tool for use in work.tools)
        return Finding(seen=tools, problems=[] if within_reach else [f"{tool} was not offered."])

    return Guard(**(GuardOptions(name="offered") | options), examine=examine)


def _reply(work: Work) -> ModelUse:
    return work.steps.get(work.place, StepUse()).reply or ModelUse(flaw="was not seen")
