// Real clients that are told only the URL, and a person in Chromium who signs in and agrees.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { openBrowser } from "./browser.ts";
import { doorward } from "./gateways.ts";
import { freePort, listen, Sandbox } from "./sandbox.ts";
import {
  type Deployment,
  EDITOR,
  PASSWORD,
  signInWithPassword,
  withAccounts,
  withApp,
  withProvider,
} from "./sign-in.ts";

/** Does what a person does when a client opens `url`, and returns where the browser ends up. */
async function allow(deployment: Deployment, url: string, clientName: string): Promise<URL> {
  const page = await openBrowser();
  await page.goto(url);
  await deployment.signIn(page);
  await page.getByRole("heading", { name: clientName }).waitFor();
  const arrived = page.waitForRequest((request) => new URL(request.url()).searchParams.has("code"));
  await page.getByRole("button", { name: "Allow" }).click();
  return new URL((await arrived).url());
}

/** Connects the TypeScript SDK. `saved` is what its application would store. */
async function connect(deployment: Deployment) {
  const redirectUrl = `${await listen((_, response) => response.end("Connected"))}/callback`;
  const saved: {
    client?: StoredOAuthClientInformation;
    discovery?: OAuthDiscoveryState;
    tokens?: StoredOAuthTokens;
    url?: URL;
    verifier?: string;
  } = {};
  const authProvider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: { client_name: "TypeScript SDK", redirect_uris: [redirectUrl] },
    state: randomUUID,
    clientInformation: () => saved.client,
    saveClientInformation: (client) => void Object.assign(saved, { client }),
    discoveryState: () => saved.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(saved, { discovery }),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => void Object.assign(saved, { tokens }),
    codeVerifier: () => saved.verifier ?? "",
    saveCodeVerifier: (verifier) => void Object.assign(saved, { verifier }),
    redirectToAuthorization: (url) => void Object.assign(saved, { url }),
  };
  const transport = () => new StreamableHTTPClientTransport(new URL(deployment.url), { authProvider });
  const client = new Client({ name: "doorward-tests", version: "1" });
  after(() => client.close());

  const first = transport();
  await assert.rejects(client.connect(first), UnauthorizedError);
  await first.finishAuth((await allow(deployment, String(saved.url), "TypeScript SDK")).searchParams);
  await client.connect(transport());
  return { client, saved };
}

/** Runs a program that prints a URL for a person to open, and returns its output once it has succeeded. */
async function accompany(deployment: Deployment, clientName: string, program: string, args: string[]) {
  const { directory: cwd, env } = deployment.sandbox;
  const child = spawn(program, args, { cwd, env, stdio: ["ignore", "pipe", "inherit"] });
  after(() => child.kill());
  const exited = once(child, "exit");
  let output = "";
  for await (const line of createInterface(child.stdout)) {
    output += `${line}\n`;
    if (line.startsWith("http://")) await allow(deployment, line, clientName);
  }
  assert.deepEqual(await exited, [0, null], output);
  return output;
}

function lastCall({ sandbox }: Deployment) {
  const [row] = JSON.parse(
    sandbox.run(doorward, ["audit", "list", "--tool", "workspace_overview", "--json"]),
  );
  return [row.email, row.workspace_id, row.outcome];
}

const OVERVIEW = { name: "workspace_overview", arguments: {} };

for (const [way, start, workspace] of [
  ["a built-in account", withAccounts, "default"],
  ["an OpenID provider", withProvider, "docs"],
  ["the team's app, under a path prefix", withApp, "docs"],
] as const) {
  test(`the TypeScript SDK connects, calls and refreshes with ${way}`, async () => {
    const deployment = await start();
    const { client, saved } = await connect(deployment);
    assert.ok(!(await client.callTool(OVERVIEW)).isError);

    const first = saved.tokens ?? assert.fail("no tokens");
    saved.tokens = { ...first, access_token: "worn-out" };
    assert.ok(!(await client.callTool(OVERVIEW)).isError);
    assert.notEqual(saved.tokens.refresh_token, first.refresh_token);
    assert.deepEqual(lastCall(deployment), [EDITOR, workspace, "ok"]);
  });
}

test("the first guide leads from an OpenAPI document to a call over OAuth", async () => {
  const api = await listen(({ headers }, response) => {
    response.writeHead(headers.authorization === "Bearer secret" ? 200 : 401).end("pong");
  });
  const paths = { "/ping": { get: { operationId: "ping", responses: { 200: { description: "Pong" } } } } };
  const document = { openapi: "3.1.0", info: { title: "Ping", version: "1" }, paths };
  const sandbox = new Sandbox();
  const address = `127.0.0.1:${await freePort()}`;
  Object.assign(sandbox.env, { API_AUTH: "Bearer secret", DOORWARD_SERVER__LISTEN: address });
  writeFileSync(join(sandbox.directory, "openapi.yaml"), JSON.stringify(document));
  const flags = ["--openapi", "openapi.yaml", "--base-url", api, "--header", "Authorization: env:API_AUTH"];
  sandbox.run(doorward, ["init", ...flags]);
  const link = sandbox.run(doorward, ["user", "invite", EDITOR]);
  await sandbox.serve(doorward, ["serve"], `http://${address}/readyz`);

  const page = await openBrowser();
  await page.goto(link);
  await page.getByLabel("New password").fill(PASSWORD);
  await page.getByRole("button", { name: "Save and sign in" }).click();
  await page.waitForURL(`http://${address}/`);
  const { client } = await connect({ sandbox, url: `http://${address}/mcp`, signIn: signInWithPassword });
  const { content } = await client.callTool({ name: "ping", arguments: {} });
  assert.deepEqual(content, [{ type: "text", text: "pong" }]);
});

test("someone who is removed at the provider is disconnected", async () => {
  const people = new Set([EDITOR]);
  const { client } = await connect(await withProvider(people));
  await sleep(2_000);
  assert.ok(!(await client.callTool(OVERVIEW)).isError);

  people.clear();
  const callForAMinute = async () => {
    for (let n = 0; n < 120; n++) await Promise.all([client.callTool(OVERVIEW), sleep(500)]);
  };
  await assert.rejects(callForAMinute, (error) => /unauthorized|invalid_grant|sign in/i.test(String(error)));
});

test("the Python SDK connects, calls and refreshes", async () => {
  const deployment = await withAccounts('[oauth]\naccess_token_lifetime = "10s"');
  const script = join(import.meta.dirname, "python/connect.py");
  const output = await accompany(deployment, "Python SDK", "python", [script, deployment.url]);
  assert.match(output, /^authorization_code refresh_token/m);
  assert.deepEqual(lastCall(deployment), [EDITOR, "default", "ok"]);
});

test("both authorization scenarios of the conformance suite pass", async () => {
  const deployment = await withAccounts();
  const port = String(await freePort());
  const redirect = ["--redirect-uri", `http://127.0.0.1:${port}/callback`];
  deployment.sandbox.run(doorward, ["client", "add", "Conformance", "--id", "conformance", ...redirect]);
  const suite = join(import.meta.dirname, "node_modules/.bin/conformance");
  const target = ["--url", new URL(deployment.url).origin, "--resource", deployment.url];
  const args = ["authorization", ...target, "--client-id", "conformance", "--port", port];
  const output = await accompany(deployment, "Conformance", suite, args);
  for (const scenario of ["authorization-server-metadata-endpoint", "authorization-code-grant"]) {
    assert.match(output, new RegExp(`${scenario}: [1-9]\\d* passed, 0 failed`));
  }
});
