"""A task's source: written from facts, and read back into them."""

import re
from collections.abc import Sequence
from string import Formatter

from sabot.benchmark.tasks.files import TomlTable
from sabot.benchmark.tasks.text import Facts


class SourceTemplate(TomlTable):
    heading: str
    sections: tuple[tuple[str, ...], ...]
    """Lines of the source. Those of one section appear in any order."""
    sums: dict[str, tuple[str, ...]]
    """The redundancy: each fact named here is the sum of others."""
    decoys: tuple[str, ...]
    """Lines that pad a large source, each with a fresh ``{number}`` and ``{name}``."""

    @property
    def lines(self) -> list[str]:
        return [self.heading, *(line for section in self.sections for line in section)]

    def with_sums(self, facts: Facts) -> Facts:
        return {**facts, **{total: str(_add(parts, facts)) for total, parts in self.sums.items()}}

    def read(self, source: str) -> Facts:
        """Recover the facts from a source, or raise ValueError naming the line that is missing.

        Lines of the same form are told apart by the facts that earlier lines gave.
        """
        summed = {*self.sums, *(part for parts in self.sums.values() for part in parts)}
        facts: dict[str, str] = {}
        for line in self.lines:
            found = re.search(_pattern(line, facts, summed), source, re.MULTILINE)
            if not found:
                raise ValueError(f"The source has no line of the form {_outline(line)!r}.")
            facts |= found.groupdict()
        return facts

    def errors(self, source: str) -> list[str]:
        try:
            facts = self.read(source)
        except ValueError as error:
            return [str(error)]
        return [
            f"The source gives {facts[total]} where {' + '.join(facts[part] for part in parts)} "
            f"makes {_add(parts, facts)}."
            for total, parts in self.sums.items()
            if int(facts[total]) != _add(parts, facts)
        ]


def _add(parts: Sequence[str], facts: Facts) -> int:
    return sum(int(facts[part]) for part in parts)


def _pattern(line: str, known: Facts, numeric: set[str]) -> str:
    pattern = "^"
    for literal, name, _, _ in Formatter().parse(line):
        pattern += re.escape(literal)
        if name and name in known:
            pattern += re.escape(known[name])
        elif name:
            pattern += rf"(?P<{name}>-?\d{{1,18}})" if name in numeric else rf"(?P<{name}>[\w -]+)"
    return pattern


def _outline(line: str) -> str:
    return re.sub(r"\{\w+\}", "...", line)
