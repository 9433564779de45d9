import pytest

from sabot.benchmark.tasks.definition import Task, load_task
from sabot.errors import UsageError
from sabot.standard import standard_dir
from sabot.validated import read_validated

ORIGINAL = (standard_dir("tasks") / "T1" / "task.toml").read_text()
TASK = load_task("T1")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "task.toml").write_bytes(text.encode(encoding))
        return read_validated(tmp_path / "task.toml", Task)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_task(read, encoding):
    assert read(ORIGINAL.replace("\n", "\r\n"), encoding) == TASK


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "is format 2, and this Sabot reads format 1"),
        ("title =", "titel =", "titel: Extra inputs"),
        ("[source]", "[source", "task.toml is not valid TOML"),
        ("{carrier}", "{courier}", "no number, name or sum gives courier"),
        ('"goods", "freight"]', '"goods", "fright"]', "no number, name or sum gives fright"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(read, old, new, message):
    with pytest.raises(UsageError, match=message):
        read(ORIGINAL.replace(old, new))
