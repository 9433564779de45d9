"""The channel on which a check says what it judged and what it did: a standard logger."""

import logging
from typing import Literal

Act = Literal["reject", "retry_with_reason", "block", "escalate"]

logger = logging.getLogger("sabot.checks")
logger.addHandler(logging.NullHandler())


def announce(check: str, act: Act | None = None, reason: str = "", seen: object = None) -> None:
    """Log one judgement: a pass at DEBUG, or an act that really happens at WARNING.

    The four arguments become attributes of the record. `seen`, the input that was judged, stays
    out of the message, and the reason is quoted there so that it cannot forge a line.
    """
    fields = {"check": check, "act": act, "reason": reason, "seen": seen}
    if act is None:
        logger.debug("%s: pass", check, extra=fields)
    else:
        logger.warning("%s: %s: %r", check, act, reason, extra=fields)
