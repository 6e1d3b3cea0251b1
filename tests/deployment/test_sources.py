"""Servers that others wrote, behind one endpoint: etcd, grpcio, and the official MCP SDK."""

import base64
import json
import os
import re
import shutil
import sys
import zlib
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from machine import PATIENCE, Program, free_port, listens, new_address, run, wait_until

EXAMPLE = Path(__file__).parents[2] / "examples/own-tools"
DOORWARD = os.environ["DOORWARD_BIN"]
ETCD = """
[sources.etcd]
grpc = "{url}"
descriptor_set = "etcd.binpb"
reads = ["KV_Range"]
exclude = ["Auth_*"]
stream.max_messages = 1
[tools.KV_Range]
redact = ["header"]
"""

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def etcd_descriptors():
    """This etcd has no reflection, but its binary holds its descriptors, gzipped and without folders."""
    binary, files = memoryview(Path(shutil.which("etcd")).read_bytes()), []
    for start in re.finditer(rb"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\xff", binary):
        with suppress(zlib.error, DecodeError):
            packed = binary[start.start() : start.start() + 100_000]
            files.append(FileDescriptorProto.FromString(zlib.decompressobj(31).decompress(packed)))
    files = [file for file in files if file.name in ("rpc.proto", "kv.proto", "auth.proto")]
    for file in files:
        file.dependency[:] = [Path(name).name for name in file.dependency]
    return FileDescriptorSet(file=files).SerializeToString()


def b64(text):
    return base64.b64encode(text.encode()).decode()


class Site(ExitStack):
    """The example's servers and etcd, behind Doorward."""

    def start(self, directory):
        shutil.copytree(EXAMPLE, directory, dirs_exist_ok=True)
        self.directory, self.store, front = directory, new_address(), new_address()
        shipping, words = free_port(), free_port()
        clients, peers = f"http://{self.store}:2379", f"http://{self.store}:2380"
        etcd = ["etcd", f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"]
        etcd += [f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"]
        self.etcd = self.enter_context(Program(directory, [*etcd, f"--initial-cluster=default={peers}"]))
        self.enter_context(Program(directory, [sys.executable, "shipping.py", str(shipping)]))
        self.enter_context(Program(directory, [sys.executable, "words.py", str(words)]))

        config = (EXAMPLE / "doorward.toml").read_text()
        config = config.replace(":9001", f":{shipping}").replace(":9002", f":{words}")
        (directory / "doorward.toml").write_text(config + ETCD.format(url=clients))
        (directory / "etcd.binpb").write_bytes(etcd_descriptors())
        self.doorward("user", "add", "editor@example.com")
        token = self.doorward("token", "create", "--user", "editor@example.com", "--scope", "mcp:write")
        self.url, self.headers = f"http://{front}:8080/mcp", {"authorization": f"Bearer {token}"}
        for server in [(self.store, 2379), ("127.0.0.1", shipping), ("127.0.0.1", words)]:
            wait_until(lambda server=server: listens(*server), f"{server} listens")
        self.enter_context(Program(directory, [DOORWARD, "serve", f"--listen={front}:8080"]))
        wait_until(lambda: listens(front, 8080), "Doorward listens")

    def doorward(self, *arguments):
        return run(DOORWARD, *arguments, cwd=self.directory)


@pytest.fixture
def site(tmp_path):
    with Site() as site:
        site.start(tmp_path)
        yield site


async def test_etcd_and_an_sdks_server_are_served_at_one_endpoint(site):
    async with (
        httpx2.AsyncClient(headers=site.headers, timeout=PATIENCE, trust_env=False) as http,
        Client(streamable_http_client(site.url, http_client=http)) as client,
    ):

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        names = {tool.name for tool in (await client.list_tools()).tools}
        assert {"KV_Range", "KV_Txn", "Maintenance_Snapshot", "Shipping_Quote", "count_words"} <= names
        assert not {"Watch_Watch", "Auth_UserAdd"} & names
        assert await call("count_words", text="one two three") == {"result": 3}
        assert await call("Shipping_Quote", grams=1000) == {"cents": 500}
        assert "grams must be from 1 to 30000" in await call("Shipping_Quote", grams=0)

        key, lease = b64("greeting"), str(2**63 - 1)
        assert (await call("Lease_LeaseGrant", ID=lease, TTL=600))["ID"] == lease
        await call("KV_Put", key=key, value=b64("hello"), lease=lease)
        put = {"requestPut": {"key": key, "value": b64("héllo"), "ignore_lease": True}}
        is_first = {"key": key, "target": "VERSION", "result": "EQUAL", "version": "1"}
        done = await call("KV_Txn", compare=[is_first], success=[{"requestTxn": {"success": [put]}}])
        assert done["succeeded"]
        stored = {"key": key, "value": b64("héllo"), "lease": lease, "version": "2"}
        expected = {"kvs": [stored | {"createRevision": "2", "modRevision": "3"}], "count": "1"}
        assert await call("KV_Range", key=key) == expected
        assert "OUT_OF_RANGE" in await call("KV_Range", key=key, revision="99")
        snapshot = await call("Maintenance_Snapshot")
        assert (snapshot["complete"], len(snapshot["messages"])) == (False, 1)

        site.etcd.stop()
        assert "The API gave no answer" in await call("KV_Range", key=key)
        assert "Nothing was sent" in await call("KV_Put", key=key)
        assert await call("count_words", text="still here") == {"result": 2}
        site.etcd.start()
        wait_until(lambda: listens(site.store, 2379), "etcd is back")
        assert await call("KV_Range", key=key) == expected

    rows = json.loads(site.doorward("audit", "list", "--json", "--tool", "KV_Put"))
    assert [row["outcome"] for row in rows] == ["error", "ok"]


def test_the_manual_shows_the_example_as_it_is():
    page = (EXAMPLE.parents[1] / "docs/own-tools.md").read_text()
    for name in ["shipping.proto", "shipping.py", "words.py", "doorward.toml"]:
        assert (EXAMPLE / name).read_text().split('"""\n\n', 1)[-1] in page, name
