"""The source registry: where text may be taken from, and under which licence."""

import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from sabot.closeout.evaluation.corpus.examples import Name
from sabot.closeout.evaluation.objects import faults, read_objects
from sabot.errors import UsageError
from sabot.json_stream import FilePlace

REGISTRY_FORMAT = "sabot.closeout.registry/1"

_PUBLIC = re.compile(
    r"\b(?:apache-2\.0|mit|bsd-[23]-clause|isc|cc0|cc-by(?:-sa)?-[34]\.0|odc-by|odbl|unlicense"
    r"|cdla-permissive|public-domain)\b"
)
_RESTRICTED = re.compile(r"\b(?:nc|nd|not|non-?commercial|proprietary|unknown|only)\b")


class CorpusSource(BaseModel, frozen=True):
    source_id: Name
    title: Name
    url: str
    tier: Literal["A", "B", "C"]
    """A may yield records, B may be counted, and C may only inform the categories."""
    license: Name
    privacy_status: Name
    allowed_use: Name | list[Name]
    import_decision: Name
    release_eligibility: Name
    reviewer: Name
    reviewed_at: date

    @property
    def is_approved(self) -> bool:
        return self.import_decision.lower().startswith("approved")

    @property
    def obstacle(self) -> str | None:
        """Why its text may not be written to a corpus."""
        if self.tier != "A":
            return f"it is in tier {self.tier}, and only tier A may yield records"
        if not is_public(self.license):
            return f"its licence, {self.license!r}, is not one known to allow release"
        return None if self.is_approved else f"its import_decision is {self.import_decision!r}"


def is_public(licence: str) -> bool:
    name = re.sub(r"[\s_]+", "-", licence.lower())
    return bool(_PUBLIC.search(name)) and not _RESTRICTED.search(name)


def read_registry(path: Path) -> dict[str, CorpusSource]:
    """Read `{"sources": [...]}`, an array of sources, or one to a line."""
    sources: dict[str, CorpusSource] = {}
    for place, fields in _entries(path):
        try:
            source = CorpusSource.model_validate(fields)
        except ValidationError as error:
            raise UsageError(f"{place}, is not a valid source ({faults(error)}).") from error
        if sources.setdefault(source.source_id, source) is not source:
            raise UsageError(f"{place}, repeats the source {source.source_id!r}. Remove one.")
    if not sources:
        raise UsageError(f"{path} lists no source. Add one.")
    return sources


def registry_problems(sources: dict[str, CorpusSource]) -> list[str]:
    return [
        f"{source.source_id} is approved, but {source.obstacle}."
        for source in sources.values()
        if source.is_approved and source.obstacle
    ]


def _entries(path: Path) -> Iterator[tuple[FilePlace, Any]]:
    for place, found in read_objects(path):
        if found.get("format", REGISTRY_FORMAT) != REGISTRY_FORMAT:
            raise UsageError(f"{path} has format {found['format']!r}, not {REGISTRY_FORMAT!r}.")
        if isinstance(listed := found.get("sources"), list):
            yield from ((place._replace(item=at), item) for at, item in enumerate(listed, 1))
        else:
            yield place, found
