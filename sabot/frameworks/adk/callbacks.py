"""Callbacks and plugins as checks. One objects by returning another value than it was given."""

import copy
import dis
import inspect
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

from google.adk.models.llm_response import LlmResponse

from sabot.frameworks.adk.events import saying, text_of
from sabot.runtime.check import InterceptedCheck
from sabot.runtime.live import LiveRun
from sabot.runtime.seams import Seams
from sabot.values import as_text, to_plain

Original = Callable[..., Any]

_JUDGING = {
    f"{time}_{place}_callback"
    for time in ("before", "after")
    for place in ("agent", "model", "tool")
}


def install(seams: Seams) -> None:
    seams.intercept("google.adk.utils._callback_pipeline:_invoke_callback", _invoke)
    seams.intercept(
        "google.adk.plugins.plugin_manager:PluginManager._run_callbacks",
        _run_plugins,
        takes=("callback_name",),
    )


def _invoke(run: LiveRun, original: Original, callback: Any, /, *args: Any, **given: Any) -> Any:
    function = _function_of(callback)
    is_partial = getattr(given.get("llm_response"), "partial", False)
    if args or "error" in given or is_partial or not _can_replace(function):
        return original(callback, *args, **given)
    name = type(callback).__name__ if function.__name__ == "__call__" else function.__name__
    return _judge(run, name, partial(original, callback), **given)


async def _run_plugins(
    run: LiveRun, original: Original, manager: Any, callback_name: str, **given: Any
) -> Any:
    def watched(plugin: Any) -> Any:
        method = getattr(plugin, callback_name)
        if not _can_replace(_function_of(method)):
            return plugin
        judge = partial(_judge, run, plugin.name, method)
        return SimpleNamespace(name=plugin.name, **{callback_name: judge})

    if callback_name in _JUDGING and not getattr(given.get("llm_response"), "partial", False):
        manager = copy.copy(manager)
        manager.plugins = list(map(watched, manager.plugins))
    return await original(manager, callback_name, **given)


async def _judge(run: LiveRun, name: str, callback: Original, /, **given: Any) -> Any:
    judged = _judged(given)

    async def judge() -> Any:
        verdict = callback(**given)
        return await verdict if inspect.isawaitable(verdict) else verdict

    def objection(verdict: Any) -> str | None:
        said = _plain(verdict)
        return None if verdict is None or said in (judged, {"result": judged}) else as_text(said)

    def rejection(reason: str) -> Any:
        if "tool" in given:
            return {"error": reason}
        is_at_model = "llm_request" in given or "llm_response" in given
        return LlmResponse(content=saying(reason)) if is_at_model else saying(reason)

    check = InterceptedCheck(run, name, judged, objection=objection, rejection=rejection)
    return await check.acall(judge)


def _judged(given: dict[str, Any]) -> Any:
    """Take a snapshot of what a callback is shown, since it may change that and return it."""
    for key in ("tool_response", "result", "llm_response", "args", "tool_args"):
        if key in given:
            return _plain(given[key])
    if "llm_request" in given:
        return list(map(_plain, given["llm_request"].contents[-1:]))
    context = given["callback_context"]
    texts = (text_of(event.content) for event in reversed(context.session.events))
    return next(filter(None, texts), "")


def _plain(value: Any) -> Any:
    content = value.content if isinstance(value, LlmResponse) else value
    if not hasattr(content, "parts"):
        return to_plain(content)
    calls = (part.function_call or part.function_response for part in content.parts or ())
    made = [call.model_dump(include={"name", "args", "response"}) for call in calls if call]
    return to_plain([text_of(content), *made]) if made else text_of(content)


def _function_of(callback: Any) -> Any:
    while isinstance(callback, partial):
        callback = callback.func
    return inspect.unwrap(callback if inspect.isroutine(callback) else callback.__call__)


def _can_replace(function: Any) -> bool:
    """Whether it can return anything but None. One that cannot, such as a logger, is no check."""
    if not hasattr(function, "__code__") or str(function.__module__).startswith("sabot."):
        return False  # Sabot's guards announce themselves.
    for last, step in pairwise(dis.get_instructions(function)):
        if step.opname == "RETURN_CONST" and step.argval is not None:
            return True
        is_none = last.opname == "LOAD_CONST" and last.argval is None and not step.is_jump_target
        if step.opname == "RETURN_VALUE" and not is_none:
            return True
    return False
