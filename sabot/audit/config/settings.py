"""What a user says about a pipeline: in `sabot.toml`, in `[tool.sabot]`, or in arguments."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from sabot.errors import UsageError, unknown_name
from sabot.faults.rejections import Rejection as Rejection
from sabot.validated import read_toml

CONFIG_FILE = "sabot.toml"
SCHEMA_FILE = Path(__file__).with_name("sabot.schema.json")
OVERALL = "overall"

Effect = Literal["read", "write", "sandboxed"]
Percent = Annotated[float, Field(ge=0, le=100)]

PATH_KEYS = ("out", "known_escapes", "cases", "prices")
_LONGEST_SLUG = 40


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Case(_Strict):
    """One use of the pipeline. Its name is the first part of its cells' ids."""

    name: str = ""
    """The first part of its cells' ids."""
    input: Any = None
    """What the pipeline is given, as text or data."""
    expected: Any = None
    """Text that a right delivery holds."""
    refuse: bool = False
    """The pipeline must turn this case down."""
    turns: tuple[Any, ...] = ()
    """The messages of a conversation, in place of `input`."""
    context: dict[str, Any] = {}
    """The framework's run-time context."""
    config: dict[str, Any] = {}
    """The framework's run configuration."""
    approve: bool | str | None = None
    """The answer to every pause, or the `module:function` that gives it."""

    @field_validator("turns")
    @classmethod
    def _in_place_of_input(cls, turns: tuple[Any, ...], info: ValidationInfo) -> tuple[Any, ...]:
        if turns and info.data.get("input") is not None:
            raise ValueError("a case takes `turns` in place of `input`, so give one of them")
        return turns

    @field_validator("approve", mode="before")
    @classmethod
    def _flag_or_function(cls, approve: Any) -> Any:
        if approve is None or (isinstance(approve, str) and re.fullmatch(r"\S+:[\w.]+", approve)):
            return approve
        try:
            return TypeAdapter(bool).validate_python(approve)
        except ValidationError:
            raise ValueError('it takes true, false or a function, as in "app:decide"') from None

    @property
    def all_turns(self) -> tuple[Any, ...]:
        return self.turns or (self.input,)


class Config(_Strict):
    """How Sabot tests a pipeline."""

    # `make docs` copies the text under each field into the JSON Schema and docs/config.md.

    version: Literal[1] = 1
    """The version of this format."""
    target: str = ""
    """The pipeline, as `module:name` or `path/file.py:name`."""
    root: Path = Path()
    """The folder from which the target is imported."""
    cases: Path | tuple[Case, ...] = ()
    """Tables, or the path of a JSONL or CSV file."""
    tools: dict[str, Effect] = {}
    """Each tool's effect: `read`, `write` or `sandboxed`."""
    checks: dict[str, Rejection] = {}
    """The steps that judge work, each with what its rejection looks like."""
    steps: tuple[str, ...] = ()
    """Plain functions that are steps, as `module:function`."""
    passes: str | None = None
    """A `module:function` that tests a result."""
    result: str | None = None
    """A dotted path to the part of the result that counts."""
    reset: str | None = None
    """A `module:function` that resets the sandbox before each run."""
    observe: str | None = None
    """A `module:function` that returns the sandbox's state after a run."""
    samples: Annotated[int, Field(ge=1, le=1000)] = 1
    """How often each run is made, with new model replies."""
    live_tools: bool = False
    """Treat every write tool as sandboxed."""
    all_tools_named: bool = False
    """Your word that `tools` names every function with effects."""
    operators: tuple[str, ...] = ()
    """The operators to plant, if not all."""
    extra_operators: tuple[str, ...] = ()
    """Your own operators, as files or `module:function`."""
    downgrade_model: str | None = None
    """The weaker model for O4 and O16."""
    seed: int = 1
    """Chooses the planted values."""
    values_per_site: Annotated[int, Field(ge=1, le=100)] = 3
    """How many values are altered at one site, each in its own cell."""
    occurrences: Annotated[int, Field(ge=1, le=100)] = 2
    """How many passes of one site are tested."""
    fail_under: dict[str, Percent] = {}
    """A floor on the percentage caught, or a table of floors by operator."""
    known_escapes: Path | None = None
    """The file of accepted escapes. Any other escape fails the test."""
    out: Path | None = None
    """The run folder, if not `.sabot/test-TARGET`."""
    fresh_process: bool = False
    """Give each run a new process."""
    fork: bool = True
    """Fork workers where that is safe."""
    concurrency: int | None = None
    """The most runs in flight."""
    time_limit: float = 120.0
    """Seconds per run, waits for a model aside."""
    max_cells: Annotated[int, Field(ge=1)] | Literal["all"] | None = None
    """The most cells to run, or `all`."""
    max_calls: int | None = None
    """Stop at this many live model calls."""
    max_cost: float | None = None
    """Stop at this many US dollars."""
    prices: Path | None = None
    """A file of prices, for models that have no published price."""
    _file: dict[str, Any] | None = PrivateAttr(None)

    @field_validator("checks", mode="before")
    @classmethod
    def _named_only(cls, checks: Any) -> Any:
        return {name: {} for name in checks} if isinstance(checks, list | tuple) else checks

    @field_validator("fail_under", mode="before")
    @classmethod
    def _overall_only(cls, floors: Any) -> Any:
        return floors if isinstance(floors, dict) else {OVERALL: floors}

    @property
    def file(self) -> dict[str, Any] | None:
        """The `path` of the file that it came from, and the `tools` there before any flag."""
        return self._file

    @property
    def folder(self) -> Path:
        # `app.py:graph` is `app:graph`, and has made the same writes.
        name = _safe(self.target.replace(".py:", ":"))
        if len(name) > _LONGEST_SLUG:  # Two targets must not answer each other's writes.
            name = f"{slug(name)}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
        return self.out or self.root / ".sabot" / f"test-{name}"


