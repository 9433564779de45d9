"""The user's own modules: importing them anew for each run, and finding things in them."""

import ast
import sys
import traceback
from collections.abc import Collection
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from sabot.errors import SabotError, UsageError, unknown_name
from sabot.values import describe_error

_LIBRARIES = {"site-packages", "dist-packages"}


class Project:
    """The modules under `root` and in the target's package that were not loaded before it."""

    def __init__(self, root: Path, target: str) -> None:
        self._root = root
        module = target.rpartition(":")[0]
        file = root / (module if module.endswith(".py") else f"{module.replace('.', '/')}.py")
        # As `python FILE` would, unless the file belongs to a package.
        beside = file.is_file() and not file.with_name("__init__.py").exists()
        self.paths = [*([file.parent] if beside else []), root]
        self.paths += [root / "src"] if (root / "src").is_dir() else []
        self._package = self.module_name(module).partition(".")[0]
        self._loaded_before = set(sys.modules)

    def modules(self) -> list[ModuleType]:
        return [sys.modules[name] for name in self._own()]

    def forget(self) -> None:
        """Have the next run import its own copy, with no state left by this one."""
        for name in self._own():
            module = sys.modules.pop(name)
            # `from package import name` would find it on a package that stays loaded.
            package, _, child = name.rpartition(".")
            holder = getattr(sys.modules.get(package), "__dict__", {})
            if holder.get(child) is module:
                del holder[child]

    def resolve(self, reference: str) -> Any:
        """Return what `module:name` or `file.py:name` refers to."""
        module, colon, path = reference.rpartition(":")
        if not (module and colon and path):
            raise UsageError(f"{reference!r} should be written as MODULE:NAME, as in app:graph.")
        found: Any = self._import(self.module_name(module))
        for name in path.split("."):
            if not hasattr(found, name):
                public = [other for other in dir(found) if not other.startswith("_")]
                raise unknown_name(f"name in {module}:", name, public[:200])
            found = getattr(found, name)
        return found

    def functions(self, name: str) -> list[FunctionType]:
        """Find the project's plain functions and methods of that name."""
        return list({function: None for key, function in self._functions() if key == name})

    def locations(self, names: Collection[str]) -> dict[str, str]:
        """Find where each name is defined as a function, or else first stands as a string."""
        defined: dict[str, str] = {}
        quoted: dict[str, str] = {}
        for file in filter(None, (getattr(module, "__file__", None) for module in self.modules())):
            for node in ast.walk(ast.parse(Path(file).read_bytes())):
                match node:
                    case ast.FunctionDef() | ast.AsyncFunctionDef() if node.name in names:
                        defined.setdefault(node.name, f"{Path(file).name}:{node.lineno}")
                    case ast.Constant(value=str(text)) if text in names:
                        quoted.setdefault(text, f"{Path(file).name}:{node.lineno}")
        return quoted | defined

    def nearest_functions(self, name: str) -> list[str]:
        return get_close_matches(name, {key for key, _ in self._functions()})

    def _functions(self) -> list[tuple[str, FunctionType]]:
        modules = self.modules()
        own = {module.__name__ for module in modules}
        values = [value for module in modules for value in list(vars(module).values())]
        classes = [v for v in values if isinstance(v, type) and v.__module__ in own]
        found = (item for holder in (*modules, *classes) for item in list(vars(holder).items()))
        return [(key, f) for key, f in found if type(f) is FunctionType and f.__module__ in own]

    def module_name(self, module: str) -> str:
        if not module.endswith(".py"):
            return module.removeprefix("./").replace("/", ".")
        file = (self._root / module).resolve()
        home = next((p for p in self.paths if file.is_relative_to(p.resolve())), file.parent)
        return ".".join(file.relative_to(home.resolve()).with_suffix("").parts)

    def _import(self, module: str) -> ModuleType:
        try:
            return import_module(module)
        except SabotError:
            raise
        except (Exception, SystemExit) as error:
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            if missing and f"{module}.".startswith(f"{missing}."):
                folder = self._root.joinpath(*missing.split(".")[:-1])
                files = sorted(path.stem for path in folder.glob("*.py"))
                cause = unknown_name("module", missing.rpartition(".")[2], files)
                raise UsageError(f"Cannot import {module} from {self._root}. {cause}") from error
            raise UsageError(
                f"Importing {module} failed with {describe_error(error)}{self.where(error)}. "
                "It must import in this environment, without arguments or standard input."
            ) from error

    def where(self, error: BaseException) -> str:
        """Name the last line of the user's own code that an exception passed."""
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if self._holds(frame.filename)]
        return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""

    def _own(self) -> list[str]:
        own = []
        for name in sys.modules.keys() - self._loaded_before:
            package = name.partition(".")[0]
            attributes = getattr(sys.modules.get(name), "__dict__", {})
            file = attributes.get("__file__")
            is_source = file is None or file.endswith(".py")
            # A namespace package has folders and no file, and may share them with a library.
            places = [file] if file else list(attributes.get("__path__") or ())
            is_held = bool(places) and all(map(self._holds, places))
            if package != "sabot" and is_source and (package == self._package or is_held):
                own.append(name)
        return sorted(own)

    def _holds(self, file: str | None) -> bool:
        if not file or any(library in file for library in _LIBRARIES):
            return False
        is_python = file.startswith((str(Path(traceback.__file__).parent), _SABOT))
        return not is_python and file.startswith(tuple(map(str, self.paths)))


_SABOT = str(Path(__file__).parents[1]) + str(Path("/"))
