"""Patching a framework's seam: checked first, idle without a run, and undone afterwards."""

import functools
import inspect
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from importlib import import_module
from typing import Any

from sabot.runtime.live import current_run

Hook = Callable[..., Any]
"""Called as `hook(run, original, *args, **kwargs)`, in place of the original."""


class ChangedSeamError(Exception):
    """The installed framework lacks something that an adapter relies on."""


class Seams(ExitStack):
    """A set of patches. Closing it restores every original."""

    def intercept(self, target: str, hook: Hook, *, takes: tuple[str, ...] = ()) -> None:
        """Patch `module:function` or `module:Class.method`, which must take these parameters."""
        module, _, path = target.partition(":")
        *owners, name = path.split(".")
        try:
            owner = functools.reduce(getattr, owners, import_module(module))
            parameters = inspect.signature(getattr(owner, name)).parameters
        except (ImportError, AttributeError) as error:
            raise ChangedSeamError(f"{target} is missing") from error
        if missing := [parameter for parameter in takes if parameter not in parameters]:
            raise ChangedSeamError(f"{target} does not take {', '.join(missing)}")
        self.intercept_attribute(owner, name, hook)

    def intercept_attribute(self, owner: object, name: str, hook: Hook) -> None:
        self.replace(owner, name, _routed(getattr(owner, name), hook))

    def intercept_subclasses(self, base: type, hooks: Mapping[str, Hook]) -> None:
        """Patch these methods wherever `base` or a subclass defines them, now or later."""
        seen: set[type] = set()
        patches = self.enter_context(Seams())  # Still the right stack after `pop_all`.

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
        if name in vars(owner):
            self.callback(setattr, owner, name, vars(owner)[name])
        else:
            self.callback(delattr, owner, name)
        setattr(owner, name, replacement)


def _routed(original: Callable[..., Any], hook: Hook) -> Callable[..., Any]:
    @functools.wraps(original)
    def routed(*args: Any, **kwargs: Any) -> Any:
        run = current_run()
        return original(*args, **kwargs) if run is None else hook(run, original, *args, **kwargs)

    # Frameworks ask whether a function is a coroutine before they call it.
    @functools.wraps(original)
    async def routed_async(*args: Any, **kwargs: Any) -> Any:
        return await routed(*args, **kwargs)

    return routed_async if inspect.iscoroutinefunction(original) else routed
