import pytest

from sabot.models.broker import Broker
from sabot.models.loopback import LoopbackServer
from sabot.models.settings import ModelSettings
from tests.models.builders import WIRES, Client, model


@pytest.fixture
def server():
    with LoopbackServer(model) as server:
        yield server


@pytest.fixture
def recording(tmp_path):
    return tmp_path / "recording.jsonl"


@pytest.fixture
def broker(recording):
    with Broker(ModelSettings(recording=recording, patience=0.001)) as broker:
        yield broker


@pytest.fixture
def client(server):
    return Client(server.openai_url)


@pytest.fixture(params=[(wire, stream) for wire in WIRES for stream in (False, True)], ids=str)
def any_client(request, server):
    return Client(server.openai_url, *request.param)
