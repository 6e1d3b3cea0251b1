"""Each package in DOORWARD_DIST, outside the checkout, with no Rust on PATH and no registry."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import pytest

DIST = Path(os.environ["DOORWARD_DIST"])
DOCUMENT = Path(__file__).parents[1] / "examples/notes/openapi.yaml"
PATIENCE = 120


def only(pattern: str) -> str:
    [file] = DIST.glob(pattern)
    return str(file)


class Machine:
    def __init__(self, home: Path, package: str) -> None:
        self.home = home
        (home / "bin").mkdir()
        for name in ["sh", "node", "npm", "npx", "uv", "uvx"]:
            (home / "bin" / name).symlink_to(Path(shutil.which(name) or name).resolve())
        (home / "bin/python3").symlink_to(Path(sys.executable).resolve())
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.env = {"PATH": str(home / "bin"), "HOME": str(home), "DOORWARD_SERVER__LISTEN": self.address}
        self.command = self.install(package)

    def install(self, package: str) -> list[str]:
        if package == "wheel":
            return ["uvx", "--offline", "--from", only("*.whl"), "doorward"]
        if package == "npm":
            return ["npx", "--offline", "--yes", "--package", only("doorward-[a-z]*.tgz"), "doorward"]
        if package == "npm launcher":
            install = ["npm", "install", "--offline", "--prefix=.", *map(str, DIST.glob("*.tgz"))]
            subprocess.run(install, cwd=self.home, env=self.env, check=True)
            return ["node_modules/doorward/doorward.cjs"]
        subprocess.run(["tar", "-xzf", only("*.tar.gz")], cwd=self.home, check=True)
        return [str(next(self.home.glob("doorward-*/doorward")))]

    def run(self, *args: str) -> str:
        return subprocess.check_output([*self.command, *args], cwd=self.home, env=self.env, text=True).strip()

    @contextmanager
    def serving(self, *args: str) -> Iterator[None]:
        server = subprocess.Popen([*self.command, *args], cwd=self.home, env=self.env, start_new_session=True)
        try:
            deadline = time.monotonic() + PATIENCE
            while not self.is_ready():
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)
            server.wait(PATIENCE)

    def open(self, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> bytes:
        request = Request(f"http://{self.address}{path}", body, headers or {})
        with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as response:
            return bytes(response.read())

    def is_ready(self) -> bool:
        with suppress(OSError):
            return bool(self.open("/readyz"))
        return False

    def call(self, user: str, tool: str) -> Any:
        token = self.run("token", "create", "--user", user)
        meta = {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "_meta": meta}}
        headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": "2026-07-28",
            "Mcp-Method": "tools/call",
            "Mcp-Name": tool,
        }
        return json.loads(self.open("/mcp", json.dumps(message).encode(), headers))["result"]


class Api(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(b'{"answered": "by the API"}')


@pytest.mark.parametrize("package", ["archive", "wheel", "npm", "npm launcher"])
def test_a_package_runs_the_demo_and_serves_a_document(tmp_path: Path, package: str) -> None:
    machine = Machine(tmp_path, package)
    with machine.serving("demo"):
        assert "Release checklist.md" in json.dumps(machine.call("demo@localhost", "workspace_overview"))

    shutil.copy(DOCUMENT, tmp_path)
    machine.run("user", "add", "ana@example.com")
    with HTTPServer(("127.0.0.1", 0), Api) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{api.server_port}"
        with machine.serving("serve", "--openapi", DOCUMENT.name, "--base-url", url):
            assert "by the API" in json.dumps(machine.call("ana@example.com", "workspace_overview"))
        api.shutdown()


def test_every_file_has_its_checksum() -> None:
    listed = dict(line.split()[::-1] for line in (DIST / "SHA256SUMS").read_text().splitlines())
    assert listed == {file.name: sha256(file.read_bytes()).hexdigest() for file in DIST.glob("doorward-*")}


def test_the_sbom_lists_what_is_in_the_binary_and_not_what_tests_it() -> None:
    names = {it["name"] for it in json.loads(Path(only("*.cdx.json")).read_text())["components"]}
    assert {"rustls", "tonic"} <= names
    assert "proptest" not in names
