"""A running server with its database, for the benchmark of scale, and what a piece of work costs them."""

import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import httpx2

import grants
from api import Api
from directory import SHARED_CLIENT
from gateways import PASSWORD, USER, Database, Gateway
from processes import START_TIMEOUT_SECONDS, Sandbox, children_cpu_seconds, cpu_seconds, free_port, megabytes

Store = Callable[[Sandbox, Api, str], Gateway]
"""Starts Doorward on one kind of database, with more lines in its configuration."""
READERS = {"operator": USER, "default": "admin@example.com", "small": "small-admin@example.com"}
"""An operator, and the admin of each workspace."""


@dataclass(frozen=True)
class Cost:
    milliseconds: float
    megabytes: float


class Deployment:
    def __init__(self, sandbox: Sandbox, store: Store, api: Api, config: str = "") -> None:
        self.sandbox, self.gateway = sandbox, store(sandbox, api, config)
        assert self.gateway.database
        self.database: Database = self.gateway.database
        self.turn = 0
        """Counts the runs of all cases, for those that need a new name each time."""
        self.command_megabytes = 0.0
        self.run(f"user set {USER} --operator")
        self.run("workspace add small")
        for workspace in ("default", "small"):
            self.run(f"user add {READERS[workspace]} --workspace {workspace} --role admin --password-stdin")
        self.run(f"client add Shared --id {SHARED_CLIENT} --redirect-uri https://app.example.com/callback")
        self.clients = {reader: self.client(email) for reader, email in READERS.items()}

    def client(self, email: str) -> tuple[httpx2.Client, dict[str, str]]:
        """A browser that is signed in, and the header of an admin token."""
        token = self.run(f"token create --user {email} --scope admin")
        browser = self.sandbox.enter_context(grants.signed_in(self.gateway, email))
        return browser, {"authorization": f"Bearer {token}"}

    def run(self, arguments: str) -> str:
        peak = self.sandbox.directory / "peak"
        timed = ["/usr/bin/time", "--format=%M", f"--output={peak}", os.environ["DOORWARD_BIN"]]
        output = self.sandbox.run(*timed, *arguments.split(), stdin=PASSWORD)
        self.command_megabytes = int(peak.read_text()) * 1024 / 1e6
        return output

    def get(self, reader: str, path: str, expected: str) -> None:
        """Reads the whole reply without keeping it, and fails unless `expected` is in it."""
        browser, bearer = self.clients[reader]
        with browser.stream("GET", path, headers=bearer if path.startswith("/admin/api") else {}) as response:
            found = sum(expected in part for part in response.raise_for_status().iter_text(1 << 20))
        if not found:
            raise SystemExit(f"{path} does not have {expected!r}.")

    def start_another(self, then: Callable[[Gateway], object], *options: str) -> None:
        """Runs a second server for as long as `then` takes."""
        with Sandbox() as sandbox:
            sandbox.directory, port = self.sandbox.directory, free_port()
            serve = [os.environ["DOORWARD_BIN"], *options, "serve", f"--listen=127.0.0.1:{port}"]
            pids = [sandbox.serve(port, *serve)]
            then(replace(self.gateway, url=f"http://127.0.0.1:{port}", pids=pids))
            self.command_megabytes = megabytes(pids, "VmHWM")

    def reload(self) -> None:
        log = self.sandbox.directory / f"{httpx2.URL(self.gateway.url).port}.log"
        before, deadline = log.read_text().count("reloaded"), time.monotonic() + START_TIMEOUT_SECONDS
        os.kill(self.gateway.pids[0], signal.SIGHUP)
        while log.read_text().count("reloaded") == before:
            if time.monotonic() > deadline:
                raise SystemExit(f"The server did not reload:\n{log.read_text()}")
            time.sleep(0.01)

    def cost(self, work: Callable[["Deployment"], object]) -> Cost:
        """The CPU time of the server, the database and any command, and the memory that the work took."""
        self.turn, self.command_megabytes = self.turn + 1, 0
        server = self.gateway.pids
        # Resets the peak to what the process holds now.
        Path(f"/proc/{server[0]}/clear_refs").write_text("5")
        held, began = megabytes(server, "VmRSS"), self.cpu_seconds()
        work(self)
        milliseconds = (self.cpu_seconds() - began) * 1000
        return Cost(milliseconds, self.command_megabytes or max(megabytes(server, "VmHWM") - held, 0))

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.gateway.pids + self.database.pids) + children_cpu_seconds()
