"""Which runs of an unfinished test still stand. A finished test keeps none."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from sabot.audit.config.settings import Case, Config
from sabot.audit.plan.baseline import Baseline
from sabot.engine import store
from sabot.engine.schedule import Schedule, plan_arms
from sabot.errors import UsageError
from sabot.trace import Group, Manifest, ModelEvent, RunFolder, RunRecord, of_kind
from sabot.values import to_plain

_NO_RUN_DEPENDS_ON = {
    *("cases", "concurrency", "fail_under", "known_escapes", "max_calls", "max_cells"),
    *("max_cost", "out", "prices"),
}
_SOURCE = (".py", ".yaml", ".yml", ".j2", ".jinja", ".jinja2", ".env")
_NOT_THE_PROJECTS = ("__pycache__", "node_modules", "site-packages")
_MOST_FOLDERS = 5000
_FILE = "file "


def fingerprints(config: Config, cases: Mapping[str, Case]) -> dict[str, str]:
    settings = config.model_dump(mode="json", exclude=_NO_RUN_DEPENDS_ON)
    return {
        "config": _digest([settings, to_plain(cases)]),
        "code": _digest(_sources(config)),
        "packages": _digest(_installed()),
    }


def files_read(config: Config, clean: Iterable[Baseline]) -> dict[str, str]:
    """A fingerprint for each file that a clean run read, wherever it lies."""
    paths = {Path(path) for baseline in clean for path in baseline.survey.reads}
    inputs = (path for path in sorted(paths) if not path.is_relative_to(config.folder))
    return {f"{_FILE}{path}": _stamp(path) for path in inputs}


def runs_to_keep(
    folder: RunFolder, manifest: Manifest, groups: Sequence[Group], clean: Mapping[str, Baseline]
) -> set[str]:
    """`manifest`, `groups` and the `clean` runs are today's, and `folder` holds the last test."""
    finished = partial(store.finished_run, folder)
    try:
        if not _still_hold(folder.manifest().fingerprints, manifest.fingerprints):
            return set()
        earlier = {group.id: group for group in folder.groups()}
        if not Schedule(plan_arms(list(earlier.values())), finished).pending:
            return set()
        return {
            run_id
            for group in groups
            if group.id in earlier.keys() & clean.keys()
            and _asks_the_same(finished(group.baseline_id), clean[group.id].record)
            for run_id in _planned_alike(earlier[group.id], group)
            if finished(run_id)
        }
    except UsageError:  # There is no earlier test, or it is damaged.
        return set()


def _still_hold(earlier: Mapping[str, str], today: Mapping[str, str]) -> bool:
    """Today's runs may read other files, as a write tool is answered from its record."""
    files = [name for name in earlier if name.startswith(_FILE)]
    now = {name: value for name, value in today.items() if not name.startswith(_FILE)}
    return earlier == now | {name: _stamp(Path(name.removeprefix(_FILE))) for name in files}


def _stamp(path: Path) -> str:
    """Data may be too large to hash at every test."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return "missing"
    return _digest([status.st_size, status.st_mtime_ns])


def _asks_the_same(earlier: RunRecord | None, today: RunRecord) -> bool:
    """Prompts and data also live outside the code, and a change to them shows in the requests."""
    if earlier is None or not earlier.passed:
        return False
    then, now = (sorted(e.key for e in of_kind(ModelEvent, run.events)) for run in (earlier, today))
    return then == now


def _planned_alike(earlier: Group, today: Group) -> list[str]:
    then, now = (
        {
            job.id: job.fault and store.as_stored(job.fault)
            for arm in plan_arms([group])
            for job in (arm.first, *arm.cells)
        }
        for group in (earlier, today)
    )
    return [run_id for run_id in now if run_id in then and then[run_id] == now[run_id]]


def _sources(config: Config) -> list[tuple[str, str]]:
    """Hash the source files under the root, and of the target's package if that lies elsewhere."""
    homes = [config.root]
    with suppress(ImportError, ValueError):
        spec = find_spec(config.target.partition(":")[0].partition(".")[0])  # It imports nothing.
        homes += map(Path, (spec and spec.submodule_search_locations) or ())
    hashes = []
    for home in homes:
        folders = _folders(home)
        for parent, names in islice(folders, _MOST_FOLDERS):
            for path in (parent / name for name in names if name.endswith(_SOURCE)):
                with suppress(OSError):
                    content = path.read_bytes() if path.is_file() else b""
                    hashes.append((str(path), hashlib.sha256(content).hexdigest()))
        if next(folders, None):  # Too many to read at every test, so nothing may be resumed.
            hashes.append((str(home), os.urandom(16).hex()))
    return sorted(hashes)


def _folders(home: Path) -> Iterator[tuple[Path, list[str]]]:
    for parent, folders, names in os.walk(home):
        folders[:] = (
            name for name in folders if not (name.startswith(".") or name in _NOT_THE_PROJECTS)
        )
        yield Path(parent), names


def _installed() -> list[str]:
    """Each package's name and version, Sabot's too."""
    return sorted({path.name for entry in sys.path for path in Path(entry).glob("*.dist-info")})


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]
