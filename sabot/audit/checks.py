"""The user's checks: which events are their rejections, and how to make one up."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sabot.audit.config.settings import Rejection
from sabot.faults.edits import edited, walk
from sabot.frameworks.announcements import announced_checks, announced_mapping
from sabot.frameworks.registry import check_signals, framework_named
from sabot.scoring.acts import find_acts, matches
from sabot.trace import ActMapping, Event, Rule
from sabot.trace.fields import Json
from sabot.values import to_text

RAISED = "raised_after_rejection"
"""The signal that the pipeline answered a check's rejection with an exception."""
HELD_BACK = "held_back"
"""The signal that a check came last, and the work that it objected to was not returned."""

_USUAL_RULES = (
    Rule(
        "reject",
        "step_end",
        pattern=r"(?i:\b(?:reject(?:ed)?|not[ _]approved|disapproved|needs?[ _]revision)\b)"
        r"|\b(?:REVISE|FAIL(?:ED)?|INVALID|DENIED)\b"
        r"|(?im:^(?:revise|fail(?:ed)?|invalid|denied)\b)",
    ),
    Rule(
        "reject",
        "step_end",
        field="output",
        pattern=r'^\[?false\b|"(?:is_)?(?:approved?|accepted|ok|valid|passed|verified)": ?false'
        r'|"(?:is_)?(?:rejected|blocked|flagged)": ?true',
    ),
    Rule(
        "reject",
        "step_end",
        field="error",
        pattern=r"^(?:ValueError|AssertionError|\w*(?:Validation|Reject)\w*): ",
    ),
)
_OPPOSITES = {
    "approve": "reject",
    "approved": "rejected",
    "accept": "reject",
    "accepted": "rejected",
    "pass": "fail",
    "passed": "failed",
    "valid": "invalid",
}
_APPROVAL = re.compile(rf"(?i)\b(?:{'|'.join(_OPPOSITES)})\b")


def bare(name: str) -> str:
    """The name under which a step or tool appears in a trace: `review` for `app:review`."""
    return name.rpartition(":")[2].rpartition(".")[2] if is_reference(name) else name


def is_reference(name: str) -> bool:
    return re.fullmatch(r"[\w./\\-]+:[\w.]+", name) is not None


def patterns(checks: Iterable[str]) -> tuple[str, ...]:
    """A check may be a node of a subgraph, which has its parents' names before its own."""
    return tuple(pattern for name in checks for pattern in (bare(name), f"*/{bare(name)}"))


def native_checks(events: Sequence[Event]) -> tuple[str, ...]:
    """Name the checks that showed themselves without being named."""
    signals = [event for event in events if event.kind == "signal"]
    by_checks = tuple(check_signals())
    found = [event.agent for event in signals if matches(event.name, by_checks)]
    return tuple(dict.fromkeys([*found, *announced_checks(events)]))


def mapping_for(
    checks: Mapping[str, Rejection], frameworks: Iterable[str] = (), native: Iterable[str] = ()
) -> ActMapping:
    rules = [
        replace(rule, agent=pattern)
        for name, rejection in checks.items()
        for rule in _rules(rejection)
        for pattern in patterns([name])
    ]
    named = ActMapping(
        (*rules, Rule("block", name=RAISED), Rule("block", name=HELD_BACK)),
        patterns(checks),
        patterns(checks),
    )
    natives = (framework_named(framework).mapping for framework in frameworks)
    return sum(natives, named) + announced_mapping(native)


