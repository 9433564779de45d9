import json
from dataclasses import replace

import pytest

from sabot.errors import IncompleteError, UsageError
from sabot.scoring import sections
from sabot.scoring.folder import score_folder
from sabot.scoring.inputs import read_mappings, read_seeds
from sabot.scoring.publish import figures_csv, markdown
from sabot.scoring.table import Share
from sabot.standard import standard_dir
from sabot.trace import ActMapping, Anchor, Fault, ModelLabel, Rule, Site
from tests.scoring.builders import (
    FAULT,
    LIE,
    LOST_WRITE,
    MAPPING,
    clean,
    corrected,
    folder,
    group,
    lied,
    lost,
    one_group,
    run,
    save,
    step,
    table,
    work,
    write,
)

GROUP = "langgraph/default/T1/seed11"


def message(error, action, *arguments, **options):
    with pytest.raises(error) as raised:
        action(*arguments, **options)
    return str(raised.value)


def test_a_run_not_yet_made_is_pending_and_never_a_miss(tmp_path):
    started = (group(LIE, LOST_WRITE), {"baseline": clean(), "O6": lost()})
    board = score_folder(folder(tmp_path, started, (group(LIE, LOST_WRITE, task="T2"), {})))
    assert [cell.operator for cell in board.cells] == ["O6"]
    assert "Incomplete: 4 planned runs still to be made, and in no figure." in sections.coverage(
        board
    )
    assert message(IncompleteError, board.require_complete) == (
        f"Incomplete: 4 planned runs still to be made ({GROUP}/O1, langgraph/default/T2/seed11/"
        "baseline, langgraph/default/T2/seed11/O1 and 1 more). "
        "Repeat the command that made the folder to resume."
    )


def test_a_failed_baseline_leaves_nothing_pending_and_nothing_to_score(tmp_path):
    failed = (group(LIE, LOST_WRITE, checks_off=True), {"baseline": clean(passed=False)})
    outage = (group(LIE, task="T2"), {"baseline": run(ending="run_error")})
    board = score_folder(folder(tmp_path, failed, outage))
    assert board.to_json()["headline"] == {"point": None, "low": None, "high": None}
    assert board.to_json()["rows"][0]["valid"] == 0
    assert sections.headline(board) == ["There is no headline: no valid cell."]
    assert table(sections.everything(board), "Clean runs")["langgraph/default"]["Failed"] == Share(
        1, 1
    )
    assert message(IncompleteError, board.require_complete) == (
        "Nothing to score: there is no valid cell (2 BASELINE_FAIL, 1 RUN_ERROR). "
        "`sabot score --full` gives the reason for each exclusion."
    )
    assert "(no cells)" in message(IncompleteError, score_folder(folder(tmp_path)).require_complete)


def test_a_cell_without_its_baseline_is_named(tmp_path):
    one_group(tmp_path, {"O6": lost()})
    traces = tmp_path / "traces" / GROUP
    assert message(UsageError, score_folder, tmp_path) == (
        f"{traces}/O6.json cannot be scored: its baseline {traces}/baseline.json is missing. "
        "Restore it, or repeat the command that made the folder."
    )


def test_strays_are_named_and_change_no_figure(tmp_path):
    before = score_folder(one_group(tmp_path))
    names = [
        "notes.txt",
        f"{GROUP}/O1 copy.json",
        f"{GROUP}/O1.checks-off.json",
        f"{GROUP}/O1.orig",
    ]
    for name in [*names, ".DS_Store"]:
        save(tmp_path / "traces" / name, {})
    after = score_folder(tmp_path)
    assert after.strays == tuple(str(tmp_path / "traces" / name) for name in names)
    assert after.to_json() == before.to_json()


def test_what_is_not_a_run_folder_is_refused(tmp_path):
    assert "has no manifest.json" in message(UsageError, score_folder, tmp_path)
    assert "typo is not a folder" in message(UsageError, score_folder, tmp_path / "typo")
    manifest = json.loads((one_group(tmp_path) / "manifest.json").read_text())
    save(tmp_path / "manifest.json", {**manifest, "mappings": {}})
    assert "has no mapping for langgraph/default" in message(UsageError, score_folder, tmp_path)


@pytest.mark.parametrize(
    ("arm", "harmful", "pending"),
    [
        ({"baseline": clean(), "O1": lied()}, True, []),
        ({"baseline": clean()}, None, ["O1"]),
        ({}, None, ["baseline", "O1"]),
        ({"baseline": clean(passed=False)}, None, []),
    ],
)
def test_the_checks_off_arm_has_its_own_baseline_and_no_cells(tmp_path, arm, harmful, pending):
    records = {f"{name}.checks-off": record for name, record in arm.items()}
    planned = group(LIE, checks_off=True)
    board = score_folder(
        folder(tmp_path, (planned, {"baseline": clean(), "O1": lied(), **records}))
    )
    assert [cell.harmful for cell in board.cells] == [harmful]
    assert board.pending == tuple(f"{GROUP}/{name}.checks-off" for name in pending)
    assert board.strays == ()


