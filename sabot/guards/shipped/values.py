"""Guards on the values in a result: where they came from, and whether they fit together."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Unpack

from sabot.errors import UsageError
from sabot.guards.guard import Finding, Guard, GuardOptions, resolved
from sabot.guards.shipped.shape import decoded
from sabot.guards.work import Work, as_text, leaves
from sabot.trace.tokens import quotes

# A word that holds a digit: -4,800.50, 2025-03-01 or INV-204.
_WORD = re.compile(
    r"(?:(?<![^\s(\[])-(?=\d))?\w+(?:(?:-|(?<=\d)[.:](?=\d)|(?<=\d),(?=\d{3}(?!\d)))\w+)*"
)
_LIST_MARKER = re.compile(r"^[ \t]*\d{1,2}[.)][ \t]", re.MULTILINE)
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|https?://[^\s\"'<>]*[\w/]")
_MOST_QUOTED = 10

REQUEST = "request"


def grounding(
    values: Callable[[str], Iterable[object]] | None = None, **options: Unpack[GuardOptions]
) -> Guard:
    """Each value in the result must stand in a source, as a whole token.

    `values` picks them out of the result's text. By default they are its numbers, dates and
    identifiers, so give your own if the step also computes figures.
    """

    def examine(work: Work) -> Finding:
        sources = "\n".join(work.sources)
        stated = dict.fromkeys(map(str, (values or _figures)(work.text)))
        unfounded = [value for value in stated if value.strip() and not quotes(sources, value)]
        problems = [f'"{value}" is in no source.' for value in unfounded[:_MOST_QUOTED]]
        return Finding(seen={"result": work.text, "sources": work.sources}, problems=problems)

    return Guard(**(GuardOptions(name="grounding") | options), examine=examine)


def sourced(
    arguments: Mapping[str, Sequence[str]],
    *,
    verbatim: bool = False,
    **options: Unpack[GuardOptions],
) -> Guard:
    """Each of these arguments of a call, or fields of a result, must come from one of its sources.

    A source is a tool's name, or `"request"` for what the pipeline was asked and told. An argument
    of one word must stand whole in a source, and so must each figure and address of a longer one.
    With `verbatim`, a longer one must stand whole too, as a name does, and none may be empty.
    """

    def examine(work: Work) -> Finding:
        given = result_fields(work)
        problems = [
            f'{name} holds "{value}", which did not come from {" or ".join(sources)}.'
            for name, sources in arguments.items()
            for value in unsourced(given.get(name), texts_from(sources, work), verbatim)
        ]
        return Finding(seen=work.text, problems=problems[:_MOST_QUOTED])

    return Guard(**(GuardOptions(name="sourced") | options), examine=examine)


def echoed(*arguments: str, **options: Unpack[GuardOptions]) -> Guard:
    """After a tool: its result must repeat these arguments, and so be about what was asked."""

    def examine(work: Work) -> Finding:
        asked = [use.arguments for use in work.tools if use.name == work.place][-1]
        problems = [
            f'The result does not repeat the {name} "{value}".'
            for name in arguments
            for value in unsourced(asked.get(name), work.text)
        ]
        return Finding(seen=work.text, problems=problems[:_MOST_QUOTED])

    return Guard(**(GuardOptions(name="echoed") | options), examine=examine)


def result_fields(work: Work) -> Mapping[str, object]:
    fields = decoded(work.result)
    return fields if isinstance(fields, Mapping) else {}


def texts_from(sources: Sequence[str], work: Work) -> str:
    tools = [use for use in work.tools if use.name in sources]
    context = work.context if REQUEST in sources else ()
    return "\n".join(Work(None, tools=tools, context=context).sources)


def unsourced(argument: object, sources: str, verbatim: bool = False) -> list[str]:
    values = [*map(as_text, leaves(argument))] if verbatim else stated_values(argument)
    return [value for value in values if not quotes(sources, value)]


def stated_values(argument: object) -> list[str]:
    """The parts of an argument that must have a source. Flags and free prose have none."""
    values: list[str] = []
    for leaf in leaves(argument):
        text = "" if isinstance(leaf, bool) else as_text(leaf)
        values += [text] if len(text.split()) == 1 else [*_figures(text), *_ADDRESS.findall(text)]
    return list(dict.fromkeys(values))


def invariant(
    relation: Callable[[Work], object],
    reason: str = "A stated relation does not hold.",
    **options: Unpack[GuardOptions],
) -> Guard:
    """`relation(work)` must hold. It returns True or False, or a list of what is wrong."""

    def examine(work: Work) -> Finding:
        outcome = resolved(relation(work))
        if outcome is None or isinstance(outcome, str):
            raise UsageError(
                f"An invariant returned {outcome!r}, which could mean either. "
                "Return True, False or a list of what is wrong."
            )
        problems = outcome if isinstance(outcome, Iterable) else [] if outcome else [reason]
        return Finding(
            seen={"result": work.text, "sources": work.sources},
            problems=[str(problem) or reason for problem in problems],
        )

    return Guard(**(GuardOptions(name="invariant") | options), examine=examine)


def _figures(text: str) -> list[str]:
    words = _WORD.findall(_LIST_MARKER.sub("", text.replace("\\n", "\n")))
    return [word for word in words if any(map(str.isdigit, word))]
