"""Servers on loopback, and what they cost according to /proc."""

import os
import re
import resource
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

START_TIMEOUT_SECONDS = 120


class Sandbox(ExitStack):
    """A temporary folder and the programs run in it. Leaving the `with` block removes them all."""

    def __init__(self) -> None:
        super().__init__()
        self.directory = Path(self.enter_context(TemporaryDirectory(prefix="doorward-bench-")))
        # No personal setting, proxy or telemetry endpoint reaches what is measured.
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.directory)}
        self.last_start = time.monotonic()

    def run(self, *command: str, stdin: str = "") -> str:
        result = subprocess.run(
            command, cwd=self.directory, env=self.env, input=stdin, text=True, capture_output=True
        )
        if result.returncode != 0:
            raise SystemExit(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
        return result.stdout.strip()

    def serve(self, port: int, *command: str) -> int:
        """Starts a server, waits until it listens on `port`, and returns its process id."""
        log = self.directory / f"{port}.log"
        self.last_start = time.monotonic()
        with log.open("wb") as output:
            server = subprocess.Popen(command, cwd=self.directory, env=self.env, stdout=output, stderr=output)
        self.enter_context(server)
        self.callback(server.kill)
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return server.pid
            time.sleep(0.005)
        raise SystemExit(f"{command[0]} did not start:\n{log.read_text()}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def cpu_seconds(pids: Sequence[int]) -> float:
    """User and system time of every thread and child process, finished ones included."""
    seconds = 0.0
    for process in [*pids, *children(pids)]:
        with suppress(OSError):
            # The clock that clock_getcpuclockid(3) names. It counts nanoseconds, where /proc counts 10 ms.
            own = time.clock_gettime(~process << 3 | 2)
            seconds += own + sum(map(int, stat(process)[13:15])) / os.sysconf("SC_CLK_TCK")
    return seconds


def children_cpu_seconds() -> float:
    """Of the programs that this one has run to their end."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def children(pids: Sequence[int]) -> list[int]:
    """Whichever thread started them."""
    found: list[int] = []
    for pid in pids:
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            with suppress(FileNotFoundError, ProcessLookupError):
                found += map(int, listing.read_text().split())
    return found


def parent(pid: int) -> int:
    return int(stat(pid)[1])


def stat(pid: int) -> list[str]:
    """The fields that follow the command's name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def megabytes(pids: Sequence[int], field: str) -> float:
    """`field` is `VmRSS` for the resident size now, or `VmHWM` for its peak."""
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
    return sum(map(int, re.findall(rf"{field}:\s+(\d+) kB", statuses))) * 1024 / 1e6


def wait_until_idle(pids: Sequence[int]) -> None:
    """Lets requests that one run abandoned finish, so that they do not disturb the next."""
    for _ in range(600):
        before = cpu_seconds(pids)
        time.sleep(0.2)
        if cpu_seconds(pids) - before < 0.025:
            return
    raise SystemExit("The server stays busy with no load.")
