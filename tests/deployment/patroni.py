"""Two PostgreSQL servers under Patroni, with synchronous replication, and its etcd."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from machine import AS_NOBODY, Program, new_address, run, wait_until


class Member(Program):
    def __init__(self, directory, etcd):
        directory.mkdir()
        self.address, self.name = new_address(), directory.name
        self.url = f"postgres://postgres@{self.address}/postgres?connect_timeout=2"
        # Patroni's shortest lease is 20 seconds.
        cluster = {"ttl": 20, "loop_wait": 2, "retry_timeout": 5, "synchronous_mode": True}
        settings = {
            "scope": "doorward",
            "name": self.name,
            "etcd3": {"host": etcd},
            "restapi": {"listen": f"{self.address}:8008", "connect_address": f"{self.address}:8008"},
            "watchdog": {"mode": "off"},
            "bootstrap": {
                "dcs": cluster | {"postgresql": {"use_pg_rewind": True}},
                "initdb": [{"encoding": "UTF8"}, {"auth": "trust"}, "no-sync"],
            },
            "postgresql": {
                "listen": f"{self.address}:5432",
                "connect_address": f"{self.address}:5432",
                "data_dir": str(directory / "data"),
                "pgpass": str(directory / "pgpass"),
                "parameters": {"unix_socket_directories": ""},
                "authentication": {name: {"username": "postgres"} for name in ["superuser", "replication"]},
            },
        }
        (directory / "patroni.yaml").write_text(json.dumps(settings))
        if AS_NOBODY:
            shutil.chown(directory, **AS_NOBODY)
        super().__init__(directory, ["patroni", "patroni.yaml"], **AS_NOBODY)

    def answers(self, query):
        result = subprocess.run(["psql", "-XAtc", query, self.url], text=True, capture_output=True)
        return result.stdout.strip() == "t"

    def is_primary(self):
        return self.answers("SELECT NOT pg_is_in_recovery()")

    def column(self, query):
        return run("psql", "-XAtc", query, self.url).split()

    def signal_all(self, how):
        """Patroni, its PostgreSQL and that one's children, as when the whole machine stops."""
        pids = [self.process.pid]
        with suppress(FileNotFoundError):
            postmaster = int((self.directory / "data/postmaster.pid").read_text().split()[0])
            os.kill(postmaster, signal.SIGSTOP)
            pids += map(int, Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split())
            pids.append(postmaster)
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, how)

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.signal_all(signal.SIGKILL)
            self.process.wait()


class Patroni(ExitStack):
    def __init__(self, directory):
        super().__init__()
        directory.chmod(0o755)
        address = new_address()
        store, peers = f"http://{address}:2379", f"http://{address}:2380"
        etcd = ["etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
        etcd += [f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"]
        with ExitStack() as started:
            started.enter_context(Program(directory, [*etcd, f"--initial-cluster=default={peers}"]))
            self.primary = started.enter_context(Member(directory / "first", f"{address}:2379"))
            wait_until(self.primary.is_primary, "the first server leads")
            self.standby = started.enter_context(Member(directory / "second", f"{address}:2379"))
            is_synchronous = "SELECT sync_state = 'sync' FROM pg_stat_replication"
            wait_until(lambda: self.primary.answers(is_synchronous), "the second is its synchronous standby")
            self.push(started.pop_all())
        self.url = f"postgres://postgres@{self.primary.address},{self.standby.address}/postgres"

    def switch_over(self):
        """The old primary comes back as a standby, which is read-only."""
        choice = ["--master", self.primary.name, "--candidate", self.standby.name]
        run("patronictl", "-c", self.primary.directory / "patroni.yaml", "switchover", "--force", *choice)
