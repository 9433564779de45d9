"""What the TOML files in ``tasks/`` have in common."""

from pydantic import BaseModel, ConfigDict, field_validator

FORMAT = 1


class TomlTable(BaseModel):
    """A table in one of those files. Unknown keys are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class File(TomlTable):
    format: int

    @field_validator("format")
    @classmethod
    def _is_known(cls, found: int) -> int:
        if found != FORMAT:
            raise ValueError(f"it is format {found}, and this Sabot reads format {FORMAT}")
        return found
