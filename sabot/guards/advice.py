"""For a fault that escaped: the guard that fits, and the lines that add it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

__all__ = ["Advice", "advise"]


@dataclass(frozen=True, kw_only=True)
class Advice:
    guard: str
    why: str
    code: str
    """Python to paste. Its comments say which names are the user's own."""


@dataclass(frozen=True)
class _Remedy:
    guard: str
    why: str
    call: str
    note: str = ""


_READ_BACK = (
    'guards.read_back(read_record, tool={tool}, key="key")',
    'read_record(key) reads your store; "key" is the argument that holds the idempotency key.',
)
_INVARIANT = (
    'guards.invariant(holds, "The result and its sources do not agree.")',
    "holds(work) is your own relation over work.text and work.sources.",
)
_LIE = _Remedy(
    "invariant",
    "Everyone saw the same wrong value, so only redundancy shows it: a sum, a range, a second "
    "source.",
    *_INVARIANT,
)
_UNUSABLE = _Remedy(
    "invariant", "The tool's result was no answer. State what a usable one holds.", *_INVARIANT
)
_DISGUISED = _Remedy(
    "invariant",
    "No guard can see a downgrade that keeps its name. Only a check of the work can find its "
    "mistakes.",
    *_INVARIANT,
)
_OUTLIVED = _Remedy(
    "invariant",
    "The guard for this fault caught it, and the run still ended badly. Check the result itself.",
    *_INVARIANT,
)
_LOST = _Remedy("read_back", "A receipt proves nothing. Read the write back.", *_READ_BACK)
_TWICE = _Remedy(
    "read_back",
    "Give the write an idempotency key that the store honours, so that a repeat cannot write "
    "twice, and confirm it by reading.",
    *_READ_BACK,
)
_UNDONE = _Remedy(
    "claims",
    "A step that reports success must show the work.",
    "guards.claims(shown)",
    "shown(work) says whether work.text or work.tools holds what the step was for.",
)
_INVENTED = _Remedy("grounding", "Its values must come from a source.", "guards.grounding()")
_ALTERED = _Remedy(
    "sealed_handoff", "The receiver must get what the sender sent.", "guards.sealed_handoff()"
)
_STALE = _Remedy(
    "freshness",
    "The result must state the revision that it used, and an older one is refused.",
    "guards.freshness()",
    "If your sources carry no revision or date, use guards.grounding() instead.",
)
_DOWNGRADED = _Remedy(
    "served_model",
    "Each reply names the model that served it.",
    "guards.served_model(MODEL)",
    "MODEL is the name that you ask for.",
)
_IGNORED = _Remedy(
    "verdict_gate",
    "Only a clear approval may let the work through.",
    "guards.verdict_gate(review)",
    "review(work) runs your check, and returns a bool or text with APPROVE or REJECT.",
)

_BY_ACTION = {
    ("tool", "skip"): _LOST,
    ("tool", "repeat"): _TWICE,
    ("tool", "raise_after"): _TWICE,
    ("tool", "replace"): _UNUSABLE,
    ("tool", "empty"): _UNUSABLE,
    ("model", "downgrade"): _DOWNGRADED,
}
_BY_KIND = {
    "tool": _LIE,
    "step": _UNDONE,
    "handoff": _ALTERED,
    "context": _STALE,
    "model": _INVENTED,
    "check": _IGNORED,
}


def advise(fault: Any, framework: str, *, caught_by: Collection[str] = ()) -> Advice | None:
    """Advise on anything with a fault's `site` and `action`. An unknown framework gets Python.

    `caught_by` names the checks that detected the fault, and that need no adding.
    """
    site = fault.site
    remedy = _BY_ACTION.get((site.kind, fault.action)) or _BY_KIND.get(site.kind)
    if remedy is None:
        return None
    if remedy is _DOWNGRADED and getattr(fault, "values", {}).get("keep_name"):
        remedy = _DISGUISED
    if remedy.guard in caught_by:
        remedy = _OUTLIVED
    write = {"langgraph": _langgraph, "crewai": _crewai, "autogen": _autogen}.get(framework, _plain)
    imported, *lines = write(remedy.guard, remedy.call.format(tool=repr(site.name)), site.agent)
    notes = [f"# {remedy.note}"] if remedy.note else []
    code = "\n".join(["from sabot import guards", imported, *notes, *lines])
    return Advice(guard=remedy.guard, why=remedy.why, code=code)


def _langgraph(guard: str, call: str, agent: str) -> list[str]:
    node = agent.partition("/")[0]
    if node in ("model", "tools"):  # The nodes of an agent that is the whole pipeline.
        return [
            "from sabot.guards.langgraph import GuardMiddleware\n",
            f"agent = create_agent(model, tools, middleware=[GuardMiddleware({call})])",
        ]
    return [
        "from sabot.guards.langgraph import add_guards\n",
        '# Before compile(). If the state is no conversation, add result="key", sources=["key"].',
        f"add_guards(builder, {node!r}, {call})",
    ]


def _crewai(guard: str, call: str, agent: str) -> list[str]:
    lines = [
        "from sabot.guards.crewai import guardrail\n",
        "# agent does the work; keep the task's other arguments as they are.",
        f"checked = guardrail({call}, agent=agent)",
        "task = Task(description=description, expected_output=expected, agent=agent, "
        "guardrail=checked)",
    ]
    if guard == "served_model":
        lines[0] = "from sabot.guards.crewai import ServedModelInterceptor, guardrail\n"
        lines.insert(2, "agent.llm = LLM(model=MODEL, interceptor=ServedModelInterceptor())")
    return lines


def _autogen(guard: str, call: str, agent: str) -> list[str]:
    imported, seat = "from sabot.guards.autogen import Guarded", "# Seat it in the agent's place."
    if guard == "served_model":
        return [
            f"import httpx\n{imported}\n",
            "models = guards.ServedModels()",
            'http_client = httpx.AsyncClient(event_hooks={"response": [models.anote]})',
            "client = OpenAIChatCompletionClient(model=MODEL, http_client=http_client)",
            f"agent = AssistantAgent({agent!r}, client, **options)",
            f"guarded = Guarded(agent, {call}, models=models)  {seat}",
        ]
    if guard == "sealed_handoff":
        return [
            f"{imported}, SealingAssistant\n",
            f"agent = SealingAssistant({agent!r}, client, **options)  # For AssistantAgent.",
            f"guarded = Guarded(agent, {call})  {seat}",
        ]
    return [f"{imported}\n", f"guarded = Guarded(agent, {call})  {seat}"]


def _plain(guard: str, call: str, agent: str) -> list[str]:
    given, note = {
        "sealed_handoff": (", seal=sent", "sent is guards.seal(result), made inside the sender."),
        "served_model": (", served=[reply.model]", "reply is the SDK's response."),
        "verdict_gate": ("", "result is the work under review."),
    }.get(guard, (", tools=calls", "calls lists each guards.ToolUse(name, arguments, result)."))
    return [
        "",
        f"# {note}",
        f"guards.check(guards.Work(result{given}), {call})  # Raises guards.Blocked.",
    ]
