import pytest

from sabot import guards
from sabot.guarding.history import History
from sabot.guards.guard import decide
from sabot.trace import ModelEvent, StepEnd

AS_A_TOOL_CALL = [{"name": "final_result", "arguments": '{"in_stock": 137}'}]


@pytest.mark.parametrize(
    ("tool_calls", "output", "is_blocked"),
    [
        ([], "We have 137 of them.", False),
        ([], "We have 173 of them.", True),
        (AS_A_TOOL_CALL, {"in_stock": 137}, False),
    ],
)
def test_a_step_hands_on_a_reply_but_not_the_chat_beside_a_call(tool_calls, output, is_blocked):
    history, said = History(), {"text": "We have 137 of them.", "tool_calls": tool_calls}
    list(history.saw(ModelEvent(1, "model", "clerk", "m", said)))
    *_, (_, work) = history.saw(StepEnd(2, "step_end", "clerk", "turn", {"output": output}))
    assert bool(decide([guards.relayed()], work, None).act) is is_blocked
