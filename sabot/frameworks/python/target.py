"""A function as a target. Only its result shows whether it is a pipeline, or a factory for one."""

import inspect
import re
from collections.abc import AsyncIterator, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
)
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sabot.errors import UsageError
from sabot.frameworks.conversation import (
    Conversation,
    Finished,
    Paused,
    Target,
    blocking,
    loop_is_shared,
)
from sabot.frameworks.registry import target_for

if TYPE_CHECKING:
    from sabot.audit.config.settings import Case

_PIPELINE_TYPE = re.compile(
    r"(?:Pregel|Graph|Runnable|Crew|Flow|Agent|Team|GroupChat|Swarm|Workflow)\b(?!\.)"
)
_OPTION = re.compile(
    r"model(?:_name|_id|_client)?|llm|config|settings|checkpointer|tools|temperature|base_url"
    r"|api_key|system_(?:prompt|message)|max_\w+"
)


@dataclass(frozen=True)
class FunctionTarget:
    function: Callable[..., Any]

    @asynccontextmanager
    async def open(self, case: "Case") -> AsyncIterator[Conversation]:
        async with AsyncExitStack() as resources:
            yield FunctionConversation(self.function, case, resources)


class FunctionConversation(Conversation):
    """Calls the function for each turn, unless it makes a pipeline, which then takes them all."""

    def __init__(
        self, function: Callable[..., Any], case: "Case", resources: AsyncExitStack
    ) -> None:
        self._function = function
        self._case = case
        self._resources = resources
        self._made: Conversation | None = None

    async def send(self, turn: Any) -> Finished | Paused:
        if self._made is None:
            args, kwargs = _arguments(self._function, turn)
            took_turn = any(passed is turn for passed in (*args, kwargs))
            result, target = await self._settled(await blocking(self._function, *args, **kwargs))
            if target is None:
                return _finished(result, turn, took_turn)
            self._made = await self._resources.enter_async_context(target.open(self._case))
        return await self._made.send(turn)

    async def resume(self, decision: Any) -> Finished | Paused:
        assert self._made is not None
        return await self._made.resume(decision)

    async def _settled(self, made: Any) -> tuple[Any, Target | None]:
        """Await, enter or drain what the function returned, until it is a result or a pipeline."""
        # An instance of a class, or what a context manager gives, may be a function to call.
        is_built = isinstance(self._function, type)
        while not (target := target_for(made, functions=False)):
            if inspect.isawaitable(made):
                loop_is_shared.set(True)
                made = await made
            elif isinstance(made, AbstractAsyncContextManager):
                loop_is_shared.set(True)
                made, is_built = await self._resources.enter_async_context(made), True
            elif isinstance(made, AbstractContextManager):
                made, is_built = await self._entered(made), True
            elif inspect.isasyncgen(made):
                return _joined([item async for item in made]), None
            elif inspect.isgenerator(made):
                return _joined(await blocking(list, made)), None
            else:
                return made, target_for(made) if is_built else None
        return made, target

    async def _entered(self, manager: AbstractContextManager[Any]) -> Any:
        async def leave(*error: Any) -> Any:
            return await blocking(manager.__exit__, *error)

        entered = await blocking(manager.__enter__)
        self._resources.push_async_exit(leave)
        return entered


def _finished(result: Any, turn: Any, took_turn: bool) -> Finished:
    # Cases that differ only in an unread input would pass for independent evidence.
    if turn and not took_turn:
        raise UsageError(
            "The target takes no input and returns no pipeline, so the input was not used. "
            "Make the input its first parameter, or give none."
        )
    return Finished(result)


def _arguments(function: Callable[..., Any], turn: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(function, type):
        return (), {}
    signature = inspect.signature(function)
    by_name = isinstance(turn, dict) and turn and turn.keys() & signature.parameters.keys()
    attempts: list[tuple[tuple[Any, ...], dict[str, Any]]] = [((), turn)] if by_name else []
    attempts += [((), {})] if turn is None or _takes_only_options(signature) else []
    attempts += [(({"configurable": {}},), {})] if _takes_a_run_config(signature) else []
    attempts += [((turn,), {}), ((), {})] if turn is not None else []
    attempts += [((), turn)] if isinstance(turn, dict) else []
    for args, kwargs in attempts:
        try:
            signature.bind(*args, **kwargs)
        except TypeError:
            continue
        return args, kwargs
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


def _takes_a_run_config(signature: inspect.Signature) -> bool:
    """A factory that was written for a graph server is called with the run's config."""
    annotations = [str(parameter.annotation) for parameter in signature.parameters.values()]
    return len(annotations) == 1 and "RunnableConfig" in annotations[0]


def _joined(items: list[Any]) -> Any:
    """A stream of text is that text. Any other stream ends with its result."""
    return "".join(items) if all(isinstance(item, str) for item in items) else items[-1]
