// What an assistant does, for tests of the pages that show it.

import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import type { Page } from "playwright-core";

async function post(url: string, request: RequestInit) {
  return (await (await fetch(url, { method: "POST", ...request })).json()) as Record<string, string>;
}

/** Where to send the person, and what redeeming their code needs. Without a `clientId`, a client registers. */
export async function authorization(origin: string, name: string, redirect_uri: string, clientId?: string) {
  const metadata = { client_name: name, redirect_uris: [redirect_uri], token_endpoint_auth_method: "none" };
  const registration = { headers: { "content-type": "application/json" }, body: JSON.stringify(metadata) };
  const client_id = clientId ?? (await post(`${origin}/oauth/register`, registration)).client_id ?? "";
  const code_verifier = randomBytes(32).toString("base64url");
  const query = new URLSearchParams({
    client_id,
    redirect_uri,
    response_type: "code",
    scope: "mcp:read mcp:write",
    code_challenge: createHash("sha256").update(code_verifier).digest("base64url"),
    code_challenge_method: "S256",
  });
  return { url: `${origin}/oauth/authorize?${query}`, grant: { client_id, code_verifier, redirect_uri } };
}

/** The access token for the code in `answer`, the URL to which the person was sent back. */
export async function redeem(origin: string, asked: { grant: Record<string, string> }, answer: string) {
  const code = new URL(answer).searchParams.get("code") ?? "";
  const body = new URLSearchParams({ grant_type: "authorization_code", code, ...asked.grant });
  return (await post(`${origin}/oauth/token`, { body })).access_token ?? assert.fail("no token");
}

/** Registers a client, has the person allow it in another tab, and returns its access token. */
export async function connect(beside: Page, origin: string, name: string, redirect: string): Promise<string> {
  const asked = await authorization(origin, name, redirect);
  const page = await beside.context().newPage();
  await page.goto(asked.url);
  const answered = page.waitForResponse((response) => response.status() === 303);
  await page.getByRole("button", { name: "Allow" }).click({ noWaitAfter: true });
  const answer = (await answered).headers().location ?? "";
  await beside.bringToFront();
  return redeem(origin, asked, answer);
}

export async function call(url: string, token: string, name: string, args: Record<string, unknown> = {}) {
  const client = new Client({ name: "doorward-tests", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  const result = await client.callTool({ name, arguments: args }).finally(() => client.close());
  const [first] = result.content;
  const link = first?.type === "text" ? first.text.match(/https?:\S+/)?.[0] : undefined;
  return { isError: result.isError === true, link: link ?? "" };
}
