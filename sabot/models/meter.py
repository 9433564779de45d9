"""Counting calls, tokens and dollars, and holding them to a budget."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

from sabot.models.chat import Usage
from sabot.models.gateway import CallClaim, Reply, Stop
from sabot.models.prices import FREE, ListPrice, Price, price_of, unknown_price
from sabot.models.settings import ModelSettings


@dataclass(frozen=True, kw_only=True)
class Reading:
    """One model's calls. Tokens and cost are those of the live ones."""

    live: int = 0
    replayed: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    unmetered: int = 0
    """Live calls whose tokens are unknown, and so are missing from the counts."""
    cost: float | None = 0.0
    """US dollars. None when the price, or any paid call's tokens, is unknown."""


class Meter:
    """Not thread-safe: the broker holds the lock."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self.readings: defaultdict[str, Reading] = defaultdict(Reading)
        self._calls = settings.calls_before
        self._spent = settings.cost_before
        self._behind_alias: dict[str, str] = {}
        """The model that each deployment or stored prompt has turned out to be."""
        self._dearest: dict[str, float] = {}
        if settings.max_cost is not None and not settings.replay_only:
            for spec in (settings.routes.model, settings.routes.downgrade):
                if spec and price_of(spec, settings.prices) is None:
                    raise unknown_price(spec.name)

    def count_replayed(self, claim: CallClaim) -> None:
        reading = self.readings[claim.model]
        self.readings[claim.model] = replace(reading, replayed=reading.replayed + 1)

    def count_live(self, claim: CallClaim, reply: Reply | None) -> None:
        """Count a call that was answered, or given up while the server may have been billing."""
        if claim.is_alias and reply and reply.status == 200:
            self._behind_alias[claim.model] = reply.served or claim.model
        price, reading = self._price(claim), self.readings[claim.model]
        usage = reply and (reply.usage if reply.status == 200 else Usage())
        # No tokenizer makes more tokens than bytes, so the budget errs on the safe side.
        ceiling = Usage(input=claim.size, output=len(reply.body.encode()) if reply else 0)
        cost = price.cost(usage or ceiling) if price else 0.0
        known = price == FREE or (price is not None and usage is not None)
        self.readings[claim.model] = replace(
            reading,
            live=reading.live + 1,
            input_tokens=reading.input_tokens + (usage.input if usage else 0),
            output_tokens=reading.output_tokens + (usage.output if usage else 0),
            unmetered=reading.unmetered + (usage is None),
            cost=reading.cost + cost if known and reading.cost is not None else None,
        )
        self._calls += 1
        self._spent += cost
        if cost:
            self._dearest[claim.model] = max(cost, self._dearest.get(claim.model, 0.0))

    def refusal(self, claim: CallClaim) -> Stop | None:
        """Say why the budget will never allow this call."""
        calls, dollars = self._settings.max_calls, self._settings.max_cost
        remedy = "Run the same command again to go on."
        if calls is not None and self._calls >= calls:
            return Stop("budget", f"The budget of {calls} live model calls is used up. {remedy}")
        if dollars is None or self._price(claim) == FREE:
            return None
        is_named = not claim.is_alias or claim.model in self._behind_alias
        if is_named and self._price(claim) is None:
            return Stop("budget", str(unknown_price(claim.model)))
        if self._spent >= dollars:
            known = math.isfinite(self._spent)
            spent = f"${self._spent:.4f} spent" if known else "a call's cost is unknown"
            return Stop("budget", f"The budget of ${dollars:g} is used up ({spent}). {remedy}")
        return None

    def has_room(self, in_flight: Collection[CallClaim]) -> bool:
        """Whether something is left if each call in flight costs as much as the dearest so far."""
        calls, dollars = self._settings.max_calls, self._settings.max_cost
        counted = [claim for claim in in_flight if claim.counted]
        if calls is not None and self._calls + len(counted) >= calls:
            return False
        if dollars is None:
            return True
        paid = [claim for claim in counted if self._price(claim) != FREE]
        reserved = sum(self._dearest.get(claim.model, dollars) for claim in paid)
        return not paid or self._spent + reserved < dollars

    def _price(self, claim: CallClaim) -> Price | ListPrice | None:
        prices = self._settings.prices
        if claim.is_alias and claim.model in self._behind_alias:
            served = self._behind_alias[claim.model]
            return price_of(claim.model, prices) or price_of(served, prices, claim.address)
        return price_of(claim.route or claim.model, prices, claim.address)
