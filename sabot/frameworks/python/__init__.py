"""Pipelines that are plain functions, and the functions that make a framework's pipelines."""

from typing import Any

from sabot.frameworks.conversation import Target
from sabot.frameworks.framework import Framework
from sabot.frameworks.python.target import FunctionTarget


class PlainPython(Framework):
    name = "python"
    packages = ()
    priority = -10

    def target(self, obj: Any) -> Target | None:
        return FunctionTarget(obj) if callable(obj) else None
