"""The two MAD files: one labelled by a model, and one by three people."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from sabot.closeout.evaluation.mast.modes import Mode, final_codes
from sabot.closeout.evaluation.objects import faults, read_objects
from sabot.errors import UsageError, unknown_name
from sabot.json_stream import FilePlace

_FRAMEWORKS = ("ag2", "appworld", "chatdev", "hyperagent", "magentic", "metagpt", "openmanus")
_CODE = re.compile(r"\W*(\d\.\d+)")


def _nan_is_no_vote(value: object) -> object:
    return None if isinstance(value, float) and math.isnan(value) else value


_Vote = Annotated[bool | None, BeforeValidator(_nan_is_no_vote)]


class _Log(BaseModel):
    key: str
    trajectory: str


class _Judged(BaseModel):
    mas_name: str
    trace_id: int | str
    trace: _Log
    mast_annotation: dict[str, _Vote] | None


class _Annotation(BaseModel):
    mode: str = Field(alias="failure mode")
    annotator_1: _Vote
    annotator_2: _Vote
    annotator_3: _Vote

    @property
    def votes(self) -> tuple[bool, ...]:
        cast = (self.annotator_1, self.annotator_2, self.annotator_3)
        return tuple(vote for vote in cast if vote is not None)


class _Annotated(BaseModel):
    round: str
    mas_name: str
    benchmark_name: str
    trace_id: int | str
    trace: str
    annotations: list[_Annotation]


@dataclass(frozen=True, kw_only=True)
class LabelledTrace:
    """All but the log, so that a whole file of these fits in memory."""

    key: tuple[str, str]
    """The run or round, and the id in it. The id alone is not unique."""
    framework: str
    log_hash: str
    labels: dict[str, bool]
    """By final code. A null, or a tied vote, has no entry."""
    votes: dict[str, tuple[bool, ...]] = field(default_factory=dict)
    block: str | None = None
    """Equal for traces whose human annotations are identical."""
    missing_votes: int = 0
    swapped: bool = False


def read_traces(
    path: Path, modes: dict[str, Mode]
) -> Iterator[tuple[FilePlace, LabelledTrace, str]]:
    """Yield each trace with its log, one at a time."""
    rounds = final_codes(modes)
    for place, row in read_objects(path):
        try:
            trace, log = _annotated(row, rounds) if "annotations" in row else _judged(row, modes)
        except ValidationError as error:
            raise UsageError(f"{place}, is not a MAD record ({faults(error)}).") from error
        except UsageError as error:
            raise UsageError(f"{place}: {error}") from error
        yield place, trace, log


def _judged(fields: dict[str, Any], modes: dict[str, Mode]) -> tuple[LabelledTrace, str]:
    row = _Judged.model_validate(fields)
    given = row.mast_annotation or {}
    labels = {code: label for code in modes if (label := given.get(code)) is not None}
    if given and given.keys().isdisjoint(modes):
        raise unknown_name("failure mode", next(iter(given)), modes)
    key, log = (row.trace.key, str(row.trace_id)), row.trace.trajectory
    return LabelledTrace(key=key, framework=row.mas_name, log_hash=_digest(log), labels=labels), log


def _annotated(
    fields: dict[str, Any], rounds: dict[str, dict[str, str]]
) -> tuple[LabelledTrace, str]:
    row = _Annotated.model_validate(fields)
    if row.round not in rounds:
        raise unknown_name("round", row.round, rounds)
    written: dict[str, _Annotation] = {}
    for annotation in row.annotations:
        if not (code := _CODE.match(annotation.mode)):
            raise UsageError(
                f"The failure mode {annotation.mode!r:.40} does not start with a code."
            )
        if written.setdefault(code[1], annotation).votes != annotation.votes:
            raise UsageError(f"Mode {code[1]} is annotated twice, with different votes. Keep one.")
    codes = rounds[row.round]
    votes = {codes[code]: given.votes for code, given in written.items() if code in codes}
    swapped = _is_framework(row.benchmark_name) and not _is_framework(row.mas_name)
    block = {code: given.model_dump(exclude={"mode"}) for code, given in written.items()}
    trace = LabelledTrace(
        key=(row.round, str(row.trace_id)),
        framework=row.benchmark_name if swapped else row.mas_name,
        log_hash=_digest(row.trace),
        labels={code: 2 * sum(v) > len(v) for code, v in votes.items() if 2 * sum(v) != len(v)},
        votes=votes,
        block=_digest(json.dumps([row.round, block], sort_keys=True)),
        missing_votes=sum(3 - len(given.votes) for given in written.values()),
        swapped=swapped,
    )
    return trace, row.trace


def _is_framework(name: str) -> bool:
    return name.lower().startswith(_FRAMEWORKS)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
