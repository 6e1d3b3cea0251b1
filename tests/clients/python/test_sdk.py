"""The official Python SDK, in both eras of the protocol. python.test.ts starts the gateways."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

GATEWAYS = json.loads(os.environ["GATEWAYS"])
MODES = {"2026-07-28": "auto", "2025-11-25": "legacy"}

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("revision", MODES)]


@asynccontextmanager
async def connect(name: str, revision: str) -> AsyncIterator[Client]:
    gateway = GATEWAYS[name]
    headers = {"authorization": f"Bearer {gateway['token']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(gateway["url"], http_client=http), mode=MODES[revision]) as client,
    ):
        assert client.protocol_version == revision
        yield client


async def call(client: Client, name: str, **arguments: object) -> Any:
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content
    assert isinstance(result.content[0], TextContent)
    reply, has_note = json.loads(result.content[0].text), len(result.content) > 1
    assert result.structured_content == (None if has_note else reply)
    return reply


async def test_lists_the_demos_tools(revision: str) -> None:
    async with connect("demo", revision) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
    assert {"workspace_overview", "search", "save_document", "move_folder"} <= names


async def test_creates_a_document_and_reads_it_back(revision: str) -> None:
    content = '"Quoted" \\ é 語 🦀\n'
    async with connect("demo", revision) as client:
        created = await call(client, "create_document", path=f"/Inbox/{revision}.md", content=content)
        assert (await call(client, "read_document", document_id=created["id"]))["content"] == content


async def test_gets_the_apis_refusal_as_an_error_result(revision: str) -> None:
    async with connect("demo", revision) as client:
        result = await client.call_tool("read_document", {"document_id": "missing"})
    assert result.is_error
    assert "No document has that id" in str(result.content)


async def test_lists_jupyters_tools_and_its_root_folder(revision: str) -> None:
    async with connect("jupyter", revision) as client:
        assert "read_contents" in {tool.name for tool in (await client.list_tools()).tools}
        root = await call(client, "read_contents", path="")
    assert "hello.txt" in {file["name"] for file in root["content"]}


async def test_saves_a_notebook(revision: str) -> None:
    path = f"{revision}.ipynb"
    cells = [{"cell_type": "markdown", "id": "title", "metadata": {}, "source": ["# Hello"]}]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    async with connect("jupyter", revision) as client:
        await call(client, "save_contents", path=path, type="notebook", format="json", content=notebook)
    assert json.loads(Path(GATEWAYS["jupyter"]["root"], path).read_text()) == notebook


async def test_reference_servers_over_stdio(revision: str) -> None:
    file = Path(GATEWAYS["reference"]["root"], f"{revision}.txt")
    calls: list[tuple[str, dict[str, Any], str]] = [
        ("everything_echo", {"message": "hello"}, "hello"),
        ("files_write_file", {"path": str(file), "content": "saved"}, file.name),
        ("time_get_current_time", {"timezone": "Asia/Tokyo"}, "+09:00"),
    ]
    async with connect("reference", revision) as client:
        listed = {tool.name for tool in (await client.list_tools()).tools}
        for name, arguments, expected in calls:
            result = await client.call_tool(name, arguments)
            assert name in listed
            assert not result.is_error
            assert expected in str(result.content)
    assert file.read_text() == "saved"
