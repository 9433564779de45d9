"""What tokens cost. The user's own file comes first, and then the `genai-prices` package."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sabot.errors import UsageError
from sabot.models.chat import Usage
from sabot.models.spec import ModelSpec
from sabot.trace.fields import Json, read_versioned

PRICES_FORMAT = "sabot.prices/1"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]


class Price(BaseModel):
    """US dollars per million tokens. Cached input costs the same as other input unless given."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None

    def cost(self, usage: Usage) -> float:
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        fresh = usage.input - usage.cache_read - usage.cache_write
        cached = usage.cache_read * read + usage.cache_write * write
        return (fresh * self.input + cached + usage.output * self.output) / 1e6


@dataclass(frozen=True)
class ListPrice:
    """The provider's published price, which may depend on the length of the prompt."""

    model: str
    address: str

    def cost(self, usage: Usage) -> float:
        import genai_prices  # It takes a second to load, and a replay needs none of it.

        counts = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
        )
        found = genai_prices.calc_price(counts, self.model, provider_api_url=self.address)
        return float(found.total_price)


FREE = Price(input=0, output=0)


class _PricesFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal["sabot.prices/1"]
    models: dict[str, Price]


def read_prices(path: Path) -> dict[str, Price]:
    return read_versioned(path, PRICES_FORMAT, _decode)


def price_of(
    model: ModelSpec | str, prices: Mapping[str, Price], address: str = ""
) -> Price | ListPrice | None:
    """Look a model up by the name that requests give it. None when its price is unknown.

    A list price holds only at the provider's own `address`. Any server can call a model gpt-4o.
    """
    if isinstance(model, ModelSpec):
        return price_of(model.name, prices, model.endpoint().base_url) if model.hosted else FREE
    names = (model, f"openai:{model}", f"anthropic:{model}")
    own = next((prices[name] for name in names if name in prices), None)
    return own or _list_price(model, address)


@functools.cache
def _list_price(model: str, address: str) -> ListPrice | None:
    if not address.startswith("https://") or urlsplit(address).hostname in _LOOPBACK:
        return None
    try:
        (price := ListPrice(model, address)).cost(Usage())
    except LookupError:
        return None
    return price


def unknown_price(model: str) -> UsageError:
    return UsageError(
        f"--max-cost needs the price of {model}, which is unknown. "
        "Give it in a prices file (see docs/models.md), or use --max-calls."
    )


def _decode(data: Json) -> dict[str, Price]:
    try:
        return _PricesFile.model_validate(data).models
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}") from error
