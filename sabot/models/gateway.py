"""All that a run says to the broker. Every message is small and can be pickled."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from sabot.models.chat import Usage
from sabot.models.spec import ModelSpec

StopReason = Literal["budget", "outage", "missing_call", "storage"]

FailureKind = Literal["unavailable", "server_error", "rate_limit", "refused", "unsent", "abandoned"]
"""`unavailable`: no connection, or an overloaded server. `server_error`: may be peculiar to this
request. `refused`: key, quota or model name, which no retry mends. `unsent`: redirected or held
back, so no model saw it. `abandoned`: cancelled."""


class VaryingPart(NamedTuple):
    """A time or an id in a request."""

    value: str
    place: str | None
    """A hash of the text before it. None if it must never be left out of a key."""
    is_now: bool


class Outline(NamedTuple):
    """A request apart from its times and ids, for learning which of those are volatile."""

    case: str
    seed: int
    is_clean: bool
    digest: str
    parts: tuple[VaryingPart, ...]


@dataclass(frozen=True, kw_only=True)
class CallClaim:
    """A run asks for the reply to one call."""

    key: str
    caller: str
    """Names the run that asks, for `release`."""
    agent: str
    model: str
    excerpt: str = ""
    """The start of the request's last message, masked."""
    size: int = 0
    """The request's length in bytes."""
    route: ModelSpec | None = None
    """The local or scripted model that answers. None when the pipeline's own address does."""
    counted: bool = True
    """False for a request that is recorded but is no model call, such as counting tokens."""
    address: str = ""
    """The provider's scheme and host, which decide the price."""
    is_alias: bool = False
    """Whether `model` is a deployment or a stored prompt, so that only a reply names the model."""
    outline: Outline | None = None
    only_looks: bool = False
    """Whether it only asks what is recorded. Any answer but a `Reply` then means nothing."""


@dataclass(frozen=True, kw_only=True)
class Reply:
    """What the server answered: a success, or its refusal of this very request."""

    body: str
    status: int = 200
    streamed: bool = False
    usage: Usage | None = None
    """For the meter. None when the server did not say."""
    served: str | None = None
    """For the meter: the model that the reply names."""
    said: str | None = None
    """A live reply's text and arguments, without the wire format."""
    masked_body: str | None = None
    """What is stored in place of `body`, if that holds a secret."""


@dataclass(frozen=True, kw_only=True)
class Failure:
    kind: FailureKind
    message: str = ""
    retry_after: float | None = None


@dataclass(frozen=True)
class Permit:
    """Make the call, then `settle` it."""

    base_url: str | None = None
    """Where the local server listens, if the call is for one."""


@dataclass(frozen=True)
class Wait:
    """Claim again after this long. The time is the harness's, not the pipeline's."""

    seconds: float


@dataclass(frozen=True)
class Stop:
    """The run cannot go on and says nothing about the pipeline. Its cell stays pending."""

    reason: StopReason
    message: str


class Gateway(Protocol):
    """No method waits for another call, so one connection behind a lock can carry them all.

    They are called from several threads, and on event loops.
    """

    def claim(self, claim: CallClaim, /) -> Reply | Permit | Wait | Stop: ...

    def settle(self, claim: CallClaim, outcome: Reply | Failure, /) -> Reply | Stop | None:
        """End a permitted call. A reply comes back only if another was stored first."""

    def release(self, caller: str, /) -> None:
        """Hand a finished or dead run's unsettled calls to whoever claims them next."""
