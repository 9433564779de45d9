import pickle
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sabot.errors import UsageError
from sabot.models.broker import Broker
from sabot.models.chat import Usage
from sabot.models.gateway import Failure, Permit, Reply, Stop, Wait
from sabot.models.meter import Reading
from sabot.models.prices import Price
from sabot.models.settings import ModelSettings
from sabot.models.spec import Routes, parse_model
from tests.models.builders import claim

PRICES = {"strong": Price(input=1000, output=2000)}
DOLLAR = Reply(body="{}", usage=Usage(input=500, output=250))


def broker_with(**settings):
    return Broker(ModelSettings(**{"patience": 0, **settings}))


def permitted(broker, keys):
    return [key for key in keys if broker.claim(claim(str(key))) == Permit()]


def call(broker, key, outcome=DOLLAR):
    while isinstance(answer := broker.claim(claim(str(key))), Wait):
        time.sleep(0.001)
    if isinstance(answer, Permit):
        time.sleep(random.Random(key).random() / 500)
        return broker.settle(claim(str(key)), outcome)
    return answer


def test_messages_can_be_pickled():
    messages = [claim(route=parse_model("local")), DOLLAR, Permit(), Wait(1), Stop("budget", "")]
    assert pickle.loads(pickle.dumps(messages)) == messages


@pytest.mark.parametrize("ending", ["dies", "fails"])
def test_a_call_is_taken_over_when_its_maker(ending):
    broker = broker_with()
    assert broker.claim(claim(caller="a")) == Permit()
    assert isinstance(broker.claim(claim(caller="b")), Wait)
    if ending == "dies":
        broker.release("a")
    else:
        broker.settle(claim(caller="a"), Failure(kind="unavailable"))
    assert broker.claim(claim(caller="b")) == Permit()
    broker.settle(claim(caller="b"), DOLLAR)
    assert broker.settle(claim(caller="a"), Reply(body="late")) == DOLLAR
    assert broker.claim(claim(caller="c")) == DOLLAR


def test_with_reuse_off_every_call_is_live(recording):
    broker = broker_with(reuse=False, recording=recording)
    assert [broker.claim(claim(caller=caller)) for caller in "ab"] == [Permit(), Permit()]
    assert [broker.settle(claim(caller=caller), DOLLAR) for caller in "ab"] == [None, None]
    assert broker.claim(claim(caller="c")) == Permit()
    assert (broker.meter()["strong"].live, recording.exists()) == (2, False)


def test_the_meter_counts_live_tokens_and_never_guesses_a_cost():
    priced, unpriced = broker_with(prices=PRICES), broker_with()
    for broker in (priced, unpriced):
        for key in (1, 1, 2):
            call(broker, key)
    counts = {"live": 2, "replayed": 1, "input_tokens": 1000, "output_tokens": 500}
    assert priced.meter() == {"strong": Reading(**counts, cost=2.0)}
    assert unpriced.meter() == {"strong": Reading(**counts, cost=None)}
    call(priced, 3, Reply(body="{}"))
    assert (priced.meter()["strong"].cost, priced.meter()["strong"].unmetered) == (None, 1)


@pytest.mark.parametrize(("budget", "live"), [({"max_calls": 7}, 7), ({"max_cost": 6.5}, 7)])
def test_a_budget_holds_under_concurrency(budget, live):
    broker = broker_with(prices=PRICES, **budget)
    with ThreadPoolExecutor(24) as pool:
        answers = list(pool.map(lambda key: call(broker, key), range(48)))
    assert broker.meter()["strong"].live == answers.count(None) == live
    assert broker.stopped.reason == "budget"
    assert call(broker, answers.index(None)) == DOLLAR


def test_a_budget_that_just_suffices_stops_nothing():
    broker = broker_with(max_calls=1)
    call(broker, 1, Failure(kind="unavailable"))
    assert (call(broker, 1), call(broker, 1), broker.stopped) == (None, DOLLAR, None)


def test_a_reply_without_usage_is_charged_by_its_bytes():
    broker = broker_with(prices=PRICES, max_cost=1)
    call(broker, 1, Reply(body="x" * 500))
    assert call(broker, 2).reason == "budget"


def test_a_cost_limit_refuses_an_unknown_price():
    with pytest.raises(UsageError, match="price of gpt-x, which is unknown"):
        broker_with(max_cost=1, routes=Routes(model=parse_model("openai:gpt-x")))
    broker = broker_with(max_cost=0, routes=Routes(model=parse_model("scripted:blind")))
    assert broker.claim(claim("free", route=parse_model("scripted:blind"))) == Permit()
    assert "price of strong" in broker.claim(claim()).message


@pytest.mark.parametrize("limit", [-1, float("nan"), float("inf")])
def test_a_senseless_budget_is_refused(limit):
    with pytest.raises(UsageError, match="--max-cost"):
        ModelSettings(max_cost=limit)


def test_a_rate_limit_halves_concurrency_once_and_successes_win_it_back():
    broker = broker_with()
    for key in permitted(broker, range(16)):
        broker.settle(claim(str(key)), Failure(kind="rate_limit"))
    widths = []
    for start in range(100, 500, 100):
        keys = permitted(broker, range(start, start + 16))
        widths.append(len(keys))
        for key in keys:
            broker.settle(claim(str(key)), DOLLAR)
    assert (widths, broker.stopped) == ([8, 8, 9, 10], None)


def test_retry_after_pauses_every_call_to_that_model():
    broker = broker_with()
    call(broker, 1, Failure(kind="rate_limit", retry_after=60))
    assert isinstance(broker.claim(claim("2")), Wait)
    assert broker.claim(claim("3", model="other")) == Permit()
    stop = broker.settle(claim("3", model="other"), Failure(kind="rate_limit", retry_after=3600))
    assert stop.reason == "outage"


def test_five_rounds_of_failure_are_an_outage():
    broker = broker_with()
    down = Failure(kind="unavailable", message="HTTP 503: Down.")
    for outcome in [down] * 4 + [DOLLAR] + [down] * 4:
        assert call(broker, int(outcome is down), outcome) is None
    assert call(broker, 1, down) == Stop(
        "outage",
        "Calls to strong fail: HTTP 503: Down. "
        "Wait until the server is back, then run the same command to go on.",
    )


def test_one_request_that_breaks_the_server_is_no_outage():
    broker = broker_with()
    assert {call(broker, 1, Failure(kind="server_error")) for _ in range(20)} == {None}
    assert call(broker, 2, Failure(kind="server_error")).reason == "outage"
