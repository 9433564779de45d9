import sys
from pathlib import Path

import pytest

from sabot.frameworks import registry
from tests.audit.builders import write
from tests.audit.conftest import project, sabot, sabot_with_workers  # noqa: F401


def forget_adapters():
    registry.installed_frameworks.cache_clear()
    registry._entries.cache_clear()


@pytest.fixture
def plug_in(project, monkeypatch):  # noqa: F811
    """Install the framework `kite` from its source, and its adapter by entry point."""

    def install(framework, adapter):
        site = Path("site-packages").resolve()
        write(site / "kite.py", framework)
        write(site / "sabot_kite.py", adapter)
        write(site / "kite-2.5.dist-info/METADATA", "Name: kite\nVersion: 2.5")
        write(site / "kite-2.5.dist-info/top_level.txt", "kite")
        entry = "[sabot.frameworks]\nkite = sabot_kite:Kite"
        write(site / "kite-2.5.dist-info/entry_points.txt", entry)
        monkeypatch.syspath_prepend(site)
        forget_adapters()

    yield install
    forget_adapters()
    for module in ("kite", "sabot_kite"):
        sys.modules.pop(module, None)
