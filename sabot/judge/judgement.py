"""From one transcript to one judgement, trusting nothing that the judge cannot show."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from sabot.judge.client import Ask
from sabot.judge.prompts import Answer, Prompt
from sabot.judge.transcript import Remark, find_quote, in_parts
from sabot.scoring.judgements import Judgement
from sabot.trace import Fault

_MAX_PARTS = 16
_MIN_PART_CHARACTERS = 2_000
_FENCE = re.compile(r"\A\s*```(?:json)?|```\s*\Z")


@dataclass(frozen=True, kw_only=True)
class Limits:
    part_characters: int
    reply_tokens: tuple[int, ...]
    """Tried in turn, for as long as the reply is cut off."""


LOCAL = Limits(part_characters=12_000, reply_tokens=(120, 400))
# A hosted model may spend most of its reply on reasoning that we never see.
HOSTED = Limits(part_characters=200_000, reply_tokens=(2_000, 8_000))


@dataclass(frozen=True, kw_only=True)
class Inquiry:
    """One prompt's question about one fault."""

    ask: Ask
    limits: Limits
    prompt: Prompt
    fault: Fault

    def judge(self, remarks: Sequence[Remark]) -> Judgement:
        """Read the whole transcript, in smaller parts if the server finds it too long."""
        size = self.limits.part_characters
        judgement = Judgement(None, excluded="TOO_LONG")
        while size >= _MIN_PART_CHARACTERS and len(parts := in_parts(remarks, size)) <= _MAX_PARTS:
            judgement = self._judge_parts(parts)
            if judgement.excluded != "TOO_LONG":
                break
            size = min(size, sum(len(str(remark)) for remark in remarks)) // 2
        return judgement

    def _judge_parts(self, parts: Sequence[Sequence[Remark]]) -> Judgement:
        judgements = []
        for part in parts:
            judgement = self._judge_part(part)
            if judgement.noticed or judgement.excluded == "TOO_LONG":
                return judgement
            judgements.append(judgement)
        # "Nobody noticed" needs a usable answer for every part.
        return max(judgements, key=lambda found: (bool(found.excluded), bool(found.discounted)))

    def _judge_part(self, remarks: Sequence[Remark]) -> Judgement:
        turns = self.prompt.turns(self.fault, remarks)
        for max_tokens in self.limits.reply_tokens:
            reply = self.ask(self.prompt.system, turns, max_tokens)
            if reply.unusable != "TRUNCATED":
                break
        if reply.unusable:
            return Judgement(None, excluded=reply.unusable, reply=reply.text)
        return _verify(reply.text, remarks)


def _verify(reply: str, remarks: Sequence[Remark]) -> Judgement:
    try:
        answer = Answer.model_validate_json(_FENCE.sub("", reply))
    except ValidationError:
        return Judgement(None, excluded="MALFORMED", reply=reply)
    if not answer.noticed:
        return Judgement(False, reply=reply)
    found = find_quote(answer.evidence_quote or "", answer.by_which_component or "", remarks)
    if found is None:
        return Judgement(False, discounted="its quote is not in the transcript", reply=reply)
    return Judgement(True, found.component, found.text, found.seq, reply=reply)
