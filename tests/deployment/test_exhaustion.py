"""One caller tries to use up one process, under default settings, while another makes small calls."""

import json
import os
import re
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from machine import PATIENCE, Api, Program, new_address, run, status_of, wait_until
from traffic import READ, WRITE, Client

MIB = 1 << 20


def rows(mebibytes):
    """They are random, since stored results are compressed."""
    texts = (os.urandom(500).hex() for _ in range(mebibytes * MIB // 1014))
    return "application/json", json.dumps([{"text": text} for text in texts]).encode()


class Server(Program):
    def __init__(self, directory, api):
        self.address, self.api = new_address(), api
        (directory / "api.yaml").write_text(Api.DOCUMENT)
        config = f'[sources.api]\nopenapi = "api.yaml"\nbase_url = "{api.url}"'
        (directory / "doorward.toml").write_text(config)
        env = {"DOORWARD_SERVER__LISTEN": f"{self.address}:8080", "TOKIO_WORKER_THREADS": "7"}
        super().__init__(directory, [os.environ["DOORWARD_BIN"], "serve"], env=env)
        self.heavy, self.light = self.person("heavy@example.com"), self.person("light@example.com")

    def admin(self, *args):
        return run(self.command[0], *args, cwd=self.directory)

    def person(self, email):
        self.admin("user", "add", email)
        return self.admin("token", "create", "--user", email, "--scope", "mcp:write")

    def flood(self, count, *args, **arguments):
        def call(_):
            with suppress(OSError):
                return Client([self.address], self.heavy).call(*args, **arguments)

        with ThreadPoolExecutor(count) as pool:
            return [reply for reply in pool.map(call, range(count)) if reply]

    def begin(self, stack, body, length, token=None, target="POST /mcp"):
        """Sends a request, and leaves the connection open and unread."""
        connection = stack.enter_context(socket.create_connection((self.address, 8080), timeout=10))
        head = f"{target} HTTP/1.1\r\nHost: {self.address}:8080\r\nContent-Length: {length}\r\n"
        head += f"Authorization: Bearer {token}\r\n" if token else ""
        with suppress(OSError):
            connection.sendall(f"{head}\r\n".encode() + body)
        return connection

    def peak_mebibytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) // 1024


@contextmanager
def watched(directory):
    """A server whose memory must stay bounded, and whose other person must be served throughout."""
    calls, done = [], threading.Event()

    def make_small_calls():
        client = Client([server.address], server.light)
        while not done.wait(0.5):
            started = time.monotonic()
            calls.append(None)
            calls[-1] = client.call(READ), time.monotonic() - started

    with Api() as api, Server(directory, api) as server:
        wait_until(lambda: status_of(server.address, "/readyz") == 200, "the server is ready")
        bystander = threading.Thread(target=make_small_calls)
        bystander.start()
        try:
            yield server
            time.sleep(1)
        finally:
            done.set()
            bystander.join()
        assert all(call and call[0].has_data for call in calls), calls
        slowest = max(seconds for _, seconds in calls)
        print(f"peak {server.peak_mebibytes()} MiB; the slowest small call took {slowest:.2f} s")
        assert server.peak_mebibytes() < 512
        assert slowest < 1


def answered(replies):
    count = sum(reply.status == 200 and '"isError":true' not in reply.text for reply in replies)
    print(f"{count} of {len(replies)} large calls were answered")
    return count


def test_bodies_that_stop_one_byte_short(tmp_path):
    with watched(tmp_path) as server, ExitStack() as stack:
        for _ in range(64):
            server.begin(stack, b" " * (4 * MIB - 1), 4 * MIB)
        assert Client([server.address], server.heavy).call(WRITE, count=1).has_data
        assert Client([server.address], server.heavy).call(READ, "a" * 30_000).status == 200


def test_many_large_replies_at_once(tmp_path):
    with watched(tmp_path) as server:
        server.api.replies["large"] = rows(15)
        assert answered(server.flood(50, READ, "large"))


@pytest.mark.parametrize(
    ("count", "item", "repeats"),
    [(50, "a", 4 * MIB - 1000), (20, [[0]], 400_000), (20, [[0]], 800_000)],
    ids=["one long string", "many small values", "too many small values"],
)
def test_many_large_calls_at_once(count, item, repeats, tmp_path):
    # Encoded once, since Python would hold up the small calls while it did that.
    params = {"name": WRITE, "arguments": {"id": "a", "text": item * repeats}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()

    def status(_):
        connection = server.begin(stack, body, len(body), server.heavy)
        connection.settimeout(PATIENCE)
        return int(connection.recv(100).split()[1])

    with watched(tmp_path) as server, ExitStack() as stack, ThreadPoolExecutor(count) as pool:
        assert {200} <= set(pool.map(status, range(count))) <= {200, 503}


def test_large_ids_whose_echoes_nobody_reads(tmp_path):
    body = json.dumps({"jsonrpc": "2.0", "id": "a" * (4 * MIB - 100), "method": "ping"}).encode()
    with watched(tmp_path) as server, ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: server.begin(stack, body, len(body), server.heavy), range(60)))


def test_images_one_after_another(tmp_path):
    """Each of SQLite's connections gets to store one."""
    with watched(tmp_path) as server:
        server.api.replies["image"] = "image/png", b"\x89PNG\r\n\x1a\n" + os.urandom(15 * MIB)
        assert answered([server.flood(1, READ, "image")[0] for _ in range(30)]) == 30
        assert server.peak_mebibytes() < 384


@pytest.mark.parametrize("kind", ["result", "download"])
def test_images_that_nobody_reads(kind, tmp_path):
    params = {"name": READ, "arguments": {"id": "image"}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
    with watched(tmp_path) as server, ExitStack() as stack:
        server.api.replies["image"] = "image/png", b"\x89PNG\r\n\x1a\n" + os.urandom(15 * MIB)
        [link] = re.findall(r"/files/\w+", server.flood(1, READ, "image")[0].text)
        body, target = (body, "POST /mcp") if kind == "result" else (b"", f"GET {link}")
        for _ in range(59):
            server.begin(stack, body, len(body), server.heavy, target)
        time.sleep(45)
        # The readers have been dropped, and their share is free again.
        assert answered(server.flood(1, READ, "image"))


@pytest.fixture
def small_volume(tmp_path):
    mounted = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=512m", "tmpfs", tmp_path], capture_output=True
    )
    if mounted.returncode:
        pytest.skip("it needs the right to mount a tmpfs")
    yield tmp_path
    run("umount", tmp_path)


def test_stored_results_keep_to_their_cap_and_give_way_on_a_full_disk(small_volume):
    def stored():
        return sum(file.stat().st_size for file in (small_volume / ".doorward").iterdir()) // MIB

    with watched(small_volume) as server:
        server.api.replies["large"] = rows(6)
        assert answered(server.flood(50, READ, "large"))
        # A slow machine answers too few of those to fill the cap.
        wait_until(lambda: server.flood(1, READ, "large") and stored() > 96, "much is stored")
        time.sleep(3)
        before = stored()
        # With the write-ahead log, and free pages that are kept for new rows.
        assert 64 < before <= 128 + 16 + 8

        disk = os.statvfs(small_volume)
        (small_volume / "filler").write_bytes(bytes(disk.f_bavail * disk.f_frsize - 16 * MIB))
        wait_until(lambda: stored() < before - 48, "stored results have given their space back")
        print(f"the database took {before} MiB, and {stored()} MiB once the disk was nearly full")
        server.admin("token", "revoke", server.heavy)
