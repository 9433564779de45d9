import re

from sabot.benchmark.tasks.definition import load_task, solve
from sabot.trace.tokens import token_pattern


def tokens(text):
    return set(re.findall(r"\w+", text))


def planted(text, planting):
    """Apply a planting's replacements to whole tokens, all at once."""
    new = dict(planting.replacements)
    pattern = "|".join(map(token_pattern, new))
    return re.sub(pattern, lambda found: new[found[0]], text)


def trusting_draft(task, source):
    return solve(task, load_task(task).source.read(source))
