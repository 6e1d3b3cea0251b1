"""The roles behind whichever PgBouncer is installed."""

import os
import re
import signal
import subprocess
import time

import pytest

from cluster import Cluster
from machine import AS_NOBODY, Program, listens, new_address, run, wait_until
from traffic import Load


@pytest.fixture(params=["session", "transaction"])
def url(request, postgres):
    mode = request.param
    version = tuple(map(int, re.search(r"(\d+)\.(\d+)", run("pgbouncer", "--version")).groups()))
    if mode == "transaction" and version < (1, 21):
        pytest.skip("transaction mode needs PgBouncer 1.21 or later")
    address = new_address()
    settings = [
        "[databases]",
        f"postgres = host={postgres.address} user=postgres",
        "[pgbouncer]",
        f"listen_addr = {address}",
        "unix_socket_dir =",
        "auth_type = any",
        f"pool_mode = {mode}",
        # With far fewer server connections than clients, a client keeps changing which one it has.
        "default_pool_size = 3\nmax_prepared_statements = 200"
        if mode == "transaction"
        else "default_pool_size = 80",
    ]
    (postgres.directory / "pgbouncer.ini").write_text("\n".join(settings))
    with Program(postgres.directory, ["pgbouncer", "pgbouncer.ini"], **AS_NOBODY):
        wait_until(lambda: listens(address, 6432), "PgBouncer listens")
        yield f"postgres://postgres@{address}:6432/postgres"


def test_the_roles_work_behind_pgbouncer(url, tmp_path, postgres):
    with Cluster(tmp_path, url) as cluster, Load(cluster.ready()) as load:
        load.next_calls(1000)
    assert [call for call in load.calls if not call.succeeded] == []
    load.check_nothing_is_lost_or_doubled(postgres)


def test_a_process_that_freezes_while_it_revokes_holds_nobody_up(url, tmp_path, postgres):
    env = {"DOORWARD_DATABASE__URL": url, "DOORWARD_SECRETS__KEY": "k" * 32}
    doorward = os.environ["DOORWARD_BIN"]

    def admin(*args):
        return run(doorward, *args, cwd=tmp_path, env=env)

    def activity(condition):
        return postgres.column(f"SELECT pid FROM pg_stat_activity WHERE {condition}")

    admin("user", "add", "editor@example.com")
    first, second = (admin("token", "create", "--user", "editor@example.com") for _ in range(2))
    # The process is frozen while it waits for this lock, and so gets the lock while frozen.
    with subprocess.Popen(["psql", "-Xq", postgres.url], stdin=subprocess.PIPE, text=True) as holder:
        print("BEGIN; SELECT FROM revocation_counter FOR UPDATE;", file=holder.stdin, flush=True)
        wait_until(
            lambda: activity("state = 'idle in transaction' AND backend_xid IS NOT NULL"), "it is held"
        )
        with Program(tmp_path, [doorward, "token", "revoke", first], env=env) as frozen:
            wait_until(lambda: activity("wait_event_type = 'Lock'"), "the process waits")
            frozen.process.send_signal(signal.SIGSTOP)
            holder.communicate("COMMIT;")
            started = time.monotonic()
            admin("token", "revoke", second)
            print(f"the next revocation took {time.monotonic() - started:.1f} s")
            assert 1 < time.monotonic() - started < 5
    assert run("psql", "-XAtc", "SHOW statement_timeout", url) == "0"
