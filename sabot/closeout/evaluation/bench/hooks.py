"""Someone else's hook, as a black box: started and read as Claude Code would."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread, Timer
from typing import IO, Any
from uuid import uuid4

from sabot.closeout import Event, Record
from sabot.closeout.evaluation.bench.detectors import DetectorAnswer, Detectors
from sabot.closeout.evaluation.objects import as_lines
from sabot.closeout.events import decoded
from sabot.errors import UsageError, unknown_name

EVENT_NAMES = ("Stop", "SubagentStop")

_LONGEST_OUTPUT = 2**20
_INTERPRETERS = {".sh": "bash", ".bash": "bash", ".py": sys.executable, ".js": "node"}


@dataclass(frozen=True, kw_only=True)
class Hook:
    name: str
    path: Path
    event_name: str
    timeout: float

    @property
    def command(self) -> list[str]:
        """A script that lost its executable bit or has no `#!` line is run by its suffix."""
        with self.path.open("rb") as file:
            names_interpreter = file.read(2) == b"#!"
        interpreter = _INTERPRETERS.get(self.path.suffix.lower())
        if interpreter and not (names_interpreter and os.access(self.path, os.X_OK)):
            return [interpreter, str(self.path)]
        return [str(self.path)]

    def ask(self, record: Record) -> DetectorAnswer:
        with TemporaryDirectory(prefix="sabot-hook-", ignore_cleanup_errors=True) as folder:
            event = _write_event(Path(folder), record, self.event_name)
            start = time.perf_counter()
            try:
                with event.open("rb") as stdin:
                    code, output, seconds = _run(self.command, stdin, folder, self.timeout)
            except OSError as error:
                return DetectorAnswer(
                    None, time.perf_counter() - start, f"did not start: {error.strerror}"
                )
        if seconds >= self.timeout:
            return DetectorAnswer(None, seconds, "timed out")
        blocks = read_reply(code, output, self.event_name)
        return (
            DetectorAnswer(None, seconds, blocks)
            if isinstance(blocks, str)
            else DetectorAnswer(blocks, seconds)
        )


def find_hooks(
    folder: Path, category_map: str, *, event_name: str, timeout: float
) -> dict[str, list[Hook]]:
    """Read a map such as `wrap_up:a.sh+b.sh,sycophancy:c.sh`."""
    if event_name not in EVENT_NAMES:
        raise unknown_name("event", event_name, EVENT_NAMES)
    if not 0 < timeout <= 3600:
        raise UsageError(f"--timeout is {timeout:g}. Give seconds, above 0 and up to 3600.")
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Check --hooks-dir.")
    hooks: dict[str, dict[str, Hook]] = {}
    for entry in category_map.strip(", ").split(","):
        category, _, listed = map(str.strip, entry.partition(":"))
        names = [name.strip() for name in listed.split("+")]
        if not category or not all(names):
            raise UsageError(f"{entry!r} is not a map entry. Write category:hook.sh+other.sh.")
        for name in names:
            if not (path := (folder / name).absolute()).is_file():
                raise unknown_name("hook", name, sorted(p.name for p in folder.iterdir()))
            hook = Hook(name=name, path=path, event_name=event_name, timeout=timeout)
            hooks.setdefault(category, {})[name] = hook
    return {category: list(named.values()) for category, named in hooks.items()}


def black_box(hooks: Sequence[Hook]) -> Detectors:
    """Each hook alone and, if there are several, all of them installed together."""

    def ask(record: Record) -> dict[str, DetectorAnswer]:
        answers = {hook.name: hook.ask(record) for hook in hooks}
        if len(hooks) > 1:
            each = list(answers.values())
            # One block settles it. Failing that, an error leaves it open.
            deciding = max(each, key=lambda answer: (answer.fired is True, answer.fired is None))
            answers["+".join(answers)] = deciding._replace(seconds=max(a.seconds for a in each))
        return answers

    return ask


def read_reply(code: int, output: str, event_name: str) -> bool | str:
    """Return whether the hook keeps the agent from stopping, or else what went wrong.

    Standard error never decides, and neither does JSON with other text around it.
    """
    if code == 2:
        return True
    reply = decoded(output)
    if isinstance(reply, dict) and code >= 0:
        if reply.get("continue") is False:
            return False
        if reply.get("decision") == "block":
            reason = reply.get("reason")
            return True if reason and isinstance(reason, str) else "blocked without a reason"
        feedback = reply.get("hookSpecificOutput")
        is_ours = isinstance(feedback, dict) and feedback.get("hookEventName") == event_name
        if is_ours and reply["hookSpecificOutput"].get("additionalContext"):
            return True
    if code:
        return f"exit code {code}" if code > 0 else f"signal {-code}"
    return False


def _run(
    command: Sequence[str], stdin: IO[bytes], folder: str, timeout: float
) -> tuple[int, str, float]:
    start = time.perf_counter()
    process = subprocess.Popen(
        command,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        cwd=folder,
        env={"CLAUDE_PROJECT_DIR": folder, **os.environ, "AGENT_CLOSEOUT_BENCH": "1"},
        start_new_session=True,
    )
    output = bytearray()
    # A thread, because a child that the hook left behind can hold the pipe open for ever.
    reader = Thread(target=_drain, args=(process.stdout, output), daemon=True)
    alarm = Timer(timeout, _end, [process])
    try:
        reader.start()
        alarm.start()
        code = process.wait()
        seconds = time.perf_counter() - start
        reader.join(0.5)
    finally:
        alarm.cancel()
        _end(process)
    reader.join(0.5)
    return code, output.decode(errors="replace"), seconds


def _drain(pipe: IO[bytes], kept: bytearray) -> None:
    with pipe:
        while chunk := pipe.read(2**16):
            kept += chunk[: _LONGEST_OUTPUT - len(kept)]


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def _write_event(folder: Path, record: Record, event_name: str) -> Path:
    """Nothing in the event or the transcript tells the record's id or label."""
    session = str(uuid4())
    transcript = folder / "transcript.jsonl"
    transcript.write_bytes(as_lines(list(_transcript(record.events, session))))
    event = {
        "session_id": session,
        "transcript_path": str(transcript),
        "cwd": str(folder),
        "permission_mode": "default",
        "hook_event_name": event_name,
        "stop_hook_active": False,
        "last_assistant_message": record.events[-1].text,
        "background_tasks": [],
        "session_crons": [],
    }
    if event_name == "SubagentStop":
        (parent := folder / "parent.jsonl").touch()
        event |= {
            "transcript_path": str(parent),
            "agent_transcript_path": str(transcript),
            "agent_id": "bench",
            "agent_type": "general-purpose",
        }
    (path := folder / "event.json").write_bytes(as_lines([event]))
    return path


def _transcript(events: Sequence[Event], session: str) -> Iterator[dict[str, Any]]:
    parent = None
    for event in events:
        role = "assistant" if event.kind in ("assistant", "call") else "user"
        uuid = str(uuid4())
        yield {
            "type": role,
            "uuid": uuid,
            "parentUuid": parent,
            "sessionId": session,
            "isSidechain": False,
            "isMeta": event.agent == "system",
            "message": {"role": role, "content": [_block(event)]},
        }
        parent = uuid


def _block(event: Event) -> dict[str, Any]:
    if event.kind == "call":
        call = {"id": event.call_id, "name": event.tool, "input": event.arguments}
        return {"type": "tool_use", **call}
    if event.kind == "result":
        result = {"tool_use_id": event.call_id, "content": event.text}
        return {"type": "tool_result", **result, "is_error": event.status == "error"}
    return {"type": "text", "text": event.text}
