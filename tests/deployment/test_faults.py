"""Two replicas of each role under load, while their parts fail."""

import json
import secrets
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster import Cluster
from machine import new_address, status_of, wait_until
from traffic import READ, WRITE, Client, Load

RECOVERY_SECONDS = 5


def assert_recovers(load, what):
    seconds = load.seconds_until_steady()
    print(f"{what}: steady after {seconds:.1f} s")
    assert seconds < RECOVERY_SECONDS, what


def is_told_to_retry(reply):
    return reply.status == 503 and int(reply.headers["Retry-After"]) > 0


def is_refused_for_lack_of_audit(reply):
    return '"isError":true' in reply.text and "Retry" in reply.text


def assert_outage(load, is_expected):
    # An edge trusts its cached tokens for up to a second.
    time.sleep(1)
    for call in load.next_calls(8):
        assert is_expected(call.reply), call
        assert call.id not in load.cluster.api.writes()
        assert '"thing"' not in call.reply.text.replace("\\", "")


def test_killing_each_role_and_then_postgres_loses_nothing(cluster, postgres):
    while_down = {
        "edge": None,
        "tokens": is_told_to_retry,
        "tools": is_told_to_retry,
        "audit": is_refused_for_lack_of_audit,
    }
    with Load(cluster) as load:
        load.seconds_until_steady()
        for role, is_expected in while_down.items():
            first, second = cluster.pods[role]
            first.stop()
            assert_recovers(load, f"one {role} killed")
            second.stop()
            if is_expected:
                assert_outage(load, is_expected)
            first.start()
            assert_recovers(load, f"both of {role} killed, one started")
            second.start().wait_until_ready()

        postgres.stop()
        assert_outage(load, lambda reply: is_told_to_retry(reply) or is_refused_for_lack_of_audit(reply))
        wait_until(lambda: not any(pod.is_ready() for pod in cluster.all_pods), "no pod is ready")
        assert all(status_of(pod.address, pod.liveness) == 200 for pod in cluster.all_pods)
        postgres.start()
        assert_recovers(load, "PostgreSQL restarted")
    load.check_nothing_is_lost_or_doubled(postgres)


def test_a_frozen_replica_is_passed_over(cluster, postgres):
    with Load(cluster) as load:
        for role in ["tokens", "tools", "audit"]:
            load.seconds_until_steady()
            frozen = cluster.pods[role][0].process
            frozen.send_signal(signal.SIGSTOP)
            started = time.monotonic()
            time.sleep(RECOVERY_SECONDS)
            assert all(call.succeeded for call in load.next_calls(200)), role
            failed = [call for call in load.calls if call.started > started and not call.succeeded]
            print(f"one {role} frozen: {len(failed)} calls failed")
            assert role == "tools" or not failed, failed[0]
            frozen.send_signal(signal.SIGCONT)
    load.check_nothing_is_lost_or_doubled(postgres)


def test_a_rolling_restart_fails_no_request(cluster, postgres):
    with Load(cluster) as load:
        for pod in cluster.all_pods * 2:
            load.next_calls(50)
            assert pod.stop(signal.SIGTERM) == 0
            pod.start().wait_until_ready()
        load.next_calls(50)
    assert [call for call in load.calls if not call.succeeded] == []
    load.check_nothing_is_lost_or_doubled(postgres)
    assert postgres.column("SELECT DISTINCT outcome FROM audit_records WHERE event = 'tool.call'") == ["ok"]


def test_roles_that_start_before_the_database_wait_for_it(tmp_path, postgres):
    postgres.stop()
    with Cluster(tmp_path, postgres.url) as cluster:
        for pod in cluster.all_pods:
            wait_until(lambda pod=pod: status_of(pod.address, pod.liveness) == 200, "it is alive")
            assert not pod.is_ready()
        assert cluster.pods["audit"][1].stop(signal.SIGTERM) == 0
        cluster.pods["audit"][1].start()
        postgres.start()
        cluster.ready()
        assert Client(cluster.edges, cluster.token).call(WRITE).has_data


def test_a_revocation_holds_on_every_edge_within_a_second(cluster):
    with Load(cluster):
        for _ in range(5):
            token = cluster.new_token()
            clients = [Client([edge], token) for edge in cluster.edges]
            assert all(client.call(READ).has_data for client in clients)
            cluster.admin("token", "revoke", token)
            time.sleep(1)
            assert [client.call(READ).status for client in clients] == [401, 401]


def test_a_session_is_opened_used_and_ended_on_any_edge(cluster):
    first, second = (Client([edge], cluster.token) for edge in cluster.edges)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    session = first.send("initialize", hello).headers["Mcp-Session-Id"]
    headers = {"Mcp-Session-Id": session, "MCP-Protocol-Version": "2025-11-25"}
    call = {"name": READ, "arguments": {"id": "1"}}
    assert all(client.send("tools/call", call, headers).has_data for client in (second, first))
    assert second.send("", {}, headers, "DELETE").status == 204
    time.sleep(1)
    assert first.send("tools/call", call, headers).status == 404


@pytest.mark.parametrize("part", ["upstream", "collector", "limiter"])
def test_calls_go_on_without(part, tmp_path, postgres):
    nowhere = f"http://{new_address()}:4317"
    config = f'[sources.gone]\nopenapi = "api.yaml"\nprefix = "gone"\nbase_url = "{nowhere}"'
    values = {
        "upstream": {"config": config},
        "limiter": {"callers": {"edge": {"methods": {"tokens": ["TokenService"]}}}},
        "collector": {"defaults": {"env": [{"name": "OTEL_EXPORTER_OTLP_ENDPOINT", "value": nowhere}]}},
    }
    with Cluster(tmp_path, postgres.url, **values[part]) as cluster, Load(cluster.ready()) as load:
        if part == "upstream":
            reply = Client(cluster.edges, cluster.token).call(f"gone_{READ}")
            assert json.loads(reply.text)["result"]["isError"]
        time.sleep(6)
    assert load.calls
    assert [call for call in load.calls if not call.succeeded] == []


def test_past_capacity_the_edge_answers_503_and_its_memory_stays_flat(tmp_path, postgres):
    capacity = 16
    config = f"timeout = '80s'\n[server]\nmax_requests = {capacity}"
    with Cluster(tmp_path, postgres.url, config) as cluster, ThreadPoolExecutor(capacity + 32) as pool:
        edge = cluster.ready().pods["edge"][0]

        def client():
            return Client([edge.address], cluster.token)

        def flood(_):
            flooder, thing = client(), secrets.token_hex(8_000)
            assert all(is_told_to_retry(flooder.call(WRITE, thing)) for _ in range(100))

        held = [pool.submit(client().call, READ, "held") for _ in range(capacity)]
        wait_until(lambda: len(cluster.api.held) == capacity, "the edge is full")
        megabytes = []
        for _ in range(5):
            list(pool.map(flood, range(32)))
            megabytes.append(round(edge.megabytes()))
        print(f"edge memory after each 3,200 refused calls of 16 KB: {megabytes} MB")
        assert megabytes[-1] < megabytes[0] + 20
        assert status_of(edge.address, edge.liveness) == 200
        cluster.api.release.set()
        assert all(call.result().has_data for call in held)
        assert client().call(READ).has_data
        assert not cluster.api.writes()
