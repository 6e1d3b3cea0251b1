"""An MCP client, and a steady load of reads and writes that remembers what became of each."""

import itertools
import json
import secrets
import threading
import time
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPMessage

from machine import PATIENCE, wait_until

READ, WRITE = "get_thing", "put_thing"


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    text: str

    @property
    def has_data(self):
        return self.status == 200 and "structuredContent" in self.text and '"isError":true' not in self.text


class Client:
    """Keeps one connection. Like a load balancer, it tries the next edge only if it cannot connect."""

    def __init__(self, edges, token):
        self.edges, self.token, self.connection = itertools.cycle(edges), token, None

    def connect(self):
        for edge in itertools.islice(self.edges, 2):
            self.connection = HTTPConnection(edge, 8080, timeout=PATIENCE)
            try:
                return self.connection.connect()
            except ConnectionRefusedError:
                continue
        raise ConnectionRefusedError

    def send(self, method, params, headers=None, verb="POST"):
        if not (self.connection and self.connection.sock):
            self.connect()
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        usual = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        try:
            self.connection.request(verb, "/mcp", body, usual | (headers or {}))
            response = self.connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())
        except (OSError, HTTPException):
            self.connection.close()
            raise

    def call(self, tool, thing=None, trace_id=None, **arguments):
        headers = {
            "MCP-Protocol-Version": "2026-07-28",
            "Mcp-Method": "tools/call",
            "Mcp-Name": tool,
            "traceparent": f"00-{trace_id or secrets.token_hex(16)}-{secrets.token_hex(8)}-01",
        }
        meta = {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        arguments |= {"id": thing or secrets.token_hex(16)}
        return self.send("tools/call", {"name": tool, "arguments": arguments, "_meta": meta}, headers)


@dataclass
class Call:
    tool: str
    id: str
    """Of both the thing and the trace, which ties the call to the API's log and to its audit row."""
    started: float
    reply: Reply | None

    @property
    def succeeded(self):
        return self.reply is not None and self.reply.has_data


class Load:
    CLIENTS = 8

    def __init__(self, cluster):
        self.cluster, self.calls, self.done = cluster, [], threading.Event()
        self.threads = [threading.Thread(target=self.work, args=[n]) for n in range(self.CLIENTS)]

    def work(self, number):
        client = Client(self.cluster.edges[:: 1 if number % 2 else -1], self.cluster.token)
        for tool in itertools.cycle([READ, WRITE]):
            call = Call(tool, secrets.token_hex(16), time.monotonic(), None)
            try:
                call.reply = client.call(tool, call.id, call.id)
            except (OSError, HTTPException):
                time.sleep(0.05)
            self.calls.append(call)
            if self.done.wait(0.005):
                return

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        for thread in self.threads:
            thread.join()

    def next_calls(self, count):
        """The first calls that start from now on."""
        now, known = time.monotonic(), len(self.calls)

        def later():
            return [call for call in self.calls[known:] if call.started > now]

        wait_until(lambda: len(later()) >= count, "more calls have ended")
        return later()

    def seconds_until_steady(self):
        """Until the start of a run of calls that all succeed."""
        now = time.monotonic()
        while True:
            calls = self.next_calls(50)
            if all(call.succeeded for call in calls):
                return min(call.started for call in calls) - now
            assert time.monotonic() - now < PATIENCE, [call for call in calls if not call.succeeded][-1]

    def check_nothing_is_lost_or_doubled(self, postgres):
        audited = postgres.column("SELECT trace_id FROM audit_records WHERE event = 'tool.call'")
        writes, answered = self.cluster.api.writes(), [call for call in self.calls if call.succeeded]
        assert len(audited) == len(set(audited)), "a call has two rows"
        assert {call.id for call in answered} <= set(audited), "an answered call has no row"
        assert set(writes) <= set(audited), "a write started without its row"
        assert set(writes.values()) == {1}, "a write was sent twice"
        assert all(call.id in writes for call in answered if call.tool == WRITE)
        refused = [call for call in self.calls if call.reply and "nothing was" in call.reply.text]
        assert not any(call.id in writes for call in refused), "a write was made after all"
        assert not any(call.reply and call.reply.status == 401 for call in self.calls)
        print(f"{len(self.calls)} calls, {len(answered)} answered with data, {len(writes)} writes")
