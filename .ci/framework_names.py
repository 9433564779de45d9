"""Fail if a framework is named outside its own folder, the guards and the reference pipelines."""

import re
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "sabot"
ADAPTERS = PACKAGE / "frameworks"
SHARED = (PACKAGE / "guards", PACKAGE / "benchmark" / "pipelines")
# A language and a protocol, which any module may speak of.
GENERAL = ("python", "mcp")
OTHER_NAMES = {"langgraph": ["langchain", "langsmith"]}


def mentions(folder):
    names = "|".join([folder.name, *OTHER_NAMES.get(folder.name, [])]).replace("_", "[-_]?")
    pattern = re.compile(rf"(?<![a-z])(?:{names})", re.IGNORECASE)
    for path in sorted(PACKAGE.rglob("*.py")):
        if not any(path.is_relative_to(home) for home in (folder, *SHARED)):
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                if found := pattern.search(line):
                    place = f"{path.relative_to(PACKAGE.parent)}:{number}"
                    yield f"{place}: {found[0]} belongs in sabot/frameworks/{folder.name}"


if __name__ == "__main__":
    folders = [file.parent for file in sorted(ADAPTERS.glob("*/__init__.py"))]
    found = [line for each in folders if each.name not in GENERAL for line in mentions(each)]
    sys.exit("\n".join(found) or None)
