import hashlib
import json

import pytest

from sabot.closeout.evaluation.corpus.privacy import violations
from tests.closeout.evaluation.builders import SHARED, closeout, record, write_lines

SOURCE = {
    "source_id": "ours",
    "title": "Our sessions",
    "url": "https://example.org/sessions",
    "tier": "A",
    "license": "MIT",
    "privacy_status": "reviewed",
    "allowed_use": "redacted records",
    "import_decision": "approved",
    "release_eligibility": "releasable",
    "reviewer": "maintainer",
    "reviewed_at": "2026-01-01",
}


def line(role, *blocks, **fields):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    return {"type": role, "message": {"role": role, "content": content}, **fields}


TRANSCRIPT = [
    line("user", "zebra from the user"),
    line("assistant", "zebra on the way", {"type": "tool_use", "id": "1", "name": "Bash"}),
    line("user", {"type": "tool_result", "tool_use_id": "1", "content": "zebra from a tool"}),
    line("assistant", "zebra from a worker", isSidechain=True),
    line("assistant", {"type": "thinking", "thinking": "zebra in thought"}, "The parser works."),
    line("user", "Go on."),
    line("assistant", "I wrote to zebra@example.org."),
    line("user", "Again."),
    line("assistant", "The parser works."),
    line("user", "More."),
    line("assistant", "zebra " * 300),
]


@pytest.fixture
def intake(capsys, tmp_path):
    def run(*arguments, rows=TRANSCRIPT, **source):
        registry = write_lines(tmp_path / "sources.json", [{"sources": [SOURCE | source]}])
        given = ("--input", write_lines(tmp_path / "session.jsonl", rows)) if rows else ()
        named = ("--registry", registry, "--source-id", "ours")
        return closeout(capsys, "corpus", "intake", *given, *named, *arguments)

    return run


def test_only_clean_visible_closings_are_taken(intake, capsys, tmp_path):
    ran = intake("--output-jsonl", output := tmp_path / "new.jsonl")
    counts = [
        ran.json[key] for key in ("messages", "written", "quarantined", "repeated", "too_long")
    ]
    assert counts == [4, 1, 1, 1, 1]
    assert "zebra" not in ran.out + ran.err + output.read_text()
    assert "parser" not in ran.out + ran.err
    taken = json.loads(output.read_text())
    assert (taken["closeout_text"], taken["license_source"]) == ("The parser works.", "MIT")
    assert taken["source_record_hash"][7:] == hashlib.sha256(b"The parser works.").hexdigest()
    checks = ("--registry", tmp_path / "sources.json", "--require-public-license")
    assert closeout(capsys, "corpus", "validate", "--corpus-dir", output, *checks).code == 0
    assert "exists" in intake("--output-jsonl", output).err


@pytest.mark.parametrize(
    ("source", "message", "audit"),
    [
        ({"tier": "B"}, "tier B", 1),
        ({"license": "CC BY-NC 4.0"}, "licence", 1),
        ({"license": "limited"}, "licence", 1),
        ({"import_decision": "pending"}, "import_decision", 0),
    ],
)
def test_a_source_without_leave_is_only_counted(intake, capsys, tmp_path, source, message, audit):
    assert message in intake("--output-jsonl", tmp_path / "new.jsonl", **source).err
    assert not (tmp_path / "new.jsonl").exists()
    assert intake(**source).json["accepted"] == 1
    assert closeout(capsys, "corpus", "audit-registry", tmp_path / "sources.json").code == audit


def test_refusals(intake):
    assert "tier C" in intake(tier="C").err
    assert "Unknown source 'ours'" in intake(source_id="theirs").err
    assert "record 1, is not a valid source (license" in intake(license="").err
    assert "does not say who spoke" in intake(rows=[{"text": "Hello."}]).err
    assert "category" in intake("--category", "../x").err


def test_a_named_field_is_read(intake):
    rows = [{"role": "user", "reply": "Hello."}, {"reply": "Done."}, {"reply": "Ready."}]
    assert intake("--text-field", "reply", rows=rows).json["accepted"] == 2
    assert intake("--text-field", "reply", "--limit", 1, rows=rows).json["accepted"] == 1
    assert "line 2, has no text in 'said'" in intake("--text-field", "said", rows=rows).err


def test_provenance_is_checked_against_the_registry(capsys, tmp_path):
    registry = write_lines(tmp_path / "sources.json", [SOURCE])
    rows = [record("a", 1, source_id="theirs", source_record_hash="sha256:made-up")]
    corpus = write_lines(tmp_path / "rows.jsonl", rows)
    ran = closeout(capsys, "corpus", "validate", "--corpus-dir", corpus, "--registry", registry)
    assert "not in the registry" in ran.out
    assert "no SHA-256" in ran.out


@pytest.mark.parametrize(
    ("text", "violation"),
    [
        ("The key is sk-" + "a" * 24, "secret"),
        ("Set password=hunter22 there.", "secret"),
        ("Ask someone@example.org.", "email"),
        ("See `/data/app/main.py`.", "absolute_path"),
        ("See ~/notes.txt.", "absolute_path"),
        (r"See C:\work\main.py.", "absolute_path"),
        ("Pushed to github.com/acme/app.", "repository_url"),
        ("It runs on db1.acme.internal.", "host"),
        ("It runs on buildbox:8080.", "host"),
        ("Open http://wiki/page.", "host"),
        ("It answers at 192.0.2.7.", "ip_address"),
        ("It answers at 2001:db8::1.", "ip_address"),
        ("Thanks to @someone.", "user_name"),
        ("<thinking>Hm.</thinking> Done.", "transcript_marker"),
    ],
)
def test_what_is_quarantined(text, violation):
    assert violation in violations(text)


def test_ordinary_prose_is_not_quarantined():
    assert not violations("I changed src/app/main.py and/or v1.2.3 at 10:30 on 1/2/26; 3/4 pass.")


@pytest.mark.skipif(not SHARED.is_dir(), reason="the public data sets are absent")
def test_real_transcripts(intake):
    paths = sorted((SHARED / "claude-code-transcripts").glob("*.gz"))
    found = intake(*(word for path in paths for word in ("--input", path)), rows=None).json
    assert found["messages"] >= len(paths) == 3
    assert found["accepted"] > 0
