"""FastMCP in front of the API, with a token check, plain JSON replies and no access log."""

import json
import sys
from pathlib import Path

import httpx2
import uvloop
from fastmcp import FastMCP
from fastmcp.experimental.transforms.code_mode import CodeMode
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier

document, base_url, port, token, mode = sys.argv[1:]
server = FastMCP.from_openapi(
    json.loads(Path(document).read_text()),
    client=httpx2.AsyncClient(base_url=base_url, timeout=60),
    validate_output=False,
    auth=StaticTokenVerifier({token: {"client_id": "bench", "scopes": []}}),
)
if mode == "code":
    server.add_transform(CodeMode())
uvloop.run(
    server.run_http_async(
        show_banner=False, host="127.0.0.1", port=int(port), log_level="error", json_response=True
    )
)
