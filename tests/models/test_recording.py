import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from sabot.errors import UsageError
from sabot.models.chat import ChatRequest
from sabot.models.gateway import Reply
from sabot.models.recording import Recording, call_key, canonical_request
from tests.models.builders import claim

WRITER = """
import resource, sys
from pathlib import Path
from sabot.models.gateway import CallClaim, Reply
from sabot.models.recording import Recording

path, name, room = sys.argv[1:]
recording = Recording(Path(path))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(room), int(room)))
for key in map(str, range(150)):
    print(recording.add(CallClaim(key=key, caller="", agent="", model=""), Reply(body=name)).body)
"""


def writer(path, name, room=10**9):
    command = [sys.executable, "-B", "-c", WRITER, path, name, str(room)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], text=True, **pipes)


def bodies(recording, keys):
    return [reply and reply.body for reply in (recording.find(claim(str(key))) for key in keys)]


def write(path, keys):
    recording = Recording(path)
    for key in keys:
        recording.add(claim(key, excerpt="Go."), Reply(body=f"{key} €\n\u2028"))
    return path


def test_keys_and_lines_keep_their_format(recording):
    request = ChatRequest(model="m", messages=())
    text = canonical_request("openai-chat", "m", {"b": 1, "a": "é"}, request)
    digest = hashlib.sha256(text).hexdigest()
    assert text == canonical_request("openai-chat", "m", {"a": "é", "b": 1}, request)
    assert call_key(digest, 11, 1) == "8e74ade0a8b5a1e75b30aa31fefc3298"
    assert write(recording, "a").read_text(encoding="utf-8").split("\n") == [
        '{"format":"sabot.recording/1"}',
        '{"key":"a","model":"strong","agent":"worker","asked":"Go.","reply":"a €\\n\u2028"}',
        "",
    ]


def test_a_file_cut_at_any_byte_keeps_its_whole_lines_and_grows_again(recording):
    content = write(recording, "ab").read_bytes()
    ends = [index for index, byte in enumerate(content) if byte == ord("\n")][1:]
    for length in range(len(content) + 1):
        recording.write_bytes(content[:length])
        write(recording, "c")
        kept = [body is not None for body in bodies(Recording(recording), "abc")]
        assert kept == [length >= ends[0], length >= ends[1], True]
        assert all(map(json.loads, recording.read_bytes().splitlines()))


@pytest.mark.skipif(sys.platform == "win32", reason="limits a file's size")
def test_a_full_disk_loses_no_stored_reply(recording):
    stored, errors = writer(recording, "x", room=1000).communicate()
    assert "OSError" in errors
    write(recording, ["later"])
    assert bodies(Recording(recording), range(len(stored.split()))) == stored.split() != []


@pytest.mark.skipif(sys.platform == "win32", reason="limits a file's size")
def test_two_processes_agree_on_every_reply(recording):
    first, second = [p.communicate()[0].split() for p in [writer(recording, n) for n in "xy"]]
    assert first == second == bodies(Recording(recording), range(150))
    assert len(recording.read_bytes().splitlines()) == 151


def test_a_layers_reply_is_copied_so_that_the_file_stands_alone(tmp_path, recording):
    layer = write(tmp_path / "shipped.jsonl", "abc")
    before = layer.read_bytes()
    Recording(recording).add(claim("a"), Reply(body="own"))
    assert bodies(Recording(recording, [layer]), "ab") == ["own", "b €\n\u2028"]
    assert bodies(Recording(recording), "abc") == ["own", "b €\n\u2028", None]
    assert layer.read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recording_saved_on_windows_reads_the_same(encoding, recording):
    text = write(recording, "ab").read_text(encoding="utf-8")
    recording.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert all(bodies(Recording(layers=[recording]), "ab"))
    if encoding == "utf-16":
        with pytest.raises(UsageError, match="Save it as UTF-8"):
            Recording(recording)
    else:
        assert all(bodies(Recording(write(recording, "c")), "abc"))


def test_recordings_can_be_joined(tmp_path, recording):
    recording.write_bytes(b"".join(write(tmp_path / key, key).read_bytes() for key in "ab"))
    assert all(bodies(Recording(recording), "ab"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format":"sabot.recording/2"}\n', "version 'sabot.recording/2'"),
        ("my notes", "is not a recording"),
        ('{"format":"sabot.recording/1"}\n<<<<<<< HEAD\n', "damaged at line 2"),
        ('{"format":"sabot.recording/1"}\n{"key":"a"}\n', "damaged at line 2"),
    ],
)
def test_a_wrong_file_is_refused_and_left_alone(content, message, recording):
    recording.write_text(content)
    with pytest.raises(UsageError, match=message):
        Recording(recording)
    assert recording.read_text() == content


def test_the_folder_is_made_at_the_first_reply(tmp_path):
    assert all(bodies(Recording(write(tmp_path / "new" / "recording.jsonl", "a")), "a"))
