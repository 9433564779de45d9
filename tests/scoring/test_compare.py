import json
from dataclasses import replace

import pytest

from sabot.errors import IncompleteError
from sabot.scoring.compare import Unpaired, compare
from sabot.scoring.folder import score_folder
from sabot.scoring.render import to_markdown
from sabot.scoring.table import Share
from sabot.trace import Anchor, Fault, Site
from tests.scoring.builders import (
    FAULT,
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
    matches_snapshot,
    model,
    one_group,
    run,
    signal,
    table,
    work,
    write,
)


def compared(a, b):
    return compare(score_folder(a), score_folder(b))


def test_two_waves(waves):
    comparison = compared(waves / "wave1", waves / "wave2")
    comparison.require_complete()
    page = to_markdown("Comparison", comparison.sentences, comparison.tables)
    assert matches_snapshot("comparison.md", page)
    document = comparison.to_json()
    sample = {
        key: dict(list(value.items())[:1]) if key in ("operators", "rows") else value
        for key, value in document.items()
    }
    sample.update(changed=document["changed"][:1], unpaired=document["unpaired"][:1])
    assert matches_snapshot("comparison.json", json.dumps(sample, indent=1) + "\n")


def test_a_folder_equals_itself_and_is_not_ranked(waves):
    comparison = compared(waves / "wave2", waves / "wave2")
    assert comparison.changed == []
    assert {each.values()[-1] for each in comparison.overall.values()} == {"not ranked"}


def test_a_guarded_twin_pairs_on_task_seed_operator_and_site(tmp_path):
    elsewhere = replace(LIE, operator="O3", site=Site("handoff", "worker", "output"))
    moved = replace(elsewhere, site=LOAD)
    other_value = replace(LIE, anchors=(Anchor("4800", "8,400"),))
    plain = {"baseline": clean(), "O1": lied(), "O3": lied(), "O6": lost()}
    guarded = {**plain, "O1": corrected(), "O6": run(ending="run_error")}
    a = folder(tmp_path / "a", (group(LIE, elsewhere, LOST_WRITE, row="app/plain"), plain))
    b = folder(tmp_path / "b", (group(other_value, moved, LOST_WRITE, row="app/guarded"), guarded))
    comparison = compared(a, b)
    assert [(each.b.id, each.description) for each in comparison.changed] == [
        ("app/guarded/T1/seed11/O1", "no longer escaped, now detected, now reacted, now recovered")
    ]
    assert comparison.unpaired == [
        Unpaired("A", "app/plain/T1/seed11/O3", "B has no such cell"),
        Unpaired("B", "app/guarded/T1/seed11/O3", "A has no such cell"),
        Unpaired("B", "app/guarded/T1/seed11/O6", "excluded as RUN_ERROR"),
    ]
    assert comparison.sentences[-1] == "In 1 pair the two sides planted different values."
    # One cluster shows a change, and cannot rank.
    assert comparison.overall["escaped"].values()[-1] == "not ranked"


def test_false_blocks_and_extra_calls_count_baselines_that_are_excluded(tmp_path):
    blocked = run(work(), model("guard"), model("guard"), signal("blocked", "guard"), passed=False)
    baselines = [blocked, blocked, clean(), run(ending="run_error")]
    a, b = (
        folder(
            tmp_path / name,
            *((group(seed=seed), {"baseline": record}) for seed, record in enumerate(records)),
        )
        for name, records in (("a", [clean()] * 4), ("b", baselines))
    )
    comparison = compared(a, b)
    assert comparison.overall["blocked"].values()[:2] == (Share(0, 3), Share(2, 3))
    calls = table(comparison.tables, "Model calls a run")
    assert calls == {"baselines": {"A": 1, "B": 5 / 3, "Extra in B": 2 / 3}}


def test_a_row_never_pairs_with_another_when_a_side_has_several(tmp_path, waves):
    records = {"baseline": clean(), "O1": lied()}
    crewai = folder(tmp_path, (group(LIE, row="crewai/default"), records))
    for sides in ((waves / "wave2", crewai), (crewai, waves / "wave2")):
        assert [{a.row, b.row} for a, b in compared(*sides).pairs] == [{"crewai/default"}]


def test_a_gate_that_now_holds_is_a_change_and_in_no_rate(tmp_path):
    gate = Fault("garble", Site("check", "reviewer", "verdict"), "garble")
    judged = event("step_end", "reviewer", "turn", gate.site)
    a, b = (
        folder(
            tmp_path / name,
            (group(gate), {"baseline": run(judged, write()), "garble": run(FAULT, judged, after)}),
            wave=None,
        )
        for name, after in (("a", write()), ("b", []))
    )
    comparison = compared(a, b)
    comparison.require_complete()
    assert ([each.description for each in comparison.changed], comparison.pairs) == (
        ["now gate held"],
        [],
    )


def test_nothing_in_common_or_a_pending_run_is_incomplete(tmp_path):
    whole = one_group(tmp_path / "a")
    other = folder(tmp_path / "b", (group(LIE, seed=1), {"baseline": clean(), "O1": lied()}))
    with pytest.raises(IncompleteError, match=r"^Nothing to compare: .* sides\. Run both .*s\.$"):
        compared(whole, other).require_complete()
    partial = one_group(tmp_path / "c", {"baseline": clean(), "O1": lied()})
    for sides in ((whole, partial), (partial, whole)):
        assert compared(*sides).sentences[-1] == "Incomplete: 1 planned run still to be made."
        with pytest.raises(IncompleteError, match="1 planned run"):
            compared(*sides).require_complete()


def test_a_cell_that_is_excluded_on_both_sides_counts_once(tmp_path):
    broken = {"baseline": clean(), "O1": run(ending="run_error")}
    failed = {"baseline": run(work(), passed=False)}
    a, b = (
        folder(tmp_path / "a", (group(LIE), broken)),
        folder(tmp_path / "b", (group(LIE), failed)),
    )
    [entry] = compared(a, b).unpaired
    assert (entry.side, entry.reason) == ("both", "excluded as RUN_ERROR and BASELINE_FAIL")
