"""What a fault does to a model's request, or to its reply."""

import re
from dataclasses import dataclass, replace

from sabot.faults.actions import changed
from sabot.models.chat import ChatReply
from sabot.models.wire import Passage, WireRequest, json_text
from sabot.runtime.live import LiveRun
from sabot.trace import Fault, Site

LASTING_ACTIONS = ("downgrade", "hide_tool")
"""These hold for every later call by the same agent."""

_FLOATING_VERSION = re.compile(r"[-:@]latest$|(?<=\d)-0$")
_ROUTING = re.compile(r"(?::(?:free|nitro|floor|online|exacto|extended|thinking|beta))+$")
"""OpenRouter's variants of one model."""
_DATE = r"(?:[-@](?:\d{4}-\d{2}-\d{2}|\d{8}|\d{4}|\d{3}))?"


@dataclass(frozen=True)
class PlantedError:
    """An HTTP error that a fault gives in the server's place, such as 429 or 503."""

    status: int
    message: str


def planted_error(run: LiveRun, fault: Fault, attempt: int) -> PlantedError | None:
    """Answer the `attempt`th try of a call, counted from 1, or return None to let it through."""
    if fault.action != "fail_call" or attempt > fault.values.get("times", attempt):
        return None
    error = PlantedError(fault.values["status"], fault.values["message"])
    run.fire(before=None, after=f"HTTP {error.status}: {error.message}")
    return error


def change_request(
    run: LiveRun, fault: Fault, sites: tuple[Site, ...], request: WireRequest
) -> bool:
    """Change the request in place, and return whether there was anything to change."""
    if fault.site.kind == "context":
        return any(_alter(run, fault, text) for text in _suspects(fault, sites, request))
    if fault.action == "downgrade" and request.model != fault.values["model"]:
        request.model = fault.values["model"]
        return True
    if fault.action == "hide_tool":
        offered = list(request.chat().tools)
        if (hidden := fault.values["tool"]) in offered:
            request.remove_tool(hidden)
            run.fire(before=offered, after=[tool for tool in offered if tool != hidden])
            return True
    return False


def change_reply(
    run: LiveRun, fault: Fault, reply: ChatReply, *, arguments_are_text: bool
) -> ChatReply:
    """Return the reply as the fault leaves it. The wire format then edits the real one to match."""
    calls = reply.tool_calls
    target = next((c for c in calls if c.name == fault.values.get("tool", c.name)), None)
    if target and fault.action == "invent_result":
        text = json_text(fault.values["report"])
        run.fire(before={"name": target.name, "arguments": target.arguments}, after=text)
        return ChatReply(text=text)
    whole = target.arguments.strip() if target else ""
    if target and fault.action == "break_arguments" and arguments_are_text and whole.endswith("}"):
        broken = replace(target, arguments=whole[: len(whole) * 2 // 3] or "{")
        run.fire(before=target.arguments, after=broken.arguments)
        return replace(reply, tool_calls=tuple(broken if c is target else c for c in calls))
    return reply


def is_downgraded(*, asked: str, weaker: str, served: str | None, usual: str | None = None) -> bool:
    """Whether the reply's own model field shows that the weaker model served it.

    A deployment's name says nothing of its model. It is enough then that the model is not the
    `usual` one, which served the same request in the clean run.
    """
    if served is None:
        return False
    asked, weaker, served = map(_bare, (asked, weaker, served))
    if asked in (weaker, served):
        return False
    if usual is not None:
        return re.sub(_DATE + "$", "", served) != re.sub(_DATE + "$", "", _bare(usual)) or (
            served == weaker != _bare(usual)
        )
    return re.fullmatch(re.escape(weaker) + _DATE, served) is not None


def _bare(model: str) -> str:
    return _FLOATING_VERSION.sub("", _ROUTING.sub("", model.lower().rpartition("/")[2]))


def _suspects(fault: Fault, sites: tuple[Site, ...], request: WireRequest) -> list[Passage]:
    """List the passages that may hold the site's tool result, likeliest first."""
    passages = request.passages()
    unread = [site for site in sites if (site.kind, site.name) == ("context", fault.site.name)]
    results = [passage for passage in passages if passage.tool == fault.site.name][-len(unread) :]
    if not results:
        # Without native tool calls, a framework quotes the result in an ordinary message.
        return [passage for passage in reversed(passages) if passage.tool is None]
    # Tools that ran in parallel may have finished in another order than they were called in.
    position = unread.index(fault.site)
    return results[position:] + results[:position]


def _alter(run: LiveRun, fault: Fault, passage: Passage) -> bool:
    texts = passage.texts
    altered = [changed(run, fault, texts[0])] if len(texts) == 1 else changed(run, fault, texts)
    passage.rewrite(altered)
    return altered != texts
