import pytest

from sabot.frameworks.attach import attached
from sabot.models import seam
from sabot.models.loopback import LoopbackServer
from tests.guards.builders import LOOK_UP, RIGHT, Shop, in_turn


@pytest.fixture
def server():
    with LoopbackServer(in_turn(LOOK_UP, RIGHT)) as server:
        yield server


@pytest.fixture
def shop(server):
    return Shop(server.openai_url)


@pytest.fixture(scope="module")
def harness():
    with seam.installed(), attached("langgraph", "crewai", "autogen"):
        yield
