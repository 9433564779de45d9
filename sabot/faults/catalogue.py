"""The files under `operators/`, each of which defines one kind of fault."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from sabot.errors import unknown_name
from sabot.faults.action import Action
from sabot.faults.actions import make_action
from sabot.standard import standard_dir
from sabot.trace import Anchor, Fault, Site, SiteKind
from sabot.validated import read_validated


class Operator(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal["sabot.operator/1"]
    id: str
    name: str
    description: str
    site: SiteKind
    action: str
    defaults: dict[str, Any] = {}
    """The action's values, where a fault gives none of its own."""
    mast_mode: str | None = None
    """The nearest failure mode of the MAST taxonomy."""
    credit: str | None = None
    remedy: str = Field(default="", exclude=True)
    """What closes an escape of this kind. It shapes no run, so no fingerprint covers it."""

    @property
    def planned_action(self) -> Action:
        """The action with the operator's defaults. Raises UsageError if they do not suit it."""
        return make_action(self.action, self.site, self.defaults)

    def at(
        self, site: Site, values: Mapping[str, Any], anchors: Iterable[Anchor] = (), note: str = ""
    ) -> Fault:
        # The call of a check's model is a site of both kinds, and a model's call may pick a route.
        is_shared = (site.kind, site.name) == ("check", self.site)
        if (
            site.kind != self.site
            and not is_shared
            and (self.site, site.kind) != ("route", "model")
        ):
            raise ValueError(f"{self.name} needs a {self.site} site, not a {site.kind} site")
        values = {**self.defaults, **values}
        return Fault(self.id, site, self.action, values, tuple(anchors), note or self.description)


def read_operator(path: Path) -> Operator:
    return read_validated(path, Operator)


@cache
def shipped_operators() -> dict[str, Operator]:
    operators = map(read_operator, standard_dir("operators").glob("*.toml"))
    return {op.id: op for op in sorted(operators, key=lambda op: (len(op.id), op.id))}


def find_operator(name: str, among: Collection[Operator] | None = None) -> Operator:
    """Look an operator up by its id or its name, in any case. By default, among the shipped."""
    operators = shipped_operators().values() if among is None else among
    known = {op.id: op for op in operators} | {op.name: op for op in operators}
    for key, operator in known.items():
        if key.lower() == name.lower():
            return operator
    raise unknown_name("operator", name, known)
