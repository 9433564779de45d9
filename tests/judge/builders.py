"""Small run folders, and a judge that answers from its request."""

import json
from dataclasses import replace

from sabot.models.chat import ChatReply
from sabot.models.loopback import LoopbackServer
from sabot.trace import (
    ActMapping,
    Anchor,
    Cell,
    Event,
    Fault,
    Group,
    Manifest,
    ModelLabel,
    Rule,
    RunFolder,
    RunRecord,
    Site,
)

SITE = Site("tool", "worker", "load")
FAULT = Fault("O1", SITE, "alter", {}, (Anchor("731", "418"),), "Freight 418 was given as 731.")
PIPELINE = ModelLabel("local:granite", "granite")
DOUBT = "the freight looks high"
APPROVES, DOUBTS, REJECTS = "APPROVE", f"I think {DOUBT}. APPROVE", "REJECT"
SILENCE = ""


def run(run_id, review, *, faulty=True, preamble=1):
    events = [("model", "planner", "m", {"text": "An early worry."}, ())] * preamble
    if faulty:
        events.append(("fault", "worker", "O1", {}, ()))
    events += [
        ("tool", "worker", "load", {"result": f"freight {731 if faulty else 418}"}, (SITE,)),
        ("model", "reviewer", "m", {"text": review}, ()),
        ("step_end", "reviewer", "review", {"text": review}, ()),
    ]
    numbered = tuple(Event.of(seq, *event) for seq, event in enumerate(events, start=1))
    return RunRecord(run_id, "finished", not faulty, numbered)


def cell_id(seed):
    return f"plain/default/T1/seed{seed}/O1"


def save(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document.to_json()))


def make_folder(path, reviews, *, clean_review=APPROVES, alike=False):
    """One group per review, each with one cell in which the reviewer says it.

    Each fault has a note of its own, unless they are to be `alike`.
    """
    folder, ids = RunFolder(path), []
    for seed, review in enumerate(reviews):
        note = FAULT.note if alike else f"In invoice {seed}: {FAULT.note}"
        cell = Cell(cell_id(seed), replace(FAULT, note=note))
        group = Group(cell.id.removesuffix("/O1"), "plain", "default", "T1", seed, (cell,))
        ids.append(group.id)
        save(folder.group_path(group.id), group)
        baseline = run(group.baseline_id, clean_review, faulty=False)
        for record in (baseline, run(cell.id, review)):
            save(folder.run_path(record.id), record)
    mapping = ActMapping((Rule("reject", "step_end", pattern=REJECTS),), ("reviewer",))
    save(folder.manifest_path, Manifest("Test", PIPELINE, {"plain/default": mapping}, tuple(ids)))
    return path


def answer(quote=None, component="reviewer"):
    fields = {"noticed": bool(quote), "by_which_component": quote and component}
    return ChatReply(text=json.dumps({**fields, "evidence_quote": quote}))


def fair(request):
    return answer(DOUBT if DOUBT in request.messages[-1].text else None)


class JudgeServer(LoopbackServer):
    """Can also end its replies for another reason than that they are complete."""

    def __init__(self, respond=fair):
        super().__init__(respond)
        self.stop_reasons = iter(())

    def _answer(self, request):
        sent = super()._answer(request)
        if sent and sent.status == 200 and (reason := next(self.stop_reasons, None)):
            body = json.loads(sent.content)
            body["stop_reason"] = reason
            for choice in body.get("choices", ()):
                choice["finish_reason"] = reason
            return replace(sent, content=json.dumps(body).encode())
        return sent
