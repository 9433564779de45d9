"""The objects with which LangChain reads a tool call as structured output."""

from collections.abc import Callable, Iterable
from typing import Any

from sabot.frameworks.names import class_names, expect_schema, report_instances
from sabot.runtime.seams import Seams

_PARSERS = "langchain_core.output_parsers.openai_tools"
# `with_structured_output` sets `first_tool_only`. Without it, a parser feeds a loop over tools.
_READERS: dict[str, Callable[[Any], Iterable[str]]] = {
    f"{_PARSERS}:JsonOutputKeyToolsParser": lambda p: [p.key_name] if p.first_tool_only else [],
    f"{_PARSERS}:PydanticToolsParser": lambda p: (
        class_names(p.tools[0]) if p.first_tool_only and len(p.tools) == 1 else []
    ),
    "langchain.agents.structured_output:OutputToolBinding": lambda binding: [binding.tool.name],
}


def attach(seams: Seams) -> None:
    for reader, names in _READERS.items():
        report_instances(seams, reader, names, expect_schema)
