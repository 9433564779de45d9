"""Confirming a write by reading it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Unpack

from sabot.errors import UsageError
from sabot.guards.guard import Finding, Guard, GuardOptions, resolved
from sabot.guards.work import Work, as_text

_UNKNOWN = object()


@dataclass(frozen=True, kw_only=True)
class _Write:
    address: object
    """What `read` is given."""
    content: object
    receipt: object = None


def read_back(
    read: Callable[[Any], object],
    *,
    key: str | Callable[[Work], object] | None = None,
    tool: str | None = None,
    content: str | None = None,
    **options: Unpack[GuardOptions],
) -> Guard:
    """Confirm each write by reading it. Put it in a step after the write, never inside the tool.

    When code writes the step's result, `read(key)` must return that result. When an agent writes
    through `tool`, `key` and `content` name the tool's arguments: `read(arguments[key])` must
    return `arguments[content]`. A missing record is None, False, an empty collection or a
    `LookupError`. With no `content`, any record will do but 0, as from a count, or an empty text.

    `key` is an idempotency key, which the store must honour. Without one a second write could
    land beside a slow first one, so the guard never retries, and `read` is given the result or
    the call's arguments instead.
    """
    if key is None and options.get("retries"):
        raise UsageError("A retry could write twice. Give read_back an idempotency `key`.")
    if tool is None and content is not None:
        raise UsageError("`content` names an argument of a tool. Give read_back the `tool` too.")

    def writes(work: Work) -> Iterator[_Write]:
        if tool is None:
            address = key(work) if callable(key) else key
            yield _Write(address=work.result if key is None else address, content=work.result)
            return
        for use in (use for use in work.tools if use.name == tool):
            if use.failed and isinstance(key, str) and key not in use.arguments:
                continue  # Its arguments were refused. Any other failure may have written.
            address = key(work) if callable(key) else use.arguments[key] if key else use.arguments
            written = use.arguments.get(content) if content else _UNKNOWN
            yield _Write(address=address, content=written, receipt=use.result)

    def examine(work: Work) -> Finding:
        latest = {as_text(write.address): write for write in writes(work)}.values()
        found = [(write, _read(read, write)) for write in latest]
        lost = [write for write, stored in found if stored is None]
        changed = [write for write, stored in found if not _agrees(write, stored)]
        return Finding(
            seen=[{"receipt": write.receipt, "read": stored} for write, stored in found],
            problems=[
                *(f"{_named(write)} cannot be read back.{remedy(write)}" for write in lost),
                *(f"{_named(write)} reads back as something else." for write in changed),
            ],
            # The same key would leave a wrong record as it is.
            final=key is None or bool(changed),
        )

    def remedy(write: _Write) -> str:
        return f" Write it again with the same key, {write.address!r}." if key is not None else ""

    return Guard(**(GuardOptions(name="read_back") | options), examine=examine)


def _read(read: Callable[[Any], object], write: _Write) -> object:
    try:
        stored = resolved(read(write.address))
    except LookupError:
        return None
    if write.content is _UNKNOWN and isinstance(stored, int | str | bytes) and not stored:
        return None
    is_empty = isinstance(stored, bool | list | tuple | dict | set) and not stored
    return None if is_empty and stored != write.content else stored


def _agrees(write: _Write, stored: object) -> bool:
    unchecked = stored is None or write.content is _UNKNOWN
    return unchecked or stored == write.content or as_text(stored) == as_text(write.content)


def _named(write: _Write) -> str:
    return f"The write that reported {as_text(write.receipt)!r}" if write.receipt else "The write"
