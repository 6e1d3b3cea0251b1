// An operator in Chromium, from an empty deployment under a path prefix to taking access away.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { call, connect } from "./assistant.ts";
import { openBrowser } from "./browser.ts";
import { doorward } from "./gateways.ts";
import { inspect, MARKUP } from "./inspect.ts";
import { freePort, listen, Sandbox } from "./sandbox.ts";
import { PASSWORD } from "./sign-in.ts";

const SECTIONS = [
  "Overview",
  "Audit log",
  "Catalogue",
  "People",
  "Workspaces",
  "Clients",
  "Connections",
  "Tokens",
];

async function start() {
  const api = await listen((request, response) => {
    response.writeHead(request.url?.includes("broken") ? 500 : 200, { "content-type": "application/json" });
    response.end(JSON.stringify({ name: MARKUP, taxId: "confidential" }));
  });
  const parameters = [
    { name: "id", in: "path", required: true, description: "The customer’s id.", schema: { type: "string" } },
    { name: "archived", in: "query", schema: { type: "boolean" } },
  ];
  const operation = (operationId: string, summary: string) => ({ operationId, summary, parameters });
  const customer = {
    get: { ...operation("get_customer", "Read a customer"), description: `Reads one customer. ${MARKUP}` },
    delete: operation("delete_customer", "Delete a customer"),
  };
  const document = { openapi: "3.1.0", info: { title: "Shop" }, paths: { "/customers/{id}": customer } };
  const sandbox = new Sandbox();
  const base = `http://127.0.0.1:${await freePort()}/agents`;
  const config = `
    server.listen = "${new URL(base).host}"
    server.public_url = "${base}"
    admin.trace_url = "https://traces.example.com/{trace_id}"
    sources.shop = { openapi = "shop.json", base_url = "${api}" }
    tools.get_customer = { redact = ["taxId"], audit_arguments = true }
    rules = [{ deny = "args.id == 'root'" }]`;
  writeFileSync(join(sandbox.directory, "shop.json"), JSON.stringify(document));
  writeFileSync(join(sandbox.directory, "doorward.toml"), config);
  sandbox.run(doorward, ["user", "add", "operator@example.com", "--operator", "--password-stdin"], PASSWORD);
  await sandbox.serve(doorward, ["serve"], `${base}/readyz`);
  return { base, run: (...args: string[]) => sandbox.run(doorward, args) };
}

test("an operator sees what happened, tries a tool and takes access away", async () => {
  const { base, run } = await start();
  const page = await openBrowser({ javaScriptEnabled: true });
  const open = (name: string) =>
    page.getByRole("navigation", { name: "Administration" }).getByRole("link", { name }).click();
  const use = (token: string, name: string, id: string) => call(`${base}/mcp`, token, name, { id });

  await page.goto(`${base}/admin`);
  await page.getByLabel("Email").fill("operator@example.com");
  await page.getByLabel("Password").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await page.getByText("No tool was called").waitFor();
  await inspect(page, "admin-empty-overview");
  await open("Connections");
  await inspect(page, "admin-empty-connections");

  run("user", "add", "editor@example.com");
  const personal = run("token", "create", "--user", "editor@example.com", "--scope", "mcp:write");
  const connected = await connect(page, base, MARKUP, await listen((_, response) => response.end()));
  for (const id of ["1", "2", "broken", "root", MARKUP]) await use(connected, "get_customer", id);
  assert.equal((await use(personal, "delete_customer", "1")).isError, false);
  await assert.rejects(use(personal, MARKUP, "1"), /Unknown tool/);
  await page.goto(`${base}/admin`);
  for (const section of SECTIONS) {
    await open(section);
    await page.getByRole("heading", { name: section, level: 1 }).waitFor();
    await inspect(page, `admin-${section.toLowerCase().replace(" ", "-")}`);
    if (!["Catalogue", "People", "Workspaces", "Tokens"].includes(section))
      await page.getByText(MARKUP).filter({ visible: true }).first().waitFor();
  }

  await open("Overview");
  await page.getByRole("link", { name: "get_customer" }).click();
  await page.getByLabel("Outcome").selectOption("Failed");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.waitForURL(/outcome=error/);
  await page.locator("summary", { hasText: "Details" }).click();
  await page.getByText('"arguments":{"id":"broken"}').waitFor();
  assert.equal(await page.locator('a[href^="https://traces.example.com/"]').count(), 1);
  await inspect(page, "admin-filtered");
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Export CSV" }).click();
  const csv = readFileSync(await (await download).path(), "utf8");
  assert.equal(csv.trim(), run("audit", "export", "--tool", "get_customer", "--outcome", "error"));

  await open("Catalogue");
  await page.getByRole("link", { name: "get_customer" }).click();
  await page.getByText("deny args.id == 'root'").waitFor();
  await page.getByLabel("id string").fill("7");
  await page.getByLabel("archived").selectOption("true");
  await page.getByRole("button", { name: "Call the tool" }).click();
  assert.deepEqual(JSON.parse(await page.locator("#result pre").innerText()), { name: MARKUP });
  await inspect(page, "admin-tool");

  for (const [section, action] of [
    ["Connections", "Disconnect"],
    ["Tokens", "Revoke"],
    ["Clients", "Remove"],
    ["People", "Disable"],
  ] as const) {
    await open(section);
    await page.locator("summary", { hasText: action }).click();
    if (section === "People") await inspect(page, "admin-confirm");
    await page.getByRole("button", { name: "Confirm" }).click();
    await page.getByRole("status").waitFor();
    assert.equal(await page.locator("summary", { hasText: action }).count(), 0);
  }
  for (const token of [connected, personal])
    await assert.rejects(use(token, "get_customer", "1"), { status: 401 });
});
