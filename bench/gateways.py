"""What can stand in front of the API. To add a layout, write a function that returns a Gateway."""

import os
import secrets
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import grpc_api
import mcp_api
from api import Api, github, start_nginx, write_document
from processes import Sandbox, free_port, parent

USER, PASSWORD = "editor@example.com", secrets.token_hex()
NO_LIMIT = "{ per_minute = 12_000_000, burst = 12_000_000 }"
"""Above any load here, yet low enough that a busy token's use is reported as often as under the default."""


@dataclass(frozen=True)
class Database:
    query: Callable[[str], str]
    """Runs a statement, and returns the first value of its result."""
    pids: list[int] = field(default_factory=list)
    """Of its server, if it has one."""


@dataclass(frozen=True)
class Gateway:
    url: str
    pids: list[int]
    """Every process whose CPU and memory count."""
    token: str = ""
    database: Database | None = None


Layout = Callable[[Sandbox, Api], Gateway]
Start = Callable[[Sandbox, str, int], list[int]]
"""Runs a binary so that it serves on a port, and returns its process ids."""


def nginx_proxy(sandbox: Sandbox, api: Api) -> Gateway:
    address = urlsplit(api.url).netloc
    upstream = f"upstream api {{ server {address}; keepalive 1024; keepalive_requests 1000000000; }}"
    location = 'location / { proxy_pass http://api; proxy_http_version 1.1; proxy_set_header Connection ""; }'
    url, pid = start_nginx(sandbox, location, upstream)
    return Gateway(url, [pid])


def fastmcp(sandbox: Sandbox, api: Api, mode: str = "list") -> Gateway:
    port, token = free_port(), secrets.token_hex()
    script = str(Path(__file__).with_name("fastmcp_server.py"))
    pid = sandbox.serve(port, sys.executable, script, str(api.document), api.url, str(port), token, mode)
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
    def query(statement: str) -> str:
        file = sandbox.directory / ".doorward/doorward.db"
        with closing(sqlite3.connect(file, timeout=60, isolation_level=None)) as database:
            return "".join(str(row[0]) for row in database.execute(statement).fetchmany(1))

    return doorward(sandbox, api, config, Database(query))


def doorward_with_scripts(sandbox: Sandbox, api: Api) -> Gateway:
    return doorward_sqlite(sandbox, api, f"limits.scripts = {NO_LIMIT}")


def doorward_with_grpc(sandbox: Sandbox, api: Api) -> Gateway:
    return doorward_sqlite(sandbox, api, f"sources.customers = {grpc_api.start(sandbox)}")


def doorward_searching_github(sandbox: Sandbox, api: Api) -> Gateway:
    return doorward_sqlite(sandbox, github(api))


def doorward_with_mcp(sandbox: Sandbox, api: Api) -> Gateway:
    return doorward_sqlite(sandbox, api, f"sources.relayed = {mcp_api.start(sandbox)}")


def doorward_with_program(sandbox: Sandbox, api: Api, more: str = "") -> Gateway:
    return doorward_sqlite(sandbox, api, f"sources.relayed = {mcp_api.program(more)}")


def doorward_postgres(sandbox: Sandbox, api: Api, config: str = "", start: Start = one_process) -> Gateway:
    def psql(url: str, statement: str) -> str:
        return sandbox.run("psql", "--no-align", "--tuples-only", "--command", statement, url)

    server, name = os.environ["DOORWARD_TEST_POSTGRES"], f"bench_{secrets.token_hex(8)}"
    psql(server, f"CREATE DATABASE {name}")
    sandbox.callback(psql, server, f"DROP DATABASE {name} WITH (FORCE)")
    url = urlsplit(server)._replace(path=name).geturl()
    config += f'\ndatabase.url = "{url}"\nsecrets.key = "{secrets.token_hex()}"'
    checkpointer = psql(url, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    return doorward(sandbox, api, config, Database(partial(psql, url), [parent(int(checkpointer))]), start)


def doorward_split(sandbox: Sandbox, api: Api) -> Gateway:
    ports = {role: free_port() for role in ["tokens", "tools", "audit"]}
    urls = "".join(f'grpc.{role} = "http://127.0.0.1:{port}"\n' for role, port in ports.items())
    config = f'{urls}secrets.service_token = "{secrets.token_hex()}"'
    return doorward_postgres(sandbox, api, config, partial(split, grpc_ports=ports))


def with_tools(count: int, layout: Layout) -> Layout:
    return lambda sandbox, api: layout(sandbox, replace(api, document=write_document(sandbox, count)))


def with_environment(layout: Layout, variables: Callable[[Api], dict[str, str]]) -> Layout:
    def start(sandbox: Sandbox, api: Api) -> Gateway:
        sandbox.env |= variables(api)
        return layout(sandbox, api)

    return start


def with_settings(layout: Layout, **settings: str) -> Layout:
    """Each setting is named as its environment variable is, without `DOORWARD_`."""
    return with_environment(layout, lambda _: {f"DOORWARD_{name}": it for name, it in settings.items()})


def with_webhook(layout: Layout) -> Layout:
    signed = with_settings(layout, WEBHOOKS__ALL__SECRET=f"whsec_{secrets.token_hex()}")
    return with_environment(signed, lambda api: {"DOORWARD_WEBHOOKS__ALL__URL": f"{api.url}/v1/events"})


def with_tracing(ratio: float, layout: Layout) -> Layout:
    return with_environment(
        layout,
        lambda api: {
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{api.url}/v1/traces",
            "OTEL_TRACES_SAMPLER": "traceidratio",
            "OTEL_TRACES_SAMPLER_ARG": str(ratio),
            # A span that is dropped costs less than one that is sent.
            "OTEL_BSP_MAX_QUEUE_SIZE": "200000",
        },
    )


def with_list(layout: Layout) -> Layout:
    return lambda sandbox, api: layout(sandbox, replace(api, mode="list"))


def doorward(
    sandbox: Sandbox, api: Api, config: str, database: Database, start: Start = one_process
) -> Gateway:
    binary, port = os.environ["DOORWARD_BIN"], free_port()
    (sandbox.directory / "doorward.toml").write_text(f"""
        {config}
        server.listen = "127.0.0.1:{port}"
        server.public_url = "http://127.0.0.1:{port}"
        surface.mode = "{api.mode}"
        limits.token = {NO_LIMIT}
        limits.register = {{ per_hour = 1_000_000, burst = 1_000_000 }}
        limits.mcp = {NO_LIMIT}
        sources.api = {{ openapi = "{api.document}", base_url = "{api.url}" }}
    """)
    sandbox.run(binary, "user", "add", USER, "--password-stdin", stdin=PASSWORD)
    token = sandbox.run(binary, "token", "create", "--user", USER, "--scope", "mcp:write")
    return Gateway(f"http://127.0.0.1:{port}", start(sandbox, binary, port), token, database)


ONE_PROCESS: dict[str, Layout] = {
    "Doorward, SQLite": doorward_sqlite,
    "Doorward, PostgreSQL": doorward_postgres,
}
