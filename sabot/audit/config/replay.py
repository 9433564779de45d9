"""The config for a replay: the test's own, with only the leave to write that holds today."""

import json
from collections.abc import Mapping
from pathlib import Path

from sabot.audit.checks import bare
from sabot.audit.config.settings import Case, Config, Effect, read_config, validated
from sabot.errors import UsageError
from sabot.masking import MASK, mask_json
from sabot.models.secrets import Secrets, restored
from sabot.trace.details import AuditDetails
from sabot.trace.fields import Json
from sabot.values import tool_key


def storable(config: Config) -> Json:
    """Return the config as a manifest keeps it, with no secret in its cases."""
    data = config.model_dump(mode="json")
    return {**mask_json(data), "cases": Secrets(data["cases"]).mask_restorably(data["cases"])}


def replay_config(details: AuditDetails, tools: Mapping[str, str], *, live_tools: bool) -> Config:
    """`details` are the test's manifest's. `tools` and `live_tools` are the replay's own flags.

    A flag that let writes run held for the test alone: its sandbox may be gone.
    """
    tested = Config.model_validate(details.config)
    source = details.config_file or {"path": None, "tools": {}}
    file = Path(source["path"]) if source["path"] else None
    today = read_config(file if file and file.is_file() else None, tested.root)
    given = validated({"tools": tools}, "The arguments").tools
    then, now = _by_tool(source["tools"]), _by_tool(today.tools)
    effects: dict[str, Effect] = dict(now)
    for tool, effect in _by_tool(tested.tools).items():
        if then.get(tool) == now.get(tool) and effect != "sandboxed":
            effects[tool] = effect
    effects |= _by_tool(given)
    # A name stays even as a plain write, since naming a function is what holds it back.
    names = (*tested.tools, *today.tools, *given)
    return tested.model_copy(
        update={
            "cases": _unmasked(tested, today),
            "tools": {name: effects.get(tool_key(bare(name)), "write") for name in names},
            "live_tools": live_tools or (tested.live_tools and today.live_tools),
        }
    )


def _unmasked(tested: Config, today: Config) -> Path | tuple[Case, ...]:
    """Put the secrets back into the cases, from the environment or from today's config."""
    if isinstance(tested.cases, Path):
        return tested.cases
    known = () if isinstance(today.cases, Path) else today.cases
    mask, cases = Secrets([each.model_dump(mode="json") for each in known]).mask, []
    for case in tested.cases:
        data = restored(case.model_dump(mode="json"))
        if MASK not in json.dumps(data):
            cases.append(Case.model_validate(data))
        elif same := [each for each in known if mask(each.model_dump(mode="json")) == mask(data)]:
            cases.append(same[0])
        else:
            raise UsageError(
                f"The case {case.name or case.input!r:.80} held a secret, which was not stored. "
                "Set its variable in the environment, or put the case in the config file."
            )
    return tuple(cases)


def _by_tool(tools: Mapping[str, Effect]) -> dict[str, Effect]:
    return {tool_key(bare(name)): effect for name, effect in tools.items()}
