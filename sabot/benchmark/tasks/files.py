"""Reading the TOML files in ``tasks/``."""

import tomllib
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from sabot.errors import UsageError
from sabot.standard import standard_dir

FORMAT = 1


class Table(BaseModel):
    """A table in one of those files. Unknown keys are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid")


TableT = TypeVar("TableT", bound=Table)


def read_table(shape: type[TableT], *parts: str) -> TableT:
    path = standard_dir("tasks").joinpath(*parts)
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path} as UTF-8 TOML: {error}") from error
    if (found := data.pop("format", None)) != FORMAT:
        raise UsageError(f"{path} has format {found!r}, and this Sabot reads format {FORMAT}.")
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise UsageError(f"Fix {path}: {'; '.join(problems)}.") from error
