"""The guards of wave 3, set up alike for every framework."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

from sabot import guards
from sabot.benchmark.pipelines.setup import ANSWER_KEY
from sabot.guards import Guard, ToolUse, Work

READ_TOOL_DESCRIPTION = "Return the record that was saved under a key."


@dataclass(frozen=True, kw_only=True)
class Guards:
    """Its functions know the task's form, and neither the answer nor the fault."""

    names: Collection[str]
    model: str
    source_errors: Callable[[str], list[str]]
    copied_values: Callable[[str], list[str]]
    revision_of: Callable[[str], int | None]

    def on_draft(self) -> list[Guard]:
        def source_errors(work: Work) -> list[str]:
            return self.source_errors("\n".join(work.sources))

        return self._chosen(
            _seeing_the_last_load,
            guards.served_model(self.model),
            guards.sealed_handoff(),
            guards.claims(),
            guards.invariant(source_errors),
            guards.freshness(self.revision_of),
            guards.grounding(self.copied_values),
        )

    def on_last_review(self) -> list[Guard]:
        """The pipeline has had its one revision by now, so a rejection here is the second."""
        gate = guards.verdict_gate(lambda work: work.state["reviews"][-1], retries=0)
        return self._chosen(lambda work: work, gate)

    def on_write(self, read: Callable[[str], object]) -> list[Guard]:
        read_back = guards.read_back(read, tool="write_result", key="key", content="content")
        return self._chosen(_seeing_the_write, read_back)

    def _chosen(self, view: Callable[[Work], Work], *candidates: Guard) -> list[Guard]:
        return [_through(view, guard) for guard in candidates if guard.name in self.names]


def _through(view: Callable[[Work], Work], guard: Guard) -> Guard:
    return replace(guard, examine=lambda work: guard.examine(view(work)))


def _seeing_the_last_load(work: Work) -> Work:
    """A prompt is no source here: a revision's prompt quotes the draft that was refused."""
    loads: Iterable[ToolUse] = (use for use in work.tools if use.name == "load_source")
    return replace(work, tools=list(loads)[-1:], context=())


def _seeing_the_write(work: Work) -> Work:
    arguments = {"content": work.result, "key": ANSWER_KEY}
    return replace(work, tools=[ToolUse("write_result", arguments, work.state["receipt"])])
