"""What is asked of a gateway. Each workload makes its request once and checks the reply in full."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import httpx2

import grants
from api import CUSTOMER, TOOL_COUNT, compact
from gateways import Gateway
from load import REQUEST_ID, Exchange

MODERN, LEGACY = "2026-07-28", "2025-11-25"
MAX_SEARCH_LIST_BYTES = 6000

Workload = Callable[[Gateway], Exchange]


def plain_get(gateway: Gateway) -> Exchange:
    return Exchange("GET", f"{gateway.url}/customers/cus_1", headers={}, body="", reply=compact(CUSTOMER))


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, object]
    expected: object
    revision: str = MODERN
    grants: int = 0
    """With any, the calls take turns among the access tokens of so many grants."""
    is_first_use: bool = False
    """Whether each run makes so many grants anew, and uses each token once."""

    def __call__(self, gateway: Gateway) -> Exchange:
        params = {"name": self.tool, "arguments": self.arguments}
        exchange = ask(gateway, self.revision, "tools/call", params)
        result = json.loads(exchange.reply).get("result", {})
        if not result.get("structuredContent") == self.expected == json.loads(result["content"][0]["text"]):
            raise SystemExit(f"{self.tool} did not return the API's reply: {exchange.reply[:500]}")
        if self.is_first_use:
            return replace(exchange, unused_bearers=lambda: grants.access_tokens(gateway, self.grants))
        return replace(exchange, bearers=grants.access_tokens(gateway, self.grants) if self.grants else ())


@dataclass(frozen=True)
class CutCall(Call):
    """A call whose result is cut, so that its pages are stored and the first comes back."""

    def __call__(self, gateway: Gateway) -> Exchange:
        params = {"name": self.tool, "arguments": self.arguments}
        exchange = ask(gateway, self.revision, "tools/call", params)
        page, note = blocks(exchange)
        if "handle" not in note or not compact(self.expected).startswith(compact(page).removesuffix("]}")):
            raise SystemExit(f"{self.tool} did not return the first page: {exchange.reply[:500]}")
        return exchange


def blocks(exchange: Exchange) -> list[Any]:
    return [json.loads(block["text"]) for block in json.loads(exchange.reply)["result"]["content"]]


def second_page(call: CutCall, gateway: Gateway) -> Exchange:
    first, note = blocks(call(gateway))
    arguments = {"handle": note["handle"], "cursor": note["cursor"]}
    exchange = ask(gateway, MODERN, "tools/call", {"name": "read_result", "arguments": arguments})
    both = compact({"rows": first["rows"] + blocks(exchange)[0]["rows"]})
    if not compact(call.expected).startswith(both.removesuffix("]}")):
        raise SystemExit(f"read_result did not return the second page: {exchange.reply[:500]}")
    return exchange


def list_tools(gateway: Gateway, revision: str = MODERN) -> Exchange:
    exchange = ask(gateway, revision, "tools/list", {})
    tools = json.loads(exchange.reply).get("result", {}).get("tools", [])
    if len(tools) < TOOL_COUNT:
        raise SystemExit(f"Only {len(tools)} tools are listed: {exchange.reply[:500]}")
    return exchange


def search_github(gateway: Gateway) -> Exchange:
    if len(ask(gateway, MODERN, "tools/list", {}).reply.encode()) >= MAX_SEARCH_LIST_BYTES:
        raise SystemExit(f"The list is not under {MAX_SEARCH_LIST_BYTES} bytes.")
    arguments = {"query": "show the open pull requests of a repository"}
    exchange = ask(gateway, MODERN, "tools/call", {"name": "search_tools", "arguments": arguments})
    tools = json.loads(exchange.reply).get("result", {}).get("structuredContent", {}).get("tools", [])
    if "pulls_list" not in [tool["name"] for tool in tools[:5]]:
        raise SystemExit(f"The search did not find pulls_list: {exchange.reply[:500]}")
    return exchange


def ask(gateway: Gateway, revision: str, method: str, params: dict[str, Any]) -> Exchange:
    url = f"{gateway.url}/mcp"
    headers = {
        "authorization": f"Bearer {gateway.token}",
        "accept": "application/json, text/event-stream",
        "content-type": "application/json",
        "mcp-protocol-version": revision,
    }

    def post(message: dict[str, object]) -> httpx2.Response:
        body = compact({"jsonrpc": "2.0"} | message)
        response = httpx2.post(url, headers=headers, content=body, timeout=60, trust_env=False)
        if not response.is_success:
            raise SystemExit(f"{message['method']} got {response.status_code}: {response.text[:500]}")
        return response

    if revision == MODERN:
        headers |= {"mcp-method": method} | ({"mcp-name": params["name"]} if "name" in params else {})
        meta = {"protocolVersion": revision, "clientCapabilities": {}}
        params = params | {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}}
    else:
        hello = {
            "protocolVersion": revision,
            "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        }
        headers["mcp-session-id"] = post({"id": 0, "method": "initialize", "params": hello}).headers[
            "mcp-session-id"
        ]
        post({"method": "notifications/initialized"})
    response = post({"id": REQUEST_ID, "method": method, "params": params})
    return Exchange("POST", url, headers, response.request.content.decode(), response.text)
