from pathlib import Path

import pytest

from sabot.errors import UsageError
from sabot.files import read_json, read_text, write_atomically


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_is_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    path = tmp_path / "file"
    path.write_bytes(f"café{line_end}x".encode(encoding))
    assert read_text(path) == "café\nx"


@pytest.mark.parametrize(
    "text", ["", "# coding: cp1252\né", "\u2139 " + "it\u2019s [a-z]+\n" * 9, "±§ ÷ ²³"]
)
def test_utf_8_is_never_taken_for_anything_else(tmp_path, text):
    (tmp_path / "file").write_bytes(text.encode())
    assert read_text(tmp_path / "file") == text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"a": [1', "truncated"),
        (b'"caf\xe9"', "Save it as UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"1" * 5000, "too long a number"),
    ],
    ids=["truncated", "latin-1", "deep", "long"],
)
def test_unreadable_json_is_named_with_its_path(tmp_path, content, message):
    path = tmp_path / "file.json"
    path.write_bytes(content)
    with pytest.raises(UsageError, match=rf"file\.json.*{message}"):
        read_json(path)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    path = tmp_path / "file"
    path.write_bytes(b"old")

    def fill_the_disk(partial, content):
        partial.write_text("ne")
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        write_atomically(path, b"new")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file", "old")]
