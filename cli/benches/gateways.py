"""What can stand in front of the API. To add a layout, write a function that returns a Gateway."""

import os
import secrets
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import grpc_api
import mcp_api
from api import Api, start_nginx
from processes import Sandbox, free_port

USER, PASSWORD = "editor@example.com", secrets.token_hex()
COUNT_AUDIT_ROWS = "SELECT count(*) FROM audit_records"


@dataclass(frozen=True)
class Gateway:
    url: str
    pids: list[int]
    """Every process whose CPU and memory count."""
    token: str = ""
    count_audit_rows: Callable[[], int] | None = None


Layout = Callable[[Sandbox, Api], Gateway]
Start = Callable[[Sandbox, str, int], list[int]]
"""Runs a binary so that it serves on a port, and returns its process ids."""


def nginx_proxy(sandbox: Sandbox, api: Api) -> Gateway:
    upstream = (
        f"upstream api {{ server {urlsplit(api.url).netloc}; keepalive 64; keepalive_requests 1000000000; }}"
    )
    location = 'location / { proxy_pass http://api; proxy_http_version 1.1; proxy_set_header Connection ""; }'
    url, pid = start_nginx(sandbox, location, upstream)
    return Gateway(url, [pid])


def fastmcp(sandbox: Sandbox, api: Api) -> Gateway:
    port, token = free_port(), secrets.token_hex()
    script = str(Path(__file__).with_name("fastmcp_server.py"))
    pid = sandbox.serve(port, sys.executable, script, str(api.document), api.url, str(port), token)
    return Gateway(f"http://127.0.0.1:{port}", [pid], token)


def one_process(sandbox: Sandbox, binary: str, port: int) -> list[int]:
    return [sandbox.serve(port, binary, "serve")]


def split(sandbox: Sandbox, binary: str, port: int, grpc_ports: dict[str, int]) -> list[int]:
    def backend(role: str) -> int:
        env = f"DOORWARD_GRPC__LISTEN=127.0.0.1:{grpc_ports[role]}"
        return sandbox.serve(
            grpc_ports[role], "env", env, binary, "serve", "--role", role, "--listen=127.0.0.1:0"
        )

    return [*map(backend, grpc_ports), sandbox.serve(port, binary, "serve", "--role", "edge")]


def doorward_sqlite(sandbox: Sandbox, api: Api, config: str = "") -> Gateway:
    def count_audit_rows() -> int:
        with closing(sqlite3.connect(sandbox.directory / ".doorward/doorward.db")) as database:
            return int(database.execute(COUNT_AUDIT_ROWS).fetchone()[0])

    return doorward(sandbox, api, config, count_audit_rows)


def doorward_with_grpc(sandbox: Sandbox, api: Api) -> Gateway:
    return doorward_sqlite(sandbox, api, f"sources.customers = {grpc_api.start(sandbox)}")


def doorward_searching_github(sandbox: Sandbox, api: Api) -> Gateway:
    return doorward_sqlite(sandbox, Api(api.url, Path(os.environ["GITHUB_OPENAPI"]).resolve(), "search"))


def doorward_with_mcp(sandbox: Sandbox, api: Api) -> Gateway:
    return doorward_sqlite(sandbox, api, f"sources.relayed = {mcp_api.start(sandbox)}")


def doorward_postgres(sandbox: Sandbox, api: Api, config: str = "", start: Start = one_process) -> Gateway:
    def psql(url: str, statement: str) -> str:
        return sandbox.run("psql", "--no-align", "--tuples-only", "--command", statement, url)

    server, name = os.environ["DOORWARD_TEST_POSTGRES"], f"bench_{secrets.token_hex(8)}"
    psql(server, f"CREATE DATABASE {name}")
    sandbox.callback(psql, server, f"DROP DATABASE {name} WITH (FORCE)")
    url = urlsplit(server)._replace(path=name).geturl()
    config += f'\ndatabase.url = "{url}"\nsecrets.key = "{secrets.token_hex()}"'
    return doorward(sandbox, api, config, lambda: int(psql(url, COUNT_AUDIT_ROWS)), start)


def doorward_split(sandbox: Sandbox, api: Api) -> Gateway:
    ports = {role: free_port() for role in ["tokens", "tools", "audit"]}
    urls = "".join(f'grpc.{role} = "http://127.0.0.1:{port}"\n' for role, port in ports.items())
    config = f'{urls}secrets.service_token = "{secrets.token_hex()}"'
    return doorward_postgres(sandbox, api, config, partial(split, grpc_ports=ports))


def doorward(
    sandbox: Sandbox, api: Api, config: str, count_audit_rows: Callable[[], int], start: Start = one_process
) -> Gateway:
    binary, port = os.environ["DOORWARD_BIN"], free_port()
    (sandbox.directory / "doorward.toml").write_text(f"""
        {config}
        server.listen = "127.0.0.1:{port}"
        server.public_url = "http://127.0.0.1:{port}"
        surface = {{ mode = "{api.mode}", max_result_bytes = 1_000_000 }}
        limits.token = {{ per_minute = 1_000_000_000, burst = 1_000_000_000 }}
        limits.mcp = {{ per_minute = 1_000_000_000, burst = 1_000_000_000 }}
        sources.api = {{ openapi = "{api.document}", base_url = "{api.url}" }}
    """)
    sandbox.run(binary, "user", "add", USER, "--password-stdin", stdin=PASSWORD)
    token = sandbox.run(binary, "token", "create", "--user", USER, "--scope", "mcp:write")
    return Gateway(f"http://127.0.0.1:{port}", start(sandbox, binary, port), token, count_audit_rows)
