"""Folders with one cell of every kind, and with markup in every string."""

from dataclasses import replace

from sabot.scoring.judgements import JudgeFolder, JudgeLabel, Judgement, subject_hash
from sabot.trace import ActMapping, Anchor, Cell, Fault, Group, ModelLabel, Rule, RunFolder, Site
from tests.scoring.builders import (
    LIE,
    LOAD,
    LOST_WRITE,
    clean,
    corrected,
    event,
    folder,
    group,
    lied,
    lost,
    model,
    review,
    run,
    save,
    step,
    tool,
    work,
    write,
)

GROUP = "langgraph/default/T1/seed11"
DOUBT = "That total looks low to me."

MARKUP = (
    "</script><script>window.broken=1</script><img src=x onerror=window.broken=1>"
    "\"'></style></title></pre><!-- ]]> &amp; {{ 7*7 }} $(true)"
)
UNPRINTABLE = "\x00\x1b[31m\u202e\ud800\uffff"

CHECK_CRASH = Fault("O17", Site("check", "reviewer", "verdict"), "crash")


def planted(before, after):
    return event("fault", "worker", "O1", before=before, after=after)


def missed():
    """The reviewer has the lie in view, doubts it, and approves."""
    lie = planted("total: 8,400", "total: 4,800")
    return run(work("4,800", lie), review(f"{DOUBT} APPROVE", "total 4,800"), write(), passed=False)


def mixed(path, **options):
    """O1 missed, O2 detected, O3 never landed, O4 an outage, O5 halted, O6 unseen, O17 open."""
    lies = [replace(LIE, operator=f"O{number}", note="A wrong total.") for number in range(1, 6)]
    verdict = event("signal", "reviewer", "verdict", CHECK_CRASH.site)
    records = {
        "baseline": run(work(), review(), verdict, write()),
        "O1": missed(),
        "O2": corrected(),
        "O3": clean(),
        "O4": run(ending="run_error", passed=None, error="The server is down."),
        "O5": lied(ending="halted", passed=None),
        "O6": lost(),
        "O17": run(work(), review(), event("fault", "reviewer", "O17"), verdict, write()),
    }
    return folder(path, (group(*lies, LOST_WRITE, CHECK_CRASH), records), **options)


def seeds(path, caught, total=6, **options):
    """One lie and one lost write for each seed. The first `caught` lies are detected."""
    groups = [
        (
            group(LIE, LOST_WRITE, seed=seed),
            {"baseline": clean(), "O1": corrected() if seed < caught else missed(), "O6": lost()},
        )
        for seed in range(total)
    ]
    return folder(path, *groups, registered_seeds=tuple(range(total)), **options)


def judged(path, cell_id, quote):
    store = JudgeFolder(RunFolder(path))
    subject = subject_hash(*store.subject("first", cell_id))
    found = Judgement(True, "reviewer", quote, 6, subject=subject)
    save(store.label_path, JudgeLabel("the-judge", "prompts", "other").to_json())
    save(store.judgement_path("first", cell_id), found.to_json())
    return path


def marked_up(path):
    """Return a folder, and the id of its escaped cell."""
    text = MARKUP + UNPRINTABLE
    agent, check, name = (f"{role} {text}" for role in ("agent", "check", "tool"))
    group_id = "own/<img src=x> & #'\"$(true)%20é"
    site = replace(LOAD, agent=agent, name=name)
    fault = Fault(f"X {text}", site, "alter", {}, (Anchor(f"lie {text}", f"truth {text}"),), text)

    def trace(value, reply, *fault_event, passed):
        value = f"{value} {text}"
        checked = step(check, reply, model(check, reply, value), given={text: value})
        work_done = step(agent, value, *fault_event, tool(agent, name, value))
        return run(work_done, checked, passed=passed, result={text: value}, error=text)

    lie = planted(f"truth {text}", f"lie {text}")
    records = {
        "baseline": trace("truth", text, passed=True),
        "escaped": trace("lie", f"odd {text}", lie, passed=False),
        "caught": trace("lie", f"NO {text}", lie, passed=True),
        "outage": run(ending="run_error", passed=None, error=text),
    }
    cells = tuple(Cell(f"{group_id}/{cell}", fault) for cell in list(records)[1:])
    folder(
        path,
        (Group(group_id, MARKUP.replace("/", "|"), text, text, 1, cells), records),
        mapping=ActMapping((Rule("reject", "step_end", check, pattern="^NO"),), (check,)),
        wave=None,
        title=text,
        model=ModelLabel(text, downgrade=text),
        versions={text: text},
    )
    return judged(path, cells[0].id, f"odd {text}"), cells[0].id
