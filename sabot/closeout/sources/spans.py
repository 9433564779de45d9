"""OpenTelemetry spans, under the GenAI conventions or those of OpenInference and OpenLLMetry."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sabot.closeout.events import Event, Record, as_text, decoded
from sabot.closeout.sources.building import Entry, call, record_of, result, said

# Each of these lists the names that the conventions have for one thing.
_KIND = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind")
_CONVERSATION = ("gen_ai.conversation.id", "session.id")
_TOOL = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool_call.id", "tool.id")
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "input.value",
    "traceloop.entity.input",
)
_RESULT = ("gen_ai.tool.call.result", "tool_response", "output.value", "traceloop.entity.output")
_INPUT = ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt")
_OUTPUT = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
_END = ("endTimeUnixNano", "end_time_unix_nano", "end_time")
_GROUPS = ("resourceSpans", "resource_spans", "scopeSpans", "scope_spans")
_TOOL_KINDS = ("execute_tool", "tool", "retriever", "retrieval")
_PREFIXES = re.compile(r"(?<=\d\.)(?:message|message_content|tool_call)\.")


class _TraceSpan(NamedTuple):
    fields: Entry
    attributes: Entry

    def get(self, names: tuple[str, ...]) -> Any:
        return next((self.attributes[name] for name in names if name in self.attributes), None)

    def field(self, *names: str) -> str:
        fields = self.fields | (self.fields.get("context") or {})
        return as_text(next(filter(None, map(fields.get, names)), None))


def is_span(entry: Entry) -> bool:
    is_bare = "attributes" in entry and not entry.keys().isdisjoint(_END)
    return is_bare or not entry.keys().isdisjoint(_GROUPS)


def read_spans(entries: list[Entry]) -> list[Record]:
    """Give one record for each conversation, or for each trace that names none."""
    traces: dict[str, list[_TraceSpan]] = {}
    for span in _spans(entries):
        traces.setdefault(span.field("traceId", "trace_id"), []).append(span)
    runs: dict[str, list[_TraceSpan]] = {}
    for trace, spans in traces.items():
        name = next(filter(None, (span.get(_CONVERSATION) for span in spans)), trace)
        runs.setdefault(name, []).extend(spans)
    records = [
        r for r in map(_record, runs.values()) if any(e.kind == "assistant" for e in r.events)
    ]
    if not records:
        raise ValueError("no span holds a model's reply; turn on the capture of message content")
    return records


def _spans(entries: list[Entry]) -> Iterator[_TraceSpan]:
    for entry in entries:
        if groups := entry.keys() & {*_GROUPS, "spans"}:
            yield from _spans(entry[groups.pop()])
        else:
            attributes = _attributes(entry)
            for event in entry.get("events") or ():
                attributes = _logged(event, attributes)
            yield _TraceSpan(entry, attributes)


def _attributes(holder: Entry) -> Entry:
    found = holder.get("attributes") or holder.get("values") or {}
    return found if isinstance(found, dict) else {a["key"]: _value(a.get("value")) for a in found}


def _value(typed: Entry | None) -> Any:
    kind, value = next(iter((typed or {"": None}).items()))
    if kind == "arrayValue":
        return [_value(item) for item in value.get("values", ())]
    return _attributes(value) if kind == "kvlistValue" else value


def _logged(event: Entry, attributes: Entry) -> Entry:
    """Earlier conventions put each message in an event of the span. Make it an attribute."""
    name, fields = event.get("name", ""), _attributes(event)
    if not (found := re.fullmatch(r"gen_ai\.(?:(\w+)\.message|choice)", name)):
        return fields | attributes
    body = _data(fields.get("gen_ai.event.content", fields))
    inner = _data(body.get("message", body))
    message = inner if isinstance(inner, dict) else {"content": inner}
    key, role = (_INPUT[0], found[1]) if found[1] else (_OUTPUT[0], "assistant")
    return attributes | {key: [*_data(attributes.get(key, [])), {"role": role} | message]}


def _record(spans: list[_TraceSpan]) -> Record:
    """A model's input repeats the conversation so far, and a tool's span repeats its call."""
    events: list[Event] = []
    seen: set[tuple[str, ...]] = set()
    for span in sorted(spans, key=lambda span: span.field(*_END).zfill(40)):
        if str(span.get(_KIND)).lower() in _TOOL_KINDS or span.get(_TOOL[:1]):
            new = _tool_events(span, events)
        else:
            new = [event for event in _messages(span, _INPUT, "user") if _key(event) not in seen]
            replies = list(_messages(span, _OUTPUT, "assistant"))
            is_repeat = replies == events[-len(replies) :]
            new += [e for e in replies if not (_key(e) in seen and (e.call_id or is_repeat))]
        seen.update(map(_key, new))
        events += new
    gaps = []
    if not any(event.kind == "call" for event in events):
        gaps.append("No span records a tool call, so the tools may not be traced.")
    ids = {"", *(span.field("spanId", "span_id") for span in spans)}
    if any(span.field("parentSpanId", "parent_span_id", "parent_id") not in ids for span in spans):
        gaps.append("A span's parent is missing, so this is only a part of the trace.")
    return record_of(events, gaps)


def _key(event: Event) -> tuple[str, ...]:
    return event.kind, event.call_id or f"{event.tool} {event.text} {event.arguments}"


def _tool_events(span: _TraceSpan, earlier: list[Event]) -> list[Event]:
    name = span.get(_TOOL) or span.field("name").removeprefix("execute_tool ")
    made = call(span.get(_CALL_ID) or span.field("spanId", "span_id"), name, span.get(_ARGUMENTS))
    answered = {event.call_id for event in earlier if event.kind == "result"}
    asked = [
        e for e in earlier if e.kind == "call" and e.tool == name and e.call_id not in answered
    ]
    asked.sort(key=lambda e: (e.call_id != made.call_id, e.arguments != made.arguments))
    status = span.fields.get("status") or {}
    code = status.get("code", status.get("status_code")) if isinstance(status, dict) else status
    code = as_text(code or span.field("status_code"))
    failed = code == "2" or "ERROR" in code.upper() or span.get(("error.type",))
    output = span.get((*_RESULT, "exception.message", "error.type"))
    if output is None:  # Some tools' spans log their output as a message.
        output = next((event.text for event in _messages(span, _OUTPUT, "user")), None)
    # Without the tool's output, the result is left to the next input of the model.
    answer = [result((asked or [made])[0].call_id, output, failed)]
    return ([] if asked else [made]) + (answer if failed or output is not None else [])


def _messages(span: _TraceSpan, names: tuple[str, ...], role: str) -> Iterator[Event]:
    found = _data(span.get(names)) or _unflattened(span.attributes, names)
    for message in found if isinstance(found, list) else [found]:
        fields = message if isinstance(message, dict) else {"content": message}
        speaker = fields.get("role", role)
        speaker = "assistant" if speaker == "model" else speaker
        content = fields.get("contents") or fields.get("content")
        if speaker == "tool" and "parts" not in fields:
            yield result(fields.get("tool_call_id") or fields.get("id"), content)
            continue
        blocks = _data(content)
        is_blocks = isinstance(blocks, list) and all(
            isinstance(b, dict) and "text" in b for b in blocks
        )
        parts = fields.get("parts") or ()
        texts = [part.get("content") for part in parts if part.get("type") == "text"]
        yield from said(speaker, texts or (blocks if is_blocks else content))
        for part in (*parts, *_data(fields.get("tool_calls") or ())):
            function = part.get("function", part)
            if part.get("type") == "tool_call_response":
                yield result(part.get("id"), part.get("response", part.get("result")))
            elif part.get("type", "function") in ("tool_call", "function"):
                yield call(part.get("id"), function.get("name"), function.get("arguments"))


def _unflattened(attributes: Entry, names: tuple[str, ...]) -> Any:
    """Rebuild messages from attributes such as `llm.input_messages.0.message.role`."""
    tree: Entry = {}
    for key, value in attributes.items():
        if prefix := next((name for name in names if key.startswith(f"{name}.")), None):
            *path, last = _PREFIXES.sub("", key[len(prefix) + 1 :]).split(".")
            branch = tree
            for step in path:
                branch = branch.setdefault(step, {})
            branch[last] = value
    return _with_lists(tree)


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(map(str.isdecimal, tree)):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _with_lists(value) for key, value in tree.items()}


def _data(value: Any) -> Any:
    return decoded(value) if isinstance(value, str) else value
