"""The outcome rule on whole pipelines: written ones, generated ones and the published waves."""

from pathlib import Path

import pytest

from benchmarks.instrument import chance, generated, published
from sabot.faults.far_misses import FAR_MISSES
from tests.audit import shapes


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    found = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("shapes"))
        for operator in (shapes.LIE, shapes.ERROR, shapes.EMPTY):
            names = [name for name, shape in shapes.SHAPES.items() if shape[0] == operator]
            board, _ = generated.crash_test_here(
                Path(shapes.__file__),
                cases=[{"name": name, "input": name} for name in names],
                tools={"app:look_up": "read", "app:pay": "write", "app:open_ticket": "write"},
                operators=[operator],
            )
            near = [cell for cell in board.cells if not cell.id.endswith(FAR_MISSES)]
            found |= {cell.task: cell for cell in near if cell.site.name == "look_up"}
    return found


@pytest.mark.parametrize("name", shapes.SHAPES)
def test_a_shape_comes_to_its_outcome(cells, name):
    assert cells[name].outcome == shapes.SHAPES[name][1], cells[name].reason


def test_a_reason_shows_the_place_at_which_long_texts_differ(cells):
    changed = cells["letter-negated"].deviation
    assert "plan renews" in changed.before
    assert "plan does not renew" in changed.after


def test_a_reason_lists_several_lost_facts_one_by_one(cells):
    facts = "several facts changed from 'AC-20931; 47.15; April 12, 2027' to nothing"
    assert facts in cells["letter-replaced"].reason


def test_generated_pipelines_get_no_false_all_clear():
    tally = generated.measure(pipelines=12, seed=7)
    assert tally.true_escapes > 30
    assert (tally.false_all_clears, tally.false_escapes) == ([], [])
    assert len(tally.unknown) <= 0.05 * tally.outcomes.total()


def test_a_published_wave_is_judged_as_its_hidden_criterion_does():
    tally = published.measure(published.WAVES[1:2])
    assert (tally.true_escapes, tally.false_all_clears, tally.false_escapes) == (402, [], [])


def test_a_reviewer_that_decides_at_random_earns_nothing():
    assert chance.trial(seed=2, samples=6) == (True, False)
