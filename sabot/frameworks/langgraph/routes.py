"""Conditional edges and a node's own `Command(goto=...)`, as routes."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.constants import END, START
from langgraph.types import Command, Send

from sabot.runtime.live import UNATTRIBUTED, LiveRun, current_agent
from sabot.runtime.route import routed, texts_in
from sabot.values import to_plain

_builders: WeakKeyDictionary[LiveRun, dict[str, Any]] = WeakKeyDictionary()
"""By the agent that runs a graph, the builder that knows its nodes and edges."""


def stream(
    run: LiveRun, original: Callable[..., Any], graph: Any, *args: Any, **kwargs: Any
) -> Any:
    _builders.setdefault(run, {})[current_agent()] = getattr(graph, "builder", None)
    return original(graph, *args, **kwargs)


def finish_branch(
    run: LiveRun,
    original: Callable[..., Any],
    branch: Any,
    writer: Any,
    state: Any,
    result: Any,
    config: Any,
) -> Any:
    ends, router = branch.ends or {}, _function_of(branch.path)
    chosen = list(result) if isinstance(result, list | tuple) else [result]
    # A prebuilt agent's edges only run its own loop.
    is_prebuilt = str(getattr(router, "__module__", "")).startswith(("langchain.", "langgraph."))
    if is_prebuilt or len(chosen) != 1 or isinstance(chosen[0], Send):
        _signal_several(run, chosen, ends)
    else:
        ends = ends or {name: name for name in _likely_ends(run, router, chosen[0])}
        result = _followed(run, chosen[0], ends)
    return original(branch, writer, state, result, config)


def follow_command(run: LiveRun, node: Any, output: Any) -> Any:
    """Return a node's output, with the `goto` that is to be followed."""
    if not (isinstance(output, Command) and output.goto):
        return output
    goto = output.goto
    if not isinstance(goto, str) or output.graph:
        chosen = list(goto) if isinstance(goto, list | tuple) else [goto]
        _signal_several(run, chosen, {}, in_output=True)
        return output
    ends = {name: name for name in _likely_ends(run, _function_of(node), goto, in_output=True)}
    followed = _followed(run, goto, ends, in_output=True)
    return output if followed == goto else dataclasses.replace(output, goto=followed)


def _followed(run: LiveRun, chosen: Any, ends: Mapping[Any, str], **data: Any) -> Any:
    keys = {_label(key): key for key in ends}
    options = {label: str(ends[key]) for label, key in keys.items()}
    label = routed(run, current_agent(), _label(chosen), options, **data)
    return chosen if label == _label(chosen) else keys[label]


def _signal_several(run: LiveRun, chosen: list[Any], ends: Mapping[Any, str], **data: Any) -> None:
    labels = list(map(_label, chosen))
    nodes = [each.node if isinstance(each, Send) else str(ends.get(each, each)) for each in chosen]
    data |= {} if nodes == labels else {"labels": ", ".join(labels)}
    run.signal("route", current_agent(), ", ".join(nodes), **data)


def _likely_ends(run: LiveRun, router: Any, chosen: Any, *, in_output: bool = False) -> list[str]:
    """Find the ends of a router that declares none: those it names, or else those with no edge."""
    agent, builders = current_agent(), _builders.get(run, {})
    outer, _, name = agent.rpartition("/")
    builder = builders.get(outer or UNATTRIBUTED)
    if builder is None or not hasattr(builder, "edges"):
        return []
    if in_output and name in builder.nodes and (declared := builder.nodes[name].ends):
        return list(declared)
    named = [text for text in texts_in(router) if text in builder.nodes]
    named += [END] if "END" in getattr(getattr(router, "__code__", None), "co_names", ()) else []
    if chosen in named:
        return named
    reached = {START, name, *(end for _, end in builder.edges)}
    return [chosen, *named, *(node for node in builder.nodes if node not in reached)]


def _function_of(runnable: Any) -> Any:
    function = getattr(runnable, "func", None) or getattr(runnable, "afunc", None)
    return function and inspect.unwrap(function)


def _label(chosen: Any) -> str:
    return chosen.node if isinstance(chosen, Send) else str(to_plain(chosen))
