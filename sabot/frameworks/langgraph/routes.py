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
    router = _function_of(branch.path)
    # A prebuilt agent's edges only run its own loop.
    if str(getattr(router, "__module__", "")).startswith(("langchain.", "langgraph.")):
        _signal(run, _targets(result), branch.ends or {})
    else:
        result = _followed(run, result, branch.ends or _likely_ends(run, router, result))
    return original(branch, writer, state, result, config)


def follow_command(run: LiveRun, node: Any, output: Any) -> Any:
    """Return a node's output, with the `goto` that is to be followed."""
    if not (isinstance(output, Command) and output.goto):
        return output
    if output.graph:
        _signal(run, _targets(output.goto), {}, in_output=True)
        _out_of_reach(run, "it leads into the parent graph")
        return output
    ends = _likely_ends(run, _function_of(node), output.goto, in_output=True)
    goto = _followed(run, output.goto, ends, in_output=True)
    return output if goto is output.goto else dataclasses.replace(output, goto=goto)


def _followed(run: LiveRun, chosen: Any, ends: Mapping[Any, str], **data: Any) -> Any:
    """Return what a router chose, which is labels or `Send`s, or what takes its place."""
    targets = _targets(chosen)
    nodes = {_label(each): _node(each, ends) for each in targets}
    # Of several branches at once, one may be left out. A single one may be swapped for another.
    branches = {", ".join(nodes): targets}
    if len(nodes) > 1:
        for left_out in nodes:
            rest = [each for each in targets if _label(each) != left_out]
            branches[", ".join(label for label in nodes if label != left_out)] = rest
    elif nodes:
        branches = {_label(key): _sent_to(key, str(ends[key]), targets) for key in ends} | branches
    options = {
        label: ", ".join(dict.fromkeys(_node(each, ends) for each in branch))
        for label, branch in branches.items()
    }
    is_a_plain_edge = isinstance(chosen, str) and data.get("in_output")
    if len(set(options.values())) == 1 and not is_a_plain_edge:
        _out_of_reach(run, "no other branch is known, to which the work could go")
    label = routed(run, current_agent(), ", ".join(nodes), options, **data)
    return chosen if branches[label] is targets else branches[label]


def _sent_to(key: Any, node: str, targets: list[Any]) -> list[Any]:
    sends = [Send(node, each.arg) for each in targets if isinstance(each, Send) and node != END]
    return sends or [key]


def _signal(run: LiveRun, targets: list[Any], ends: Mapping[Any, str], **data: Any) -> None:
    labels, nodes = list(map(_label, targets)), [_node(each, ends) for each in targets]
    data |= {} if nodes == labels else {"labels": ", ".join(labels)}
    run.signal("route", current_agent(), ", ".join(nodes), **data)


def _out_of_reach(run: LiveRun, reason: str) -> None:
    run.policy.cannot_fault(f"route from {current_agent()}", reason)


def _likely_ends(
    run: LiveRun, router: Any, chosen: Any, *, in_output: bool = False
) -> dict[str, str]:
    """Find the ends of a router that declares none: those it names, or else those with no edge."""
    agent, builders = current_agent(), _builders.get(run, {})
    outer, _, name = agent.rpartition("/")
    builder = builders.get(outer or UNATTRIBUTED)
    if builder is None or not hasattr(builder, "edges"):
        return {}
    if in_output and name in builder.nodes and (declared := builder.nodes[name].ends):
        return {end: end for end in declared}
    named = [text for text in texts_in(router) if text in builder.nodes]
    named += [END] if "END" in getattr(getattr(router, "__code__", None), "co_names", ()) else []
    if not set(named).issuperset(map(_label, _targets(chosen))):
        reached = {START, name, *(end for _, end in builder.edges)}
        named += [node for node in builder.nodes if node not in reached]
    return {end: end for end in named}


def _function_of(runnable: Any) -> Any:
    function = getattr(runnable, "func", None) or getattr(runnable, "afunc", None)
    return function and inspect.unwrap(function)


def _targets(chosen: Any) -> list[Any]:
    return list(chosen) if isinstance(chosen, list | tuple) else [chosen]


def _node(target: Any, ends: Mapping[Any, str]) -> str:
    nodes = {} if isinstance(target, Send) else {_label(key): end for key, end in ends.items()}
    return str(nodes.get(_label(target), _label(target)))


def _label(chosen: Any) -> str:
    return chosen.node if isinstance(chosen, Send) else str(to_plain(chosen))
