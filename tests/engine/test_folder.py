"""Extending a run folder, refusing to, and starting anew."""

import codecs
from dataclasses import replace

import pytest

from sabot.engine import Estimate, Expected, dry_run, run_plan
from sabot.errors import UsageError
from sabot.models.prices import Price
from sabot.models.settings import ModelSettings
from sabot.models.spec import Routes, parse_model
from sabot.trace import Cell, RunFolder
from tests.engine.builders import Pipeline, group, groups, lie, manifest, records, settings

MANIFEST = manifest(prompts="abc")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    run_plan(MANIFEST, [group(0, details={"answers": 1})], Pipeline(), settings(out))
    return snapshot(out)


@pytest.fixture
def folder(out, finished):
    for name, content in finished.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)
    return RunFolder(out)


def snapshot(out):
    files = (path for path in out.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in files}


def runs_left(folder, plan=None, **fields):
    def expect(job):
        return Expected("m", calls=2, input_tokens=1000, output_tokens=100)

    return dry_run(MANIFEST, plan or groups(1), settings(folder.path, **fields), expect)


def test_a_later_command_adds_groups_cells_and_the_checks_off_arm(folder):
    plan = [group(1, ()), group(0, ["7"], checks_off=True, details={"more": 2})]
    summary = run_plan(manifest(operators="def"), plan, Pipeline(), settings(folder.path))
    assert (summary.made, summary.reused) == (4, 1)
    assert folder.manifest().fingerprints == {"prompts": "abc", "operators": "def"}
    assert list(folder.groups()) == [
        group(0, ["101", "900", "7"], checks_off=True, details={"answers": 1, "more": 2}),
        group(1, ()),
    ]


@pytest.mark.parametrize(
    ("changed", "plan", "message"),
    [
        (manifest(prompts="xyz"), groups(2), r"Changed: prompts \(was abc, now xyz\)\. Undo"),
        (replace(MANIFEST, wave=2), groups(1), r"Changed: wave \(was None, now 2\)"),
        (MANIFEST, [replace(group(0), cells=(Cell("g0/lie101", lie("5")),))], "fault of g0/lie101"),
        (MANIFEST, [group(1), group(1)], "holds g1/baseline twice"),
    ],
)
def test_a_changed_plan_is_refused_and_touches_nothing(folder, finished, changed, plan, message):
    with pytest.raises(UsageError, match=message):
        run_plan(changed, plan, Pipeline(), settings(folder.path))
    assert snapshot(folder.path) == finished


def test_traces_of_unknown_origin_are_not_reused(folder):
    folder.manifest_path.unlink()
    with pytest.raises(UsageError, match=r"has traces but no manifest\.json"):
        runs_left(folder)


@pytest.mark.parametrize("content", [b"", b'{"format":"sabot.run/1","id":"g0/l', b"\0" * 40])
def test_a_record_that_a_power_cut_damaged_is_made_again(folder, content):
    folder.run_path("g0/lie101").write_bytes(content)
    assert runs_left(folder).runs == 1


def test_a_record_from_a_later_version_is_not_overwritten(folder):
    folder.run_path("g0/lie101").write_text('{"format": "sabot.run/3"}')
    with pytest.raises(UsageError, match=r"sabot\.run/2"):
        runs_left(folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_that_an_editor_saved_again_still_count_as_ours(folder, encoding):
    for path in folder.path.rglob("*.json"):
        path.write_bytes(codecs.encode(path.read_text().replace("\n", "\r\n"), encoding))
    assert runs_left(folder).runs == 0
    run_plan(MANIFEST, [], Pipeline(), settings(folder.path, fresh=True))
    assert list(snapshot(folder.path)) == ["manifest.json"]


def test_fresh_deletes_only_what_is_ours(folder):
    theirs = {
        "notes.json": b'{"format": "mine"}',
        "traces/g0/notes.txt": b"mine",
        "nested/manifest.json": folder.manifest_path.read_bytes(),
    }
    for name, content in theirs.items():
        (folder.path / name).parent.mkdir(exist_ok=True)
        (folder.path / name).write_bytes(content)
    (folder.path / "scoreboard.md").write_text("The score of the runs that are discarded.")
    config = settings(folder.path, fresh=True)
    config.recording.write_text('{"format":"sabot.recording/1"}\n')
    run_plan(manifest(prompts="xyz"), [group(1, ())], Pipeline(), config)
    assert list(records(folder.path)) == ["g1/baseline"]
    assert not (folder.path / "scoreboard.md").exists()
    assert folder.manifest().groups == ("g1",)
    assert theirs.items() <= snapshot(folder.path).items()
    assert not config.recording.exists()


@pytest.mark.parametrize("fresh", [False, True])
def test_someone_elses_manifest_is_never_replaced(out, fresh):
    out.mkdir()
    (out / "manifest.json").write_text('{"name": "my app"}')
    with pytest.raises(UsageError, match=r"manifest\.json is not"):
        run_plan(MANIFEST, groups(1), Pipeline(), settings(out, fresh=fresh))
    assert snapshot(out) == {"manifest.json": b'{"name": "my app"}'}


def test_a_budget_without_a_price_is_refused_before_anything_is_cleared(folder, finished):
    models = ModelSettings(routes=Routes(model=parse_model("openai:m")), max_cost=1)
    with pytest.raises(UsageError, match="needs the price of m"):
        run_plan(MANIFEST, groups(1), Pipeline(), settings(folder.path, fresh=True, models=models))
    assert snapshot(folder.path) == finished


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="Choose another folder with --out"):
        run_plan(MANIFEST, groups(1), Pipeline(), settings(tmp_path / "file"))


def test_a_dry_run_prices_what_is_left_and_writes_nothing(folder, finished):
    models = ModelSettings(prices={"m": Price(input=1000, output=10_000)})
    assert runs_left(folder, groups(2), models=models) == Estimate(
        runs=3, done=3, calls=6, input_tokens=3000, output_tokens=300, cost=6.0
    )
    unpriced = runs_left(folder, groups(2), fresh=True)
    assert (unpriced.runs, unpriced.cost) == (6, None)
    assert snapshot(folder.path) == finished
