"""Generated pipelines, tested as a user's would be, but in this process."""

import shutil
import tempfile
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from random import Random
from unittest.mock import patch

from benchmarks.instrument.truth import JOURNAL, Tally
from sabot import crash_test
from tests.audit.builders import run_plan_here

OPERATORS = [f"O{n}" for n in (1, 2, 3, 6, 7, 8, 9, 10, 11, 12, 17, 19, 20)]
CHOICES = {
    "source": ("flat", "nested", "json"),
    "items": (["tea"], ["tea", "jam"]),
    "volatile": ("none", "id", "time"),
    "precision": ("minutes", "seconds", "microseconds"),
    "transform": ("copy", "round", "sum", "scale", "date", "decide", "negate", "label", "choose"),
    "style": ("sentence", "fields", "table"),
    "form": ("plain", "object", "parcel", "print", "state", "transcript", "write", "write"),
    "check": ("none", "blind", "filled", "exact", "exact"),
    "loose": (False, True),
    "on_rejection": ("hold", "retry", "ignore", "raise"),
    "on_failure": ("raise", "apologise", "default", "skip", "retry"),
    "rewords": (False, True),
    "wording": range(6),
    "idempotent": (False, True),
}


def crash_test_here(source: Path, **settings):
    """Test a copy of `source` in a folder of its own, and return the findings with their faults."""
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("sabot.engine.Engine.run_plan", run_plan_here),
        redirect_stdout(StringIO()),
    ):
        shutil.copy(source, Path(folder, "app.py"))
        Path(folder, "sabot.toml").write_text('target = "app:run"')
        findings = crash_test(config=Path(folder, "sabot.toml"), **settings)
        return findings.board, findings.faults


def measure(pipelines: int, seed: int) -> Tally:
    tally, draw = Tally(), Random(seed)
    for sandboxed in (False, True):
        shapes = [
            {key: draw.choice(options) for key, options in CHOICES.items()}
            | {
                "name": f"{int(sandboxed)}-{n}",
                "price": draw.randrange(500, 900_000) / 100,
                "sandboxed": sandboxed,
            }
            for n in range(pipelines // 2)
        ]
        JOURNAL.clear()
        board, faults = crash_test_here(
            Path(__file__).with_name("pipeline.py"),
            cases=[{"name": shape["name"], "input": {"shape": shape}} for shape in shapes],
            tools={"app:look_up": "read", "app:send": "sandboxed" if sandboxed else "write"},
            observe="app:observe" if sandboxed else None,
            steps=["app:draft", "app:present"],
            checks=["app:review"],
            operators=OPERATORS,
            occurrences=2,
        )
        for cell in board.cells:
            # The last step runs after the pipeline has judged its own work.
            if not cell.excluded and cell.site.agent != "present":
                truth = JOURNAL[cell.task, repr(faults[cell.id])]
                tally.add(cell, truth.escaped(in_check=cell.in_check))
    return tally
