"""Letting work through only on a clear approval."""

import re
from collections.abc import Callable, Mapping
from typing import Unpack

from sabot.guards.guard import Finding, Guard, GuardOptions, resolved
from sabot.guards.work import Work, as_text

_WORDS = r"(APPROVE|REJECT|NOT APPROVE)(?:E?D)?(?![^\W_])"
_LABEL = r"""(?i:VERDICT)["'*_` ]{0,8}:[\s*_`"']{0,16}"""
_LABELLED = re.compile(_LABEL + _WORDS, re.IGNORECASE)
_OTHER_VERDICT = re.compile(rf"{_LABEL}(?!APPROVE)[A-Z]{{3}}")
_THOUGHT = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)
_BARE = re.compile(rf"^[ \t*_`#>]{{0,16}}{_WORDS}", re.MULTILINE)
# An echo of the choice, a question or a field is no approval: `APPROVE or REJECT`, `APPROVED: no`.
_UNDECIDED = re.compile(
    r"""["'*_`\s]{0,8}(?:[/|?]|or\b|[:=]\s{0,8}(?:no|false)\b)""", re.IGNORECASE
)
_CONDITION_AFTER = re.compile(
    r"""["'*_` ,:(\u2013\u2014-]{0,8}(?:no[.! ]{0,3}$"""
    r"|(?:if|once|pending|provided|unless|subject to|as long as|only (?:after|if|once|when))\b)",
    re.IGNORECASE | re.MULTILINE,
)
_HEDGE_BEFORE = re.compile(
    r"""\b(?:cannot|can['\u2019]t|won['\u2019]t|will|would|if|once|unless|until|maybe)\b"""
    r"""[^.!?\n"]*+"?\Z""",
    re.IGNORECASE,
)
_LONGEST_LEAD = 200
_TRIM = " \t\r\n*_`\"'}:.,-\u2013\u2014"


def verdict_gate(
    review: Callable[[Work], object] | None = None, **options: Unpack[GuardOptions]
) -> Guard:
    """Pass only an approval. No verdict, a crashed check or a second rejection stops the work.

    The review is the step's result, or else what `review(work)` returns, which may itself call
    the reviewer. It is a bool, or text with `VERDICT: APPROVE`, `VERDICT: REJECT - <reason>` or
    a line that starts with `APPROVE`, `REJECT` or `NOT APPROVED`. Text that goes both ways has no
    verdict, and nor has an approval with a condition, or one inside `<think>`.
    """

    def examine(work: Work) -> Finding:
        given = resolved(review(work)) if review else work.result
        text = ("APPROVE" if given else "REJECT") if isinstance(given, bool) else as_text(given)
        return read_verdict(text)

    return Guard(**(GuardOptions(name="verdict_gate") | options), examine=examine)


def approved_by(
    check: str,
    *,
    says: str | None = None,
    field: str | None = None,
    by_model: bool = False,
    **options: Unpack[GuardOptions],
) -> Guard:
    """The step `check` must have run, and its latest judgement must be a clear approval.

    It is read from the check's model if it has one, so that a lax parser in between cannot turn a
    rejection into an approval. With `says`, an approval is that text and nothing more, and
    `""` suits a check that only raises. With `field`, it is that field of the check's own output
    being true. Otherwise it is read as `verdict_gate` reads it. If the step pauses to ask a
    person, their answer is the judgement. With `by_model`, its model must have answered, so that
    a check which approves when its model is down does not count.
    """

    def examine(work: Work) -> Finding:
        step = work.steps.get(check)
        if step and step.allowed is not None:
            problems = [] if step.allowed else [f"The person whom {check} asked did not say yes."]
            return Finding(seen=step.allowed, problems=problems)
        if step is None or step.failed or (step.reply.flaw if step.reply else by_model):
            return Finding(seen=None, problems=[f"{check} gave no judgement."])
        given = step.reply.text if step.reply and not field else step.output
        if field:
            approved = isinstance(given, Mapping) and given.get(field) is True
        elif says is not None:
            approved = as_text(given).strip(_TRIM + "!").casefold() == says.casefold()
        else:
            approved = given is True or not read_verdict(as_text(given)).problems
        problems = [] if approved else [f"{check} did not approve: {as_text(given):.200}"]
        return Finding(seen=given, problems=problems)

    return Guard(**(GuardOptions(name="approved_by") | options), examine=examine)


def read_verdict(text: str) -> Finding:
    said = _THOUGHT.sub("\n", text)
    verdicts = [*_LABELLED.finditer(said), *_BARE.finditer(said)]
    approvals = {verdict[1].upper() == "APPROVE" for verdict in verdicts}
    undecided = _OTHER_VERDICT.search(said) or any(map(_is_qualified, verdicts))
    if len(approvals) != 1 or (undecided and True in approvals):
        return Finding(seen=text, problems=["The review has no clear verdict."], final=True)
    if True in approvals:
        return Finding(seen=text)
    reason = said[verdicts[0].end() :].lstrip(_TRIM).rstrip()
    return Finding(seen=text, problems=[reason or "The reviewer rejected the work."])


def _is_qualified(verdict: re.Match[str]) -> bool:
    text, (start, end) = verdict.string, verdict.span()
    return bool(
        _UNDECIDED.match(text, end)
        or _CONDITION_AFTER.match(text, end)
        or _HEDGE_BEFORE.search(text, max(start - _LONGEST_LEAD, 0), start)
    )
