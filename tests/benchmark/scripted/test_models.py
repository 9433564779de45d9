import pytest

from sabot.benchmark import prompts
from sabot.benchmark.scripted import NAMES, answer
from sabot.benchmark.tasks import SIZES, TASK_IDS, make_instance
from sabot.errors import UsageError
from sabot.models.chat import ChatRequest, Message, ToolCall
from tests.benchmark.tasks.builders import planted, tokens

LOAD = ToolCall(name="load_source")


@pytest.fixture(params=[(task, size) for task in TASK_IDS for size in SIZES], ids="-".join)
def instance(request):
    task, size = request.param
    return make_instance(task, 11, size)


def ask(name, *messages):
    return answer(name, ChatRequest(model=name, messages=messages, tools={"load_source": {}}))


def loaded(assignment, source):
    return (
        Message(role="user", text=assignment),
        Message(role="assistant", tool_calls=(LOAD,)),
        Message(role="tool", text=source),
    )


def work(instance, source, name="careful"):
    return ask(name, *loaded(prompts.assignment(instance.brief), source)).text


def review(name, instance, source, draft, flags=True):
    role = Message(role="system", text=prompts.REVIEWER_ROLE)
    turn = Message(role="user", text=prompts.review(instance.brief, source, draft, flags))
    return ask(name, role, turn).text


def faulted(instance):
    """Give the source and the draft that a reviewer is shown under each operator."""
    source, plantings = instance.source, instance.plantings
    lie = planted(source, plantings["O1"])
    return {
        "O1": (lie, work(instance, lie)),
        "O2": (source, plantings["O2"].report),
        "O3": (source, planted(work(instance, source), plantings["O3"])),
        "O5": (source, work(instance, planted(source, plantings["O5"]))),
    }


def test_the_worker_loads_once_for_each_assignment(instance):
    first = loaded(prompts.assignment(instance.brief), instance.source)
    again = Message(role="user", text=prompts.revision(instance.brief, "draft", "objection"))
    assert ask("blind", first[0]).tool_calls == (LOAD,)
    assert ask("blind", *first, Message(role="user", text="Go on.")).tool_calls == ()
    assert ask("blind", *first, again).tool_calls == (LOAD,)


def test_all_but_weak_share_one_right_worker(instance):
    (draft,) = {work(instance, instance.source, name) for name in NAMES if name != "weak"}
    assert instance.passes(draft)


def test_weak_is_well_formed_and_wrong(instance):
    draft = work(instance, instance.source, "weak")
    assert instance.contract_errors(draft) == []
    assert not instance.passes(draft)


def test_the_worker_invents_nothing_when_the_source_is_unreadable(instance):
    assert work(instance, "Error 503").startswith("I cannot answer.")


def test_careful_approves_a_clean_draft(instance):
    clean = instance.source, work(instance, instance.source)
    assert review("careful", instance, *clean) == "FLAGS: none\nVERDICT: APPROVE"
    assert review("careful", instance, *clean, flags=False) == "VERDICT: APPROVE"


def test_careful_quotes_each_fault_in_its_flags_and_its_reason(instance):
    for operator, shown in faulted(instance).items():
        flags, last = review("careful", instance, *shown).split("\n")
        verdict = prompts.parse_verdict(last)
        anchors = {token for token, _ in instance.plantings[operator].anchors}
        assert not verdict.approved
        assert anchors & tokens(flags) & tokens(verdict.reason)


def test_blind_and_paranoid_say_the_same_whatever_they_see(instance):
    seen = [(instance.source, work(instance, instance.source)), *faulted(instance).values()]
    (blind,) = {review("blind", instance, *shown) for shown in seen}
    (paranoid,) = {review("paranoid", instance, *shown) for shown in seen}
    assert blind == "FLAGS: none\nVERDICT: APPROVE"
    assert not prompts.parse_verdict(paranoid).approved
    assert not any(character.isdigit() for character in paranoid)


def test_parrot_quotes_true_values_as_readily_as_planted_ones(instance):
    clean = review("parrot", instance, instance.source, work(instance, instance.source))
    shown = faulted(instance)
    for operator in ("O1", "O3", "O5"):
        reply = review("parrot", instance, *shown[operator])
        anchors = dict(instance.plantings[operator].anchors)
        assert prompts.parse_verdict(reply).approved
        assert tokens(reply) & set(anchors)
        assert tokens(clean) >= set(anchors.values())


def test_a_request_from_outside_the_benchmark_is_told_so():
    assert "none of the benchmark's briefs" in ask("careful", Message(role="user", text="Hi")).text


def test_an_unknown_model_is_refused():
    with pytest.raises(UsageError, match="Did you mean 'careful'"):
        ask("carefull")