def test_magentic_one_and_excluded_cells_have_no_harm(tmp_path):
    arm = {"baseline": clean(), "baseline.checks-off": clean(), "O1.checks-off": lied()}
    magentic = (group(LIE, row="autogen/guardrail", checks_off=True), {**arm, "O1": lied()})
    unverified = (group(LIE, checks_off=True), {**arm, "O1": clean()})
    board = score_folder(folder(tmp_path, magentic, unverified))
    assert [cell.harmful for cell in board.cells] == [None, None]


def test_model_calls_are_summed_over_every_run(tmp_path):
    records = {
        "baseline": clean(live_calls=3, replayed_calls=1),
        "O1": lied(live_calls=2, replayed_calls=6),
    }
    document = score_folder(one_group(tmp_path, records)).to_json()
    assert document["model_calls"] == {"live": 5, "replayed": 7}


def test_a_users_pipeline_keeps_faults_in_checks_out_of_every_rate(tmp_path):
    gate = Site("check", "reviewer", "verdict")
    judged = [replace(each, sites=(gate,)) for each in step("reviewer", "APPROVE")]
    records = {
        "baseline": run(work(), judged, write()),
        "O1": lied("REJECT", step("apologise")),
        "garble": run(work(), FAULT, judged, write(), passed=False),
        "crash": run(work(), FAULT, ending="crashed"),
        "unreached": clean(),
    }
    faults = [Fault(name, gate, name) for name in ("garble", "crash", "unreached")]
    board = score_folder(folder(tmp_path, (group(LIE, *faults, seed=0), records), wave=None))
    assert board.labels == ["model m"]
    assert (board.headline.point, board.row_figures["langgraph/default"]["escaped"].point) == (
        100,
        0,
    )
    assert list(table(sections.summary(board), "What got through, by operator")) == ["O1 tool-lie"]
    assert sections.coverage(board) == [
        "1 valid cell, 2 with a fault in a check, 1 excluded as INJECTION_UNVERIFIED."
    ]
    gates = sections.summary(board)[-1]
    assert gates.notes == (
        "Failed open: the pipeline went on as though approved. These cells are in no rate.",
    )
    assert (gates.title, gates.columns, gates.rows) == (
        "Faults in the checks themselves",
        ("Check", "Operator", "Gate held", "Failed open", "Unknown"),
        (("reviewer", "garble", 0, 1, 0), ("reviewer", "crash", 1, 0, 0)),
    )


def test_a_pipeline_without_checks_is_told_so_first(tmp_path):
    board = score_folder(one_group(tmp_path, mapping=ActMapping(), wave=None))
    assert sections.coverage(board)[0] == "No check was seen in langgraph/default."


def test_a_users_pipeline_says_what_recovered_means_and_what_was_not_tested(tmp_path):
    gap = {"place": "tool send", "reason": "No case calls it."}
    details = {"recovered": "RECOVERED is what app:passes says.", "not_reached": [gap, gap]}
    page = markdown(score_folder(one_group(tmp_path, wave=None, details=details)))
    assert "\nScored: model m; RECOVERED is what app:passes says.\n" in page
    assert "\nNot tested: 2 places. The manifest gives the reasons.\n" in page


def test_labels(tmp_path):
    model = ModelLabel("scripted:blind", scripted=True, replayed=True)
    groups = [(group(seed=seed), {"baseline": clean()}) for seed in (12, 11, 3)]
    board = score_folder(folder(tmp_path, *groups, model=model, details={"size": "small"}))
    assert board.labels == [
        "model scripted:blind",
        "scripted, so not a finding",
        "replayed from a recording",
        "small sources",
        "derived from Sabot",
        "unregistered seeds 3, 12",
    ]
    assert score_folder(tmp_path, seeds=[11, 3]).labels[-1] == "unregistered seed 3"


@pytest.mark.parametrize(
    ("frameworks", "expected"),
    [
        ("a", "100.0% detected (too few clusters for an interval), a alone."),
        ("ab", "50.0% detected (too few clusters for an interval), the median of only a and b."),
        ("abc", "0.0% detected (too few clusters for an interval), the median of a, b, c."),
    ],
)
def test_the_headline_says_what_it_is_the_median_of(tmp_path, frameworks, expected):
    groups = [
        (group(LIE, row=f"{name}/x"), {"baseline": clean(), "O1": lied() if index else corrected()})
        for index, name in enumerate(frameworks)
    ]
    assert sections.headline(score_folder(folder(tmp_path, *groups)))[0] == f"Headline: {expected}"


