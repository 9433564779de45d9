import errno
import os
from unittest.mock import Mock

import pytest

from sabot.engine import run_plan
from sabot.engine.progress import Progress
from sabot.errors import IncompleteError, UsageError
from sabot.models.settings import ModelSettings
from sabot.trace import RunFolder
from tests.engine.builders import (
    DiesOnImport,
    LoadsOnlyOnce,
    Pipeline,
    SendsEmail,
    Unimportable,
    endings,
    group,
    groups,
    has_ended,
    manifest,
    records,
    settings,
)


def test_one_at_a_time_finishes_each_group_and_skips_the_cells_of_a_failed_baseline(out, log):
    pipeline = Pipeline(log, quirks={"g1/baseline": "wrong"})
    plan = [group(0, ["900"], checks_off=True), group(1), group(2, ["101"])]
    summary = run_plan(manifest(), plan, pipeline, settings(out, concurrency=1))
    assert [what for what, _ in pipeline.notes()] == [
        "attach",
        "g0/baseline",
        "g0/lie900",
        "g0/baseline.checks-off",
        "g0/lie900.checks-off",
        "g1/baseline",
        "g2/baseline",
        "g2/lie101",
        "detach",
    ]
    assert (summary.made, summary.pending, summary.stopped) == (7, 0, None)
    made = records(out)
    assert made["g0/lie900"].events[-1].name == "rejected"
    assert made["g0/lie900.checks-off"].events[-1].kind == "step_end"
    assert list(RunFolder(out).groups()) == plan
    assert has_ended(pipeline.pids("attach")[0])


def test_a_finished_plan_starts_no_worker(out, log):
    run_plan(manifest(), groups(2), Pipeline(), settings(out))
    summary = run_plan(manifest(), groups(2), Pipeline(log), settings(out))
    assert (summary.made, summary.reused, log.exists()) == (0, 6, False)


def test_runs_that_misbehave_are_recorded_and_reach_neither_of_our_streams(out, capfd):
    quirks = {
        "g0/lie1": "crash",
        "g0/lie2": "call_exit",
        "g0/lie3": "read_input",
        "g0/lie4": "chatter",
        "g0/lie5": "cut_an_emoji",
    }
    run_plan(manifest(), [group(0, "12345")], Pipeline(quirks=quirks), settings(out))
    made = [records(out)[run_id] for run_id in quirks]
    assert [(run.ending, run.passed, run.error, run.result) for run in made] == [
        ("crashed", False, "KeyError: 'total'", None),
        ("crashed", False, "SystemExit: 4", None),
        ("crashed", False, "EOFError: EOF when reading a line", None),
        ("finished", False, None, "4"),
        ("finished", False, None, "half \ud83d"),
    ]
    assert capfd.readouterr() == ("", "")


def test_progress_and_shown_output_go_to_standard_error(out, capfd, monkeypatch):
    monkeypatch.setattr("sabot.engine.progress._SECONDS_BETWEEN_LINES", 0.02)
    pipeline = Pipeline(quirks={"g0/baseline": "chatter"})
    run_plan(manifest(), groups(1), pipeline, settings(out, progress=True, show_output=True))
    printed = capfd.readouterr()
    assert printed.out == ""
    assert "Runs 0/3, calls: 0 live, 0 replayed\n" in printed.err
    assert "raw chatter\n" in printed.err


def test_a_short_plan_prints_no_progress_off_a_terminal(out, capfd, monkeypatch):
    monkeypatch.setattr("sabot.engine.progress._SECONDS_BETWEEN_LINES", 3600)
    run_plan(manifest(), groups(1), Pipeline(), settings(out, progress=True))
    assert capfd.readouterr() == ("", "")


def test_a_terminal_gets_one_bar_through_every_stage_with_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("sabot.engine.progress.time", Mock(monotonic=lambda: now))
    progress, now = Progress(enabled=True), 0
    progress.begin("Clean runs", 1)
    [task] = progress._bar.tasks
    progress.begin("Planning", 10)
    for now in (100, 130):  # noqa: B007  The clock reads it.
        progress.advance()
    assert (progress._bar.tasks, task.description) == ([task], "Planning 2/10, about 4:00 left")
    progress.close()


def test_workers_stay_in_our_session_so_that_nice_applies_to_them(out):
    pipeline = Pipeline(quirks={"g0/baseline": "name_the_session"})
    run_plan(manifest(), groups(1), pipeline, settings(out))
    assert records(out)["g0/baseline"].result == str(os.getsid(0))


def test_an_outage_is_retried_once(out, log):
    pipeline = Pipeline(log, quirks={"g0/baseline": "outage_once", "g0/lie101": "outage"})
    summary = run_plan(manifest(), groups(1), pipeline, settings(out, concurrency=1))
    assert pipeline.started() == ["g0/baseline"] * 2 + ["g0/lie101"] * 2 + ["g0/lie900"]
    failed = records(out)["g0/lie101"]
    assert (failed.ending, failed.passed, failed.error) == ("run_error", None, "The line is down.")
    assert (summary.run_errors, summary.pending) == (1, 0)

    assert run_plan(manifest(), groups(1), Pipeline(), settings(out)).made == 1
    assert set(endings(out).values()) == {"finished"}


