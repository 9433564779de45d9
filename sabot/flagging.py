"""`sabot.flag`, for a check written by hand. In production it is one line of logging."""

import sys
from typing import get_args

from sabot.errors import unknown_name
from sabot.guards.announce import Act, announce


def flag(
    reason: str, *, act: Act = "reject", check: str | None = None, seen: object = None
) -> None:
    """Say that the calling check objects. It stops nothing: acting on that is up to the caller.

    `check` defaults to the calling function's name, and `seen` is the input that it judged.
    """
    if act not in get_args(Act):
        raise unknown_name("act", act, get_args(Act))
    announce(check or sys._getframe(1).f_code.co_name, act, str(reason), seen)