def slug(name: str) -> str:
    """Make a name safe as part of an id, a path and a shell command."""
    return _safe(name)[:_LONGEST_SLUG]


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name).strip("_-") or "_"


def read_config(path: Path | None, home: Path = Path()) -> Config:
    """Read `path`, or else the config in `home`, which may have none."""
    path, data = _find(path, home)
    folder = (path.parent if path else home).resolve()
    data = {**data, "root": (folder / str(data.get("root", ""))).resolve()}
    data |= {
        key: (folder / data[key]).resolve() for key in PATH_KEYS if isinstance(data.get(key), str)
    }
    config = validated(data, str(path or "The config"))
    config._file = {"path": str(folder / path.name), "tools": config.tools} if path else None
    return config


def load_config(path: Path | None = None, /, **overrides: Any) -> Config:
    """Read `path`, or else the working directory's config, and lay `overrides` over it."""
    stored = read_config(path)
    given = {key: value for key, value in overrides.items() if value is not None}
    given |= {key: Path(given[key]).resolve() for key in PATH_KEYS if _is_path(given.get(key))}
    asked = validated(given, "The arguments")
    changes = {key: getattr(asked, key) for key in given}
    # Naming a check again must not forget what its rejection looks like.
    named = {k: v for k, v in asked.checks.items() if k not in stored.checks or v != Rejection()}
    changes["checks"] = stored.checks | named
    changes["tools"] = stored.tools | asked.tools
    changes["fail_under"] = stored.fail_under | asked.fail_under
    config = stored.model_copy(update=changes)
    if not config.target:
        raise UsageError(
            "No pipeline is named. Give one, as in `sabot test app:graph --input ...`, "
            f"or set `target` in {CONFIG_FILE}."
        )
    return config


def parse_tools(texts: list[str]) -> dict[str, str]:
    """Read `NAME=EFFECT`, and a bare name as a write. The config checks the effects."""
    parts = (text.rpartition("=") if "=" in text else (text, "", "write") for text in texts)
    return {name: effect for name, _, effect in parts}


def _is_path(value: object) -> bool:
    return isinstance(value, str | Path)


def _find(path: Path | None, home: Path) -> tuple[Path | None, dict[str, Any]]:
    usual = (home / CONFIG_FILE, home / "pyproject.toml")
    for candidate in [path] if path else filter(Path.is_file, usual):
        data = read_toml(candidate)
        tool = data.get("tool")
        if isinstance(tool, dict) and isinstance(tool.get("sabot"), dict):
            return candidate, tool["sabot"]
        if candidate.name != "pyproject.toml":
            return candidate, data
    if path:
        raise UsageError(f"{path} has no [tool.sabot] table. Add one, or run `sabot init`.")
    return None, {}


def validated(data: Mapping[str, Any], source: str) -> Config:
    try:
        return Config.model_validate(data)
    except ValidationError as error:
        # A union reports each of its branches, and the deepest is the one that the user meant.
        problem = max(error.errors(), key=lambda found: len(found["loc"]))
        keys = [str(key) for key in problem["loc"] if "[" not in str(key)]
        where = ".".join(keys)
        if problem["type"] == "extra_forbidden":
            owner = Config if len(keys) == 1 else Case if keys[0] == "cases" else Rejection
            cause = str(unknown_name("key", keys[-1], owner.model_fields))
        elif keys[0] == "tools" and problem["type"] == "literal_error":
            cause = str(unknown_name("effect", problem["input"], ("read", "write", "sandboxed")))
        elif keys[0] == "max_cells":
            where, cause = keys[0], f"Give a number above 0, or all, not {problem['input']!r:.60}."
        else:
            cause = f"{problem['msg']}, not {problem['input']!r:.60}."
        raise UsageError(f"{source}, at {where}: {cause}") from error
