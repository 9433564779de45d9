"""Running whatever the user pointed at: a pipeline, a factory for one, or a function."""

import asyncio
import inspect
import re
import uuid
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass
from typing import Any

from sabot.errors import UsageError

_GRAPH = "langgraph.Pregel"
_CREW, _FLOW, _CREW_AGENT = "crewai.Crew", "crewai.Flow", "crewai.Agent"
_TEAM = ("autogen_agentchat.Team", "autogen_agentchat.ChatAgent")
_RUNNABLE = "langchain_core.Runnable"
_PIPELINES = (_GRAPH, _CREW, _FLOW, _CREW_AGENT, *_TEAM, _RUNNABLE, "langgraph.StateGraph")
_PIPELINE_TYPE = re.compile(
    r"(?:Pregel|Graph|Runnable|Crew|Flow|Agent|Team|GroupChat|Swarm)\b(?!\.)"
)
_OPTION = re.compile(
    r"model(?:_name|_id|_client)?|llm|config|settings|checkpointer|tools|temperature|base_url"
    r"|api_key|system_(?:prompt|message)|max_\w+"
)


@dataclass
class _Input:
    value: Any
    taken: bool = False

    def take(self) -> Any:
        self.taken = True
        return self.value


def run_target(target: Any, given: Any) -> Any:
    """Run `target` on a case's input, and return its whole result."""
    offered = _Input(given)
    result = _start(target, offered)
    # Cases that differ only in an unread input would pass for independent evidence.
    if given and not offered.taken:
        raise UsageError(
            "The target takes no input and returns no pipeline, so the input was not used. "
            "Make the input its first parameter, or give none."
        )
    return result


def _start(target: Any, given: _Input) -> Any:
    if not _kind(target) and not callable(target):
        raise UsageError(
            f"The target is a {type(target).__name__}, which cannot be run. Name a compiled "
            "graph, a Crew or Flow, a team or agent, or a function that returns or runs one."
        )
    made = target if _kind(target) else _call(target, given)
    if inspect.isawaitable(made) or inspect.isasyncgen(made) or _needs_loop(made):
        return asyncio.run(_finish(made, given))
    if isinstance(made, AbstractContextManager) and not _kind(made):
        with made as entered:
            return _start(entered, given)
    if inspect.isgenerator(made):
        return _joined(list(made))
    return _run(made, given)


def _kind(value: Any) -> str | None:
    """Recognise a framework's class without importing the framework."""
    names = {f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in type(value).__mro__}
    if hasattr(type(value), "is_crew_class"):
        return "crew_class"
    return next((kind for kind in _PIPELINES if kind in names), None)


def _call(function: Any, offered: _Input) -> Any:
    if isinstance(function, type):
        made = function()
        return made if _kind(made) or not callable(made) else _call(made, offered)
    signature, given = inspect.signature(function), offered.value
    is_factory = _takes_only_options(signature)
    by_name = isinstance(given, dict) and given and given.keys() & signature.parameters.keys()
    attempts: list[tuple[tuple[Any, ...], dict[str, Any]]] = [((), given)] if by_name else []
    attempts += [((), {})] if given is None or is_factory else []
    attempts += [(({"configurable": {}},), {})] if _takes_a_graph_config(signature) else []
    attempts += [((given,), {}), ((), {})] if given is not None else []
    attempts += [((), given)] if isinstance(given, dict) else []
    for args, kwargs in attempts:
        try:
            signature.bind(*args, **kwargs)
        except TypeError:
            continue
        offered.taken |= any(passed is given for passed in (*args, kwargs))
        return function(*args, **kwargs)
    raise UsageError(
        f"The target takes {signature}, which the input does not fit. "
        "Give --input as text for one parameter, or as a JSON object with a key for each."
    )


def _takes_only_options(signature: inspect.Signature) -> bool:
    """Whether it is a factory, as `make_team(model="...")` is, whose parameters are no input."""
    if _PIPELINE_TYPE.search(str(signature.return_annotation)):
        return True
    first = next(iter(signature.parameters.values()), None)
    if first is None:
        return True
    return isinstance(first.default, bool) or _OPTION.fullmatch(first.name) is not None


