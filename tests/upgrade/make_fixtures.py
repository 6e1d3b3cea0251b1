"""Uses a released binary as people would, and dumps what it stored, for cli/tests/e2e/upgrade.rs.

Usage: DOORWARD_TEST_POSTGRES=URL make_fixtures.py BINARY
"""

import json
import os
import re
import secrets
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from html import unescape
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, urlencode, urlsplit

HERE = Path(__file__).parent
PASSWORD, EDITOR, CALLBACK = "correct horse", "editor@example.com", "https://app.example.com/callback"
# The example of RFC 7636, appendix B.
VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
LISTS = ["user", "workspace", "token", "client", "connection", "audit"]


class Api(BaseHTTPRequestHandler):
    """The API, and its authorization server's token endpoint."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        tokens = {"access_token": "linked-token", "token_type": "Bearer", "expires_in": 3_000_000_000}
        body = json.dumps(tokens if self.path == "/token" else {"ok": True}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


class Site:
    def __init__(self, binary, directory, env):
        self.binary, self.options = binary, {"cwd": directory, "env": env, "text": True}
        self.address, self.cookies = env["DOORWARD_SERVER__LISTEN"], {}

    def run(self, *args, stdin=""):
        return subprocess.check_output([self.binary, *args], input=stdin, **self.options).strip()

    @contextmanager
    def serving(self):
        with subprocess.Popen([self.binary, "serve"], **self.options) as server:
            try:
                for _ in range(300):
                    time.sleep(0.1)
                    with suppress(OSError):
                        if self.send("/readyz")[1] == "ready\n":
                            break
                yield
            finally:
                server.terminate()

    def send(self, url, form=None, document=None, headers=None):
        """The redirect, if any, and the body."""
        body = urlencode(form) if form else document and json.dumps(document)
        kind = "application/x-www-form-urlencoded" if form else "application/json"
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        connection = HTTPConnection(self.address)
        path = url.removeprefix(f"http://{self.address}")
        headers = {"Content-Type": kind, "Cookie": cookie} | (headers or {})
        connection.request("POST" if body else "GET", path, body, headers)
        response = connection.getresponse()
        for line in response.headers.get_all("Set-Cookie", []):
            name, _, value = line.split(";")[0].partition("=")
            self.cookies[name] = value
        return response.headers["Location"], response.read().decode()

    def submit(self, url, **fields):
        page = self.send(url)[1]
        hidden = re.findall(r'<input type="hidden" name="([^"]*)" value="([^"]*)"', page)
        action = unescape(re.findall(r' action="([^"]*)"', page)[0])
        return self.send(action, {name: unescape(value) for name, value in hidden} | fields)[0]

    def call(self, token, tool, **arguments):
        """The link in the result, if it has one."""
        params = {"name": tool, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        reply = self.send("/mcp", document=message, headers={"Authorization": f"Bearer {token}"})[1]
        return next(iter(re.findall(r"http://[^\s\"\\]+", reply)), None)


def query(url):
    return dict(parse_qsl(urlsplit(url).query))


def populate(site):
    """Returns the secrets that were shown on the way."""
    site.run("generate")
    site.run("workspace", "add", "Second")
    site.run("user", "add", EDITOR, "--password-stdin", stdin=PASSWORD)
    site.run("user", "add", "operator@example.com", "--operator", "--role", "admin")
    site.run("user", "add", "viewer@example.com", "--role", "viewer", "--workspace", "Second")
    site.run("user", "add", "gone@example.com")

    def token(user, *flags):
        return site.run("token", "create", "--user", user, "--expires", "never", *flags)

    shown = {"writer": token(EDITOR, "--scope", "mcp:write"), "reader": token("viewer@example.com")}
    shown |= {"revoked": token(EDITOR), "disabled": token("gone@example.com")}
    site.run("token", "revoke", shown["revoked"])
    site.run("user", "disable", "gone@example.com")
    shown["machine"] = json.loads(site.run("client", "add", "robot", "--machine", "--json"))

    with site.serving():
        site.submit("/sign-in", email=EDITOR, password=PASSWORD)
        metadata = {"redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
        client = {"client_id": json.loads(site.send("/oauth/register", document=metadata)[1])["client_id"]}
        asked = client | {
            "response_type": "code",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
        }
        code = query(site.submit(f"/oauth/authorize?{urlencode(asked)}", decision="allow", access="all"))[
            "code"
        ]
        form = client | {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
        shown["grant"] = client | json.loads(site.send("/oauth/token", form)[1])

        writer = shown["writer"]
        site.submit(site.call(writer, "keyed_get_thing", id="a"), key="personal-key")
        asked = query(site.send(site.call(writer, "linked_get_thing", id="a"))[0])
        site.send(f"{asked['redirect_uri']}?code=granted&state={asked['state']}")
        site.submit(site.call(writer, "put_thing", id="allowed", count=1), decision="allow")
        shown["pending_approval"] = site.call(writer, "put_thing", id="pending", count=1)
        for tool in ["get_thing", "keyed_get_thing", "linked_get_thing", "no_such_tool"]:
            assert site.call(writer, tool, id="a") is None
    lists = {name: json.loads(site.run(name, "list", "--json")) for name in LISTS}
    return shown | {"cookies": site.cookies, "lists": lists}


def make(binary, name, port, url=None):
    """Tokens and approvals name the server and the API, so each database's have ports of their own."""
    api = f"http://127.0.0.1:{port + 1}"
    env = {f"DOORWARD_SOURCES__{source}__BASE_URL": api for source in ["TEST", "KEYED", "LINKED"]} | {
        "DOORWARD_SERVER__LISTEN": f"127.0.0.1:{port}",
        "DOORWARD_SOURCES__LINKED__AUTH__AUTHORIZE_URL": f"{api}/authorize",
        "DOORWARD_SOURCES__LINKED__AUTH__TOKEN_URL": f"{api}/token",
    }
    with TemporaryDirectory() as directory, ThreadingHTTPServer(("127.0.0.1", port + 1), Api) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        shutil.copy(HERE / "config.toml", Path(directory, "doorward.toml"))
        shutil.copy(HERE / "api.yaml", directory)
        shown = populate(Site(binary, directory, env | ({"DOORWARD_DATABASE__URL": url} if url else {})))
        server.shutdown()
        if url:
            dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
            lines = [line for line in dump.splitlines() if not re.match(r"--|\\|SET |$|.*set_config", line)]
        else:
            lines = list(sqlite3.connect(Path(directory, ".doorward/doorward.db")).iterdump())
        (HERE / name).mkdir(exist_ok=True)
        (HERE / name / "dump.sql").write_text("\n".join(lines) + "\n")
        (HERE / name / "shown.json").write_text(json.dumps({"env": env} | shown, indent=1) + "\n")
        for file in ["doorward.lock", "doorward.manifest.json"]:
            shutil.copy(Path(directory, file), HERE / name)


if __name__ == "__main__":
    released, postgres = Path(sys.argv[1]).resolve(), os.environ["DOORWARD_TEST_POSTGRES"]
    database = f"fixture_{secrets.token_hex(8)}"
    make(released, "sqlite", 9610)
    subprocess.check_call(["psql", "-qc", f"CREATE DATABASE {database}", postgres])
    try:
        make(released, "postgres", 9620, urlsplit(postgres)._replace(path=f"/{database}").geturl())
    finally:
        subprocess.check_call(["psql", "-qc", f"DROP DATABASE {database}", postgres])
