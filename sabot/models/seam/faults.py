"""What a fault does to a model's request, or to its reply."""

import re
from dataclasses import replace

from sabot.faults.actions import changed
from sabot.models.chat import ChatReply
from sabot.models.wire import Completion, Passage, Wire, dumps
from sabot.runtime.live import LiveRun
from sabot.trace import Fault, Site
from sabot.trace.fields import Json

LASTING_ACTIONS = ("downgrade", "hide_tool")
"""These hold for every later call by the same agent."""

_FLOATING_VERSION = re.compile(r"[-:@]latest$|(?<=\d)-0$")
_DATE = r"(?:[-@](?:\d{4}-\d{2}-\d{2}|\d{8}|\d{4}|\d{3}))?"


def change_request(
    run: LiveRun, fault: Fault, sites: tuple[Site, ...], wire: Wire, body: Json
) -> bool:
    """Change the decoded request in place, and return whether there was anything to change."""
    if fault.site.kind == "context":
        return any(_alter(run, fault, text) for text in _suspects(fault, sites, wire, body))
    if fault.action == "downgrade" and body["model"] != fault.values["model"]:
        body["model"] = fault.values["model"]
        return True
    if fault.action == "hide_tool":
        offered = list(wire.read_request(body).tools)
        if (hidden := fault.values["tool"]) in offered:
            wire.remove_tool(body, hidden)
            run.fire(before=offered, after=[tool for tool in offered if tool != hidden])
            return True
    return False


def change_reply(
    run: LiveRun, fault: Fault, completion: Completion, *, arguments_are_text: bool
) -> Completion:
    """Return the completion as the fault leaves it: the same object, if that is unchanged."""
    calls = completion.reply.tool_calls
    target = next((c for c in calls if c.name == fault.values.get("tool", c.name)), None)
    if target and fault.action == "invent_result":
        reply = ChatReply(text=as_text(fault.values["report"]))
        run.fire(before={"name": target.name, "arguments": target.arguments}, after=reply.text)
    elif target and fault.action == "break_arguments" and arguments_are_text:
        whole = target.arguments.strip()
        broken = replace(target, arguments=whole[: len(whole) * 2 // 3] or "{")
        if not whole.endswith("}"):
            return completion
        calls = tuple(broken if call is target else call for call in calls)
        reply = replace(completion.reply, tool_calls=calls)
        run.fire(before=target.arguments, after=broken.arguments)
    else:
        return completion
    return replace(completion, reply=reply)


def is_downgraded(*, asked: str, weaker: str, served: str | None) -> bool:
    """Whether the reply's own model field shows that the weaker model served it."""
    if served is None:
        return False
    asked, weaker, served = map(_bare, (asked, weaker, served))
    is_weaker = re.fullmatch(re.escape(weaker) + _DATE, served) is not None
    return is_weaker and asked not in (weaker, served)


def renamed(document: Json, model: str) -> Json:
    """Change the model's name in a reply, or in one event of a stream."""
    for holder in (document, document.get("message"), document.get("response")):
        if isinstance(holder, dict) and holder.get("model"):
            holder["model"] = model
    return document


def as_text(report: object) -> str:
    return report if isinstance(report, str) else dumps(report).decode()


def _bare(model: str) -> str:
    return _FLOATING_VERSION.sub("", model.lower().rpartition("/")[2])


def _suspects(fault: Fault, sites: tuple[Site, ...], wire: Wire, body: Json) -> list[Passage]:
    """List the passages that may hold the site's tool result, likeliest first."""
    passages = wire.passages(body)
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
