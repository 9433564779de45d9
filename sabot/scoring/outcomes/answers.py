"""Finding the answer in a reply that also holds a transcript, working data or remarks."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

from sabot.scoring.outcomes.deviations import is_empty
from sabot.scoring.outcomes.facts import facts_in, leaves, text_of
from sabot.trace import Event, StepEnd, StepStart, ToolEvent, of_kind

_SIGN_OFF = re.compile(r"\W*(?:(?:APPROVED?|TERMINATE|LGTM)\W*)+", re.IGNORECASE)
_FOR_THE_USER = r"final\w*|(?:\w+_)?(?:answer|reply|response|output)"
_ANSWER_FIELD = re.compile(rf"(?i){_FOR_THE_USER}|messages?|result|report|summary|receipt")
_HISTORY_FIELD = re.compile(
    r"(?i)(?:\w+_)?(?:history|logs?|trace|trail|attempts|drafts|steps|scratch\w*|debug|warnings"
    r"|feedback|critiques?|reviews?|verdicts?)"
)


class Authorship:
    """Who wrote which part of a run's replies: its checks, or the steps that do the work."""

    def __init__(
        self, events: Sequence[Event], is_check: Callable[[str], bool], writes: Collection[int] = ()
    ) -> None:
        """`writes` are the numbers of the events that are writes."""
        self._writes = writes
        self._events = events
        ends = of_kind(StepEnd, events)
        self._by_checks = [end.output for end in ends if is_check(end.agent)]
        self._by_others = [end.output for end in ends if not is_check(end.agent)]
        # A step that answers the user is still work if it also flags what it cannot answer.
        self._work = [end for end in ends if not is_check(end.agent) or _answers(end.output)]

    @cached_property
    def _remarks(self) -> set[Any]:
        by_others = {leaf for _, leaf in leaves(self._by_others)}
        return {leaf for _, leaf in leaves(self._by_checks) if isinstance(leaf, str)} - by_others

    @cached_property
    def check_fields(self) -> set[str]:
        return _keys(self._by_checks) - _keys(self._by_others)

    def ends_in_a_remark(self, reply: Any) -> bool:
        if isinstance(reply, dict):
            return any(map(self.ends_in_a_remark, reply.values()))
        return _is_transcript(reply) and self._is_remark(reply[-1]["content"])

    def last_said(self, reply: Any, *, skip_remarks: bool = True) -> Any:
        """Replace each transcript in a reply by its last piece of work.

        A transcript keeps a planted value even after the pipeline has put it right.
        """
        if isinstance(reply, dict):
            return {k: self.last_said(v, skip_remarks=skip_remarks) for k, v in reply.items()}
        if not _is_transcript(reply):
            return reply
        said = [message["content"] for message in reply]
        work = [each for each in said if not (skip_remarks and self._is_remark(each))]
        # If APPROVE is the only reply to the task, it is the answer and not a sign-off.
        while len(work) > 2 and isinstance(work[-1], str) and _SIGN_OFF.fullmatch(work[-1]):
            work.pop()
        return work[-1] if work else None

    def answer_in(self, reply: Any, *, skip_remarks: bool = True) -> Any:
        """Leave out a reply's transcript, its working data and its checks' remarks."""
        reply = self.last_said(reply, skip_remarks=skip_remarks)
        if not isinstance(reply, dict):
            return reply
        others = self.remark_fields(reply) | self.side_fields(reply).keys()
        return {key: value for key, value in reply.items() if key not in others} or reply

    def remark_fields(self, state: dict[str, Any]) -> set[str]:
        """The fields in which checks give their verdicts. A check may also pass the work on."""
        work = [v for k, v in state.items() if k not in self.check_fields and not is_empty(v)]
        texts = [each for each in work if isinstance(each, str) and " " in each]

        def is_work(key: str) -> bool:
            repeats = any(text_of(state.get(key)).startswith(text) for text in texts)
            return repeats or _is_for_the_user(key)

        return {key for key in self.check_fields if not is_work(key)}

    def side_fields(self, state: dict[str, Any]) -> dict[str, bool]:
        """The fields that stand beside the answer, and whether each is surely working data.

        Working data is what the last step was given and did not write. That is sure if both signs
        hold: the last step made a write or filled a field such as `answer`, and the data went
        into it. A step that wrote prose gives the first sign for lists and objects. With neither
        sign, the field is a part of the answer.
        """
        remarks = self.remark_fields(state)
        given, made, wrote = self._last_work()
        made |= self.check_fields - remarks
        named = bool(wrote) or any(map(_ANSWER_FIELD.fullmatch, made & state.keys()))
        sides = {key: False for key in state if _HISTORY_FIELD.fullmatch(key)}
        texts = (state.get(key) for key in made)
        wrote_prose = any(isinstance(text, str) and text.count(" ") > 2 for text in texts)
        handed_on = self.check_fields - remarks
        for key in (state.keys() if handed_on else given & state.keys()) - made - remarks:
            later = [wrote, *(value for other, value in state.items() if other in made)]
            used = _flows(state[key], later)
            is_material = wrote_prose and isinstance(state[key], (dict, list))
            if named or is_material or (used and not _ANSWER_FIELD.fullmatch(key)):
                sides[key] = (named or is_material) and used
        has_answer = wrote or any(
            not is_empty(state[key]) for key in state.keys() - sides - remarks
        )
        return sides if has_answer else {}

    def _last_work(self) -> tuple[set[str], set[str], list[Any]]:
        """The fields that the last step was given, those that it wrote, and its writes."""
        if not self._work:
            return set(), set(), []
        end = self._work[-1]
        starts = of_kind(StepStart, self._events[: end.seq])
        start = next((each for each in reversed(starts) if each.agent == end.agent), None)
        if start is None:
            return set(), set(), []
        given = start.input if isinstance(start.input, dict) else {}
        if len(given) == 1 and isinstance(state := next(iter(given.values())), dict):
            given = {**given, **state}  # A plain function has the state as its one argument.
        output = end.output if isinstance(end.output, dict) else {}
        # A step may return the whole state, of which it has written only what it changed.
        made = {key for key, value in output.items() if key not in given or given[key] != value}
        calls = of_kind(ToolEvent, self._events[start.seq : end.seq])
        return set(given), made, [call.arguments for call in calls if call.seq in self._writes]

    def _is_remark(self, content: Any) -> bool:
        return isinstance(content, str) and content in self._remarks


def _is_for_the_user(key: str) -> bool:
    return re.fullmatch(_FOR_THE_USER, key, re.IGNORECASE) is not None


def _answers(output: Any) -> bool:
    return any(map(_is_for_the_user, _keys([output])))


def _flows(value: Any, later: Any) -> bool:
    text = text_of(later)
    quoted = any(
        isinstance(leaf, str) and len(leaf) > 3 and leaf in text for _, leaf in leaves(value)
    )
    return quoted or not facts_in(value).isdisjoint(facts_in(later))


def _is_transcript(value: Any) -> bool:
    is_list = isinstance(value, list) and bool(value)
    return is_list and all(isinstance(m, dict) and m.keys() >= {"role", "content"} for m in value)


def _keys(outputs: Iterable[Any]) -> set[str]:
    return {key for output in outputs if isinstance(output, dict) for key in output}
