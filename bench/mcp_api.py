"""An MCP server that costs next to nothing: nginx with a fixed response for each method."""

import json
import sys
from pathlib import Path

from api import CUSTOMER, compact, start_nginx
from processes import Sandbox

TOOL = {
    "name": "relayed_customer",
    "description": "Returns a customer with its most recent orders.",
    "inputSchema": {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
    "annotations": {"readOnlyHint": True},
}
RESULTS: dict[str, dict[str, object]] = {
    "server/discover": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}},
    "tools/list": {"tools": [TOOL]},
    "tools/call": {"content": [{"type": "text", "text": compact(CUSTOMER)}], "structuredContent": CUSTOMER},
}


def start(sandbox: Sandbox) -> str:
    """Returns the source's table, in TOML."""

    def answer(method: str, result: dict[str, object]) -> str:
        response = compact({"jsonrpc": "2.0", "id": 1, "result": result | {"resultType": "complete"}})
        escaped = response.replace("\\", "\\\\")
        return f"if ($http_mcp_method = {method}) {{ return 200 '{escaped}'; }}"

    answers = " ".join(answer(method, result) for method, result in RESULTS.items())
    url, _ = start_nginx(sandbox, f"default_type application/json; location /mcp {{ {answers} return 400; }}")
    return f'{{ mcp = "{url}/mcp" }}'


def program(more: str = "") -> str:
    """The table of the same server as a program, with `more` keys after a comma."""
    command = [sys.executable, "-IS", str(Path(__file__).with_name("stdio_server.py")), compact(RESULTS)]
    return f"{{ command = {json.dumps(command)}{more} }}"
