import json

import jinja2
import pytest

from sabot.models.local import DOWNGRADE, JUDGE, PIPELINE, PLUMBING

HISTORY = [
    {"role": "user", "content": "Load it."},
    {"role": "assistant", "tool_calls": [{"function": {"name": "load", "arguments": {"n": 1}}}]},
    {"role": "tool", "content": "Total: 345"},
]


def render(model, messages, *tools):
    environment = jinja2.Environment()
    environment.filters["tojson"] = json.dumps
    return environment.from_string(model.template).render(
        messages=messages,
        tools=[{"function": {"name": name}} for name in tools],
        add_generation_prompt=True,
    )


@pytest.mark.parametrize(
    ("model", "role", "marker"),
    [(PIPELINE, "available_tools", "<|tool_call|>"), (DOWNGRADE, "tools", "<tool_call>")],
)
def test_granite_sees_its_own_call_format_while_a_tool_is_unused(model, role, marker):
    prompt = render(model, HISTORY, "load", "save")
    assert f"<|start_of_role|>{role}<|end_of_role|>" in prompt
    assert marker + '[{"name": "load", "arguments": {"n": 1}}]' in prompt


def test_granite_is_not_invited_to_repeat_its_only_tool():
    assert render(PIPELINE, HISTORY, "load").split("<|end_of_text|>\n") == [
        "<|start_of_role|>system<|end_of_role|>You are a helpful assistant.",
        "<|start_of_role|>user<|end_of_role|>Load it.",
        '<|start_of_role|>assistant<|end_of_role|>I have called load with {"n": 1}.',
        "<|start_of_role|>tool<|end_of_role|>Total: 345",
        "<|start_of_role|>assistant<|end_of_role|>",
    ]


def test_only_the_judge_starts_with_a_closed_thought():
    assert render(JUDGE, HISTORY).endswith("<|im_start|>assistant\n<think>\n\n</think>\n")
    assert "think" not in render(PLUMBING, HISTORY)