def test_a_run_with_side_effects_is_alone_and_never_repeated(out, log):
    pipeline = SendsEmail(log, quirks={"g0/baseline": "outage", "g1/baseline": "dawdle"})
    run_plan(manifest(), [group(0, ()), group(1, ())], pipeline, settings(out))
    assert sorted(pipeline.started()) == ["g0/baseline", "g1/baseline"]
    assert pipeline.pids("g0/baseline") != pipeline.pids("g1/baseline")
    assert endings(out) == {"g0/baseline": "run_error", "g1/baseline": "finished"}


@pytest.mark.parametrize(("isolation", "processes"), [("process", 1), ("fresh_process", 2)])
def test_a_run_with_a_process_to_itself_owns_bare_threads(out, log, isolation, processes):
    pipeline = Pipeline(log, quirks={"g0/lie101": "signal_from_a_bare_thread"})
    run_plan(manifest(), [group(0, ["101"])], pipeline, settings(out, isolation=isolation))
    assert "seen" in [event.name for event in records(out)["g0/lie101"].events]
    assert len(pipeline.pids("attach")) == processes


@pytest.mark.parametrize(
    ("subject", "message"),
    [
        (Unimportable(), r"^Cannot import app\. Check the name\.$"),
        (Pipeline(quirks={"g0/baseline": "refuse"}), r"^The check is misspelt\.$"),
        (
            DiesOnImport(),
            "exit code 7 while loading the pipeline. Its last output:\nno such driver",
        ),
        (Pipeline(key=lambda: None), "cannot be sent to a worker process"),
    ],
)
def test_a_subject_that_cannot_run_stops_everything(out, subject, message):
    with pytest.raises(UsageError, match=message):
        run_plan(manifest(), groups(1), subject, settings(out))
    assert records(out) == {}


def test_a_later_worker_that_cannot_load_leaves_runs_pending(out, log):
    config = settings(out, isolation="fresh_process", concurrency=1)
    summary = run_plan(manifest(), groups(1), LoadsOnlyOnce(log), config)
    assert (summary.made, summary.pending) == (1, 2)
    assert "exit code 7 while loading" in summary.stopped


def test_a_full_temporary_folder_is_named(out, monkeypatch):
    def no_room(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.mkdtemp", no_room)
    with pytest.raises(IncompleteError, match="Cannot start a worker process: No space left"):
        run_plan(manifest(), groups(1), Pipeline(), settings(out))


@pytest.mark.parametrize("subject", [Unimportable(), DiesOnImport()])
def test_no_key_reaches_a_message_about_loading(out, monkeypatch, subject):
    monkeypatch.setenv("ONE_API_KEY", "Cannot import app")
    monkeypatch.setenv("OTHER_API_KEY", "no such driver")
    with pytest.raises(UsageError, match=r"\[masked\]"):
        run_plan(manifest(), groups(1), subject, settings(out))


def test_chosen_runs_are_made_again_in_another_folder_from_the_recording(out, tmp_path, server):
    pipeline, first = Pipeline(url=server.openai_url), settings(out)
    run_plan(manifest(), groups(2), pipeline, first)
    again = settings(
        tmp_path / "again", models=ModelSettings(layers=(first.recording,), replay_only=True)
    )
    summary = run_plan(manifest(), groups(2), pipeline, again, only={"g1/lie900"})
    assert (summary.made, summary.live_calls, summary.replayed_calls) == (1, 0, 2)
    assert list(records(again.out)) == ["g1/lie900"]
    assert list(RunFolder(again.out).groups()) == [group(1, ["900"])]
    with pytest.raises(UsageError, match="Did you mean 'g1/lie900'"):
        run_plan(manifest(), groups(2), pipeline, again, only={"g1/lie90"})


def test_no_secret_reaches_the_folder_even_from_a_run_that_was_killed(
    out, log, server, only_hangs_take_time
):
    key = os.urandom(12).hex()
    quirks = {"g0/lie101": "tell_secrets", "g0/lie900": "tell_secrets_and_hang"}
    pipeline = Pipeline(log, server.openai_url, quirks, key)
    plan = [group(0, details={"note": "sk-" + "b" * 30})]
    run_plan(manifest(), plan, pipeline, settings(out, concurrency=1))
    for run_id in quirks:
        told = next(event for event in records(out)[run_id].events if event.name == "told")
        assert told.text == '[masked] and "[masked]"'
    stored = "".join(path.read_text() for path in out.rglob("*") if path.is_file())
    assert key not in stored
    assert "sk-" not in stored
