import pytest

from tests.scoring.builders import wave


@pytest.fixture(scope="session")
def waves(tmp_path_factory):
    """A folder with wave1 and wave2 in it. Tests must not change it."""
    root = tmp_path_factory.mktemp("waves")
    wave(root / "wave1", 1)
    wave(root / "wave2", 2)
    return root
