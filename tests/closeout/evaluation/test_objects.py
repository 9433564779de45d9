import gzip
import io
import json
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sabot import json_stream
from sabot.closeout.evaluation.objects import read_objects
from sabot.errors import UsageError

VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=5
)


@given(
    rows=st.lists(st.dictionaries(st.text(), VALUES, max_size=3), max_size=4),
    chunk=st.integers(1, 30),
    indent=st.sampled_from([None, 1]),
)
def test_where_a_chunk_ends_changes_nothing(tmp_path_factory, rows, chunk, indent):
    path = tmp_path_factory.getbasetemp() / "rows.json"
    path.write_text(json.dumps(rows, indent=indent))
    with patch.object(json_stream, "_CHUNK", chunk):
        assert json.dumps([row for _, row in read_objects(path)]) == json.dumps(rows)


@given(values=st.lists(VALUES, max_size=4), chunk=st.integers(1, 30))
def test_a_bare_value_may_span_two_chunks(values, chunk):
    stream = json_stream.JsonStream(io.StringIO("\n".join(map(json.dumps, values))), "values")
    with patch.object(json_stream, "_CHUNK", chunk):
        assert json.dumps([value for _, value in stream.values()]) == json.dumps(values)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_lines_are_counted_however_the_file_was_saved(tmp_path, encoding, pack):
    (path := tmp_path / "rows").write_bytes(pack('{"a": "é"}\r\n\r\n{"a": 2}'.encode(encoding)))
    assert [(at.line, row["a"]) for at, row in read_objects(path)] == [(1, "é"), (3, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": 1\n{"a": 2}', "line 2, is not valid JSON"),
        ('[{"a": 1},\n{"a": "cut', "line 2, record 2, is not valid JSON"),
        ('[{"a": 1},', "is cut short"),
        ('[{"a": 1}] {}', "goes on after its array"),
        ("[1]", "record 1, is not a JSON object"),
        ('{"a":' + "[" * 100_000, "too deep"),
    ],
    ids=lambda value: value[:24],
)
def test_damage_is_named(tmp_path, text, message):
    (path := tmp_path / "rows").write_text(text)
    with pytest.raises(UsageError, match=message):
        list(read_objects(path))


def test_memory_does_not_grow_with_the_file(tmp_path):
    (path := tmp_path / "big.json").write_text(json.dumps([{"log": "x" * 100_000}] * 300))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_objects(path)) == 300
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()
