"""One question to the judge through its provider's SDK, which also does the retrying."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from sabot.errors import IncompleteError, SabotError, UsageError
from sabot.judge.prompts import Answer, Turns
from sabot.models.local import serve
from sabot.models.secrets import Secrets
from sabot.models.spec import Endpoint, ModelSpec
from sabot.scoring.judgements import Unusable

_RETRIES = 5
_TIMEOUT_SECONDS = 900.0
_NEW_LIMIT = "max_completion_tokens"

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|prompt is too long|too many tokens|request too large", re.I
)
_REFUSED = re.compile(
    r"content[ _](filter|policy|management)|usage polic|requires moderation", re.I
)
_NO_SCHEMA = re.compile(r"response_format|json_schema|output_config|output format", re.I)
_STOP_REASONS: dict[str | None, Unusable] = {
    "refusal": "REFUSED",
    "content_filter": "REFUSED",
    "max_tokens": "TRUNCATED",
    "length": "TRUNCATED",
    "model_context_window_exceeded": "TOO_LONG",
}


@dataclass(frozen=True)
class JudgeReply:
    text: str
    unusable: Unusable | None = None


Ask = Callable[[str, Turns, int], JudgeReply]
"""Takes the system prompt, the conversation and the most tokens that the reply may have."""


@contextmanager
def connect(judge: ModelSpec) -> Iterator[Ask]:
    """Start a local judge if need be. An outage or a rejected key raises, and is no reply."""
    with ExitStack() as stack:
        endpoint = judge.endpoint()
        if judge.local:
            endpoint = replace(endpoint, base_url=stack.enter_context(serve(judge.local)))
        client = _Client(judge, endpoint)
        stack.callback(client.close)
        yield client.ask


class _Client:
    def __init__(self, judge: ModelSpec, endpoint: Endpoint) -> None:
        self._judge = judge
        self._endpoint = endpoint
        self._sdk = import_module(endpoint.wire)
        client = self._sdk.Anthropic if endpoint.wire == "anthropic" else self._sdk.OpenAI
        self._api = client(
            base_url=endpoint.base_url,
            api_key=endpoint.api_key,
            max_retries=_RETRIES,
            timeout=self._sdk.Timeout(_TIMEOUT_SECONDS, connect=10.0),
            # A proxy from the environment cannot reach this machine's loopback.
            http_client=self._sdk.DefaultHttpxClient(trust_env=not judge.local),
        )
        self._secrets = Secrets()
        self._takes_schema = True
        # OpenAI's newer models refuse the old name, and some compatible servers ignore the new.
        self._limit = _NEW_LIMIT if judge.needs_key else "max_tokens"

    def close(self) -> None:
        self._api.close()

    def ask(self, system: str, turns: Turns, max_tokens: int) -> JudgeReply:
        send = self._anthropic if self._endpoint.wire == "anthropic" else self._openai
        schema = Answer.model_json_schema() if self._takes_schema else None
        limit = self._limit
        try:
            reply = send(system, turns, max_tokens, schema)
        except self._sdk.APIStatusError as error:
            message, status = self._secrets.mask(str(error)), error.status_code
            if limit == "max_tokens" and status in (400, 422) and _NEW_LIMIT in message:
                self._limit = _NEW_LIMIT
                return self.ask(system, turns, max_tokens)
            if status == 413 or (status in (400, 429) and _TOO_LONG.search(message)):
                return JudgeReply(message, "TOO_LONG")
            if status in (400, 403) and _REFUSED.search(message):
                return JudgeReply(message, "REFUSED")
            if status in (400, 422) and schema and _NO_SCHEMA.search(message):
                # The prompt gives the form too, and every reply is checked against it.
                self._takes_schema = False
                return self.ask(system, turns, max_tokens)
            raise self._failure(status, message) from None
        except self._sdk.APIError as error:
            raise self._failure(None, self._secrets.mask(str(error))) from None
        # The SDKs pass on whatever a server that is no model answers with status 200.
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise self._failure(None, "its answer is not a chat reply") from error
        return replace(reply, text=self._secrets.mask(reply.text))

    def _anthropic(self, system: str, turns: Turns, max_tokens: int, schema: Any) -> JudgeReply:
        shape = {"format": {"type": "json_schema", "schema": schema}}
        message = self._api.messages.create(
            model=self._endpoint.model,
            system=system,
            messages=turns,
            max_tokens=max_tokens,
            output_config=shape if schema else self._sdk.omit,
        )
        text = "".join(block.text for block in message.content if block.type == "text")
        return JudgeReply(text, _STOP_REASONS.get(message.stop_reason))

    def _openai(self, system: str, turns: Turns, max_tokens: int, schema: Any) -> JudgeReply:
        named = {"name": "judgement", "strict": True, "schema": schema}
        shape = {"type": "json_schema", "json_schema": named}
        choice = self._api.chat.completions.create(
            model=self._endpoint.model,
            messages=[{"role": "system", "content": system}, *turns],
            response_format=shape if schema else self._sdk.omit,
            **{self._limit: max_tokens},
        ).choices[0]
        if choice.finish_reason == "error":
            raise self._failure(None, "its reply ends in an error")
        if choice.message.refusal:
            return JudgeReply(choice.message.refusal, "REFUSED")
        return JudgeReply(choice.message.content or "", _STOP_REASONS.get(choice.finish_reason))

    def _failure(self, status: int | None, message: str) -> SabotError:
        cause = f"{self._judge} failed: {' '.join(message.split())[:300].rstrip('.')}."
        if status in (401, 403):
            return UsageError(f"The judge {cause} Check {self._judge.key_variable}.")
        if status is not None and status < 500 and status not in (408, 409, 429):
            return UsageError(f"The judge {cause} Check the model's name and --base-url.")
        return IncompleteError(
            f"The judge {cause} Finished judgements are kept; run `sabot judge` again to resume."
        )
