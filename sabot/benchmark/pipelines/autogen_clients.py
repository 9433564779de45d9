"""AutoGen's model clients. Each belongs to one event loop, so every run builds its own."""

import ssl
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import httpx
from autogen_core.models import ChatCompletionClient, ModelFamily, ModelInfo

from sabot.benchmark.pipelines.setup import MAX_REPLY_TOKENS
from sabot.models.spec import Endpoint


def model_client(
    endpoint: Endpoint, on_response: Sequence[Callable[..., Any]] = ()
) -> ChatCompletionClient:
    hooks = {"response": list(on_response)}
    options: dict[str, Any] = {
        "model": endpoint.model,
        "api_key": endpoint.api_key,
        "http_client": httpx.AsyncClient(verify=_ssl_context(), event_hooks=hooks),
        # AutoGen refuses a model that it has not heard of unless it is told this.
        "model_info": ModelInfo(
            vision=False,
            function_calling=True,
            json_output=True,
            structured_output=endpoint.wire == "openai",
            family=ModelFamily.UNKNOWN,
        ),
    }
    if endpoint.base_url:
        options["base_url"] = endpoint.base_url
    if endpoint.wire == "anthropic":
        from anthropic import omit
        from autogen_ext.models.anthropic import AnthropicChatCompletionClient

        # Left unset, AutoGen would send a temperature of its own.
        options.update(temperature=omit, max_tokens=MAX_REPLY_TOKENS)
        return AnthropicChatCompletionClient(**options)
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    return OpenAIChatCompletionClient(**options, include_name_in_message=False)


@cache
def _ssl_context() -> ssl.SSLContext:
    """Loading the certificates costs about as much CPU as a whole run."""
    return httpx.create_ssl_context()
