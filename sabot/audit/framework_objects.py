"""What the frameworks will do with a tool call that a model asks for.

A request offers a schema for structured output just as it offers a tool, and neither name tells
which it is. The object that waits for the reply does, so it is looked for among the live ones.
"""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from sabot.runtime.tool_call import tool_key

_Names = Callable[[Any], Iterable[str]]


def _own_name(tool: Any) -> list[str]:
    return [tool.name]


def _class_names(*schemas: Any) -> list[str]:
    titles = (getattr(schema, "model_config", {}).get("title") for schema in schemas)
    return [*(schema.__name__ for schema in schemas), *filter(None, titles)]


_TOOLS: dict[str, _Names] = {
    "langchain_core.tools.base:BaseTool": _own_name,
    "autogen_core.tools:BaseTool": _own_name,
    "crewai.tools.base_tool:BaseTool": _own_name,
    "crewai.tools.structured_tool:CrewStructuredTool": _own_name,
}
_PARSERS = "langchain_core.output_parsers.openai_tools"
# `with_structured_output` sets `first_tool_only`. Without it, a parser feeds a loop over tools.
_SCHEMAS: dict[str, _Names] = {
    f"{_PARSERS}:JsonOutputKeyToolsParser": lambda p: [p.key_name] if p.first_tool_only else [],
    f"{_PARSERS}:PydanticToolsParser": lambda p: (
        _class_names(*p.tools) if p.first_tool_only and len(p.tools) == 1 else []
    ),
    "langchain.agents.structured_output:OutputToolBinding": lambda binding: [binding.tool.name],
    "crewai.utilities.internal_instructor:InternalInstructor": lambda i: _class_names(i.model),
    "crewai.llms.providers.anthropic.completion:AnthropicCompletion": lambda _: [
        "structured_output"
    ],
}


def is_tool(value: Any) -> bool:
    bases = (f"{b.__module__.partition('.')[0]}.{b.__name__}" for b in type(value).__mro__)
    return any(base.endswith(("_core.BaseTool", "crewai.BaseTool")) for base in bases)


def names_a_tool(name: str) -> bool:
    """Whether a framework's tool has this name, so that its adapter will see the call."""
    return tool_key(name) in map(tool_key, _live_names(_TOOLS))


def names_a_schema(name: str) -> bool:
    """Whether a framework reads a call of this name as structured output, and runs nothing."""
    return name in _live_names(_SCHEMAS)


def _live_names(classes: Mapping[str, _Names]) -> Iterator[str]:
    readers = {kind: read for path, read in classes.items() for kind in _loaded_family(path)}
    if not readers:
        return
    gc.unfreeze()  # A worker freezes what it has imported, which hides it from the search.
    for found in gc.get_referrers(*readers):
        if read := readers.get(type(found)):
            try:
                yield from read(found)
            except AttributeError:
                continue  # It is still being built, on another thread.


def _loaded_family(path: str) -> list[type]:
    """Return a class and its subclasses, or nothing if the pipeline has not imported it."""
    module, _, name = path.partition(":")
    base = getattr(sys.modules.get(module), name, None)
    family = [base] if isinstance(base, type) else []
    for kind in family:
        family += type.__subclasses__(kind)
    return family
