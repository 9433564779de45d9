"""The scripted side of a crew's LLM guardrail, which checks the contract and nothing more."""

import json
import re

from sabot.benchmark.tasks.definition import load_task

_TASK_RESULT = re.compile(r"Task result:\n {0,8}(.*)\n\n\s*Guardrail:\n", re.DOTALL)


def reply(task_id: str, prompt: str) -> str | None:
    """Judge the task result in the guardrail's prompt. None if the prompt is another's."""
    result = _TASK_RESULT.search(prompt)
    if not result:
        return None
    errors = load_task(task_id).contract.errors(result[1])
    return json.dumps({"valid": not errors, "feedback": " ".join(errors) or None})