def _takes_a_graph_config(signature: inspect.Signature) -> bool:
    """A factory for LangGraph's server is called with the run's config."""
    annotations = [str(parameter.annotation) for parameter in signature.parameters.values()]
    return len(annotations) == 1 and "RunnableConfig" in annotations[0]


async def _finish(made: Any, given: _Input) -> Any:
    """One loop serves both the factory and its pipeline, which may share connections."""
    while inspect.isawaitable(made):
        made = await made
    kind = _kind(made)
    if isinstance(made, AbstractAsyncContextManager) and not kind:
        async with made as entered:
            return await _finish(entered, given)
    if inspect.isasyncgen(made):
        return _joined([item async for item in made])
    if kind in _TEAM:
        return await made.run(task=_text(given.take(), "A team"))
    if kind == _GRAPH and _needs_loop(made):
        return await made.ainvoke(_graph_input(made, given.take()), _thread(made))
    return await asyncio.to_thread(_run, made, given) if kind else made


def _run(pipeline: Any, given: _Input) -> Any:
    kind = _kind(pipeline)
    if kind == "langgraph.StateGraph":
        return _start(pipeline.compile(), given)
    if kind == "crew_class":
        return _run(pipeline.crew(), given)
    if kind == _GRAPH:
        return pipeline.invoke(_graph_input(pipeline, given.take()), _thread(pipeline))
    if kind == _RUNNABLE:
        return pipeline.invoke(given.take())
    if kind == _CREW_AGENT:
        return pipeline.kickoff(given.take())
    if kind in (_CREW, _FLOW):
        pipeline.tracing = False  # It would override the environment.
        keys = pipeline.fetch_inputs() if kind == _CREW else dict(pipeline.state).keys() - {"id"}
        return pipeline.kickoff(inputs=_keyed(given.take(), sorted(keys)))
    return pipeline


def _needs_loop(pipeline: Any) -> bool:
    kind = _kind(pipeline)
    if kind != _GRAPH:
        return kind in _TEAM or (not kind and isinstance(pipeline, AbstractAsyncContextManager))
    for node in pipeline.nodes.values():
        tools = getattr(node.bound, "tools_by_name", {}).values()
        if any(getattr(part, "func", True) is None for part in (node.bound, *tools)):
            return True
        if any(map(_needs_loop, node.subgraphs)):
            return True
    return type(pipeline.checkpointer).__name__.startswith("Async")


def _graph_input(graph: Any, given: Any) -> Any:
    builder = getattr(graph, "builder", None)
    if builder is None or not (given is None or isinstance(given, str)):
        return given
    channels = builder.schemas[builder.input_schema]
    if "messages" in channels and given is not None:
        from langchain_core.messages import HumanMessage

        return {"messages": [HumanMessage(given)]}
    return _keyed(given, list(channels))


def _keyed(given: Any, keys: list[str]) -> Any:
    """Give plain text to the one key that can be meant."""
    if not isinstance(given, str):
        return given or {}
    if given and not keys:
        raise UsageError(
            "The pipeline has no placeholder or state key, so plain text would not reach it. "
            'Give JSON, as in --input \'{"topic": "..."}\', or no input.'
        )
    usual = {"input", "question", "query", "request", "task", "topic", "prompt"}
    meant = keys if len(keys) < 2 else [key for key in keys if key in usual]
    if len(meant) == 1 or not keys:
        return dict.fromkeys(meant, given)
    raise UsageError(
        f"The pipeline's input has the keys {', '.join(keys)}, and plain text does not say which "
        f'it is for. Give JSON, as in --input \'{{"{keys[0]}": "..."}}\'.'
    )


def _text(given: Any, taker: str) -> Any:
    if isinstance(given, dict) and given.keys() == {"task"}:
        given = given["task"]
    if given is not None and not isinstance(given, str):
        raise UsageError(f"{taker} takes its task as text. Give --input as text, and not as JSON.")
    return given


def _thread(graph: Any) -> dict[str, Any]:
    return {"configurable": {"thread_id": uuid.uuid4().hex}} if graph.checkpointer else {}


def _joined(items: list[Any]) -> Any:
    """A stream of text is that text. Any other ends with its result."""
    return "".join(items) if all(isinstance(item, str) for item in items) else items[-1]