def _rules(rejection: Rejection) -> Sequence[Rule]:
    rules = []
    if rejection.field:
        value = False if rejection.equals is None else rejection.equals
        text = value if isinstance(value, str) else json.dumps(value)
        pattern = rejection.pattern or rf"\A{re.escape(text)}\Z"
        if not rejection.pattern:
            # Matching the whole output first keeps the fields beside this one as the reason.
            pair = re.escape(json.dumps({rejection.field: value}, ensure_ascii=False)[1:-1])
            whole = rf"\A\{{[^{{]*{pair}[,}}]"
            rules.append(Rule("reject", "step_end", field="output", pattern=whole))
        rules.append(Rule("reject", "step_end", field=f"output.{rejection.field}", pattern=pattern))
    elif rejection.pattern:
        rules.append(Rule("reject", "step_end", pattern=rejection.pattern))
    if rejection.route:
        route = re.escape("__end__" if rejection.route == "END" else rejection.route)
        rules.append(Rule("reject", name="route", pattern=rf"(?:^|, ){route}(?:,|$)"))
    if rejection.exception:
        pattern = rf"^{re.escape(exception_name(rejection))}: "
        rules.append(Rule("reject", "step_end", field="error", pattern=pattern))
    return rules or _USUAL_RULES


def exception_name(rejection: Rejection) -> str:
    return re.split(r"[:.]", rejection.exception or "")[-1]


def rejects(output: Any, rejection: Rejection) -> bool:
    event = Event.of(1, "step_end", "check", "turn", {"output": output, "text": to_text(output)})
    return bool(find_acts([event], ActMapping(tuple(_rules(rejection)))))


def rejecting_edits(output: Any, rejection: Rejection, reason: str) -> list[Json] | None:
    """Find the edits that turn a check's approval into what counts as its rejection."""
    sample = rejection.sample
    if isinstance(sample, dict) and isinstance(output, dict):
        return [{"path": [key], "set": value} for key, value in sample.items()]
    if sample is not None:
        return [{"path": path, "set": sample} for path in verdict_paths(output)[:1] or [[]]]
    candidates = ([edit] for edit in _candidates(output, rejection, reason))
    return next((e for e in candidates if rejects(edited(output, e), rejection)), None)


def verdict_paths(output: Any) -> list[list[str | int]]:
    """Where an output gives its verdict in words: an approving text, or else its only text."""
    texts = [(list(path), part) for path, part in walk(output) if isinstance(part, str) and part]
    approving = [path for path, text in texts if _APPROVAL.search(text)]
    has_flag = any(isinstance(part, bool) for _, part in walk(output))
    return approving or [path for path, _ in texts if len(texts) == 1 and not has_flag]


def deciding_words(output: Any, rejection: Rejection) -> list[list[str | int]]:
    """Where the words are that the pipeline acts on. Beside a flag or score, they only explain."""
    parts = [(list(path), part) for path, part in walk(output)]
    if rejection.field:
        texts = (path for path, part in parts if isinstance(part, str))
        return [path for path in texts if ".".join(map(str, path)) == rejection.field]
    return [] if any(isinstance(part, int | float) for _, part in parts) else verdict_paths(output)


def _candidates(output: Any, rejection: Rejection, reason: str) -> Iterator[Json]:
    if rejection.field and not rejection.pattern:
        value = False if rejection.equals is None else rejection.equals
        yield {"path": rejection.field.split("."), "set": value}
    spoken = verdict_paths(output)
    # A flag comes first: changing only the words beside it would reject nothing.
    for path, part in sorted(walk(output), key=lambda found: not isinstance(found[1], bool)):
        if isinstance(part, bool):
            yield {"path": list(path), "set": not part}
        elif list(path) in spoken:
            yield {"path": list(path), "set": _APPROVAL.sub(_opposite, part)}
            if rejection.pattern:
                words = _literal(rejection.pattern)
                yield from ({"path": list(path), "set": t} for t in (f"{words}: {reason}", words))


def _opposite(approval: re.Match[str]) -> str:
    word = approval[0]
    opposite = _OPPOSITES[word.lower()]
    return opposite.upper() if word.isupper() else opposite.title() if word.istitle() else opposite


def _literal(pattern: str) -> str:
    """Guess a text that a simple pattern matches. The caller tries it."""
    text = re.sub(r"\(\?P<\w+>.*?\)|\(\?\w+\)|\(\?:|\\[bAZ]|\.[*+]", "", pattern).partition("|")[0]
    return re.sub(r"[\\^$()?]", "", re.sub(r"\\s[*+]?", " ", text)).strip()
