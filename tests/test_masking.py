import json

import pytest

from sabot.masking import MASK, mask, mask_json

BODY = "a1B2" * 9


@pytest.mark.parametrize("prefix", ["sk-", "sk-ant-", "ghp_", "hf_", "xoxb-", "AIza", "Bearer "])
def test_a_key_is_masked_in_text_and_in_json_text(prefix):
    assert mask(f"key={prefix}{BODY} next") == f"key={MASK} next"
    assert json.loads(mask(json.dumps(f"line\n{prefix}{BODY}"))) == f"line\n{MASK}"


def test_ordinary_words_are_left_alone():
    text = "task-list-for-the-quarterly-review, risk-assessment-of-the-plan, sk-1"
    assert mask(text) == text


def test_keys_and_values_are_masked_at_any_depth():
    key = f"sk-{BODY}"
    assert mask_json({key: [{"a": (key, 1, None)}]}) == {MASK: [{"a": [MASK, 1, None]}]}
