// An operator in Chromium, from an empty deployment to taking access away.

import assert from "node:assert/strict";
import { createHash, randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { openBrowser } from "./browser.ts";
import { doorward } from "./gateways.ts";
import { inspect } from "./inspect.ts";
import { freePort, listen, Sandbox } from "./sandbox.ts";

const MARKUP = "<img src=x onerror=alert(1)>";
const PASSWORD = "correct horse";
const SECTIONS = ["Overview", "Audit log", "Catalogue", "People", "Clients", "Connections", "Tokens"];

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
  const origin = `http://127.0.0.1:${await freePort()}`;
  const config = `
    server.listen = "${new URL(origin).host}"
    admin.trace_url = "https://traces.example.com/{trace_id}"
    sources.shop = { openapi = "shop.json", base_url = "${api}" }
    tools.get_customer = { redact = ["taxId"], audit_arguments = true }
    rules = [{ deny = "args.id == 'root'" }]`;
  writeFileSync(join(sandbox.directory, "shop.json"), JSON.stringify(document));
  writeFileSync(join(sandbox.directory, "doorward.toml"), config);
  sandbox.run(doorward, ["user", "add", "operator@example.com", "--operator", "--password-stdin"], PASSWORD);
  await sandbox.serve(doorward, ["serve"], `${origin}/readyz`);
  return { origin, run: (...args: string[]) => sandbox.run(doorward, args) };
}

/** Connects an app whose name is markup, as the person who is signed in, and returns its token. */
async function connect(page: Page, origin: string): Promise<string> {
  const redirect_uri = await listen((_, response) => response.end("Connected"));
  const registered = await fetch(`${origin}/oauth/register`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({
      client_name: MARKUP,
      redirect_uris: [redirect_uri],
      token_endpoint_auth_method: "none",
    }),
  });
  const { client_id } = (await registered.json()) as { client_id: string };
  const code_verifier = randomUUID() + randomUUID();
  const code_challenge = createHash("sha256").update(code_verifier).digest("base64url");
  const request = {
    client_id,
    redirect_uri,
    response_type: "code",
    code_challenge,
    code_challenge_method: "S256",
  };
  await page.goto(`${origin}/oauth/authorize?${new URLSearchParams(request)}`);
  await page.getByRole("button", { name: "Allow" }).click();
  await page.waitForURL((url) => url.searchParams.has("code"));
  const code = new URL(page.url()).searchParams.get("code") ?? "";
  const body = new URLSearchParams({
    grant_type: "authorization_code",
    client_id,
    redirect_uri,
    code,
    code_verifier,
  });
  const issued = await fetch(`${origin}/oauth/token`, { method: "POST", body });
  return ((await issued.json()) as { access_token: string }).access_token;
}

test("an operator sees what happened, tries a tool and takes access away", async () => {
  const { origin, run } = await start();
  const page = await openBrowser({ javaScriptEnabled: true });
  const open = (name: string) =>
    page.getByRole("navigation", { name: "Administration" }).getByRole("link", { name }).click();
  const call = async (token: string, name: string, id: string) => {
    const response = await fetch(`${origin}/mcp`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify({
        jsonrpc: "2.0",
        id: 1,
        method: "tools/call",
        params: { name, arguments: { id } },
      }),
    });
    return response.status;
  };

  await page.goto(`${origin}/admin`);
  await page.getByLabel("Email").fill("operator@example.com");
  await page.getByLabel("Password").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await page.getByText("No tool was called").waitFor();
  await inspect(page, "empty-overview");
  await open("Connections");
  await inspect(page, "empty-connections");

  run("user", "add", "editor@example.com");
  const personal = run("token", "create", "--user", "editor@example.com", "--scope", "mcp:write");
  const connected = await connect(page, origin);
  for (const id of ["1", "2", "broken", "root", MARKUP]) await call(connected, "get_customer", id);
  for (const name of ["delete_customer", MARKUP]) assert.equal(await call(personal, name, "1"), 200);
  await page.goto(`${origin}/admin`);
  for (const section of SECTIONS) {
    await open(section);
    await page.getByRole("heading", { name: section, level: 1 }).waitFor();
    await inspect(page, section.toLowerCase().replace(" ", "-"));
    assert.equal(await page.locator("main img").count(), 0);
    if (!["Catalogue", "People", "Tokens"].includes(section)) await page.getByText(MARKUP).first().waitFor();
  }

  await open("Overview");
  await page.getByRole("link", { name: "get_customer" }).click();
  await page.getByLabel("Outcome").selectOption("Error");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.waitForURL(/outcome=error/);
  await page.locator("summary", { hasText: "Details" }).click();
  await page.getByText('{"arguments":{"id":"broken"}}').waitFor();
  assert.equal(await page.locator('a[href^="https://traces.example.com/"]').count(), 1);
  await inspect(page, "filtered");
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
  assert.equal(await page.locator("main img").count(), 0);
  await inspect(page, "tool");

  for (const [section, action] of [
    ["Connections", "Disconnect"],
    ["Tokens", "Revoke"],
    ["Clients", "Remove"],
    ["People", "Disable"],
  ] as const) {
    await open(section);
    await page.locator("summary", { hasText: action }).click();
    if (section === "People") await inspect(page, "confirm");
    await page.getByRole("button", { name: "Confirm" }).click();
    await page.getByRole("status").waitFor();
    assert.equal(await page.locator("summary", { hasText: action }).count(), 0);
  }
  for (const token of [connected, personal]) assert.equal(await call(token, "get_customer", "1"), 401);
});
