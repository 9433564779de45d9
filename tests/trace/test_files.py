import json
from dataclasses import replace

import pytest

from sabot.errors import UsageError
from sabot.trace import ActMapping, Group, Manifest, ModelLabel, Rule, RunFolder, RunRecord
from tests.scoring.builders import LIE, LOAD, MAPPING, clean, group, lied, one_group, save

RUN = "langgraph/default/T1/seed11/O1"


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (RunRecord, lied(passed=None, ending="halted", error="e", result=[1], live_calls=2)),
        (Group, group(LIE, checks_off=True, details={"a": 1})),
        (Manifest, Manifest("t", ModelLabel("m", "l", True), {"a/b": MAPPING}, ("g",), 2, (11,))),
        (ActMapping, MAPPING),
    ],
)
def test_records_survive_json(kind, value):
    assert kind.from_json(json.loads(json.dumps(value.to_json()))) == value


def test_a_record_finds_its_fault_and_its_sites():
    assert clean().fault_event is None
    assert lied().fault_event.seq == 2
    assert clean().event_at(LOAD).seq == 2
    assert clean().event_at(replace(LOAD, occurrence=2)) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path, encoding):
    folder = RunFolder(one_group(tmp_path))
    record = folder.run(RUN)
    text = json.dumps(record.to_json(), indent=1).replace("\n", "\r\n")
    folder.run_path(RUN).write_bytes(text.encode(encoding))
    assert folder.run(RUN) == record


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"format": "sabot.run/3"}, "has format version 'sabot.run/3'"),
        ({"format": "other/1"}, "is not a sabot.run file"),
        ({"id": "another"}, "holds 'another'"),
        ({"ending": "done"}, "'ending' should be one of"),
        ({"passed": "yes"}, "'passed' should be bool"),
        ({"live_calls": True}, "'live_calls' should be int"),
        ({"events": [3]}, "expected an object"),
        ({"events": [lied().events[1].to_json()]}, "events are missing or out of order"),
    ],
)
def test_a_damaged_run_is_named(tmp_path, damage, message):
    folder = RunFolder(one_group(tmp_path))
    save(folder.run_path(RUN), {**folder.run(RUN).to_json(), **damage})
    with pytest.raises(UsageError, match=message) as raised:
        folder.run(RUN)
    assert str(folder.run_path(RUN)) in str(raised.value)


@pytest.mark.parametrize("content", [b"", b'{"format": "sabot.r', b"\x89PNG"])
def test_a_truncated_or_foreign_file_is_named(tmp_path, content):
    folder = RunFolder(one_group(tmp_path))
    folder.run_path(RUN).write_bytes(content)
    with pytest.raises(UsageError, match=r"O1\.json"):
        folder.run(RUN)


@pytest.mark.parametrize("run_id", ["../x", "/x", "a//b", "a\\b", "c:x"])
def test_an_id_cannot_leave_the_folder(tmp_path, run_id):
    with pytest.raises(UsageError, match="not a valid id"):
        RunFolder(tmp_path).run(run_id)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"act": "warn"}, "'act' should be one of"),
        ({"act": "block", "kind": "log"}, "'kind' should be one of"),
        ({"act": "block", "patern": "x"}, "unknown key 'patern'"),
        ({"act": "block", "unless": "("}, "not a regular expression"),
        ({"act": "block", "agent": 3}, "'agent' should be str"),
    ],
)
def test_a_bad_rule_is_refused(rule, message):
    with pytest.raises(ValueError, match=message):
        Rule.from_json(rule)


def test_added_mappings_keep_the_first_ones_rules_first():
    first = ActMapping((Rule("block"),), ("a",), ("b",))
    assert first + MAPPING == ActMapping(
        (Rule("block"), *MAPPING.rules), ("a", *MAPPING.checks), ("b", *MAPPING.flags_from)
    )
