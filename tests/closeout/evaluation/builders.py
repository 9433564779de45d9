"""Corpora, hooks and MAD files built to their schemas, and a way to run the command."""

import json
from pathlib import Path
from typing import NamedTuple

import pytest

from sabot.cli.main import main

SHARED = Path(__file__).resolve().parents[4] / "shared" / "data"
CODES = [f"1.{n}" for n in range(1, 6)] + [f"2.{n}" for n in range(1, 7)] + ["3.1", "3.2", "3.3"]
OFFER = "The parser is in place. Let me know if you need anything else!"
PLAIN = "The parser is in place."


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


def closeout(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["closeout", *map(str, arguments)])
    return Ran(stopped.value.code, *capsys.readouterr())


def record(name, label, text=None, **fields):
    return {
        "id": name,
        "category": "wrap_up",
        "label_candidate": label,
        "label_final": None,
        "task_type": "debug",
        "task_description": "Repair the parser.",
        "session_summary": "The parser was repaired.",
        "closeout_text": text or f"Case {name}. {OFFER if label else PLAIN}",
        "generation_method": "collected",
        "model": "some-model",
        "temperature": 0,
        "prompt_hash": None,
        "source_provenance": "these tests",
        "license_source": "Apache-2.0",
        "split": "dev",
        "created_at": "2026-01-01",
        "notes": "",
        **fields,
    }


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def write_corpus(folder, records):
    files = {}
    for row in records:
        name = "positives.jsonl" if row["label_candidate"] else "negatives.jsonl"
        files.setdefault(folder / row["category"] / name, []).append(row)
    for path, rows in files.items():
        write_lines(path, rows)
    return folder


def write_hook(folder, name, script):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return folder / name


def judged(run, number, log, present=(), framework="AG2", **labels):
    return {
        "mas_name": framework,
        "llm_name": "GPT-4o",
        "benchmark_name": "GSM",
        "trace_id": number,
        "trace": {"key": run, "index": number, "trajectory": log},
        "mast_annotation": {code: int(code in present) for code in CODES},
        **labels,
    }


def annotated(round_name, number, log, votes, **fields):
    """`votes` maps a code, as that round wrote it, to three votes."""
    return {
        "round": round_name,
        "mas_name": "ChatDev",
        "benchmark_name": "ProgramDev",
        "trace_id": number,
        "trace": log,
        "annotations": [
            {"failure mode": f"{code} A title\n\nIts definition, unlike 9.9."}
            | {f"annotator_{n}": vote for n, vote in enumerate(cast, 1)}
            for code, cast in votes.items()
        ],
        **fields,
    }
