"""Which model a user named, and how a pipeline reaches it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, get_args
from urllib.parse import urlsplit

from sabot.errors import UsageError, unknown_name
from sabot.models.chat import ChatReply, ChatRequest
from sabot.models.local import DOWNGRADE, PIPELINE, LocalModel, from_file
from sabot.trace import ModelLabel

Provider = Literal["local", "openai", "anthropic", "scripted"]
Script = Callable[[str, ChatRequest], ChatReply]
"""Answers for the scripted model of the given name, such as `careful`."""

SCRIPTED_NAMES = ("careful", "blind", "paranoid", "parrot", "weak")
PLACEHOLDER_HOST = "sabot.invalid"
"""The address of local and scripted models. The seam takes its requests before they leave."""
PLACEHOLDER_KEY = "no-key-needed"

_HOSTED_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_LINEAGES = {
    "claude": ("claude",),
    "deepseek": ("deepseek",),
    "gemini": ("gemini", "gemma"),
    "gpt": ("gpt",),
    "granite": ("granite",),
    "llama": ("llama",),
    "mistral": ("mistral", "mixtral", "ministral"),
    "qwen": ("qwen",),
    "smollm": ("smollm",),
}


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """What a pipeline builds its SDK client from."""

    wire: Literal["openai", "anthropic"]
    model: str
    base_url: str
    api_key: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """A model by name. It holds no secret: keys are read from the environment when needed."""

    provider: Provider
    name: str
    base_url: str | None = None
    local: LocalModel | None = None

    @classmethod
    def of_local(cls, model: LocalModel) -> "ModelSpec":
        return cls(provider="local", name=model.name, local=model)

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def hosted(self) -> bool:
        return self.provider in _HOSTED_URLS

    @property
    def scripted(self) -> bool:
        return self.provider == "scripted"

    @property
    def served_name(self) -> str:
        """The `model` of its requests and replies, and of a fault that downgrades to it."""
        return f"scripted-{self.name}" if self.scripted else self.name

    @property
    def key_variable(self) -> str:
        return f"{self.provider.upper()}_API_KEY"

    @property
    def lineage(self) -> str | None:
        """The family that trained it, as far as its name tells."""
        if self.local and self.local.lineage:
            return self.local.lineage
        if self.scripted:
            return "scripted"
        for lineage, words in _LINEAGES.items():
            if any(word in self.name.lower() for word in words):
                return lineage
        return {"openai": "gpt", "anthropic": "claude"}[self.provider] if self.needs_key else None

    def label(self, downgrade: "ModelSpec | None" = None, *, replayed: bool = False) -> ModelLabel:
        weaker = str(downgrade) if downgrade else None
        return ModelLabel(str(self), self.lineage, self.scripted, replayed, weaker)

    def endpoint(self) -> Endpoint:
        base_url, api_key = f"http://{PLACEHOLDER_HOST}/v1", PLACEHOLDER_KEY
        if self.hosted:
            base_url = (
                self.base_url
                or os.environ.get(f"{self.provider.upper()}_BASE_URL", "").strip()
                or _HOSTED_URLS[self.provider]
            )
            api_key = os.environ.get(self.key_variable, "").strip() or api_key
        return Endpoint(
            wire="anthropic" if self.provider == "anthropic" else "openai",
            model=self.served_name,
            base_url=base_url,
            api_key=api_key,
        )

    @property
    def needs_key(self) -> bool:
        """Whether it is served by the provider itself, and not by a compatible server."""
        return self.endpoint().base_url.rstrip("/") == _HOSTED_URLS.get(self.provider)

    def downgrade(self, given: str | None = None) -> "ModelSpec":
        """Return the weaker model that stands in for this one: the `given` one, or the default."""
        if given is not None:
            weaker = parse_model(given)
        elif self.hosted:
            raise UsageError(
                f"A downgrade of {self} needs a weaker model. "
                f"Add --downgrade-model {self.provider}:NAME, or leave out that operator."
            )
        else:
            weaker = parse_model("scripted:weak") if self.scripted else self.of_local(DOWNGRADE)
        if weaker.provider != self.provider:
            raise UsageError(
                f"{weaker} cannot stand in for {self}: a downgrade stays with one provider. "
                f"Give --downgrade-model as {self.provider}:NAME."
            )
        if given is not None and weaker.name == self.name:
            raise UsageError(f"{weaker} is no downgrade of itself. Name a weaker model.")
        return replace(weaker, base_url=self.base_url)


@dataclass(frozen=True, kw_only=True)
class Routes:
    """Who answers at the placeholder address. It can be pickled if `script` can."""

    model: ModelSpec | None = None
    """Takes every request there that does not name `downgrade`."""
    downgrade: ModelSpec | None = None
    script: Script | None = None
    latency: float = 0.0
    """Seconds that a live call to a scripted model takes."""

    def serving(self, name: str) -> ModelSpec | None:
        spec = (
            self.downgrade if self.downgrade and self.downgrade.served_name == name else self.model
        )
        return None if spec is None or spec.hosted else spec


def parse_model(text: str, base_url: str | None = None) -> ModelSpec:
    """Read `local`, `local:FILE.gguf`, `openai:NAME`, `anthropic:NAME` or `scripted:NAME`."""
    prefix, colon, name = (part.strip() for part in text.partition(":"))
    provider = next((known for known in get_args(Provider) if known == prefix.lower()), None)
    if provider is None:
        forms = ("local", "local:FILE.gguf", "openai:NAME", "anthropic:NAME", "scripted:NAME")
        raise unknown_name("model", text, forms)
    if base_url is not None and provider not in _HOSTED_URLS:
        raise UsageError(
            f"--base-url does not apply to the model {text!r}. "
            "Name that server's model as openai:NAME or anthropic:NAME."
        )
    if provider == "scripted" and name not in SCRIPTED_NAMES:
        raise unknown_name("scripted model", name, SCRIPTED_NAMES)
    if provider == "local" and (name or not colon):
        return ModelSpec.of_local(from_file(name) if name else PIPELINE)
    if not name:
        what = "FILE.gguf" if provider == "local" else "NAME"
        raise UsageError(f"The model {text!r} has no name. Write it as {provider}:{what}.")
    address = None if base_url is None else _checked_url(base_url, provider)
    return ModelSpec(provider=provider, name=name, base_url=address)


def _checked_url(text: str, provider: str) -> str:
    url = text.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    # The address is not quoted back, because it may hold a secret.
    if not valid:
        raise UsageError("--base-url is not a web address. Write it like http://127.0.0.1:8000/v1.")
    if parts.username or parts.password or parts.query:
        raise UsageError(
            "--base-url may hold no user name, password or query. "
            f"Put the key in {provider.upper()}_API_KEY."
        )
    # Anthropic's SDK adds the version itself, and would otherwise ask for /v1/v1/messages.
    return url.removesuffix("/v1") if provider == "anthropic" else url
