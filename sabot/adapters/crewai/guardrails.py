"""Guardrails' verdicts as signals."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from crewai.tasks.llm_guardrail import LLMGuardrail

from sabot.operators.live import LiveRun, acting_as
from sabot.operators.values import describe_error

Original = Callable[..., Any]

# An LLM guardrail reports its own breakdown as a failed validation, with this text.
_BREAKDOWN = "Error while validating the task output"
_EXHAUSTED = re.compile(r"(Task failed guardrail( \d+)?|Agent's guardrail failed) validation after")


def judge(run: LiveRun, original: Original, output: Any, guardrail: Any, **kwargs: Any) -> Any:
    check = _name(guardrail)
    try:
        with acting_as(check):
            verdict = original(output, guardrail, **kwargs)
    except Exception as error:
        run.signal("guardrail_error", check, describe_error(error), input=output.raw)
        raise
    reason = str(verdict.error or "")
    outcome = (
        "passed" if verdict.success else "error" if reason.startswith(_BREAKDOWN) else "failed"
    )
    run.signal(f"guardrail_{outcome}", check, reason, input=output.raw)
    return verdict


def enforce(run: LiveRun, original: Original, *args: Any, **kwargs: Any) -> Any:
    with _watching_exhaustion(run):
        return original(*args, **kwargs)


async def aenforce(run: LiveRun, original: Original, *args: Any, **kwargs: Any) -> Any:
    with _watching_exhaustion(run):
        return await original(*args, **kwargs)


@contextmanager
def _watching_exhaustion(run: LiveRun) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        verdicts = [event for event in run.events if event.name.startswith("guardrail_")]
        if _EXHAUSTED.match(str(error)) and verdicts and verdicts[-1].name == "guardrail_failed":
            run.signal("guardrail_exhausted", verdicts[-1].agent, verdicts[-1].text)
        raise


def _name(guardrail: Any) -> str:
    if isinstance(guardrail, LLMGuardrail):
        return "llm_guardrail"
    return str(getattr(guardrail, "__name__", type(guardrail).__name__))
