"""Patching a library's seam: checked first, idle without a run, and undone afterwards."""

import functools
import inspect
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from wrapt import register_post_import_hook

from sabot.runtime.live import current_run

Hook = Callable[..., Any]
"""Called as `hook(run, original, *args, **kwargs)`, in place of the original."""
Installer = Callable[["Seams"], None]


class ChangedSeamError(Exception):
    """The installed library lacks something that a patch relies on."""


class Seams(ExitStack):
    """A set of patches. Closing it restores every original."""

    def intercept(self, target: str, hook: Hook, *, takes: tuple[str, ...] = ()) -> None:
        """Patch `module:function` or `module:Class.method`, which must take these parameters."""
        owner, name = _owner_of(target)
        if not hasattr(owner, name):
            raise ChangedSeamError(f"{target} is missing")
        parameters = inspect.signature(getattr(owner, name)).parameters
        if missing := [parameter for parameter in takes if parameter not in parameters]:
            raise ChangedSeamError(f"{target} does not take {', '.join(missing)}")
        self.intercept_attribute(owner, name, hook)

    def intercept_attribute(self, owner: object, name: str, hook: Hook) -> None:
        """Patch a function or method of an object, class or module that is in hand."""
        stored = inspect.getattr_static(owner, name, None)
        if isinstance(owner, type) and isinstance(stored, staticmethod | classmethod):
            self.replace(owner, name, type(stored)(self._routed(stored.__func__, hook)))
        else:
            self.replace(owner, name, self._routed(getattr(owner, name), hook))

    def intercept_subclasses(self, base: type, hooks: Mapping[str, Hook]) -> None:
        """Patch these methods wherever `base` or a subclass defines them, now or later."""
        if missing := [name for name in hooks if not hasattr(base, name)]:
            raise ChangedSeamError(f"{base.__module__}:{base.__name__}.{missing[0]} is missing")
        seen: set[type] = set()
        patches = self._nested()

        def intercept(owner: type) -> None:
            if owner in seen:
                return
            seen.add(owner)
            for name, hook in hooks.items():
                if name in vars(owner):
                    patches.intercept_attribute(owner, name, hook)
            subclasses: list[type] = type.__subclasses__(owner)
            for subclass in subclasses:
                intercept(subclass)

        own = vars(base).get("__init_subclass__")

        def on_subclass(owner: Any, /, **kwargs: Any) -> None:
            inherited: Any = super(base, owner)
            (own.__get__(None, owner) if own else inherited.__init_subclass__)(**kwargs)
            intercept(owner)

        intercept(base)
        self.replace(base, "__init_subclass__", classmethod(on_subclass))

    def replace(self, owner: object, name: str, replacement: object) -> None:
        """Set an attribute until this set is closed, whether or not a run is in progress."""
        if name in vars(owner):
            self.callback(setattr, owner, name, vars(owner)[name])
        else:
            self.callback(delattr, owner, name)
        setattr(owner, name, replacement)

    def require(self, target: str, *attributes: str) -> None:
        """Check that the class `module:Class`, or its instances, have what a hook will read."""
        module, name = _owner_of(target)
        owner = getattr(module, name, None)
        if not isinstance(owner, type):
            raise ChangedSeamError(f"{target} is missing")
        if missing := [each for each in attributes if not _declares(owner, each)]:
            raise ChangedSeamError(f"{target}.{missing[0]} is missing")

    def when_imported(self, modules: str | Sequence[str], install: Installer) -> None:
        """Call `install` once, as soon as one of these modules is imported, or now if one is."""
        patches, pending = self._nested(), [install]
        self.callback(pending.clear)

        def imported(_module: object) -> None:
            if pending:
                patches._install(pending.pop())

        for module in [modules] if isinstance(modules, str) else modules:
            register_post_import_hook(imported, module)

    def _install(self, install: Installer) -> None:
        install(self)

    def _nested(self) -> "Seams":
        """Return a set for patches that are made later. It is closed with this one."""
        return self.enter_context(Seams())

    def _routed(self, original: Callable[..., Any], hook: Hook) -> Callable[..., Any]:
        @functools.wraps(original)
        def routed(*args: Any, **kwargs: Any) -> Any:
            run = current_run()
            if run is None:
                return original(*args, **kwargs)
            return hook(run, original, *args, **kwargs)

        # Frameworks ask whether a function is a coroutine before they call it.
        @functools.wraps(original)
        async def routed_async(*args: Any, **kwargs: Any) -> Any:
            return await routed(*args, **kwargs)

        return routed_async if inspect.iscoroutinefunction(original) else routed


class SharedSeams:
    """Patches that stay for as long as any block holds them. Blocks may nest or overlap."""

    def __init__(self, install: Installer) -> None:
        self._install = install
        self._lock = threading.RLock()
        self._holders = 0
        self._seams = Seams()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                with Seams() as seams:
                    self._install(seams)
                    self._seams = seams.pop_all()
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._seams.close()


def is_instance(value: object, *classes: str) -> bool:
    """As `isinstance`, for classes given as `module:Class`. It imports nothing."""
    # A proxy counts as what it wraps. Asking any object for `__class__` could wake a lazy one.
    kind = value.__class__ if hasattr(type(value), "__wrapped__") else type(value)
    for module, _, name in (path.partition(":") for path in classes):
        found = getattr(sys.modules.get(module), name, None)
        if isinstance(found, type) and found in kind.__mro__:
            return True
    return False


def _owner_of(target: str) -> tuple[object, str]:
    module, _, path = target.partition(":")
    *owners, name = path.split(".")
    try:
        return functools.reduce(getattr, owners, import_module(module)), name
    except (ImportError, AttributeError) as error:
        raise ChangedSeamError(f"{target} is missing") from error


def _declares(owner: type, attribute: str) -> bool:
    """Whether a class or a parent defines it, annotates it, or sets it in `__init__`."""
    for members in map(vars, owner.__mro__):
        code = getattr(inspect.unwrap(members.get("__init__", len)), "__code__", None)
        assigned = code.co_names if code else ()
        if attribute in (*members, *members.get("__annotations__", ()), *assigned):
            return True
    return False
