"""Reading a TOML or JSON file into a pydantic model, with errors that a person can act on."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from sabot.errors import UsageError
from sabot.files import read_json, read_text

Model = TypeVar("Model", bound=BaseModel)


def read_validated(path: Path, model: type[Model]) -> Model:
    data = read_json(path) if path.suffix.lower() == ".json" else read_toml(path)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg']}"
            for problem in error.errors()
        )
        raise UsageError(
            f"{path} is not valid ({problems}). Its keys are: {', '.join(model.model_fields)}."
        ) from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Correct that line.") from error
    except (RecursionError, ValueError) as error:
        raise UsageError(f"{path} is nested too deeply or holds too long a number.") from error
