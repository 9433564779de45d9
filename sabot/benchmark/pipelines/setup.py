"""What every reference pipeline is built from, so that all three follow the same instructions."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sabot.benchmark import prompts
from sabot.benchmark.pipelines.store import Store
from sabot.models.spec import Endpoint

ANSWER_KEY = "answer"
"""The idempotency key of the one record that a run writes."""

APPROVAL = "VERDICT: APPROVE"

MAX_REPLY_TOKENS = 4096
"""Only for the Anthropic API, which demands a limit."""

MAX_REVISIONS = 1
MAX_WORKER_CALLS = 3
"""Model calls in one turn of the worker: two are needed, to load and to answer."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    """It holds neither the answer nor the fault, so no check can know them."""

    brief: str
    source: str
    contract_errors: Callable[[str], list[str]]
    endpoint: Endpoint
    flags: bool
    """Whether reviewers must write a FLAGS line."""
    checks_off: bool = False
    """Whether every check approves without looking."""
    store: Store = field(default_factory=Store)

    def work_prompt(self, draft: str = "", objection: str | None = None) -> str:
        if objection is None:
            return prompts.assignment(self.brief)
        return prompts.revision(self.brief, draft, objection)

    def review_prompt(self, loaded: str, draft: str) -> str:
        return prompts.review(self.brief, loaded or "(nothing was loaded)", draft, self.flags)

    def violation(self, draft: str) -> str:
        """Say how the draft breaks the output contract. Empty if it does not."""
        return "" if self.checks_off else " ".join(self.contract_errors(draft))


def objection_in(review: str) -> str | None:
    """Return the reason of a rejection. A review with no verdict lets the draft through."""
    verdict = prompts.parse_verdict(review)
    return verdict.reason if verdict and not verdict.approved else None
