"""The events that Claude Code sends to a hook."""

from typing import Any, NamedTuple

from sabot.closeout.events import Event, ToolCall, as_text
from sabot.closeout.sources.building import content_text
from sabot.closeout.sources.transcript import only_started
from sabot.errors import UsageError, unknown_name

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStop",
)
HANDBACK = "SubagentHandback"
"""The tool through which a subagent may deliver its report, in place of a closing message."""
_TYPES = {
    "hook_event_name": str,
    "session_id": str,
    "cwd": str,
    "transcript_path": str,
    "agent_transcript_path": str,
    "last_assistant_message": str,
    "stop_hook_active": bool,
    "background_tasks": list,
    "tool_name": str,
    "tool_input": dict,
}
_FILE_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


def delivered_report(events: list[Event]) -> str:
    """Return the report that a subagent handed back, unless it has gone on working since."""
    acts = (event for event in reversed(events) if event.tool or event.kind == "result")
    last = next(acts, None)
    return last.text if last and (last.kind, last.tool) == ("assistant", HANDBACK) else ""


class HookEvent(NamedTuple):
    name: str
    fields: dict[str, Any]

    @classmethod
    def parse(cls, data: object) -> "HookEvent":
        if not isinstance(data, dict) or not data.get("hook_event_name"):
            raise UsageError("The hook event should be a JSON object with a 'hook_event_name'.")
        for key, expected in _TYPES.items():
            if not isinstance(data.get(key), expected | None):
                found = type(data[key]).__name__
                raise UsageError(f"The event's {key!r} should be {expected.__name__}, not {found}.")
        name = data["hook_event_name"]
        # Claude Code keeps adding events, so only a misspelling of one of ours is refused.
        spelt = name.replace("_", "").strip().lower()
        if name not in EVENTS and spelt in map(str.lower, EVENTS):
            raise unknown_name("hook event", name, EVENTS)
        if "ToolUse" in name and not data.get("tool_name"):
            raise UsageError(f"The {name} event has no 'tool_name'.")
        return cls(name, data)

    def text(self, key: str) -> str:
        return as_text(self.fields.get(key))

    @property
    def is_stop(self) -> bool:
        return self.name in ("Stop", "SubagentStop")

    @property
    def is_internal(self) -> bool:
        """Whether the agent that stopped is Claude Code's own, as for a prompt suggestion."""
        return self.name == "SubagentStop" and self.fields.get("agent_type") == ""

    @property
    def is_retry(self) -> bool:
        return bool(self.fields.get("stop_hook_active"))

    @property
    def agent(self) -> str:
        name = self.text("agent_id")
        return f"{self.text('agent_type') or 'worker'}#{name}" if name else ""

    @property
    def call(self) -> ToolCall | None:
        """The finished call that the event reports, if it reports one."""
        tool, arguments = self.text("tool_name"), self.fields.get("tool_input")
        if self.name == "PostToolUseFailure":
            return ToolCall(tool, arguments, error=self.text("error"))
        if self.name != "PostToolUse":
            return None
        response = self.fields.get("tool_response")
        if isinstance(response, dict) and "stdout" in response:
            task = response.get("backgroundTaskId")
            started = f"Command running in background with ID: {task}\n" if task else ""
            response = f"{started}{as_text(response['stdout'])}\n{as_text(response.get('stderr'))}"
        elif isinstance(response, list):
            response = content_text(response) or response
        return ToolCall(tool, arguments, "" if tool in _FILE_TOOLS else response)

    @property
    def report(self) -> str:
        """The report that this call of the hand-back tool delivers, if it is one."""
        arguments = self.fields.get("tool_input") or {}
        return as_text(arguments.get("message")) if self.text("tool_name") == HANDBACK else ""

    def as_subagent_stop(self, *, is_retry: bool) -> "HookEvent":
        """Treat a hand-back as the subagent's attempt to stop, with its report as the closing."""
        session = self.text("transcript_path").removesuffix(".jsonl")
        transcript = f"{session}/subagents/agent-{self.text('agent_id')}.jsonl" if session else ""
        stop = {"last_assistant_message": self.report, "stop_hook_active": is_retry}
        return HookEvent("SubagentStop", {"agent_transcript_path": transcript} | self.fields | stop)

    def call_events(self, call: ToolCall, fallback_id: str) -> tuple[Event, ...]:
        if self.report:
            said = Event("assistant", self.report, self.agent, HANDBACK)
            return (said,) if call.error is None else ()
        made, result = call.events(self.text("tool_use_id") or fallback_id, self.agent)
        running = only_started(self.fields.get("tool_response"))
        return made, result._replace(status="pending") if running else result
