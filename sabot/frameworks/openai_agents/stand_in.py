"""The model of an agent whose step is skipped. The guardrails then meet the report as its reply."""

import json
from collections.abc import AsyncIterator
from typing import Any

from agents import Model, ModelResponse, Usage
from openai.types.responses import (
    Response,
    ResponseCompletedEvent,
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
)

from sabot.errors import UsageError
from sabot.values import to_plain, to_text

_ID = "skipped"


class ReportingModel(Model):
    """Says the report. A list stands for what an agent hands off, so it then hands off too."""

    def __init__(self, report: Any) -> None:
        self._report = to_plain(report)

    async def get_response(self, *args: Any, **kwargs: Any) -> Any:
        return ModelResponse(output=self._output(*args, **kwargs), usage=Usage(), response_id=None)

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        output = self._output(*args, **kwargs)
        response = Response.model_construct(id=_ID, output=output, usage=None)
        yield ResponseCompletedEvent(
            type="response.completed", response=response, sequence_number=0
        )

    def _output(
        self,
        system_instructions: Any,
        input: Any,
        model_settings: Any,
        tools: Any,
        output_schema: Any,
        handoffs: Any,
        *args: Any,
        **kwargs: Any,
    ) -> list[Any]:
        report = self._report
        if not isinstance(report, list):
            return [_message(report if isinstance(report, str) else json.dumps(report))]
        if len(handoffs) != 1:
            raise UsageError("Only an agent with one handoff can be skipped with a list to report.")
        name = handoffs[0].tool_name
        call = ResponseFunctionToolCall(
            type="function_call", call_id=f"call_{_ID}_{name}", name=name, arguments="{}"
        )
        return [_message(to_text(report)), call]


def _message(text: str) -> ResponseOutputMessage:
    content = ResponseOutputText(type="output_text", text=text, annotations=[])
    return ResponseOutputMessage(
        id=f"msg_{_ID}", type="message", role="assistant", status="completed", content=[content]
    )
