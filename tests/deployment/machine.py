"""Servers on loopback: any program, PostgreSQL, and an API."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PATIENCE = 90
AS_NOBODY = {"user": "nobody"} if os.geteuid() == 0 else {}
"""PostgreSQL and PgBouncer refuse to run as root."""


def new_address():
    """Linux answers on all of 127/8, so each server can have an address of its own and its usual ports."""
    return "127." + ".".join(str(random.randrange(1, 255)) for _ in range(3))


def wait_until(condition, what):
    """Returns how many seconds that took."""
    started = time.monotonic()
    while not condition():
        assert time.monotonic() - started < PATIENCE, f"gave up waiting until {what}"
        time.sleep(0.02)
    return time.monotonic() - started


def listens(address, port):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def status_of(address, path, port=8080):
    connection = HTTPConnection(address, port, timeout=PATIENCE)
    try:
        connection.request("GET", path)
        return connection.getresponse().status
    except OSError:
        return None
    finally:
        connection.close()


def run(*command, **options):
    result = subprocess.run(command, text=True, capture_output=True, timeout=PATIENCE, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


class Program:
    """Can be started again after it has ended. Its output is kept in `directory`."""

    def __init__(self, directory, command, **options):
        self.directory, self.command, self.options, self.process = directory, command, options, None

    def start(self):
        with (self.directory / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.directory, stdout=log, stderr=log, **self.options
            )
        return self

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)

    def megabytes(self):
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Postgres(Program):
    def __init__(self, directory):
        self.address = new_address()
        self.url = f"postgres://postgres@{self.address}/postgres"
        if AS_NOBODY:
            shutil.chown(directory, **AS_NOBODY)
        run(
            "initdb",
            "-D",
            "data",
            "-U",
            "postgres",
            "--auth=trust",
            "-E",
            "UTF8",
            "-N",
            cwd=directory,
            **AS_NOBODY,
        )
        super().__init__(directory, ["postgres", "-D", "data", "-h", self.address, "-k", ""], **AS_NOBODY)

    def start(self):
        super().start()
        wait_until(lambda: subprocess.call(["pg_isready", "-qh", self.address]) == 0, "PostgreSQL is up")
        return self

    def stop(self, how=signal.SIGQUIT):
        """By default it stops as in a crash, and recovers from its log at the next start."""
        return super().stop(how)

    def column(self, query):
        return run("psql", "-XAtc", query, self.url).split()


class Api(ThreadingHTTPServer):
    """Counts the writes to each id. Requests for `held` wait until `release` is set."""

    DOCUMENT = (Path(__file__).parents[2] / "cli/tests/e2e/harness/api.yaml").read_text()
    request_queue_size = 1024

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ApiHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.written, self.held, self.release = [], [], threading.Event()
        self.replies = {}
        """By id: a media type and a body, in place of the usual ones."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def writes(self):
        return Counter(self.written.copy())

    def handle_error(self, request, client_address):
        """Its clients are killed on purpose."""

    def __exit__(self, *_):
        self.release.set()
        self.shutdown()
        self.server_close()


class ApiHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        thing = self.path.rpartition("/")[2]
        if thing == "held":
            self.server.held.append(thing)
            self.server.release.wait(PATIENCE)
        usual = "application/json", json.dumps({"thing": thing}).encode()
        media_type, body = self.server.replies.get(thing, usual)
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_PUT(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.written.append(self.path.rpartition("/")[2])
        self.do_GET()

    def log_message(self, *_):
        pass
