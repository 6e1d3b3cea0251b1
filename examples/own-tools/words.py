"""A tool of one's own, with the official MCP SDK."""

import sys

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("words")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def count_words(text: str) -> int:
    """Counts the words in a text."""
    return len(text.split())


server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
