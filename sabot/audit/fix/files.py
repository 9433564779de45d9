"""The module that guards a user's pipeline, and the config that tests it."""

import os
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import tomlkit

from sabot.audit.config.settings import PATH_KEYS, Config
from sabot.audit.fix.candidates import Candidate, literal
from sabot.audit.modules import Project
from sabot.errors import UsageError
from sabot.files import read_text, write_atomically
from sabot.models.secrets import Secrets
from sabot.scoring.render import printable

_MARK = "# Written by `sabot fix`. Delete this line to keep it from being written again."
_MODULE = '''{mark}
"""Guards for {target}. Use one block for each conversation or request:

    with guarded() as pipeline:
        ...  # Use it as you use {name}. An objection raises guards.Blocked.
"""

{imports}


def guarded():
    return guarding(
{arguments}
    )
'''


@dataclass(frozen=True, kw_only=True)
class GuardFiles:
    original: Config
    folder: Path
    tools: Mapping[str, str] = field(default_factory=dict)
    """The plain functions among the tools, as `module:name`."""
    steps: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _project(self) -> Project:
        return Project(self.original.root, self.original.target)

    @property
    def module_path(self) -> Path:
        name = self._expression(self.original.target).replace(".", "_")
        return self.folder / f"guarded_{name}.py"

    @property
    def config_path(self) -> Path:
        return self.module_path.with_suffix(".toml")

    @property
    def config(self) -> Config:
        """It shares the original's run folder, where the writes and model calls are recorded."""
        module = Path(os.path.relpath(self.module_path, self.original.root)).as_posix()
        changes = {"target": f"{module}:guarded", "out": self.original.folder}
        return self.original.model_copy(update=changes)

    def require_free(self) -> None:
        for path in (self.module_path, self.config_path):
            if path.exists() and not read_text(path).startswith(_MARK):
                raise UsageError(f"{path} is your own file. Move it, or --write another folder.")

    def write(self, chosen: Sequence[Candidate]) -> None:
        try:
            write_atomically(self.module_path, self.source(chosen).encode())
            write_atomically(self.config_path, self._config_text().encode())
        except OSError as error:
            raise UsageError(
                f"Cannot write to {self.folder}: {error.strerror}. Give --write another folder."
            ) from error
        # Python would take a rewrite of the same size, within a second, for the compiled one.
        Path(cache_from_source(str(self.module_path))).unlink(missing_ok=True)

    def remove(self) -> None:
        self.module_path.unlink(missing_ok=True)
        self.config_path.unlink(missing_ok=True)

    def source(self, chosen: Sequence[Candidate]) -> str:
        target = self._expression(self.original.target)
        arguments = [f"{target},"]
        for each in chosen:
            arguments += [*(f"# {line}" for line in _wrapped(each.promise)), f"{each.source},"]
        for keyword, functions in (("tools", self.tools), ("steps", self.steps)):
            pairs = [f"{literal(n)}: {self._expression(found)}" for n, found in functions.items()]
            arguments += [f"{keyword}={{{', '.join(pairs)}}},"] if pairs else []
        return _MODULE.format(
            mark=_MARK,
            target=target,
            name=target.rpartition(".")[2],
            imports="\n".join(self._imports(chosen)),
            arguments=textwrap.indent("\n".join(arguments), " " * 8),
        )

    def _imports(self, chosen: Sequence[Candidate]) -> Iterator[str]:
        references = (self.original.target, *self.tools.values(), *self.steps.values())
        modules = sorted({self._project.module_name(r.rpartition(":")[0]) for r in references})
        homes = [home for home in self._project.paths if any(_holds(home, m) for m in modules)]
        elsewhere = [home for home in dict.fromkeys(homes) if home != self.folder]
        if elsewhere:
            yield from ("import sys", "from pathlib import Path", "")
        names = sorted({"guarding", *(each.point.moment for each in chosen)})
        yield from (
            "from sabot import guards",
            f"from sabot.guarding import {', '.join(names)}",
            "",
        )
        for home in elsewhere:
            path = literal(Path(os.path.relpath(home, self.folder)).as_posix())
            yield f"sys.path.insert(0, str(Path(__file__).parent.joinpath({path}).resolve()))"
        yield from (f"import {module}" for module in modules)

    def _expression(self, reference: str) -> str:
        module, _, name = reference.rpartition(":")
        return f"{self._project.module_name(module)}.{name}"

    def _config_text(self) -> str:
        data: dict[str, Any] = self.config.model_dump(
            mode="json", exclude_defaults=True, exclude={"known_escapes"}
        )
        for key in ("root", *PATH_KEYS):
            if isinstance(data.get(key), str):
                data[key] = Path(os.path.relpath(data[key], self.folder)).as_posix()
        notes = [_MARK]
        if not _can_be_stored(data.get("cases", [])):
            del data["cases"]
            notes.append("# The cases hold a secret or a null. Give them with --input or --cases.")
        return "\n".join([*notes, tomlkit.dumps(data)])


def _wrapped(sentence: str) -> list[str]:
    return textwrap.wrap(printable(sentence), 88)


def _holds(home: Path, module: str) -> bool:
    top = module.partition(".")[0]
    return (home / top).is_dir() or (home / f"{top}.py").is_file()


def _can_be_stored(cases: Any) -> bool:
    try:
        tomlkit.item(cases)
    except ValueError:
        return False
    return bool(Secrets(cases).mask(cases) == cases)
