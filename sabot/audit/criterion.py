"""The user's `passes` function: calling it, and reading its answer."""

import ast
import asyncio
import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from sabot.audit.config.settings import Case

RETURNED_NONE = (
    "`passes` returned None, which counts as false. It must return true for a right result"
)


def ask(passes: Callable[..., Any], result: Any, case: Case) -> bool | None:
    """Return the function's verdict. None is a failure that it gave by returning nothing."""
    takes_case = len(inspect.signature(passes).parameters) > 1
    try:
        said = passes(result, case) if takes_case else passes(result)
        if inspect.iscoroutine(said):
            said = asyncio.run(said)
    except AssertionError:
        return False
    if said is None:
        return True if _only_asserts(passes) else None
    return bool(said)


def _only_asserts(function: Callable[..., Any]) -> bool:
    """Whether None cannot mean failure: it has an `assert`, and no `return` or decorator."""
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):
        return False
    if not isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef):
        return False
    kinds = {type(node) for node in ast.walk(definition)}
    is_wrapped = bool(definition.decorator_list) or hasattr(function, "__wrapped__")
    return ast.Assert in kinds and ast.Return not in kinds and not is_wrapped
