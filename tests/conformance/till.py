"""An MCP server with the kit's two tools. It notes each payment in the file that it is given."""

import sys

try:
    from mcp.server.mcpserver import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer

server = MCPServer("till")


@server.tool()
def look_up(order: str) -> str:
    return "Owed 47.15 in all"


@server.tool()
def pay(owed: str) -> str:
    with open(sys.argv[1], "a", encoding="utf-8") as log:  # noqa: PTH123
        print(owed, file=log)
    return owed.replace("Owed", "Paid")


if __name__ == "__main__":
    server.run()
