"""How the run's fault reaches a model's request, and its reply."""

from dataclasses import replace

from sabot.faults.action import ModelReply, ModelRequest, Visit
from sabot.faults.planter import Planter
from sabot.models.chat import ChatReply, ChatRequest
from sabot.models.wire import Passage, WireRequest, json_text
from sabot.trace import Site
from sabot.trace.events import RequestedCall
from sabot.trace.fields import Json


def stand_in_reply(planter: Planter, chat: ChatRequest) -> ChatReply | None:
    """Return the reply that makes the call needless, if there is one. Raises a planted error."""
    stand_in = planter.before(Visit(given=ModelRequest(model=chat.model)))
    if stand_in and stand_in.error:
        raise stand_in.error
    return ChatReply(text=json_text(stand_in.result)) if stand_in else None


def change_request(planter: Planter, sites: tuple[Site, ...], request: WireRequest) -> bool:
    """Change the request in place, and return whether there was anything to change."""
    if planter.site.kind == "context":
        suspects = _suspects(planter.site, sites, request.passages())
        suspects.sort(key=lambda passage: not planter.action.is_meant_for(passage.texts))
        return any(_alter(planter, passage) for passage in suspects)
    chat = request.chat()
    asked = ModelRequest(model=chat.model, tools=tuple(chat.tools))
    sent = planter.request(asked)
    if sent.model != asked.model:
        request.model = sent.model
    for hidden in set(asked.tools) - set(sent.tools):
        request.remove_tool(hidden)
    return sent != asked


def change_reply(
    planter: Planter, request: WireRequest, document: Json, usually_served: str | None
) -> bool:
    """Change a reply's document in place, and return whether there was anything to change."""
    if planter.site.kind == "context":
        return False
    real = request.read(document)
    said = ModelReply(
        text=real.reply.text,
        tool_calls=tuple(RequestedCall(c.name, c.arguments) for c in real.reply.tool_calls),
        served=real.served if request.wire.names_served_model else request.model,
        usually_served=usually_served,
        arguments_are_text=request.arguments_are_text,
    )
    heard: ModelReply = planter.after(said)
    pairs = zip(real.reply.tool_calls, heard.tool_calls, strict=False)
    calls = tuple(replace(call, **changed._asdict()) for call, changed in pairs)
    reply = ChatReply(text=heard.text, tool_calls=calls, finish=heard.stop or real.reply.finish)
    if reply != real.reply:
        request.edit(document, reply)
    if heard.served and heard.served != said.served:
        request.wire.rename(document, heard.served)
    return heard != said


def _suspects(site: Site, sites: tuple[Site, ...], passages: list[Passage]) -> list[Passage]:
    """List the passages that may hold the site's tool result, likeliest first."""
    unread = [other for other in sites if (other.kind, other.name) == ("context", site.name)]
    results = [passage for passage in passages if passage.tool == site.name][-len(unread) :]
    if not results:
        # Without native tool calls, a framework quotes the result in an ordinary message.
        return [passage for passage in reversed(passages) if passage.tool is None]
    # Tools that ran in parallel may have finished in another order than they were called in.
    position = unread.index(site) if site in unread else 0
    return results[position:] + results[:position]


def _alter(planter: Planter, passage: Passage) -> bool:
    texts = passage.texts
    altered = [planter.after(texts[0])] if len(texts) == 1 else planter.after(texts)
    passage.rewrite(altered)
    return altered != texts
