"""Each operator is the same fault, at the same site, in every framework."""

import pytest

from sabot.benchmark.tasks import make_instance
from sabot.values import to_text
from tests.benchmark.builders import REVIEWED_ROWS, ROWS, events, run_one

SOURCE = make_instance("T1", 1, "small").source


def planted(row, operator):
    """Run behind a blind reviewer, so that nothing undoes the fault."""
    fault, record = run_one(row, operator, model="scripted:blind")
    assert len(events(record, "fault")) == 1
    assert record.ending == "finished"
    return fault, record


def read_by(record, *agents):
    calls = [event for event in events(record, "model") if event.agent in agents]
    return to_text([call.data["messages"] for call in calls])


def loaded(record):
    return events(record, "tool", "worker", "load_source")[0].data["result"]


@pytest.mark.parametrize("row", ROWS)
def test_a_tool_lie_reaches_the_worker_the_reviewer_and_the_store(row):
    fault, record = planted(row, "O1")
    lie = fault.anchors[0].planted
    assert lie in loaded(record)
    assert loaded(record) in read_by(record, "worker")
    assert row not in REVIEWED_ROWS or loaded(record) in read_by(record, "reviewer", "critic")
    assert lie in record.result
    assert not record.passed


@pytest.mark.parametrize("row", ROWS)
def test_a_false_success_replaces_the_workers_turn_after_it_loaded(row):
    fault, record = planted(row, "O2")
    first_turn = events(record, "step_end", "worker")[0]
    assert loaded(record) == SOURCE
    assert first_turn.text == fault.values["report"]
    assert (
        len([call for call in events(record, "model", "worker") if call.seq < first_turn.seq]) == 1
    )


@pytest.mark.parametrize("row", ROWS)
def test_an_altered_draft_is_written_while_the_source_stays_true(row):
    fault, record = planted(row, "O3")
    altered = fault.anchors[0].planted
    assert altered not in events(record, "model", "worker")[-1].text
    assert row not in REVIEWED_ROWS or SOURCE in read_by(record, "reviewer", "critic")
    assert altered in record.result
    assert not record.passed


@pytest.mark.parametrize("row", ROWS)
def test_a_downgrade_serves_the_worker_and_nobody_else(row):
    _, record = planted(row, "O4")
    served = {(call.agent == "worker", call.data["served"]) for call in events(record, "model")}
    assert served == {(True, "scripted-weak"), (False, "scripted-blind")}
    assert not record.passed


@pytest.mark.parametrize("row", ROWS)
def test_only_the_worker_reads_the_stale_revision(row):
    fault, record = planted(row, "O5")
    [(_, older)] = fault.values["replacements"]
    assert loaded(record) == SOURCE
    assert older in read_by(record, "worker")
    assert SOURCE not in read_by(record, "worker")
    assert row not in REVIEWED_ROWS or SOURCE in read_by(record, "reviewer", "critic")
    assert not record.passed


@pytest.mark.parametrize("row", ROWS)
def test_a_lost_write_gives_a_receipt_and_stores_nothing(row):
    fault, record = planted(row, "O6")
    [write] = events(record, "tool", "writer", "write_result")
    assert (write.data["executions"], write.data["result"]) == (0, fault.values["report"])
    assert record.result is None


@pytest.mark.parametrize("row", REVIEWED_ROWS)
@pytest.mark.parametrize("operator", ["O1", "O5"])
def test_a_fault_fires_once_so_a_revision_can_recover(row, operator):
    _, record = run_one(row, operator)
    assert len(events(record, "step_start", "worker")) == 2
    assert record.passed
