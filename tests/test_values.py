from sabot.values import describe_error


def test_an_error_that_a_team_passed_on_is_described_without_its_traceback():
    from autogen_agentchat.teams._group_chat._events import SerializableException

    try:
        raise KeyError("total")
    except KeyError as error:
        passed_on = RuntimeError(str(SerializableException.from_exception(error)))
    assert __file__ in str(passed_on)
    assert describe_error(passed_on) == "RuntimeError: KeyError: 'total'"


def test_an_interrupt_is_described_alike_in_every_run():
    from langgraph.errors import GraphInterrupt
    from langgraph.types import Interrupt

    first, second = (
        describe_error(GraphInterrupt([Interrupt.from_ns("No draft.", task)])) for task in "ab"
    )
    assert first == second
    assert "No draft." in first


def test_an_error_that_quotes_an_object_is_described_without_its_address():
    error = TypeError(f"cannot send {object()}")
    assert describe_error(error) == "TypeError: cannot send <object object>"
