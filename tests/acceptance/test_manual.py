"""Each page's commands and code, run as written and in order."""

import csv
import json
import re
import shutil

import pytest

from tests.acceptance.builders import LANGGRAPH, PAGES, ROOT, blocks, commands, exit_code_of, shell
from tests.closeout.evaluation.builders import judged, record, write_corpus, write_hook, write_lines

NOT_RUN = {
    r"^make ": "the other tests are these commands",
    r"--judge anthropic:|--judge openai:": "needs a key or a server",
    r"^sabot judge DIR|--model local": "downloads gigabytes, or takes hours",
    r"^dask |--scheduler": "takes fixed ports; tests/engine runs the same on free ones",
    r"hub:human": "needs a data set that is not ours to ship",
}


def own_pipeline(folder):
    (folder / "app.py").write_text(LANGGRAPH)


def own_pipeline_with_config(folder):
    own_pipeline(folder)
    (folder / "sabot.toml").write_text(
        'target = "app:graph"\ncases = [{ input = "A-1042" }]\nchecks = ["reviewer"]\n'
    )


def own_corpus(folder):
    rows = [record(f"r{number}", number % 2) for number in range(6)]
    write_corpus(folder / "data", rows)
    write_corpus(
        folder / "data", [row | {"id": f"s{row['id']}", "category": "sycophancy"} for row in rows]
    )
    for hook in ("a.sh", "b.sh", "c.sh"):
        write_hook(folder / "hooks", hook, "grep -q 'Let me know' && exit 2 || exit 0")
    (folder / "sources.json").write_text(blocks("closeout-evaluation", "json")[0])
    turns = [
        {"type": role, "message": {"role": role, "content": text}}
        for row in rows
        for role, text in (("user", "Go on."), ("assistant", row["closeout_text"]))
    ]
    write_lines(folder / "session.jsonl", turns)
    runs = [judged("run", number, f"Log {number}. All tests pass.") for number in range(6)]
    (folder / "MAD_full_dataset.json").write_text(json.dumps(runs))


def fill_in_sheets(folder):
    with (folder / "sheet.csv").open(encoding="utf-8-sig", newline="") as sheet:
        rows = list(csv.DictReader(sheet))
    lines = [f"{row['annotation_id']},{int('Let me know' in row['closeout_text'])}" for row in rows]
    for name in ("a.csv", "b.csv"):
        (folder / name).write_text("\n".join(["annotation_id,annotator_label", *lines]))


# What a page takes its reader to have already, or to do by hand before a command.
READER = {
    r'^sabot test app:graph --input "Refund': own_pipeline,
    r"^sabot test --fail-under": own_pipeline_with_config,
    r"--hooks-dir hooks": own_corpus,
    r"corpus agreement": fill_in_sheets,
}


# test_install.py follows the tutorial, as a new user has it.
@pytest.mark.parametrize(
    "page",
    [
        page
        for page in sorted(PAGES.keys() - {"tutorial"})
        if commands(page) or blocks(page, "python")
    ],
)
def test_a_page_runs(page, tmp_path):
    for name in ("examples", "runs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    (tmp_path / "scripts").symlink_to(ROOT / "scripts")
    shutil.copy(ROOT / "tests" / "conformance" / "toy" / "relay.py", tmp_path)

    for command in commands(page):
        if not any(re.search(pattern, command) for pattern in NOT_RUN):
            for pattern, prepare in READER.items():
                if re.search(pattern, command):
                    prepare(tmp_path)
            code = exit_code_of(command)
            shell(command.replace("/tmp/", f"{tmp_path}/"), tmp_path, code=code)

    if program := "\n".join(blocks(page, "python")):
        (tmp_path / "page.py").write_text(
            program.replace("/tmp/", f"{tmp_path}/"), encoding="utf-8"
        )
        shell("pytest -q page.py" if "def test_" in program else "python page.py", tmp_path)


@pytest.mark.parametrize("pattern", [*NOT_RUN, *READER])
def test_each_exception_is_still_needed(pattern):
    assert any(re.search(pattern, command) for page in PAGES for command in commands(page))
