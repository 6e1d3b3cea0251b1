// The official TypeScript SDK, in every revision of the protocol.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, type TestContext, test } from "node:test";
import type { Client } from "@modelcontextprotocol/client";
import { type Gateway, type Jupyter, startDemo, startJupyter } from "./gateways.ts";
import { connectClient, MODERN } from "./sdk.ts";

describe("TypeScript SDK", async () => {
  const demo = await startDemo();
  const jupyter = await startJupyter();
  for (const revision of [MODERN, "2025-11-25", "2025-06-18", "2025-03-26"]) {
    describe(revision, () => defineTests(revision, demo, jupyter));
  }
});

function defineTests(revision: string, demo: Gateway, jupyter: Jupyter) {
  const connect = (t: TestContext, gateway: Gateway) => connectClient(t, revision, gateway);

  /** Calls a tool that should succeed, and returns its text as JSON. */
  async function call(client: Client, name: string, args: Record<string, unknown>) {
    const { content, isError, structuredContent } = await client.callTool({ name, arguments: args });
    assert.ok(!isError && content[0]?.type === "text", JSON.stringify(content));
    const reply = JSON.parse(content[0].text);
    const hasNote = content.length > 1;
    assert.deepEqual(structuredContent, revision === "2025-03-26" || hasNote ? undefined : reply);
    return reply;
  }

  test("lists the demo's tools, with reads told apart from writes", async (t) => {
    const { tools } = await (await connect(t, demo)).listTools();
    const reads = new Map(tools.map((tool) => [tool.name, tool.annotations?.readOnlyHint ?? false]));
    assert.deepEqual([reads.get("workspace_overview"), reads.get("save_document")], [true, false]);
  });

  test("creates a document, finds it and reads it back", async (t) => {
    const client = await connect(t, demo);
    const content = `"Quoted" \\ é 語 🦀\ntypescript ${revision}`;
    const { id } = await call(client, "create_document", { path: `/Inbox/${revision}.md`, content });
    assert.equal((await call(client, "search", { query: `typescript ${revision}` })).matches[0].id, id);
    assert.equal((await call(client, "read_document", { document_id: id })).content, content);
  });

  test("gets the API's refusal as an error result", async (t) => {
    const client = await connect(t, demo);
    const result = await client.callTool({ name: "read_document", arguments: { document_id: "missing" } });
    assert.equal(result.isError, true);
    assert.match(JSON.stringify(result.content), /No document has that id/);
  });

  test("is told which argument is wrong, in the form that its revision prescribes", async (t) => {
    const client = await connect(t, demo);
    const result = client.callTool({ name: "search", arguments: { query: "release", limit: 99 } });
    if (revision < "2025-11-25") return assert.rejects(result, { code: -32602, message: /limit/ });
    const { isError, content } = await result;
    assert.equal(isError, true);
    assert.match(JSON.stringify(content), /limit/);
  });

  test("cannot connect with a wrong token", async (t) => {
    await assert.rejects(connect(t, { ...demo, token: "dw_pat_wrong" }), { status: 401 });
  });

  test("lists Jupyter's tools and its root folder", async (t) => {
    const client = await connect(t, jupyter);
    assert.ok((await client.listTools()).tools.some((tool) => tool.name === "read_contents"));
    const root = await call(client, "read_contents", { path: "" });
    assert.ok(root.content.some((file: { name: string }) => file.name === "hello.txt"));
  });

  test("saves a notebook in a new Jupyter folder", async (t) => {
    const client = await connect(t, jupyter);
    const path = `${revision}/My notebook.ipynb`;
    const cells = [{ cell_type: "markdown", id: "title", metadata: {}, source: ["# Hello"] }];
    const content = { cells, metadata: {}, nbformat: 4, nbformat_minor: 5 };
    await call(client, "save_contents", { path: revision, type: "directory" });
    await call(client, "save_contents", { path, type: "notebook", format: "json", content });
    assert.deepEqual(JSON.parse(readFileSync(join(jupyter.root, path), "utf8")), content);
  });
}
