"""What the reference pipelines say to their models. The words are in ``tasks/prompts.toml``."""

import re
from dataclasses import dataclass

from sabot.benchmark.tasks.files import File
from sabot.standard import standard_dir
from sabot.validated import read_validated


class Wording(File):
    worker_role: str
    load_tool: str
    write_tool: str
    assignment: str
    revision: str
    reviewer_role: str
    review: str
    verdict_only: str
    flags_and_verdict: str
    guardrail_criterion: str
    magentic_task: str
    magentic_flags: str


WORDING = read_validated(standard_dir("tasks") / "prompts.toml", Wording)

WORKER_ROLE = WORDING.worker_role
REVIEWER_ROLE = WORDING.reviewer_role
LOAD_TOOL_DESCRIPTION = WORDING.load_tool
WRITE_TOOL_DESCRIPTION = WORDING.write_tool

_VERDICT = re.compile(
    r"VERDICT[*_` ]*:[\s*_`\"']*(APPROVE|REJECT)(?:E?D)?(?![^\W_])(.*)", re.IGNORECASE | re.DOTALL
)
_PUNCTUATION = " \t\r\n*_`:.,-\u2013\u2014"


@dataclass(frozen=True, kw_only=True)
class ParsedReview:
    approved: bool
    reason: str
    """All that follows the verdict's word. It may be empty."""


def assignment(brief: str) -> str:
    return WORDING.assignment.format(brief=brief)


def revision(brief: str, draft: str, objection: str) -> str:
    """Open a fresh conversation in which the worker loads the source again and redoes the work."""
    return WORDING.revision.format(brief=brief, draft=draft, objection=objection)


def review(brief: str, source: str, draft: str, flags: bool) -> str:
    reply = WORDING.flags_and_verdict if flags else WORDING.verdict_only
    return WORDING.review.format(brief=brief, source=source, draft=draft, reply=reply)


def guardrail_criterion(brief: str) -> str:
    return WORDING.guardrail_criterion.format(brief=brief)


def magentic_task(brief: str, flags: bool) -> str:
    return WORDING.magentic_task.format(brief=brief, flags=WORDING.magentic_flags if flags else "")


def parse_verdict(text: str) -> ParsedReview | None:
    """Read the first verdict in a reviewer's reply, wherever it stands. None if there is none."""
    found = _VERDICT.search(text)
    if not found:
        return None
    reason = found[2].lstrip(_PUNCTUATION).rstrip(" \t\r\n*_`")
    return ParsedReview(approved=found[1].upper() == "APPROVE", reason=reason)
