"""Validators of output and of arguments, and any other function that asks for another try."""

import inspect
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NoReturn

from pydantic_ai import ApprovalRequired, CallDeferred, ModelRetry, UnexpectedModelBehavior
from pydantic_ai.exceptions import ToolFailed

from sabot.errors import with_causes
from sabot.runtime.check import ANNOUNCED, InterceptedCheck
from sabot.runtime.live import LiveRun
from sabot.runtime.seams import Seams
from sabot.trace import Act, SignalEvent, of_kind

Original = Callable[..., Any]

_RETRY = f"{ANNOUNCED}retry_with_reason"
# These also make a ModelRetry, for a timeout, an unknown tool or an error from the record.
_NO_CHECKS = ("pydantic_ai", "sabot", *sys.stdlib_module_names)
_is_validating: ContextVar[bool] = ContextVar("sabot_is_validating", default=False)


def install(seams: Seams) -> None:
    seams.require("pydantic_ai._output:OutputValidator", "function")
    seams.intercept(
        "pydantic_ai._output:OutputValidator.validate", _validate, takes=("result", "run_context")
    )
    seams.require("pydantic_ai.toolsets:ToolsetTool", "args_validator_func")
    seams.intercept(
        "pydantic_ai.tool_manager:ToolManager._validate_tool_args",
        _validate_arguments,
        takes=("call", "tool"),
    )
    seams.intercept("pydantic_ai:ModelRetry.__init__", _asking_for_a_retry, takes=("message",))


async def _validate(
    run: LiveRun, original: Original, validator: Any, result: Any, run_context: Any, **kwargs: Any
) -> Any:
    def judge() -> Any:
        return original(validator, result, run_context, **kwargs)

    function = validator.function
    # Sabot's guards announce themselves, and a part of a stream is no finished output.
    if run_context.partial_output or getattr(function, "announces", False):
        return await judge()
    return await _as_check(run, function, result, run_context, judge)


def _validate_arguments(
    run: LiveRun, original: Original, manager: Any, call: Any, tool: Any, *args: Any, **kwargs: Any
) -> Any:
    function = tool.args_validator_func

    async def watched(ctx: Any, /, **arguments: Any) -> None:
        async def judge() -> Any:
            try:
                if inspect.isawaitable(verdict := function(ctx, **arguments)):
                    await verdict
            except (ApprovalRequired, CallDeferred) as deferral:  # The arguments have passed.
                return deferral
            return None

        if deferral := await _as_check(run, function, arguments, ctx, judge):
            raise deferral

    if function is not None and not kwargs.get("allow_partial"):
        tool = replace(tool, args_validator_func=watched)
    return original(manager, call, tool, *args, **kwargs)


async def _as_check(
    run: LiveRun, function: Any, judged: Any, ctx: Any, judge: Callable[[], Awaitable[Any]]
) -> Any:
    name = getattr(function, "__name__", type(function).__name__)
    act: Act = "block" if ctx.last_attempt else "retry_with_reason"
    check = InterceptedCheck(
        run, name, judged, rejection=_reject, rejects_by=(ModelRetry, ToolFailed), act=act
    )
    token = _is_validating.set(True)
    try:
        return await check.acall(judge)
    finally:
        _is_validating.reset(token)


@contextmanager
def watching_exhaustion(run: LiveRun) -> Iterator[None]:
    """A retry that the framework does not grant ends the run, so its check has blocked."""
    try:
        yield
    except UnexpectedModelBehavior as error:
        cause = next((each for each in with_causes(error) if isinstance(each, ModelRetry)), None)
        said = [e for e in of_kind(SignalEvent, run.events) if cause and e.text == str(cause)]
        if said and said[-1].name == _RETRY:
            run.signal(f"{ANNOUNCED}block", said[-1].agent, said[-1].text)
        raise


def _reject(reason: str) -> NoReturn:
    raise ModelRetry(reason)


def _asking_for_a_retry(
    run: LiveRun, original: Original, retry: ModelRetry, *args: Any, **kwargs: Any
) -> None:
    """Credit the function that makes it: a tool, a hook, an output function or a validator."""
    original(retry, *args, **kwargs)
    frame = sys._getframe(1)
    while frame.f_back and _is_on_the_way(frame):
        frame = frame.f_back
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    if package not in _NO_CHECKS and not _is_validating.get():
        name = frame.f_code.co_qualname.rpartition("<locals>.")[2]
        run.signal(_RETRY, name, retry.message)


def _is_on_the_way(frame: Any) -> bool:
    """Whether it belongs to this patch, or to a subclass of ModelRetry."""
    patching = ("sabot.runtime.blame", "sabot.runtime.seams")
    return frame.f_code.co_name == "__init__" or frame.f_globals.get("__name__") in patching
