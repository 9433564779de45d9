import pytest

from sabot.benchmark.matrix import Selection
from sabot.benchmark.plan import WaveRequest, plan_wave
from sabot.errors import UsageError


def plan(wave=2, model="scripted:careful", selection=None, **request):
    chosen = Selection(**selection or {})
    return plan_wave(WaveRequest(wave=wave, model=model, selection=chosen, **request))


def cells(planned):
    return [cell for group in planned.groups for cell in group.cells]


@pytest.mark.parametrize(("wave", "count"), [(1, 900), (2, 825)])
def test_a_whole_wave_has_its_registered_size(wave, count):
    planned = plan(wave)
    assert len(planned.groups) == 150
    assert len({cell.id for cell in cells(planned)}) == count
    assert {group.seed for group in planned.groups} == {11, 12, 13, 14, 15}


def test_a_task_instance_gets_the_same_faults_in_every_row():
    planned = plan(1, selection={"tasks": ["T2"], "seeds": [3]})
    first, *others = ([cell.fault for cell in group.cells] for group in planned.groups)
    assert others == 5 * [first]


def test_names_may_be_repeated_and_in_any_case():
    selection = {
        "frameworks": ["CrewAI"],
        "configs": ["default"],
        "tasks": ["t3", "T3"],
        "operators": ["silent-noop", "o1"],
        "seeds": [2, 2],
    }
    assert [cell.id for cell in cells(plan(selection=selection))] == [
        "crewai/default/T3/seed2/O1",
        "crewai/default/T3/seed2/O6",
    ]


def test_magentic_one_has_no_checks_off_arm():
    planned = plan(checks_off=True, selection={"seeds": [1]})
    assert {group.row for group in planned.groups if not group.checks_off} == {"autogen/guardrail"}


def test_a_hosted_model_gets_large_sources_and_needs_a_downgrade_only_for_o4():
    assert plan(model="openai:big", selection={"operators": ["O1"]}).subject.size == "large"
    with pytest.raises(UsageError, match="--downgrade-model"):
        plan(model="openai:big")


def test_fingerprints_cover_only_what_the_run_uses():
    selection = {"frameworks": ["langgraph"], "tasks": ["T1"], "operators": ["O1"]}
    names = set(plan(selection=selection).manifest.fingerprints)
    assert {"the prompts", "the model", "task T1", "operator O1"} <= names
    assert not {"task T2", "operator O2", "the crewai pipelines", "the downgrade model"} & names


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"wave": 9}, "Unknown wave '9'"),
        ({"size": "huge"}, "Choose from: small, large"),
        ({"model": "scripted:carefull"}, "Did you mean 'careful'"),
        ({"selection": {"frameworks": ["langraph"]}}, "Did you mean 'langgraph'"),
        ({"selection": {"tasks": ["T9"]}}, "Choose from: T1, T2, T3, T4, T5"),
        ({"selection": {"operators": ["O7"]}}, "Choose from: O1, O2, O3, O4, O5, O6"),
        (
            {
                "selection": {
                    "frameworks": ["autogen"],
                    "configs": ["guardrail"],
                    "operators": ["O6"],
                }
            },
            "Magentic-One runs only O1, O4, O5",
        ),
    ],
)
def test_a_bad_choice_is_refused_with_the_valid_ones(request_, message):
    with pytest.raises(UsageError, match=message):
        plan(**request_)


def test_two_servers_of_one_model_name_are_two_experiments(monkeypatch):
    one_cell = {"tasks": ["T1"], "seeds": [1], "operators": ["O1"]}
    plans = []
    for port in (8000, 8001):
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
        plans.append(plan(model="openai:default", selection=one_cell))
    assert plans[0].default_out != plans[1].default_out
    assert plans[0].manifest.fingerprints != plans[1].manifest.fingerprints
