"""Taking a pipeline of any framework through one case: its turns, and the pauses in them."""

import asyncio
import copy
import traceback
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from sabot.audit.config.settings import Case
from sabot.errors import UsageError
from sabot.frameworks import Conversation, Finished, Paused, Target
from sabot.frameworks.registry import target_for, watching_adapters
from sabot.runtime.live import LiveRun, current_run
from sabot.runtime.pause import Pause
from sabot.values import to_plain

Prelude = Callable[[Target], Coroutine[Any, Any, None]]


def run_case(pipeline: Any, case: Case, prelude: Prelude | None = None) -> Iterator[Any]:
    """Run whatever the user pointed at on a case, and yield each turn's whole result.

    If a turn raises, the results of the earlier ones come first. `prelude` gets the target before
    the case does, on the same event loop.
    """
    target = target_for(pipeline)
    if target is None:
        raise UsageError(
            f"The target is a {type(pipeline).__name__}, which cannot be run. Name a graph, crew, "
            "flow, team or agent of a framework that has an adapter, or a function that returns "
            "or runs one."
        )
    results: list[Any] = []
    try:
        # With a factory, the loop does not become the thread's own, which blocking code might use.
        with watching_adapters(), asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            if prelude:
                runner.run(prelude(target))
            runner.run(converse(target, case, results.append))
    except (Exception, SystemExit) as error:
        yield from results
        _explain_a_missing_key(error, case)
        raise
    yield from results


async def converse(target: Target, case: Case, on_result: Callable[[Any], None]) -> None:
    """Send the turns, up to the first pause that nobody answers."""
    run = current_run() or LiveRun()
    async with target.open(case) as conversation:
        for number, turn in enumerate(case.all_turns, start=1):
            reached = await conversation.send(to_plain(turn))
            reached = await _answer_pauses(run, conversation, reached)
            # The next turn may change a history or a state that this one returned.
            is_open = number < len(case.all_turns) and isinstance(reached.result, list | dict)
            on_result(_snapshot(reached.result) if is_open else reached.result)
            if isinstance(reached, Paused):
                return


async def _answer_pauses(
    run: LiveRun, conversation: Conversation, reached: Finished | Paused
) -> Finished | Paused:
    while isinstance(reached, Paused):
        pause = None if reached.is_reported else Pause(run, reached.agent, reached.request)
        if run.policy.approver is None:
            break
        decision = run.policy.approver(reached.request)
        reached = await conversation.resume(pause.answered(decision) if pause else decision)
    return reached


def _snapshot(result: Any) -> Any:
    if type(result) is dict:
        return {key: _snapshot(part) for key, part in result.items()}
    return copy.copy(result) if isinstance(result, list | dict) else result


def _explain_a_missing_key(error: BaseException, case: Case) -> None:
    """Name the key to set if a clean run failed in code that reads what a case gives."""
    run = current_run()
    if isinstance(error, UsageError) or (run and run.fault):
        return
    if _wanted_another_answer(error, case):
        raise UsageError(
            f"The pipeline cannot read the answer {str(case.approve).lower()} to its pause "
            f"({error!s:.100}). Set `approve` in the case {case.name} to a module:function that "
            "returns what a person would send."
        ) from error
    code = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)][-1]
    names = (*code.co_names, *code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    absent = [key for key in ("context", "config") if key in names and not getattr(case, key)]
    if isinstance(error, KeyError) and "configurable" in code.co_consts:
        name = "KEY" if error.args == ("configurable",) else str(error).strip("'")
        example = f'config = {{ configurable = {{ {name} = "..." }} }}'
    elif isinstance(error, ValueError) and "config['configurable']" in str(error):
        example = 'config = { configurable = { KEY = "..." } }'
    elif isinstance(error, AttributeError | TypeError) and absent and "'NoneType'" in str(error):
        name = getattr(error, "name", None) or "KEY"
        example = f'{absent[0]} = {{ {"KEY" if name == "get" else name} = "..." }}'
    else:
        return
    raise UsageError(
        f"{code.co_name} reads a value that the case {case.name} does not give "
        f"({error!s:.100}). Add it to the case under [[cases]], as in {example}."
    ) from error


def _wanted_another_answer(error: BaseException, case: Case) -> bool:
    is_misread = isinstance(error, AttributeError | TypeError) and "'bool'" in str(error)
    return is_misread and isinstance(case.approve, bool)
