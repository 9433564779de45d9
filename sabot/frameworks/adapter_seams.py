"""One framework's patches, whose failures stop the test."""

import sys
from collections.abc import Callable
from importlib.metadata import packages_distributions, version
from typing import Any

from sabot.errors import SabotError, UsageError
from sabot.frameworks.framework import Framework
from sabot.runtime.blame import stop_test, watched_hook
from sabot.runtime.seams import ChangedSeamError, Hook, Installer, Seams
from sabot.values import describe_error


class AdapterSeams(Seams):
    def __init__(self, framework: Framework) -> None:
        super().__init__()
        self._framework = framework

    def _nested(self) -> Seams:
        return self.enter_context(AdapterSeams(self._framework))

    def _install(self, install: Installer) -> None:
        try:
            install(self)
        except SabotError:
            raise
        except Exception as error:
            cause = error if isinstance(error, ChangedSeamError) else describe_error(error)
            problem = UsageError(
                f"The adapter for {self._framework.name} does not fit "
                f"{_versions(self._framework)}: {cause}, so faults could fail to land. "
                "Upgrade the adapter, or install a version of the framework that it supports."
            )
            stop_test(problem, error)

    def _routed(self, original: Callable[..., Any], hook: Hook) -> Callable[..., Any]:
        return super()._routed(original, watched_hook(hook))


def _versions(framework: Framework) -> str:
    loaded = (name.partition(".")[0] for name in framework.packages if name in sys.modules)
    providers = packages_distributions()
    names = dict.fromkeys(name for package in loaded for name in providers.get(package, ()))
    return ", ".join(f"{name} {version(name)}" for name in names) or "the installed version"
