"""The roles behind whichever PgBouncer is installed."""

import re

import pytest

from cluster import Cluster
from machine import AS_NOBODY, Program, listens, new_address, run, wait_until
from traffic import Load


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_the_roles_work_behind_pgbouncer(mode, tmp_path, postgres):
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
        url = f"postgres://postgres@{address}:6432/postgres"
        with Cluster(tmp_path, url) as cluster, Load(cluster.ready()) as load:
            load.next_calls(1000)
    assert [call for call in load.calls if not call.succeeded] == []
    load.check_nothing_is_lost_or_doubled(postgres)
