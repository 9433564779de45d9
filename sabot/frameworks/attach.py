"""Installing adapters for as long as someone needs them."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version

from sabot.errors import UsageError, missing_extra
from sabot.frameworks import announcements
from sabot.frameworks.catalogue import load_adapter
from sabot.frameworks.telemetry import turn_off_telemetry
from sabot.runtime.seams import ChangedSeamError, Seams

_ANNOUNCEMENTS = "announcements"

_lock = threading.Lock()
_users: Counter[str] = Counter()
_installed: dict[str, Seams] = {}


@contextmanager
def attached(*frameworks: str) -> Iterator[None]:
    """Observe these frameworks, and what checks announce. Blocks may nest and overlap."""
    turn_off_telemetry()
    with ExitStack() as stack:
        for framework in (_ANNOUNCEMENTS, *frameworks):
            _attach(framework)
            stack.callback(_detach, framework)
        yield


def installed_version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def _attach(framework: str) -> None:
    with _lock:
        if not _users[framework]:
            _installed[framework] = _install(framework)
        _users[framework] += 1


def _detach(framework: str) -> None:
    with _lock:
        _users[framework] -= 1
        if not _users[framework]:
            _installed.pop(framework).close()


def _install(framework: str) -> Seams:
    if framework == _ANNOUNCEMENTS:
        announcements.install(listening := Seams())
        return listening
    package, tested = next(iter(load_adapter(framework).pins.items()))
    found = installed_version(package)
    if found is None:
        raise missing_extra(framework, f"Attaching to {framework}")
    try:
        with Seams() as seams:
            import_module(f"sabot.frameworks.{framework}.install").install(seams)
            return seams.pop_all()
    except (ChangedSeamError, ImportError) as error:
        raise UsageError(
            f"{package} {found} is not supported: {error}, so faults could fail to land. "
            f"Install the tested version: pip install {package}=={tested}"
        ) from error
