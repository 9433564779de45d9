"""Each guarded twin closes its example's blind spot, as `sabot compare` pairs them."""

import shutil

import pytest

from sabot.audit.api import crash_test
from sabot.scoring.compare import compare
from tests.audit.builders import EXAMPLES

BLIND_SPOTS = {
    "refunds": "broken-item/O1.propose.look_up_order.account",
    "purchasing": "bearing/O1.buyer.get_quote.number",
    "release_notes": "lantern/O1.writer.get_release.date",
}


@pytest.mark.parametrize(("name", "cell"), BLIND_SPOTS.items())
def test_the_blind_spot_is_closed(name, cell, tmp_path, monkeypatch):
    for variable in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns(".*"))
    paired = compare(
        *(
            crash_test(config=folder / f"{twin}.toml", operators=["O1"]).board
            for twin in (name, f"{name}_guarded")
        )
    )
    escaped = {bare.id: (bare.escaped, guarded.escaped) for bare, guarded in paired.pairs}
    assert escaped[cell] == (True, False)
    assert not any(guarded.blocked for _, guarded in paired.baselines)
