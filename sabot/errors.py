"""Errors that a user can act on. The command line shows them without a traceback."""

from __future__ import annotations

import errno
from collections.abc import Iterable

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class SabotError(Exception):
    """A problem whose message names the cause and the remedy."""

    exit_code = 2


class UsageError(SabotError):
    """A flag, a file or the environment is wrong, and nothing was done."""


class IncompleteError(SabotError):
    """The work stopped early, or there is nothing to score."""

    exit_code = 3


class MismatchError(SabotError):
    """The work was done, and did not give the result that it must."""

    exit_code = 1


def with_causes(error: BaseException | None) -> list[BaseException]:
    """List an error and all that it was raised from. `raise error from error` makes a ring."""
    chain: list[BaseException] = []
    while error is not None and not any(error is seen for seen in chain):
        chain.append(error)
        error = error.__cause__
    return chain


def full_disk(error: BaseException | None) -> IncompleteError | None:
    """Build the error for a full disk, if that is what caused this one."""
    error = next((cause for cause in with_causes(error) if isinstance(cause, OSError)), None)
    if error is None or error.errno not in _NO_ROOM:
        return None
    return IncompleteError(
        f"Cannot write {error.filename or 'a file'}: {error.strerror}. "
        "Make room, then run the same command to resume."
    )


def unknown_name(what: str, name: object, valid: Iterable[object]) -> UsageError:
    """Build the error for a misspelt name, with the nearest valid one."""
    from difflib import get_close_matches

    names = {str(item).lower(): str(item) for item in valid}
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    choices = f" Choose from: {', '.join(names.values())}." if names else " There are none."
    return UsageError(f"Unknown {what} {str(name)!r}.{hint}{choices}")


def missing_extra(extra: str, purpose: str) -> UsageError:
    """Build the error for an optional dependency that is not installed."""
    return UsageError(
        f"{purpose} needs the {extra!r} extra, which is not installed. "
        f"In a checkout of Sabot, run: pip install '.[{extra}]'"
    )
