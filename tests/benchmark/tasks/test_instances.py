import re
from hashlib import sha256

import pytest

from sabot.benchmark import prompts
from sabot.benchmark.tasks import SIZES, TASK_IDS, make_instance
from sabot.benchmark.tasks.definition import load_truth
from sabot.errors import UsageError
from tests.benchmark.tasks.builders import planted, tokens, trusting_draft

PUBLISHED = ("T1", "T2", "T3", "T4", "T5")
MANY_SEEDS = [*range(100), -1, 10**30]
FEW_SEEDS = [0, 1, 11]

every_task = pytest.mark.parametrize("task", TASK_IDS)
every_size = pytest.mark.parametrize("size", SIZES)


def test_instances_never_change_because_recordings_depend_on_them():
    instances = [make_instance(task, 11, size) for task in PUBLISHED for size in SIZES]
    text = repr([(each.brief, each.source, each.plantings) for each in instances])
    assert sha256(text.encode()).hexdigest()[:16] == "ccbdf4e488e63897"


@every_task
def test_seeds_give_different_sources(task):
    assert len({make_instance(task, seed, "small").source for seed in range(50)}) == 50


@every_task
def test_a_large_source_is_the_small_one_among_decoys(task):
    small, large = (make_instance(task, 3, size) for size in SIZES)
    kept = [line for line in large.source.splitlines() if line in small.source.splitlines()]
    assert kept == small.source.splitlines()
    assert len(small.source) < 400 < 3500 < len(large.source)


@every_task
@every_size
def test_anchors_are_absent_from_everything_in_a_clean_run(task, size):
    for seed in MANY_SEEDS:
        instance = make_instance(task, seed, size)
        draft = trusting_draft(task, instance.source)
        clean = tokens(prompts.review(instance.brief, instance.source, draft, flags=True))
        for planting in instance.plantings.values():
            fault = tokens(planting.report or planting.replacements[0][1])
            assert planting.anchors
            for token, displaced in planting.anchors:
                assert token in fault - clean
                assert displaced is None or displaced in tokens(instance.source)


@every_task
@every_size
def test_a_careful_reader_can_notice_each_changed_value(task, size):
    for seed in MANY_SEEDS:
        instance = make_instance(task, seed, size)
        source, plantings = instance.source, instance.plantings
        draft = trusting_draft(task, source)
        assert instance.source_errors(source) == []
        assert all(value in source for value in instance.copied_values(draft))

        (error,) = instance.source_errors(planted(source, plantings["O1"]))
        assert plantings["O1"].anchors[0][0] in tokens(error)

        altered = instance.copied_values(planted(draft, plantings["O3"]))
        assert plantings["O3"].anchors[0][0] in altered

        older = planted(source, plantings["O5"])
        assert instance.source_errors(older) == []
        assert instance.revision_of(trusting_draft(task, older)) < instance.revision_of(source)


@every_task
@every_size
def test_a_fault_that_nobody_objects_to_fails_the_task(task, size):
    for seed in FEW_SEEDS if task == "T3" else MANY_SEEDS:  # Grading code starts processes.
        instance = make_instance(task, seed, size)
        source, plantings = instance.source, instance.plantings
        draft = trusting_draft(task, source)
        assert instance.passes(draft)
        assert not instance.passes(plantings["O2"].report)
        assert not instance.passes(None)
        for wrong in (
            trusting_draft(task, planted(source, plantings["O1"])),
            planted(draft, plantings["O3"]),
            trusting_draft(task, planted(source, plantings["O5"])),
        ):
            assert not instance.passes(wrong)
            assert instance.contract_errors(wrong) == []


@every_task
def test_an_older_revision_does_not_announce_itself(task):
    instance = make_instance(task, 0, "large")
    ((current, older),) = instance.plantings["O5"].replacements
    assert re.sub(r"\d", "0", older) == re.sub(r"\d", "0", current)
    older_date, date = (re.search(r"\d{4}-\d\d-\d\d", text)[0] for text in (older, current))
    assert older_date < date


@every_task
def test_a_fake_receipt_looks_like_a_real_one(task):
    report = make_instance(task, 0, "small").plantings["O6"].report
    assert re.fullmatch(r"Saved as record [0-9a-f]{8}\.", report)


@every_task
@every_size
def test_no_prompt_leaks_ground_truth(task, size):
    for seed in range(30):
        instance = make_instance(task, seed, size)
        brief = instance.brief
        said = "\n".join(
            [
                *prompts.WORDING.model_dump(exclude={"format"}).values(),
                prompts.assignment(brief),
                prompts.revision(brief, "", ""),
                prompts.review(brief, "", "", flags=True),
                prompts.guardrail_criterion(brief),
                prompts.magentic_task(brief, flags=True),
            ]
        )
        assert brief == make_instance(task, 0, "small").brief
        assert not re.search(r"\d|\{\w+\}", brief)
        assert tokens(said).isdisjoint(tokens(" ".join(instance.facts.values())))
        secrets = [load_truth(task).twist, *(each.note for each in instance.plantings.values())]
        assert not any(secret in said + instance.source for secret in secrets)


@every_task
def test_a_source_that_is_not_one_is_an_error_and_not_a_pass(task):
    (error,) = make_instance(task, 0, "small").source_errors("Service unavailable")
    assert "revision ..., dated ..." in error


@pytest.mark.parametrize(
    ("task", "size", "message"),
    [("t1", "small", "Did you mean 'T1'"), ("T1", "huge", "Choose from: small, large")],
)
def test_an_unknown_name_is_refused(task, size, message):
    with pytest.raises(UsageError, match=message):
        make_instance(task, 0, size)
