"""Installing adapters for as long as someone needs them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version

from sabot.errors import missing_extra
from sabot.frameworks import announcements
from sabot.frameworks.adapter_seams import AdapterSeams
from sabot.frameworks.registry import framework_named, installed_frameworks
from sabot.runtime.seams import Seams, SharedSeams

_QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "OTEL_SDK_DISABLED": "true"}


@contextmanager
def attached(*frameworks: str) -> Iterator[None]:
    """Observe each framework from the moment it is imported, and what checks announce.

    The named ones are imported now. Importing all would cost seconds in each worker.
    """
    with _for_tests.held():
        for framework in map(framework_named, frameworks):
            try:
                for package in framework.packages:
                    import_module(package)
            except ModuleNotFoundError as error:
                raise missing_extra(framework.name, f"Attaching to {framework.name}") from error
        yield


def watching() -> AbstractContextManager[None]:
    """Observe each framework as `attached` does, and leave its telemetry as the user set it."""
    return _adapters.held()


def quiet_environment() -> dict[str, str]:
    """Return the switches for telemetry. Frameworks read some only once, as they are imported."""
    switches = (framework.environment for framework in installed_frameworks())
    return _QUIET | {name: value for each in switches for name, value in each.items()}


def turn_off_telemetry() -> None:
    os.environ.update(quiet_environment())


def storage_environment(folder: str) -> dict[str, str]:
    """Return the variables that make the frameworks keep their own files in `folder`."""
    return {name: folder for each in installed_frameworks() for name in each.storage_variables}


def installed_version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def _install_for_tests(seams: Seams) -> None:
    seams.enter_context(_setting(quiet_environment()))
    announcements.install(seams)
    seams.enter_context(watching())


def _install(seams: Seams) -> None:
    for framework in installed_frameworks():
        framework.attach(seams.enter_context(AdapterSeams(framework)))


@contextmanager
def _setting(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


_adapters = SharedSeams(_install)
_for_tests = SharedSeams(_install_for_tests)
