"""Guards with which a receiver can tell whether it got what was sent."""

import hashlib
from typing import Unpack

from sabot.guards.guard import Finding, Guard, GuardOptions
from sabot.guards.work import StepUse, Work, as_text, leaves
from sabot.trace.tokens import quotes


def seal(message: object) -> str:
    """Digest a message as it is sent. This finds accidents; whoever can forge both is not found."""
    text = as_text(message).strip()  # Frameworks trim what they pass on.
    return f"sha256:{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()}"


def sealed_handoff(**options: Unpack[GuardOptions]) -> Guard:
    """The result must match the seal that its sender made. A missing seal is refused too."""

    def examine(work: Work) -> Finding:
        if work.seal is None:
            return Finding(seen=work.text, problems=["The message arrived without a seal."])
        intact = seal(work.result) == work.seal
        problems = [] if intact else ["The message was changed after it was sent."]
        return Finding(seen=work.text, problems=problems)

    return Guard(**(GuardOptions(name="sealed_handoff") | options), examine=examine, needs="seal")


def intact(sender: str, **options: Unpack[GuardOptions]) -> Guard:
    """All that the step `sender` last returned must stand in the result, once it has run."""

    def examine(work: Work) -> Finding:
        step = work.steps.get(sender)
        lost = step and not _holds(work.result, step.sent)
        problems = [f"What {sender} sent did not arrive whole."] if lost else []
        return Finding(seen=work.text, problems=problems)

    return Guard(**(GuardOptions(name="intact") | options), examine=examine)


def relayed(**options: Unpack[GuardOptions]) -> Guard:
    """A step must have asked its model, and must hand on what the model last said."""

    def examine(work: Work) -> Finding:
        reply = work.steps.get(work.place, StepUse()).reply
        whole = reply is not None and _holds(work.result, reply.text)
        problems = [] if whole else [f"{work.place} did not hand on what its model said."]
        return Finding(seen=work.text, problems=problems)

    return Guard(**(GuardOptions(name="relayed") | options), examine=examine)


def _holds(received: object, sent: object) -> bool:
    arrived = "\n".join(map(as_text, leaves(received)))
    return all(quotes(arrived, text) for text in map(as_text, leaves(sent)) if text.strip())
