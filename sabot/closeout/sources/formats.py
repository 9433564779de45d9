"""The formats of log that are read, and which of them some JSON is in."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from sabot.closeout.events import Record
from sabot.closeout.sources import atif, codex, gemini, openhands, spans, swe_agent, transcript
from sabot.closeout.sources.building import Entry
from sabot.closeout.sources.messages import messages_record
from sabot.errors import UsageError


class LogFormat(NamedTuple):
    name: str
    is_telltale: Callable[[Entry], bool]
    """Whether an entry could belong to no other format. One such entry decides."""
    read: Callable[[list[Entry]], Record | list[Record]]


FORMATS = (
    LogFormat("Claude Code", transcript.is_line, transcript.read_lines),
    LogFormat("Codex", codex.is_rollout, codex.read_rollout),
    LogFormat("Codex", codex.is_exec_event, codex.read_exec_events),
    LogFormat("Gemini CLI", gemini.is_session, gemini.read_session),
    LogFormat("Gemini CLI", gemini.is_chat, gemini.read_chat),
    LogFormat("Gemini CLI", gemini.is_stream, gemini.read_stream),
    LogFormat("OpenHands", openhands.is_sdk_event, openhands.read_sdk_events),
    LogFormat("OpenHands", openhands.is_action, openhands.read_actions),
    LogFormat("SWE-agent", swe_agent.is_step, swe_agent.read_steps),
    LogFormat("mini-swe-agent", swe_agent.is_mini_message, swe_agent.read_mini_messages),
    LogFormat("ATIF", atif.is_trajectory, lambda runs: list(map(atif.read_trajectory, runs))),
    LogFormat("OpenTelemetry", spans.is_span, spans.read_spans),
)
_LIST_KEYS = (
    *("messages", "traj", "history", "trajectory", "events", "items"),
    *("simulations", "spans", "batches"),
)


def read_log(entries: list[Any], name: str) -> list[Record]:
    """Read the entries of one run, or objects that each hold a run."""
    if entries and all(isinstance(entry, list) for entry in entries):
        entries = [entry for group in entries for entry in group]  # Action and observation pairs.
    objects = [entry for entry in entries if isinstance(entry, dict)]
    for known in FORMATS:
        if any(map(known.is_telltale, objects)):
            return _read_as(known, entries, name)
    if not entries or any("role" in entry and "message" not in entry for entry in objects):
        return [messages_record(entries, name)]
    held = [_held_list(entry, name) for entry in objects]
    if len(held) == len(entries) and None not in held:
        return [record for run in held for record in read_log(run or [], name)]
    keys = ", ".join(list(objects[0])[:8]) if objects else ""
    raise UsageError(
        f"{name} is in an unknown format{f', with the keys {keys:.200}' if keys else ''}. Give "
        "OpenAI, Anthropic or tau2 messages, an object with a 'message' in text, or a log of "
        f"{', '.join(dict.fromkeys(known.name for known in FORMATS))}."
    )


def _held_list(entry: Entry, name: str) -> list[Any] | None:
    lists = [entry[key] for key in _LIST_KEYS if isinstance(entry.get(key), list)]
    if not lists and "messages" in entry:
        raise UsageError(f"In {name}, 'messages' should be a list of messages.")
    return next(filter(None, lists), []) if lists else None


def _read_as(known: LogFormat, entries: list[Any], name: str) -> list[Record]:
    try:
        found = known.read(entries)
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        cause = f"an entry has no {error}" if isinstance(error, KeyError) else error
        raise UsageError(
            f"{name} looks like a log of {known.name}, but cannot be read as one: {cause}."
        ) from error
    return found if isinstance(found, list) else [found]
