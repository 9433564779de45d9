"""Keeping a run's later requests true to what its fault changed in earlier ones."""

import re
from dataclasses import dataclass, replace

from sabot.masking import MASK
from sabot.models.failures import REFERS_TO_NOTHING, THINKING_IS_BOUND
from sabot.models.wire import Passage, WireRequest, json_text
from sabot.models.wire.openai_responses import OpenAIResponses
from sabot.models.wire.stored_responses import PREVIOUS, StoredResponses
from sabot.trace.fields import Json

_STORED_ID = re.compile(r"\b[a-z]+_\w{6,}")
_BOUND = re.compile(r'"(?:signature|thought_?[sS]ignature|encrypted_content)":')


@dataclass(frozen=True)
class _Change:
    agent: str | None
    place: str | int
    before: list[str]
    after: list[str]
    turns: int


class RunHistory:
    def __init__(self) -> None:
        self.is_changed = False
        """Whether the pipeline holds anything that the provider did not say or hear."""
        self._changes: list[_Change] = []
        self._stored = StoredResponses()
        self._invented: set[str] = set()
        """The ids of responses that the server does not hold as the pipeline got them."""
        self._replayed: list[str] = []

    def changed(self, agent: str | None, before: list[list[str]], request: WireRequest) -> None:
        """Note what a fault did to a request, whose passages had these texts.

        It stays done for `agent`, and for anyone whose history holds thinking that is bound to it.
        """
        self.is_changed = True
        passages = request.passages()
        for index, (texts, passage) in enumerate(zip(before, passages, strict=False)):
            if texts != passage.texts:
                place = _place(index, passage)
                self._changes.append(_Change(agent, place, texts, passage.texts, len(passages)))

    def carry_on(self, agent: str, request: WireRequest) -> None:
        """Make the earlier changes in a request too."""
        if request.body.get(PREVIOUS) in self._invented:
            request.body = self._stored.spelt_out(request.body)
        for change in self._changes:
            if change.agent != agent and not _BOUND.search(json_text(request.body)):
                continue
            passages = request.passages()
            for index, passage in enumerate(passages if len(passages) != change.turns else ()):
                if (_place(index, passage), passage.texts) == (change.place, change.before):
                    passage.rewrite(change.after)

    def answered(self, request: WireRequest, document: Json, *, invented: bool) -> None:
        self.is_changed |= invented
        if isinstance(request.wire, OpenAIResponses):
            self._stored.add(request.body, document)
            if invented and document["id"] in self._stored:
                self._invented.add(document["id"])

    def replayed(self, text: str) -> None:
        self._replayed.append(text)

    def mended(self, request: WireRequest, refusal: str) -> WireRequest | None:
        """Return a request that says the same, if replay or a fault made the server refuse this."""
        if REFERS_TO_NOTHING.search(refusal) and isinstance(request.wire, OpenAIResponses):
            named = {request.body.get(PREVIOUS), *_STORED_ID.findall(refusal)} - {None}
            if self.is_changed or any(f'"{n}"' in text for n in named for text in self._replayed):
                return replace(request, body=self._stored.spelt_out(request.body))
        is_masked = any(MASK in text for text in self._replayed)
        if THINKING_IS_BOUND.search(refusal) and (self.is_changed or is_masked):
            mended = request.copy()
            mended.wire.remove_thinking(mended.body)
            return mended if mended != request else None
        return None


def _place(index: int, passage: Passage) -> str | int:
    return passage.call_id or index
