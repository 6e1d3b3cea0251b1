"""The API behind every gateway: nginx with fixed replies, and an OpenAPI document of 500 operations."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from processes import Sandbox, free_port

TOOL_COUNT = 500
CUSTOMER = {
    "id": "cus_1",
    "name": "Example Ltd",
    "orders": [{"id": 1000 + n, "sku": f"SKU-{n:04}", "quantity": n, "status": "shipped"} for n in range(16)],
}
REPORT = {
    "rows": [
        {"id": n, "tags": ["a", "b"], "html": f'<a href="/r/{n}" class="row">"{n}"</a>'} for n in range(1220)
    ]
}
REDACTED_REPORT = {"rows": [{"id": row["id"], "html": row["html"]} for row in REPORT["rows"]]}
REPORT_IDS = {"rows": [{"id": row["id"]} for row in REPORT["rows"]]}


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


@dataclass(frozen=True)
class Api:
    url: str
    document: Path
    mode: str = "list"
    """Doorward's `surface.mode` for it."""
    page_bytes: int | None = 1_000_000
    """Doorward's `surface.max_result_bytes`, or `None` for its default."""


def start_api(sandbox: Sandbox) -> Api:
    (sandbox.directory / "report.json").write_text(compact(REPORT))
    locations = f"""
        default_type application/json;
        location /customers/ {{ return 200 '{compact(CUSTOMER)}'; }}
        location /reports/ {{ root .; try_files /report.json =404; }}
        location /v1/ {{ client_max_body_size 0; return 200; }}  # Discards OTLP exports and webhooks.
    """
    url, _ = start_nginx(sandbox, locations)
    return Api(url, write_document(sandbox, TOOL_COUNT))


def write_document(sandbox: Sandbox, tool_count: int) -> Path:
    document = sandbox.directory / "openapi.json"
    document.write_text(compact(openapi(tool_count)))
    return document


def github(api: Api, mode: str = "search") -> Api:
    return Api(api.url, Path(os.environ["GITHUB_OPENAPI"]).resolve(), mode)


def start_nginx(
    sandbox: Sandbox, locations: str, upstream: str = "", listen_options: str = ""
) -> tuple[str, int]:
    """Starts nginx as one process, with no access log, and returns its URL and process id."""
    port = free_port()
    temp_paths = (f"{kind}_temp_path temp;" for kind in ("client_body", "fastcgi", "proxy", "scgi", "uwsgi"))
    (sandbox.directory / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid;
        events {{ worker_connections 4096; }}
        http {{
            access_log off; sendfile on; keepalive_requests 1000000000; {" ".join(temp_paths)}
            {upstream}
            server {{ listen 127.0.0.1:{port} backlog=4096 {listen_options}; {locations} }}
        }}
    """)
    pid = sandbox.serve(port, "nginx", "-p", str(sandbox.directory), "-c", "nginx.conf", "-e", "stderr")
    return f"http://127.0.0.1:{port}", pid


def openapi(tool_count: int) -> dict[str, object]:
    fields = {"name": {"type": "string", "maxLength": 100}, "notes": {"type": "string", "maxLength": 2000}}
    body = {"application/json": {"schema": {"type": "object", "required": ["name"], "properties": fields}}}
    paths = {
        "/customers/{id}": {
            "get": operation("get_customer"),
            "put": operation("update_customer") | {"requestBody": {"required": True, "content": body}},
        },
        "/reports/{id}": {"get": operation("get_report")},
        "/reports/{id}/redacted": {
            "get": operation("get_redacted_report") | {"x-mcp-redact-response": ["rows.tags"]}
        },
    }
    others = range(tool_count - sum(map(len, paths.values())))
    paths |= {f"/records{n}/{{id}}": {"get": operation(f"get_record_{n}")} for n in others}
    return {"openapi": "3.1.0", "info": {"title": "Benchmark", "version": "1"}, "paths": paths}


def operation(name: str) -> dict[str, object]:
    text = {"type": "string"}
    return {
        "operationId": name,
        "summary": name.replace("_", " ").capitalize(),
        "description": f"Runs {name} on one record, and returns the record with its most recent orders.",
        "parameters": [
            {"name": "id", "in": "path", "required": True, "description": "The record's id.", "schema": text},
            {"name": "expand", "in": "query", "description": "Related records to include.", "schema": text},
        ],
        "responses": {"200": {"description": "The record."}},
    }
