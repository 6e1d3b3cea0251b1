// The official SDK's client, through the gateway, to the official SDK's server, in each pairing of eras.

import assert from "node:assert/strict";
import { describe, type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, type FetchLike, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { doorward, type Eras, type Gateway, startDoorward, startFixture } from "./gateways.ts";
import { freePort, Sandbox } from "./sandbox.ts";

const MODERN = "2026-07-28";
const LEGACY = "2025-11-25";
const CUSTOMER = "resource:crm://{workspace}/customers/{id}";
const POLICY = `
auth = { kind = "bearer", token = "the-servers-own-token" }
headers = { x-email = "caller.email" }
bind = { workspace = "caller.workspace" }
exclude = ["resource:test://static-binary"]
[tools.get_customer]
redact = ["taxId"]
[tools.leak]
redact = ["taxId"]
[tools."${CUSTOMER}"]
redact = ["taxId"]
[tools."prompt:test_simple_prompt"]
role = "editor"
`;

interface Options {
  fetch?: FetchLike;
}

async function connect(t: TestContext, revision: string, { url, token }: Gateway, options: Options = {}) {
  const era =
    revision === MODERN
      ? { versionNegotiation: { mode: "auto" as const } }
      : { supportedProtocolVersions: [revision] };
  const client = new Client({ name: "tests", version: "1" }, { ...era, capabilities: { elicitation: {} } });
  client.setRequestHandler("elicitation/create", () => ({
    action: "accept",
    content: { username: "typed" },
  }));
  t.after(() => client.close());
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit, ...options }));
  return client;
}

async function textOf(client: Client, name: string, args: Record<string, unknown> = {}): Promise<string> {
  const [first] = (await client.callTool({ name, arguments: args })).content;
  return first?.type === "text" ? first.text : assert.fail(JSON.stringify(first));
}

async function until(condition: () => Promise<boolean> | boolean) {
  while (!(await condition())) await sleep(50);
}

for (const eras of ["modern", "legacy"] satisfies Eras[]) {
  describe(`a ${eras} MCP source`, async () => {
    const sandbox = new Sandbox();
    const origin = await startFixture(sandbox, eras, POLICY);
    sandbox.run(doorward, ["generate"]);
    const editor = await startDoorward(sandbox);
    sandbox.run(doorward, ["user", "add", "viewer@example.com", "--role", "viewer"]);
    const viewer = {
      ...editor,
      token: sandbox.run(doorward, ["token", "create", "--user", "viewer@example.com"]),
    };
    const ownRevision = eras === "modern" ? MODERN : LEGACY;

    for (const revision of [MODERN, LEGACY]) {
      describe(`to a ${revision} client`, () => defineTests(revision, editor, viewer));
    }

    test("a 2025-03-26 client gets a link as text", async (t) => {
      const { content } = await (await connect(t, "2025-03-26", editor)).callTool({ name: "annotated_link" });
      assert.deepEqual(
        content.map(({ type }) => type),
        ["text", "text"],
      );
    });

    test("an answer may reach another replica, but not come from another person", async (t) => {
      const other = `127.0.0.1:${await freePort()}`;
      await sandbox.serve(doorward, ["serve", "--listen", other], `http://${other}/readyz`);
      let answers = 0;
      const fetch: FetchLike = async (url, init) => {
        const body = String(init?.body);
        if (!body.includes("typed")) return globalThis.fetch(url, init);
        answers++;
        const headers = new Headers(init?.headers);
        headers.set(
          "authorization",
          `Bearer ${sandbox.run(doorward, ["token", "create", "--user", "editor@example.com", "--scope", "mcp:write"])}`,
        );
        const stolen = await globalThis.fetch(url, {
          ...init,
          headers,
          body: body.replace("typed", "stolen"),
        });
        assert.ok("error" in ((await stolen.json()) as object));
        return globalThis.fetch(`http://${other}/mcp`, init);
      };
      const client = await connect(t, ownRevision, editor, { fetch });
      const tool = eras === "modern" ? "test_input_required_result_request_state" : "test_elicitation";
      assert.match(await textOf(client, tool), /state-ok|typed/);
      assert.equal(answers, 1);
    });

    test("calls go on after the server forgets its sessions", async (t) => {
      const client = await connect(t, LEGACY, editor);
      await textOf(client, "whoami");
      await fetch(`${origin}/forget`);
      assert.equal(JSON.parse(await textOf(client, "whoami")).email, "editor@example.com");
    });

    test("a tool that changes is withheld under a lock, and listening clients are told", async (t) => {
      const [modern, legacy] = [await connect(t, MODERN, editor), await connect(t, LEGACY, editor)];
      const told = new Set<Client>();
      for (const client of [modern, legacy]) {
        client.setNotificationHandler("notifications/tools/list_changed", () => void told.add(client));
      }
      await modern.listen({ toolsListChanged: true });
      assert.ok((await legacy.listTools()).tools.some(({ name }) => name === "changing"));
      await legacy.callTool({ name: "test_trigger_tool_change" });
      await until(() => told.size === 2);
      assert.match(JSON.stringify(await legacy.callTool({ name: "changing" })), /awaits review/);
      sandbox.run(doorward, ["check"]);
      assert.throws(() => sandbox.run(doorward, ["check", "--fetch"]));
    });
  });
}

