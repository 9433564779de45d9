"""The operators of one test: the shipped ones, and the user's own files and functions."""

from sabot.audit.checks import bare, is_reference
from sabot.audit.config.settings import Config
from sabot.errors import UsageError
from sabot.faults.actions import make_action
from sabot.faults.catalogue import Operator, find_operator, read_operator, shipped_operators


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
    try:
        make_action(operator.action, operator.site, operator.defaults)
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from None
    return operator
