"""Which model answered, by the name in its reply."""

import json
import re
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, Unpack

from sabot.errors import UsageError
from sabot.guards.guard import Finding, Guard, GuardOptions
from sabot.guards.work import Work
from sabot.server_events import event_data

# Providers answer for an alias with the dated snapshot behind it.
_ALIAS = re.compile(r"[-:@]latest$|(?<=\d)-0$")
_SNAPSHOT = r"(?:[-@](?:\d{4}-\d\d-\d\d|\d{8}|\d{3,4})|:latest)?"
_REPLY_KEYS = {"choices", "content", "output"}


def served_model(*asked: str, **options: Unpack[GuardOptions]) -> Guard:
    """Every reply must name one of the models `asked` for, or a dated snapshot of it.

    It does not retry unless told to: a route to the wrong model tends to last.
    """
    if not asked:
        raise UsageError('Name the model that you ask for: served_model("gpt-4o").')
    names = "|".join(re.escape(_ALIAS.sub("", _unprefixed(name))) for name in asked)
    accepted = re.compile(f"(?:{names})(?:-latest|-0|{_SNAPSHOT})")

    def examine(work: Work) -> Finding:
        served = [work.served] if isinstance(work.served, str) else list(work.served)
        problems = [
            f"{name} answered in place of {' or '.join(asked)}."
            for name in dict.fromkeys(served)
            if name and not accepted.fullmatch(_unprefixed(name))
        ]
        if not served or not all(served):
            problems.append("A reply did not say which model served it.")
        return Finding(seen=served, problems=problems)

    defaults = GuardOptions(name="served_model", retries=0)
    return Guard(**(defaults | options), examine=examine, needs="served")


class ServedModels:
    """Notes the model that each HTTP reply names, where a framework does not pass that on.

    Give `note` to an `httpx.Client` as a response hook, or `anote` to an `httpx.AsyncClient`.
    It reads OpenAI's and Anthropic's formats as the SDK consumes them, so streams still stream.
    """

    def __init__(self) -> None:
        self._names: deque[str | None] = deque()

    def take(self) -> list[str | None]:
        """Return the names that were noted since the last call."""
        return [self._names.popleft() for _ in range(len(self._names))]

    def note(self, response: Any) -> None:
        if response.status_code != 200:
            return
        streamed = "event-stream" in response.headers.get("content-type", "")
        reply = _Reply(self._names.append, streamed=streamed)
        if response.is_stream_consumed:
            reply.feed(response.content)
            reply.end()
        else:
            reply.listen_to(response)

    async def anote(self, response: Any) -> None:
        self.note(response)


class _Reply:
    """One response body, read only as far as the model's name."""

    def __init__(self, found: Callable[[str | None], None], *, streamed: bool) -> None:
        self._found = found
        self._streamed = streamed
        self._unread = bytearray()
        self._done = False

    def listen_to(self, response: Any) -> None:
        chunks, async_chunks = response.iter_bytes, response.aiter_bytes

        def iter_bytes(*args: Any, **kwargs: Any) -> Iterator[bytes]:
            for chunk in chunks(*args, **kwargs):
                self.feed(chunk)
                yield chunk
            self.end()

        async def aiter_bytes(*args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
            async for chunk in async_chunks(*args, **kwargs):
                self.feed(chunk)
                yield chunk
            self.end()

        response.iter_bytes, response.aiter_bytes = iter_bytes, aiter_bytes

    def feed(self, chunk: bytes) -> None:
        if self._done:
            return
        self._unread += chunk
        if self._streamed:
            lines, _, self._unread = self._unread.rpartition(b"\n")
            events = map(_decoded, event_data(lines.decode(errors="replace")))
            if name := next(filter(None, map(_model_in, events)), None):
                self._finish(name)

    def end(self) -> None:
        if not self._done:
            body = _decoded(self._unread)
            # The same client may also count tokens, which is no model's answer.
            if self._streamed or _REPLY_KEYS & body.keys():
                self._finish(_model_in(body))

    def _finish(self, name: str | None) -> None:
        self._done = True
        self._found(name)


def _decoded(data: str | bytearray) -> dict[str, Any]:
    try:
        document = json.loads(data)
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


def _model_in(event: dict[str, Any]) -> str | None:
    holders = (event, event.get("message"), event.get("response"))
    names = (holder.get("model") for holder in holders if isinstance(holder, dict))
    return next((str(name) for name in names if name), None)


def _unprefixed(model: str) -> str:
    """Drop the provider that frameworks put in front: `openai/gpt-4o`, `openai:gpt-4o`."""
    return re.sub(r"^(?:openai|anthropic):", "", model.lower().rpartition("/")[2])
