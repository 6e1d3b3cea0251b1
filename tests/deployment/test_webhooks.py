"""A webhook for all events under load, while its receiver and the replicas that feed it are killed."""

import base64
import json
import secrets
import sys
from pathlib import Path

from cluster import Cluster
from machine import Program, listens, new_address, wait_until
from traffic import Load


def test_every_row_arrives_verified_and_in_order(tmp_path, postgres):
    address, secret = new_address(), "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    receiver = Program(tmp_path, [sys.executable, Path(__file__).with_name("receiver.py"), address, secret])
    config = f'[webhooks.siem]\nurl = "http://{address}:8080"\nsecret = "{secret}"\nbatch_size = 10'

    def received():
        lines = (tmp_path / "received.jsonl").read_text().splitlines(keepends=True)
        rows = [row for line in lines if line.endswith("\n") for row in json.loads(line)["events"]]
        return list(dict.fromkeys(f"{row['id']}/{row['outcome']}" for row in rows))

    def more_arrive():
        known = len(received())
        wait_until(lambda: len(received()) > known, "more rows arrive")

    with receiver, Cluster(tmp_path, postgres.url, config) as cluster:
        wait_until(lambda: listens(address, 8080), "the receiver listens")
        with Load(cluster.ready()) as load:
            for pod in cluster.pods["audit"]:
                more_arrive()
                pod.stop()
                more_arrive()
                receiver.stop()
                load.next_calls(50)
                pod.start().wait_until_ready()
                receiver.start()
        query = "SELECT id || '/' || outcome FROM audit_records ORDER BY position"
        wait_until(lambda: set(postgres.column(query)) <= set(received()), "every row has arrived")
        rows, arrived = postgres.column(query), received()

    stored = set(rows)
    assert [row for row in arrived if row in stored] == rows
    assert all(row.endswith("/unknown") for row in set(arrived) - stored)
    assert "not verified" not in (tmp_path / "log").read_text()
    print(f"{len(rows)} rows arrived")