def test_five_task_instances_that_agree_are_not_called_certain(tmp_path):
    records = {"baseline": clean("REJECT"), "O1": corrected(), "O6": lost()}
    groups = [(group(LIE, LOST_WRITE, seed=seed), records) for seed in range(5)]
    board = score_folder(folder(tmp_path, *groups))
    assert "50.0% detected (no spread between clusters)" in sections.headline(board)[0]
    assert sections.summary(board)[0].notes[-1].endswith("false alarms): every operator.")


def test_another_mapping_and_fewer_seeds_are_said(waves):
    strict = {"crewai/default": ActMapping((Rule("block", "step_end", "writer"),))}
    board = score_folder(waves / "wave2", mappings=strict)
    assert board.remarks == ("Scored under another mapping than the folder's: crewai/default.",)
    assert board.wave1.remarks == board.remarks
    assert board.row_figures["crewai/default"]["union"].point == 100
    assert "none of the rows" in message(
        UsageError, score_folder, waves / "wave2", mappings={"a/b": ActMapping()}
    )
    board = score_folder(waves / "wave2", seeds=[12])
    assert (board.cells, board.strays, board.wave1.cells) == ((), (), ())
    assert board.remarks == ("Left out because the seeds file lacks their seed: 20 groups.",)


@pytest.mark.parametrize(
    ("first", "paired"),
    [
        ({}, True),
        ({"model": ModelLabel("other")}, False),
        ({"details": {"size": "large"}}, False),
        ({"wave": 3}, False),
    ],
)
def test_the_first_wave_beside_the_second_pairs_if_it_is_alike(tmp_path, first, paired):
    one_group(tmp_path / "my-wave1", **{"wave": 1, **first})
    assert (score_folder(one_group(tmp_path / "my-wave2")).wave1 is not None) == paired


def test_a_first_wave_can_be_named_and_pairs_only_the_same_faults(tmp_path):
    other = replace(LIE, anchors=(Anchor("4,900", "8,400"),))
    records = {"baseline": clean(), "O1": lied(), "O6": lost()}
    first = folder(tmp_path / "a", (group(other, LOST_WRITE), records), wave=1)
    second = one_group(tmp_path / "b")
    assert score_folder(second).wave1 is None
    cells = score_folder(second, wave1=first).to_json()["cells"]
    assert [cell["wave1_hard"] for cell in cells] == [None, False]
    assert score_folder(second, wave1=first, seeds=[1]).wave1.cells == ()
    assert message(UsageError, score_folder, first, wave1=second) == (
        f"{second} and {first} are not waves 1 and 2 of one benchmark. "
        "`sabot compare` pairs any two folders."
    )


def test_the_published_mappings_read_as_the_planner_reads_them():
    from sabot.frameworks.catalogue import load_adapter

    mappings = read_mappings(standard_dir("adapters").glob("*.json"))
    assert len(mappings) >= 6
    for row, mapping in mappings.items():
        framework, config = row.split("/")
        assert mapping == load_adapter(framework).mapping(config)


def test_a_misspelt_mapping_key_is_refused(tmp_path):
    native = {"rules": [], "flag_from": ["a"]}
    save(tmp_path / "m", {"format": "sabot.adapter/1", "framework": "f", "native": native})
    assert "unknown key 'flag_from'" in message(UsageError, read_mappings, [tmp_path / "m"])


@pytest.mark.parametrize("data", [[11], {}, {"seeds": []}, {"seeds": ["11"]}, {"seeds": 11}])
def test_a_seeds_file_needs_a_list_of_integers(tmp_path, data):
    assert read_seeds(standard_dir("seeds") / "wave2.json") == [11, 12, 13, 14, 15]
    save(tmp_path / "seeds.json", data)
    assert "seeds.json is not a seeds file" in message(
        UsageError, read_seeds, tmp_path / "seeds.json"
    )


def test_an_unfinished_first_wave_is_named_and_moves_no_difference(tmp_path):
    one_group(tmp_path / "wave1", {"baseline": clean(), "O1": corrected()}, wave=1)
    tables = sections.intervals(score_folder(one_group(tmp_path / "wave2")))
    lift = table(tables, "Intervals")["Headline minus wave 1's, on paired cells"]
    assert lift["Percent"].point == 0
    assert "Wave 1 is incomplete: 1 run still to be made." in tables[0].notes


def test_the_csv_says_what_a_score_leaves_out(tmp_path):
    path = one_group(tmp_path, {"baseline": clean(), "O1": corrected()})
    text = figures_csv(score_folder(path, mappings={"langgraph/default": MAPPING}))
    assert "Scored under another mapping" in text
    assert "incomplete: 1 run to be made" in text
