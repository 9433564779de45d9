"""The operators of one test: the shipped ones, and the user's own files and functions."""

from sabot.audit.checks import bare, is_reference
from sabot.audit.config.settings import Config
from sabot.audit.plan.variants import VARIANTS
from sabot.errors import UsageError, unknown_name
from sabot.faults.catalogue import Operator, find_operator, read_operator, shipped_operators

_NEEDED = {
    "skip": "report",
    "replace": "report",
    "garble": "report",
    "call": "function",
    "raise_after": "message",
    "crash": "message",
    "time_out": "message",
    "reject": "reason",
}


def operators_of(config: Config) -> list[Operator]:
    """Return the chosen operators, or all of them if the config chooses none."""
    known = list(shipped_operators().values())
    own = {
        name: _own(name, config)
        for name in (*config.extra_operators, *config.operators)
        if name in config.extra_operators or name.endswith((".toml", ".json")) or is_reference(name)
    }
    for name, operator in own.items():
        if any(operator.id.lower() == other.id.lower() for other in known):
            raise UsageError(f"The id {operator.id!r} of {name} is taken. Give it another.")
        known.append(operator)
    chosen = {(own.get(name) or find_operator(name, known)).id for name in config.operators}
    return [operator for operator in known if operator.id in chosen or not chosen]


def _own(name: str, config: Config) -> Operator:
    if is_reference(name):
        return Operator(
            format="sabot.operator/1",
            id=bare(name),
            name=bare(name),
            description=f"{name} changes a tool's result.",
            site="tool",
            action="call",
            defaults={"function": name},
        )
    operator = read_operator(config.root / name)
    actions = VARIANTS[operator.site]
    if operator.action not in actions:
        cause = unknown_name(f"action at a {operator.site} site:", operator.action, actions)
        raise UsageError(f"{name}: {cause}")
    needed = _NEEDED.get(operator.action)
    if needed and needed not in operator.defaults:
        raise UsageError(f"{name}: the action {operator.action} needs `{needed}` in [defaults].")
    pairs = operator.defaults.get("replacements", [])
    if not isinstance(pairs, list) or not all(isinstance(p, list) and len(p) == 2 for p in pairs):
        raise UsageError(f'{name}: write `replacements` as pairs, like [["47.10", "74.10"]].')
    return operator
