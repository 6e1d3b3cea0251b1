// The reference servers as programs behind the gateway, and an MCP App in a browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, type TestContext, test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { buildSync } from "esbuild";
import { openBrowser } from "./browser.ts";
import { type Gateway, startReferenceServers } from "./gateways.ts";

const MODERN = "2026-07-28";

async function connect(t: TestContext, revision: string, { url, token }: Gateway) {
  const era =
    revision === MODERN
      ? { versionNegotiation: { mode: "auto" as const } }
      : { supportedProtocolVersions: [revision] };
  const client = new Client({ name: "tests", version: "1" }, { ...era, capabilities: { sampling: {} } });
  client.setRequestHandler("sampling/createMessage", () => ({
    model: "none",
    role: "assistant",
    content: { type: "text", text: "a sampled answer" },
  }));
  t.after(() => client.close());
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  return client;
}

async function call(client: Client, name: string, args: Record<string, unknown> = {}): Promise<string> {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result));
  return JSON.stringify(result.content);
}

describe("reference servers over stdio", async () => {
  const gateway = await startReferenceServers();

  for (const revision of [MODERN, "2025-11-25"]) {
    test(`${revision}: each server is listed and called`, async (t) => {
      const client = await connect(t, revision, gateway);
      assert.ok((await client.listTools()).tools.length > 25);
      assert.match(client.getInstructions() ?? "", /The source `everything` says/);
      assert.match(await call(client, "everything_echo", { message: "héllo" }), /héllo/);
      assert.match(await call(client, "time_get_current_time", { timezone: "Asia/Tokyo" }), /\+09:00/);
      const path = join(gateway.root, `${revision}.txt`);
      await call(client, "files_write_file", { path, content: "saved" });
      assert.equal(readFileSync(path, "utf8"), "saved");
    });

    test(`${revision}: progress, a question and a linked resource reach the client`, async (t) => {
      const client = await connect(t, revision, gateway);
      const steps: number[] = [];
      await client.callTool(
        { name: "everything_trigger-long-running-operation", arguments: { duration: 0.1, steps: 2 } },
        { onprogress: ({ progress }) => void steps.push(progress) },
      );
      assert.equal(steps[0], 1);
      assert.match(
        await call(client, "everything_trigger-sampling-request", { prompt: "Hi" }),
        /a sampled answer/,
      );
      const { content } = await client.callTool({
        name: "everything_get-resource-links",
        arguments: { count: 1 },
      });
      const link = content.find((block) => block.type === "resource_link") ?? assert.fail("no link");
      assert.equal((await client.readResource({ uri: link.uri })).contents.length, 1);
    });

    test(`${revision}: an update to a subscribed resource is relayed`, async (t) => {
      const client = await connect(t, revision, gateway);
      const uri = "demo://resource/dynamic/text/1";
      const updated = new Promise((resolve) => {
        client.setNotificationHandler("notifications/resources/updated", ({ params }) => resolve(params.uri));
      });
      await (revision === MODERN
        ? client.listen({ resourceSubscriptions: [uri] })
        : client.subscribeResource({ uri }));
      await call(client, "everything_toggle-subscriber-updates");
      assert.equal(await updated, uri);
      await call(client, "everything_toggle-subscriber-updates");
    });
  }

  test("the extension's example app shows its result and calls its tool, under a prefix", async (t) => {
    const client = await connect(t, MODERN, gateway);
    const tool = (await client.listTools()).tools.find(({ name }) => name === "app_get-time");
    const uri =
      (tool?._meta?.ui as { resourceUri: string } | undefined)?.resourceUri ?? assert.fail("no view");
    const [view] = (await client.readResource({ uri })).contents;
    assert.ok(view && "text" in view && view.mimeType === "text/html;profile=mcp-app");
    const result = await client.callTool({ name: "app_get-time", arguments: {} });

    const page = await openBrowser({ javaScriptEnabled: true });
    await page.exposeFunction("callTool", (params: { name: string }) => client.callTool(params));
    const entryPoints = [join(import.meta.dirname, "fixture/app-host.js")];
    await page.addScriptTag({
      content: buildSync({ entryPoints, bundle: true, write: false }).outputFiles[0]?.text ?? "",
    });
    await page.evaluate(`showApp(${JSON.stringify(view.text)}, ${JSON.stringify(result)})`);
    const app = page.frameLocator("iframe");
    const first = (result.structuredContent as { time: string }).time;
    await app.getByText(first).waitFor();
    await app.getByRole("button", { name: "Get Server Time" }).click();
    await app.locator("#server-time", { hasText: /^\d{4}-/, hasNotText: first }).waitFor();
  });
});
