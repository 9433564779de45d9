"""Which parameter of a target function gets which part of a case."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from sabot.errors import UsageError

if TYPE_CHECKING:
    from sabot.audit.config.settings import Case

Function = Callable[..., Any]
History = Sequence[dict[str, Any]]

_HISTORY = ("history", "chat_history")
_PIPELINE_TYPE = re.compile(
    r"(?:Pregel|Graph|Runnable|Crew|Flow|Agent|Team|GroupChat|Swarm|Workflow)\b(?!\.)"
)
_OPTION = re.compile(
    r"model(?:_name|_id|_client)?|llm|config|settings|checkpointer|tools|temperature|base_url"
    r"|api_key|system_(?:prompt|message)|max_\w+"
)


def filled(function: Function, case: "Case", turn: Any, history: History) -> Function:
    """Return the function with only those parameters left that the turn has to fill."""
    offered: dict[str, Any] = dict(case.context)
    offered |= {key: getattr(case, key) for key in ("context", "config") if getattr(case, key)}
    offered |= {key: list(history) for key in _HISTORY if case.turns}
    if not offered:
        return function
    whole = inspect.signature(function)
    taken = whole.parameters.keys() - (turn if isinstance(turn, dict) else ())
    given = {key: part for key, part in offered.items() if key in taken}
    left = [parameter for name, parameter in whole.parameters.items() if name not in given]
    signature = whole.replace(parameters=[] if isinstance(function, type) else left)

    def call(*args: Any, **kwargs: Any) -> Any:
        bound = whole.bind_partial()
        bound.arguments.update(signature.bind(*args, **kwargs).arguments, **given)
        return function(*bound.args, **bound.kwargs)

    vars(call)["__signature__"] = signature
    return call


def left_of(case: "Case", function: Function, *, made_a_pipeline: bool) -> "Case":
    """Take from the case what the function's own parameters have used."""
    if not (case.context or case.config):
        return case
    names = inspect.signature(function).parameters
    unused = {key: part for key, part in case.context.items() if not {key, "context"} & set(names)}
    # A graph server gives the same config to a factory and to its graph.
    is_passed_on = "config" not in names or (made_a_pipeline and "configurable" in case.config)
    return case.model_copy(
        update={"context": unused, "config": case.config if is_passed_on else {}}
    )


def as_taken(function: Function, case: "Case", turn: Any, history: History) -> Any:
    """In a case with turns, a function of `messages` gets the whole conversation so far."""
    if not (case.turns and isinstance(turn, str)):
        return turn
    first = next(iter(inspect.signature(function).parameters), None)
    return [*history, {"role": "user", "content": turn}] if first == "messages" else turn


def arguments_for(function: Function, turn: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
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
        "Give --input as text for one parameter, or as a JSON object with a key for each. "
        "A case's `context` and `config`, and the keys of its `context`, fill parameters too."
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
