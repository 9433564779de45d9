import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sabot.closeout.sources.trace import trace_record
from sabot.engine import store
from sabot.engine.encoding import encode_run
from sabot.errors import UsageError
from sabot.scoring.folder import score_folder
from sabot.scoring.judgements import subject_hash
from sabot.trace import Event, RunFolder, RunRecord
from sabot.trace.sharing import share, unshare
from tests.scoring.builders import LIE, one_group

RUN = "langgraph/default/T1/seed11/O1"
TEXTS = st.lists(st.sampled_from(["$", "a" * 70, "b" * 70, "\ud83d", "c" * 9000]), max_size=4)
KEYS = st.sampled_from(["$", "then", "first", "shared", "k"])
DATA = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, 0.0, -0.0, "1", "None"]) | TEXTS.map("".join),
    lambda parts: st.lists(parts, max_size=4) | st.dictionaries(KEYS, parts, max_size=3),
    max_leaves=12,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(DATA, max_size=4), st.sampled_from([1, 12, 1024]))
def test_any_data_comes_back_exactly(values, smallest):
    document, apart = {"growing": [values[:n] for n in range(5)], "again": values[::-1]}, {}
    stored = json.loads(json.dumps(share(document, smallest=smallest, apart=apart)))
    assert json.dumps(unshare(stored, apart.__getitem__)) == json.dumps(document)


def loop(run_id, turns, size, *, as_one_prompt=False):
    pages = [f"Page {number}. ".ljust(size, "x") for number in range(turns)]
    events = []
    for number, page in enumerate(pages):
        read = ["".join(pages[:number]) + "Answer:"] if as_one_prompt else pages[:number]
        messages = [{"role": "user", "text": text} for text in ("Read on.", *read)]
        events += [("model", {"messages": messages}), ("tool", {"result": page})]
    numbered = (Event.of(n, kind, "a", "b", data) for n, (kind, data) in enumerate(events, 1))
    return RunRecord(run_id, "finished", True, tuple(numbered))


def write(folder, record):
    store.write_run(folder, record.id, encode_run(record.to_json()))


def size(folder):
    return sum(path.stat().st_size for path in folder.path.rglob("*") if path.is_file())


@pytest.mark.parametrize("as_one_prompt", [False, True])
@pytest.mark.parametrize("page", [100, 3000])
def test_ten_times_the_turns_take_about_ten_times_the_room(tmp_path, page, as_one_prompt):
    folders = {turns: RunFolder(tmp_path / str(turns)) for turns in (30, 300)}
    for turns, folder in folders.items():
        write(folder, record := loop("g/baseline", turns, page, as_one_prompt=as_one_prompt))
        assert folder.run(record.id) == record
    assert size(folders[300]) < 11 * size(folders[30])


def test_runs_share_their_long_texts_and_keep_their_hash(tmp_path):
    folder, records = RunFolder(tmp_path), [loop(f"g/{n}", 5, 100_000) for n in range(3)]
    for record in records:
        write(folder, record)
        assert subject_hash(LIE, folder.run(record.id)) == subject_hash(LIE, record)
    assert size(folder) < 520_000
    path = folder.run_path("g/0")
    read = trace_record(json.loads(path.read_bytes()), str(path))
    assert read == trace_record(records[0].to_json(), "elsewhere.json")
    store.clear(folder)
    assert size(folder) == 0


@pytest.mark.parametrize("damage", [None, b"", b'{"format":"sabot.value/1","text":"other"}'])
def test_a_run_whose_value_is_damaged_is_named_and_made_again(tmp_path, damage):
    folder, record = RunFolder(tmp_path), loop("g/baseline", 1, 40_000)
    write(folder, record)
    [value] = (tmp_path / "values").iterdir()
    value.unlink() if damage is None else value.write_bytes(damage)
    with pytest.raises(UsageError, match=f"baseline.json is damaged: its value {value}"):
        folder.run(record.id)
    assert store.finished_run(folder, record.id) is None
    write(folder, record)
    assert folder.run(record.id) == record


@pytest.mark.parametrize(
    "result",
    [{"$": 1}, {"$": -1}, {"$": "../manifest"}, {"$": [1]}, {"$": 0, "first": 1, "then": []}],
)
def test_a_reference_to_nothing_is_damage(tmp_path, result):
    folder = RunFolder(one_group(tmp_path))
    damaged = {"format": "sabot.run/2", "shared": ["text"], "result": result}
    folder.run_path(RUN).write_text(json.dumps(folder.run(RUN).to_json() | damaged))
    with pytest.raises(UsageError, match=r"O1\.json is damaged"):
        folder.run(RUN)


def test_a_packed_folder_scores_the_same_and_a_runs_own_file_comes_first(tmp_path):
    folder = RunFolder(one_group(tmp_path))
    before, record = score_folder(tmp_path).to_json(), folder.run(RUN)
    store.pack(folder)
    assert {path.name for path in tmp_path.rglob("traces/**/*.json")} == {
        *("group.json", "group.runs.json")
    }
    assert (score_folder(tmp_path).to_json(), folder.run(RUN)) == (before, record)
    write(folder, replace(record, error="again"))
    assert folder.run(RUN).error == "again"


@pytest.mark.parametrize("case", ["aux", "NUL", "com1", "a/con.x"])
def test_a_name_that_windows_reserves_is_stored_under_another(tmp_path, case):
    folder, record = RunFolder(tmp_path), loop(f"{case}/baseline", 1, 10)
    write(folder, record)
    assert folder.run_path(record.id).parent.name == "~" + case.rpartition("/")[2]
    assert [run_id for _, run_id in folder.stored()] == [record.id]
    (tmp_path / "traces" / case).mkdir(parents=True)
    folder.run_path(record.id).rename(tmp_path / "traces" / case / "baseline.json")
    assert folder.run(record.id) == record  # As the first release stored it.
