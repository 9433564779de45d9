import logging

import pytest

from sabot.frameworks.announcements import announced_checks
from sabot.frameworks.attach import attached
from sabot.guards.announce import announce, logger
from sabot.runtime.live import LiveRun
from tests.guards.builders import acts


def judge_twice():
    announce("sum", seen={"total": 5})
    announce("sum", "block", "Wrong.\nsum: pass", seen={"total": 6})


def test_judgements_become_signals_with_no_framework():
    with attached(), LiveRun().active() as run:
        judge_twice()
        logger.warning("No judgement.")
    assert [event.data["input"] for event in run.events] == [{"total": 5}, {"total": 6}]
    assert (acts(run), announced_checks(run.events)) == ([("sum", "block")], ("sum",))


@pytest.mark.parametrize(
    ("level", "disabled", "shown"),
    [
        (logging.DEBUG, False, ["sum: pass", "sum: block: 'Wrong.\\nsum: pass'"]),
        (logging.WARNING, False, ["sum: block: 'Wrong.\\nsum: pass'"]),
        (logging.ERROR, False, []),
        (logging.DEBUG, True, []),
    ],
)
def test_the_users_logging_shows_the_same(level, disabled, shown, caplog, monkeypatch):
    caplog.set_level(level, logger.name)
    caplog.handler.setLevel(logging.NOTSET)
    monkeypatch.setattr(logger, "disabled", disabled)
    judge_twice()
    with attached(), LiveRun().active() as run:
        judge_twice()
    assert caplog.messages == shown * 2
    assert len(run.events) == 2


def test_detaching_restores_the_logger():
    with attached():
        pass
    assert not {"handle", "isEnabledFor"} & vars(logger).keys()
