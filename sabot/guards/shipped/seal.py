"""Sealing a handoff, so that its receiver can tell whether it got what was sent."""

import hashlib
from typing import Unpack

from sabot.guards.guard import Finding, Guard, GuardOptions
from sabot.guards.work import Work, as_text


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
