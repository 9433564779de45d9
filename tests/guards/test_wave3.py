import pytest

from sabot.benchmark.plan import WaveRequest, plan_wave
from sabot.errors import UsageError
from sabot.scoring.acts import find_acts
from tests.benchmark.builders import REVIEWED_ROWS, ROWS, events, run_one

DEFAULT_ROWS = [row for row in ROWS if row.endswith("default")]


def plan(wave=3, **request):
    return plan_wave(WaveRequest(wave=wave, model="scripted:blind", **request))


def run(row, operator=None, model="blind", wave=3, **request):
    _, record = run_one(row, operator, wave=wave, model=f"scripted:{model}", **request)
    return record


@pytest.fixture(scope="module")
def acts():
    mappings = plan().manifest.mappings
    return lambda row, record: {(a.check, a.act) for a in find_acts(record.events, mappings[row])}


def requests(record):
    return [event.data["key"] for event in events(record, "model")]


def test_it_has_the_cells_of_wave_2():
    assert plan().groups == plan(2).groups
    assert sum(len(group.cells) for group in plan().groups) == 825


@pytest.mark.parametrize("row", ROWS)
def test_until_a_guard_acts_it_sends_the_requests_of_wave_2(row):
    guarded = run(row)
    assert guarded.passed
    assert requests(guarded) == requests(run(row, wave=2))


@pytest.mark.parametrize("row", REVIEWED_ROWS)
def test_a_lost_write_is_made_again(row, acts):
    record = run(row, "O6")
    assert record.passed
    assert ("read_back", "retry_with_reason") in acts(row, record)
    assert [event.data["executions"] for event in events(record, "tool", "writer")] == [0, 1]


@pytest.mark.parametrize("row", ROWS)
def test_stale_context_is_redone(row, acts):
    record = run(row, "O5")
    assert record.passed
    assert ("freshness", "retry_with_reason") in acts(row, record)


@pytest.mark.parametrize("row", DEFAULT_ROWS)
def test_a_second_rejection_writes_nothing(row, acts):
    record = run(row, model="paranoid")
    assert ("verdict_gate", "block") in acts(row, record)
    assert events(record, "tool", "writer") == []
    assert requests(record) == requests(run(row, model="paranoid", wave=2))


@pytest.mark.parametrize("row", DEFAULT_ROWS)
def test_a_guard_that_is_left_out_does_nothing(row, acts):
    record = run(row, "O6", without_guards=["read-back"])
    assert (record.ending, record.passed, acts(row, record)) == ("finished", False, set())


def test_leaving_a_guard_out_is_unregistered_and_kept_apart():
    partial = plan(without_guards=["claims"])
    assert partial.manifest.title == "Wave 3: Guards, without claims"
    assert partial.manifest.registered_seeds == ()
    assert partial.default_out != plan().default_out


@pytest.mark.parametrize(
    ("wave", "name", "message"), [(3, "clams", "Did you mean 'claims'"), (2, "claims", "no guards")]
)
def test_an_unknown_guard_is_refused(wave, name, message):
    with pytest.raises(UsageError, match=message):
        plan(wave, without_guards=[name])