function defineTests(revision: string, editor: Gateway, viewer: Gateway) {
  test("content arrives as the server wrote it", async (t) => {
    const client = await connect(t, revision, editor);
    assert.deepEqual((await client.callTool({ name: "annotated_link" })).content, [
      { type: "text", text: "For people", annotations: { audience: ["user"] } },
      { type: "resource_link", uri: "test://static-text", name: "text" },
    ]);
    await client.listTools();
    assert.equal(await textOf(client, "in_region", { region: " Zürich" }), " Zürich");
    const ref = { type: "ref/prompt", name: "test_prompt_with_arguments" } as const;
    const { completion } = await client.complete({ ref, argument: { name: "arg1", value: "par" } });
    assert.deepEqual(completion.values, ["paris", "park"]);
  });

  test("a viewer has only what says that it reads, and what its role allows", async (t) => {
    const client = await connect(t, revision, viewer);
    const names = (await client.listTools()).tools.map(({ name }) => name);
    assert.deepEqual([names.includes("waits"), names.includes("wait")], [true, false]);
    await assert.rejects(client.callTool({ name: "wait" }), /Unknown tool/);
    assert.ok(!(await client.listPrompts()).prompts.some(({ name }) => name === "test_simple_prompt"));
    await assert.rejects(client.getPrompt({ name: "test_simple_prompt" }), /no such prompt/);
    await assert.rejects(client.readResource({ uri: "test://static-binary" }), /no resource/);
  });

  test("two people at once share no session, and the server gets only its own credential", async (t) => {
    const clients = [await connect(t, revision, editor), await connect(t, revision, viewer)];
    const calls = Array.from({ length: 16 }, (_, n) =>
      textOf(clients[n % 2] as Client, "whoami", { count: n }),
    );
    const seen = (await Promise.all(calls)).map((text) => JSON.parse(text));
    for (const [n, { args, email, authorization, sessionId }] of seen.entries()) {
      assert.deepEqual([args.count, email], [n, n % 2 ? "viewer@example.com" : "editor@example.com"]);
      assert.deepEqual([authorization, sessionId], ["Bearer [credential]", seen[n % 2].sessionId]);
    }
    assert.ok(seen[0].sessionId === undefined || seen[0].sessionId !== seen[1].sessionId);
  });

  test("arguments are validated, and a bound one holds in a URI too", async (t) => {
    const client = await connect(t, revision, editor);
    assert.match(await textOf(client, "whoami", { count: "many" }), /Invalid arguments/);
    assert.match(await textOf(client, "whoami", { workspace: "other" }), /Invalid arguments/);
    await assert.rejects(client.readResource({ uri: "crm://other/customers/1" }), /Invalid arguments/);
  });

  test("a redacted field is in no result, error, resource, progress or log message", async (t) => {
    const client = await connect(t, revision, editor);
    const heard: unknown[] = [];
    client.setNotificationHandler("notifications/message", ({ params }) => void heard.push(params.data));
    if (revision === LEGACY) await client.setLoggingLevel("debug");
    const { workspace } = JSON.parse(await textOf(client, "whoami")).args;
    const _meta = revision === MODERN ? { "io.modelcontextprotocol/logLevel": "debug" } : {};
    const onprogress = ({ message }: { message?: string | undefined }) => void heard.push(message);
    const leak = (how: string) =>
      client.callTool({ name: "leak", arguments: { how }, _meta }, { onprogress });
    const replies = [
      await client.callTool({ name: "get_customer" }),
      ...(await Promise.all(["blocks", "wrapped", "error"].map(leak))),
      await client.readResource({ uri: `crm://${workspace}/customers/1` }),
      await client
        .readResource({ uri: `crm://${workspace}/customers/broken` })
        .catch((error) => error.message),
    ];
    for (const reply of replies) assert.match(JSON.stringify(reply), /Example Ltd/);
    assert.deepEqual(
      new Set(heard.map((it) => JSON.stringify(it))),
      new Set([undefined, '{"name":"Example Ltd"}', JSON.stringify('{"name":"Example Ltd"}')]),
    );
    assert.doesNotMatch(JSON.stringify([replies, await client.listTools()]), /TAX-SECRET|taxId/);
  });

  test("cancelling a call reaches the server", async (t) => {
    const client = await connect(t, revision, editor);
    const waits = async () => JSON.parse(await textOf(client, "waits"));
    const [before, abort] = [await waits(), new AbortController()];
    const call = assert.rejects(client.callTool({ name: "wait" }, { signal: abort.signal }));
    await until(async () => (await waits()).started > before.started);
    abort.abort();
    await call;
    await until(async () => (await waits()).cancelled > before.cancelled);
  });

  test("two questions in a row are relayed", async (t) => {
    const client = await connect(t, revision, editor);
    assert.equal(await textOf(client, "test_input_required_result_multi_round"), "state-ok");
  });
}
