"""Connects the official Python SDK to a URL by OAuth. oauth.test.ts opens the URL that this prints.

It calls a tool until the SDK has had to refresh, and then prints the grants that the SDK used.
"""

import sys
from urllib.parse import parse_qs

import anyio
import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client


async def main(url: str) -> None:
    grants: list[str] = []

    async def note_grant(request: httpx2.Request) -> None:
        grants.extend(parse_qs(request.content.decode()).get("grant_type", []))

    async def open_url(url: str) -> None:
        print(url, flush=True)

    auth = BrowserAuth(
        "Python SDK",
        open_url=open_url,
        http_client_factory=lambda: httpx2.AsyncClient(timeout=60, event_hooks={"request": [note_grant]}),
    )
    async with (
        httpx2.AsyncClient(auth=auth, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        while "refresh_token" not in grants:
            await anyio.sleep(0.5)
            result = await client.call_tool("workspace_overview", {})
            assert not result.is_error, result.content
    print(*grants)


if __name__ == "__main__":
    anyio.run(main, sys.argv[1])
