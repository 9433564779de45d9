"""The adapter for MCP's own client, which has tools and no pipelines."""

from sabot.frameworks.framework import Framework
from sabot.frameworks.mcp.tools import call_tool
from sabot.runtime.seams import Seams


class Mcp(Framework):
    name = "mcp"
    packages = ("mcp",)
    priority = -20

    def install(self, seams: Seams) -> None:
        seams.intercept("mcp:ClientSession.call_tool", call_tool, takes=("name", "arguments"))
