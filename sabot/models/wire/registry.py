"""Every wire format, and telling them apart by a request's address."""

from urllib.parse import urlsplit

from sabot.models.wire.anthropic_messages import AnthropicMessages, AnthropicTokenCount
from sabot.models.wire.bedrock_converse import BedrockConverse
from sabot.models.wire.format import WireFormat
from sabot.models.wire.gemini import Gemini
from sabot.models.wire.ollama_chat import OllamaChat
from sabot.models.wire.openai_chat import OpenAIChat
from sabot.models.wire.openai_responses import OpenAIResponses

_FORMATS: tuple[WireFormat, ...] = (
    OpenAIChat(),
    OpenAIResponses(),
    AnthropicMessages(),
    AnthropicTokenCount(),
    Gemini(),
    BedrockConverse(),
    OllamaChat(),
)


def wire_at(url: str) -> WireFormat | None:
    path = urlsplit(url).path
    return next((wire for wire in _FORMATS if wire.path.search(path)), None)
