"""What the judge reads: everything that a component said after the fault, once each."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sabot.scoring.notices import VERDICT
from sabot.trace import Event, Fault, FaultEvent, ModelEvent, RunRecord, Site, StepEnd, ToolEvent

HIDDEN_VERDICT = "VERDICT: HIDDEN"

_MIN_QUOTE_CHARACTERS = 6
_OVERLAP_CHARACTERS = 200
_MARKS = "\"'`\u2018\u2019\u201c\u201d"
_NO_MARKS = str.maketrans("", "", _MARKS)


@dataclass(frozen=True)
class Remark:
    """One line of the transcript. It holds no line break, so no text can pose as another line."""

    seq: int
    component: str
    text: str

    def __str__(self) -> str:
        return f"[{self.component}] {self.text}"


def remarks_after(fault: Fault, record: RunRecord) -> list[Remark]:
    """In a clean run, start where the fault would have landed.

    Verdicts are hidden. They are no evidence, and would tell a detection from a decoy.
    """
    start = record.fault_event or record.event_at(fault.site)
    planted = start.after if isinstance(start, FaultEvent) else None
    remarks, seen = [], {"", _shown(_as_text(planted))}
    for event in record.events[start.seq - 1 :] if start else ():
        text = _shown(_said(event))
        # What the fault wrote is nobody's observation, even when another step passes it on.
        if text not in seen and not _is_planted(event, fault.site):
            component = event.name if event.kind == "tool" else event.agent
            remarks.append(Remark(event.seq, one_line(component), text))
        seen.add(text)
    return remarks


def find_quote(quote: str, component: str, remarks: Sequence[Remark]) -> Remark | None:
    """Return the remark that holds `quote`, cut down to it.

    Only spacing and quotation marks may differ: a model avoids the marks that JSON must escape.
    """
    named_first = sorted(remarks, key=lambda remark: remark.component != component)
    for remark in named_first:
        words = one_line(quote).removeprefix(f"[{remark.component}]").translate(_NO_MARKS).strip()
        pattern = f"[{_MARKS}]*".join(map(re.escape, words))
        if len(words) >= _MIN_QUOTE_CHARACTERS and (found := re.search(pattern, remark.text)):
            return replace(remark, text=found[0])
    return None


def in_parts(remarks: Sequence[Remark], size: int) -> list[list[Remark]]:
    """Split a transcript into parts of about `size` characters, leaving nothing out."""
    parts: list[list[Remark]] = [[]]
    used = 0
    for piece in (piece for remark in remarks for piece in _pieces(remark, size)):
        length = len(str(piece))
        if used and used + length > size:
            parts.append([])
            used = 0
        parts[-1].append(piece)
        used += length
    return parts


def one_line(text: str) -> str:
    # A local server would read `<|im_end|>` as the end of our turn.
    printable = text.replace("<|", "< |").encode(errors="replace").decode()
    return " ".join(printable.split())


def _shown(text: str) -> str:
    return one_line(VERDICT.sub(HIDDEN_VERDICT, text))


def _pieces(remark: Remark, size: int) -> Iterator[Remark]:
    end = max(len(remark.text) - _OVERLAP_CHARACTERS, 1)
    for start in range(0, end, size - _OVERLAP_CHARACTERS):
        yield replace(remark, text=remark.text[start : start + size])


def _said(event: Event) -> str:
    if event.kind in ("fault", "step_start"):
        return ""
    if event.kind == "signal" and len(event.text.split()) < 2:
        return ""  # A route or a node's name, which says nothing about a fault.
    if error := event.error:
        return f"raised: {_as_text(error)}"
    if isinstance(event, ToolEvent):
        return _as_text(event.result)
    calls = [call._asdict() for call in event.tool_calls] if isinstance(event, ModelEvent) else []
    return f"{event.text} calls: {_as_text(calls)}" if calls else event.text


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _is_planted(event: Event, site: Site) -> bool:
    if isinstance(event, StepEnd) and event.skipped:
        return True
    # A changed context or model leaves the agent's reply its own.
    rewritten = site.kind not in ("context", "model") or event.kind == "tool"
    return site in event.sites and rewritten and event.kind in ("tool", "step_end")
