"""A plain step that only returns one of a few labels, as a route."""

import ast
import inspect
import textwrap
from functools import lru_cache
from types import CodeType
from typing import Any

from sabot.runtime.live import LiveRun
from sabot.runtime.route import routed
from sabot.trace import ToolEvent, of_kind


def follow_label(run: LiveRun, name: str, function: Any, start: int, output: Any) -> Any:
    """`start` is how many events the run had when the step began."""
    if not (run.policy.tests_routes and type(output) is str) or run.policy.is_check(name):
        return output
    labels = _labels_of(function.__code__)
    calls = of_kind(ToolEvent, run.events[start:])
    # The word of a step that has written something is its report, and no choice.
    if output not in labels or any(run.policy.holds_back(call.name) for call in calls):
        return output
    return routed(run, name, output, {label: label for label in labels})


@lru_cache(maxsize=256)
def _labels_of(code: CodeType) -> tuple[str, ...]:
    """List the words that a function returns, if it returns several and nothing else."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(code)))
    except (OSError, SyntaxError):
        return ()
    returns = (node.value for node in ast.walk(tree) if isinstance(node, ast.Return))
    labels = tuple(dict.fromkeys(label for value in returns for label in _words(value)))
    return labels if len(labels) > 1 and all(map(str.isidentifier, labels)) else ()


def _words(value: ast.expr | None) -> list[str]:
    if isinstance(value, ast.IfExp):
        return [*_words(value.body), *_words(value.orelse)]
    return [value.value if isinstance(value, ast.Constant) and isinstance(value.value, str) else ""]
