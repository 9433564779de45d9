import pytest

from sabot.engine import run_plan
from sabot.engine.flight import Flight
from sabot.models.loopback import LoopbackServer
from tests.engine.builders import Pipeline, echo, groups, manifest, scoreboard, settings


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """A loaded machine must not run out the grace that a worker gets."""
    for name in ("pool._SECONDS_TO_DETACH", "supervisor._SECONDS_TO_SAVE_CALLS"):
        monkeypatch.setattr(f"sabot.engine.{name}", 120)


@pytest.fixture
def clock(monkeypatch):
    """Replace the time that passes for a run at each tick by `seconds(flight)`."""
    tick = Flight.tick

    def replace(seconds):
        monkeypatch.setattr(Flight, "tick", lambda self, _, now: tick(self, seconds(self), now))

    return replace


@pytest.fixture
def only_hangs_take_time(clock, log):
    clock(lambda flight: 1000 * Pipeline(log).is_now("stuck", flight.job))


@pytest.fixture
def server():
    with LoopbackServer(echo) as server:
        yield server


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The scoreboard of twelve groups that nothing disturbed. They take 48 live calls."""
    out = tmp_path_factory.mktemp("unbroken")
    with LoopbackServer(echo) as server:
        summary = run_plan(manifest(), groups(12), Pipeline(url=server.openai_url), settings(out))
    assert (summary.live_calls, summary.replayed_calls, len(server.requests)) == (48, 24, 48)
    board = scoreboard(out)
    assert [cell["union"] for cell in board["cells"]] == [False, True] * 12
    return board
