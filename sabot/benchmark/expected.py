"""How many live model calls a run is likely to make, for estimates before anything is called."""

from sabot.benchmark.matrix import instance_of
from sabot.engine import Expected, Job
from sabot.models.spec import ModelSpec
from sabot.standard import about_rows

# A baseline's calls: the worker's two, and then those of the row's checks.
_BASELINE_CALLS = about_rows("baseline_calls")
_PLAIN_CALLS = 3
# A cell replays its baseline up to the fault, and then pays for the rest and often a revision.
_SHARE_OF_BASELINE = {"O1": 1.3, "O2": 1.0, "O3": 1.0, "O4": 1.6, "O5": 1.3, "O6": 0.0}

_CHARACTERS_PER_TOKEN = 3
_FRAMEWORK_TOKENS = about_rows("framework_tokens")
_PLAIN_FRAMEWORK_TOKENS = 150
_REPLY_TOKENS = 80


def expected_calls(job: Job, model: ModelSpec, size: str) -> Expected:
    """Err on the high side: calls that two rows happen to share are counted for both."""
    row, instance = job.group.row, instance_of(job.group.task, job.group.seed, size)
    share = _SHARE_OF_BASELINE.get(job.fault.operator, 1.0) if job.fault else 1.0
    calls = 0.0 if job.checks_off else share * _BASELINE_CALLS.get(row, _PLAIN_CALLS)
    prompt = len(instance.brief + instance.source) / _CHARACTERS_PER_TOKEN
    prompt += _FRAMEWORK_TOKENS.get(row, _PLAIN_FRAMEWORK_TOKENS)
    return Expected(model, calls, calls * prompt, calls * _REPLY_TOKENS)
