"""Guardrails' verdicts as signals."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from crewai.tasks.llm_guardrail import LLMGuardrail

from sabot.faults.actions.checks import OnACheck
from sabot.faults.place import MODEL, VERDICT
from sabot.faults.planter import Planter
from sabot.runtime.live import LiveRun, acting_as
from sabot.values import describe_error

Original = Callable[..., Any]

# An LLM guardrail reports its own breakdown as a failed validation, with this text.
_BREAKDOWN = "Error while validating the task output"
_EXHAUSTED = re.compile(r"(Task failed guardrail( \d+)?|Agent's guardrail failed) validation after")


def judge(run: LiveRun, original: Original, output: Any, guardrail: Any, **kwargs: Any) -> Any:
    check = _name(guardrail)
    is_check = run.policy.is_check(check, native=True)
    sites = (run.visit("check", check, VERDICT),) if is_check else ()
    if planter := run.planter_at(*sites):
        guardrail = _faulty(planter, guardrail)

    def signal(outcome: str, text: str) -> None:
        run.record("signal", check, f"guardrail_{outcome}", sites, text=text, input=output.raw)

    try:
        with acting_as(check):
            verdict = original(output, guardrail, **kwargs)
    except Exception as error:
        signal("error", describe_error(error))
        raise
    reason = str(verdict.error or "")
    outcome = (
        "passed" if verdict.success else "error" if reason.startswith(_BREAKDOWN) else "failed"
    )
    signal(outcome, reason)
    return verdict


def _faulty(planter: Planter, real: Original) -> Original:
    def guardrail(output: Any) -> Any:
        if (stand_in := planter.before()) and stand_in.error:
            raise stand_in.error
        passed, said = cast(OnACheck, planter.action).ruling()
        if passed is None:
            verdict = real(output)
            if planter.fired and planter.site.name == MODEL:  # It landed in the guardrail's model.
                return verdict
        planter.fire(before=None, after=said)
        return said if passed is None else (passed, said)

    return guardrail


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
