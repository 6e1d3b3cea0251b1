"""The API behind every gateway: nginx with fixed replies, and an OpenAPI document of 500 operations."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from processes import Sandbox, free_port

TOOL_COUNT = 500
CUSTOMER = {
    "id": "cus_1",
    "name": "Example Ltd",
    "orders": [{"id": 1000 + n, "sku": f"SKU-{n:04}", "quantity": n, "status": "shipped"} for n in range(16)],
}


def rows(count: int) -> list[dict[str, object]]:
    """About 82 bytes each, and rich in quotes."""
    return [
        {"id": n, "tags": ["a", "b"], "html": f'<a href="/r/{n}" class="row">"{n}"</a>'} for n in range(count)
    ]


REPORT = {"rows": rows(1220)}
LONG_REPORT = {"rows": rows(11_800)}
REDACTED_REPORT = {"rows": [{"id": row["id"], "html": row["html"]} for row in REPORT["rows"]]}
REPORT_IDS = {"rows": [{"id": row["id"]} for row in REPORT["rows"]]}


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


@dataclass(frozen=True)
class Api:
    url: str
    document: Path
    mode: str = "auto"
    """Doorward's `surface.mode` for it."""


def start_api(sandbox: Sandbox) -> Api:
    (sandbox.directory / "report.json").write_text(compact(REPORT))
    (sandbox.directory / "long.json").write_text(compact(LONG_REPORT))
    locations = f"""
        default_type application/json;
        location /customers/ {{ return 200 '{compact(CUSTOMER)}'; }}
        location /reports/ {{ root .; try_files /report.json =404; }}
        location = /reports/long {{ root .; try_files /long.json =404; }}
        location /imports/ {{ client_body_buffer_size 1m; return 200 '{compact(CUSTOMER)}'; }}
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
    row = {"id": {"type": "integer"}, "tags": array_of({"type": "string"}), "html": {"type": "string"}}
    report = {"rows": array_of({"type": "object", "required": ["id"], "properties": row})}
    paths = {
        "/customers/{id}": {
            "get": operation("get_customer"),
            "put": operation("update_customer") | body("name", fields),
        },
        "/imports/{id}": {"put": operation("import_report") | body("rows", report)},
        "/reports/{id}": {"get": operation("get_report")},
        "/reports/{id}/redacted": {
            "get": operation("get_redacted_report") | {"x-mcp-redact-response": ["rows.tags"]}
        },
    }
    others = range(tool_count - sum(map(len, paths.values())))
    paths |= {f"/records{n}/{{id}}": {"get": operation(f"get_record_{n}")} for n in others}
    return {"openapi": "3.1.0", "info": {"title": "Benchmark", "version": "1"}, "paths": paths}


def array_of(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def body(required: str, properties: dict[str, Any]) -> dict[str, object]:
    schema = {"type": "object", "required": [required], "properties": properties}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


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
