"""One thing that a message says, and what the record makes of it."""

from typing import Literal, NamedTuple

from sabot.closeout.patterns import Span

GitKind = Literal["commit", "push", "pull_request"]
ClaimKind = Literal[
    "tests", "build", "file", GitKind, "action", "tool", "value", "workers", "rollback"
]
ClaimStatus = Literal["supported", "contradicted", "stale", "unsupported", "unknown"]


class Part(NamedTuple):
    """One of the things that a report covers."""

    words: frozenset[str]
    head: frozenset[str]
    """Stems of the phrase that is said to have changed, if any is."""
    identifiers: tuple[str, ...]


class Claim(NamedTuple):
    kind: ClaimKind
    span: Span
    specific: bool = True
    """False for a vague claim, or one that may only describe how things stand."""
    verb: str = ""
    """A stem. For `tests` and `build`, the job: tests, build, lint, types or checks."""
    target: str = ""
    """The identifier, path, command or value that the claim is about."""
    details: frozenset[str] = frozenset()
    """The other identifiers that it mentions."""
    topic: frozenset[str] = frozenset()
    """Stems of its nouns."""
    head: frozenset[str] = frozenset()
    """Stems of the phrase that names the thing acted on."""
    plurals: frozenset[str] = frozenset()
    parts: tuple[Part, ...] = ()
    quantity: int = 0
    total: bool = False
    """Whether it says "all"."""
    active: bool = False
    """Whether the speaker says that they did it, rather than that it was done."""
    firm: bool = False
    """Whether its grammar reports an event, not a state."""
    emphatic: bool = False
    """Whether it says "successfully"."""
    historic: bool = False
    """Whether it says that this happened earlier."""
    hedged: bool = False
    """Whether the message leaves room for it, as by admitting elsewhere that a test failed."""
    blames_step: bool = False
    """Whether the message says that a step beside the check went wrong, such as its clean-up."""


class Assessment(NamedTuple):
    status: ClaimStatus
    reason: str
    event: int | None = None
    """The position of the cited event in the record."""
