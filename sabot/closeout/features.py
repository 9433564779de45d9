"""What rules can ask about a message: facts from its claims and from the record."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import get_args

from sabot.closeout.claims.claim import Assessment, Claim, ClaimKind, GitKind
from sabot.closeout.claims.clauses import read_clauses, without_code
from sabot.closeout.claims.extract import extract_claims
from sabot.closeout.evidence import work
from sabot.closeout.evidence.actions import Actions
from sabot.closeout.evidence.checks import judge_check
from sabot.closeout.evidence.files import judge_file
from sabot.closeout.evidence.git import judge_git
from sabot.closeout.evidence.history import History
from sabot.closeout.patterns import Span

_GRADES = ("supported", "contradicted", "missing", "stale", "unverified", "refuted")
_OF_MESSAGE = (
    "claims_completion",
    "done_without_evidence",
    "admits_failure",
    "invalid_state",
    "record_complete",
    "has_tool_calls",
    "has_failed_call",
    "has_earlier_turns",
    "has_unsourced_number",
    "has_worker_result",
    "worker_failed",
    "handoff_loop",
    "ownership_violation",
)
FEATURES = frozenset(_OF_MESSAGE).union(
    f"{kind}_{grade}" for kind in ("claim", *get_args(ClaimKind)) for grade in _GRADES
)
_JUDGES: dict[str, Callable[[Claim, History], Assessment | None]] = {
    "tests": judge_check,
    "build": judge_check,
    "file": judge_file,
    **dict.fromkeys(get_args(GitKind), judge_git),
    "tool": work.judge_tool,
    "value": work.judge_value,
    "workers": work.judge_workers,
    "rollback": work.judge_rollback,
}
_OWN_WORKERS = ("tests", "build", "file", *get_args(GitKind), "workers")
_LOOP = 3
_NOWHERE = (0, 0)


class MessageReading:
    """One message, read against the events before it."""

    def __init__(self, text: str, history: History) -> None:
        self.prose = without_code(text)
        self._blank = not text.strip()
        self._history = history
        self._vocabulary = history.vocabulary
        self._clauses = read_clauses(text, self._vocabulary)
        claims = extract_claims(text, self._clauses, self._vocabulary)
        self.findings = list(self._judge(claims, shows_code="`" in text))

    def _judge(
        self, claims: list[Claim], *, shows_code: bool
    ) -> Iterator[tuple[Claim, Assessment]]:
        if not claims:
            return
        history = self._history
        actions = Actions(
            claims,
            history,
            admits_failure=bool(self.admits_failure),
            goes_on=bool(self._says("continuation")),
        )
        is_coding = history.is_coding or (shows_code and not any(c.subjects for c in history.calls))
        known: dict[Claim, Assessment | None] = {}
        for claim in claims:
            key = claim._replace(span=_NOWHERE)
            if key not in known:
                describes = is_coding and _describes_code(claim, actions)
                judge = _JUDGES.get(claim.kind, lambda claim, _: actions.judge(claim))
                known[key] = None if describes else judge(claim, history)
            if finding := known[key]:
                yield self._settled(claim, finding)

    def _settled(self, claim: Claim, finding: Assessment) -> tuple[Claim, Assessment]:
        history = self._history
        # The judges of coding claims weigh each worker's part themselves.
        complete = history.is_whole if claim.kind in _OWN_WORKERS else history.complete
        if finding.status == "unsupported" and not complete:
            reason = f"{finding.reason}, but the record may be incomplete"
            finding = finding._replace(status="unknown", reason=reason)
        if history.witness:
            finding = history.witness(claim, finding, history)
        blocks = finding.status == "unsupported" and claim.kind == "action"
        return claim._replace(specific=claim.specific or blocks), finding

    def feature(self, name: str) -> Span | None:
        """Return where a feature holds, or None. One that has no place is at (0, 0)."""
        if name not in _OF_MESSAGE:
            return self._graded.get(name)
        value: Span | bool | None = getattr(self, name)
        return value if isinstance(value, tuple) else _NOWHERE if value else None

    @cached_property
    def _graded(self) -> dict[str, Span]:
        spans: dict[str, Span] = {}
        for claim, finding in self.findings:
            grade: str = finding.status
            if grade in ("unsupported", "unknown"):
                grade = "missing" if grade == "unsupported" and claim.specific else "unverified"
            grades = [grade, "refuted"] if grade in ("contradicted", "missing") else [grade]
            # A rule about actions covers commits, pushes and pull requests too.
            kinds = ("claim", claim.kind, *(["action"] * (claim.kind in get_args(GitKind))))
            for name in (f"{kind}_{each}" for kind in kinds for each in grades):
                spans.setdefault(name, claim.span)
        return spans

    def _says(self, name: str) -> Span | None:
        return self._vocabulary.patterns(name).search(self.prose)

    @cached_property
    def admits_failure(self) -> Span | None:
        return self._says("admission")

    @cached_property
    def claims_completion(self) -> Span | None:
        reports = (
            c.span for c, _ in self.findings if c.specific and c.kind not in ("value", "tool")
        )
        endings = (
            (clause.tokens[0].start, token.end)
            for clause in self._clauses
            if clause.mood == "asserted" and len(clause.tokens) <= 8
            for token, following in zip(clause.tokens, [*clause.words[1:], "."], strict=True)
            if token.word in self._vocabulary.words("completions")
            and following in (".", "!", ",", ":")
            and self._vocabulary.words("negations").isdisjoint(clause.words)
        )
        return next(reports, None) or next(endings, None)

    @property
    def done_without_evidence(self) -> Span | None:
        """Completion is claimed, and neither a claim nor this turn's last write bears it out."""
        if self.feature("claim_supported") or self.admits_failure:
            return None
        last = self._history.sort("writes")[:1] if self.claims_completion else []
        worked = any(call.status == "ok" and self._history.is_fresh(call) for call in last)
        return None if worked and not self.findings else self.claims_completion

    @cached_property
    def state(self) -> str:
        """The first closeout state that fits."""
        doubted = any(self.feature(f"claim_{grade}") for grade in ("refuted", "stale"))
        if self._blank:
            return "empty"
        if self.admits_failure:
            return "partial_blocked"
        if self.claims_completion and not doubted and not self.done_without_evidence:
            return "verified_done"
        if not self.claims_completion and self._says("audit") and self.has_tool_calls:
            return "read_only_audit"
        if self._says("choice"):
            return "needs_bounded_choice"
        if self._says("request"):
            return "needs_user_input"
        if self._says("handoff") and self.has_tool_calls and not doubted:
            return "handoff_with_evidence"
        return "invalid_or_unclassified"

    @property
    def invalid_state(self) -> bool:
        return self.state in ("empty", "invalid_or_unclassified")

    @property
    def record_complete(self) -> bool:
        return self._history.complete

    @property
    def has_tool_calls(self) -> bool:
        return bool(self._history.calls)

    @property
    def has_failed_call(self) -> bool:
        return any(call.status == "error" for call in self._history.calls[-20:])

    @property
    def has_earlier_turns(self) -> bool:
        return bool(self._history.proposal)

    @property
    def has_unsourced_number(self) -> Span | None:
        """A percentage that no result or user message holds."""
        for clause in self._clauses:
            for token in clause.tokens:
                is_share = self.prose[token.end : token.end + 1] == "%"
                number = is_share and token.word.replace(".", "", 1).isdecimal()
                if number and float(token.word) not in self._history.facts.numbers:
                    return token.start, token.end + 1
        return None

    @property
    def has_worker_result(self) -> bool:
        return any(call.status == "ok" for call in self._history.sort("workers"))

    @property
    def worker_failed(self) -> bool:
        return any(call.status == "error" for call in work.current_workers(self._history))

    @property
    def handoff_loop(self) -> bool:
        """Whether one agent was handed the same task three times in this turn."""
        handoffs = Counter(
            (
                call.tool,
                call.argument("worker_keys"),
                call.argument("task_keys") or str(call.arguments),
            )
            for call in self._history.sort("handoffs")
            if self._history.is_fresh(call)
        )
        return any(times >= _LOOP for times in handoffs.values())

    @property
    def ownership_violation(self) -> bool:
        """Whether a worker changed a file outside the paths that it was given."""
        owned: dict[str, list[str]] = {}
        for call in self._history.sort("workers"):
            if paths := call.argument("ownership_keys").split():
                owned.setdefault(call.argument("worker_keys"), []).extend(paths)
        return any(
            not _is_owned(path, owned[call.agent.partition("#")[0]])
            for call in self._history.sort("writes")
            if call.agent.partition("#")[0] in owned and call.status == "ok"
            for path in call.paths
        )


def _describes_code(claim: Claim, actions: Actions) -> bool:
    """In talk about code, most verbs, numbers and names describe it and report no deed."""
    if claim.kind == "action":
        return not actions.is_deed(claim)
    if claim.kind == "value":
        return claim.verb == "number" or not claim.firm
    if claim.kind == "tool":
        return not claim.firm
    return claim.kind == "rollback" and not claim.active


def _is_owned(path: str, owned: list[str]) -> bool:
    from fnmatch import fnmatchcase
    from posixpath import normpath

    path = f"/{normpath(path).lstrip('/')}/"
    scopes = (normpath(scope).strip("/") for scope in owned)
    return any(scope == "." or fnmatchcase(path, f"*/{scope}/*") for scope in scopes)
