// What an assistant does, for tests of the pages that show it.

import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import type { Page } from "playwright-core";
import { inspect } from "./inspect.ts";

/** Registers a client, has the person allow it in another tab, and returns its access token. */
export async function connect(beside: Page, origin: string, name: string, redirect: string): Promise<string> {
  const post = async (path: string, request: RequestInit) =>
    (await (await fetch(origin + path, { method: "POST", ...request })).json()) as Record<string, string>;
  const { client_id = "" } = await post("/oauth/register", {
    headers: { "content-type": "application/json" },
    body: JSON.stringify({
      client_name: name,
      redirect_uris: [redirect],
      token_endpoint_auth_method: "none",
    }),
  });
  const code_verifier = randomBytes(32).toString("base64url");
  const query = new URLSearchParams({
    client_id,
    redirect_uri: redirect,
    response_type: "code",
    scope: "mcp:read mcp:write",
    code_challenge: createHash("sha256").update(code_verifier).digest("base64url"),
    code_challenge_method: "S256",
  });
  const page = await beside.context().newPage();
  await page.goto(`${origin}/oauth/authorize?${query}`);
  await inspect(page, "consent");
  const answered = page.waitForResponse((response) => response.status() === 303);
  await page.getByRole("button", { name: "Allow" }).click({ noWaitAfter: true });
  const code = new URL((await answered).headers().location ?? "").searchParams.get("code") ?? "";
  await beside.bringToFront();
  const grant = { grant_type: "authorization_code", client_id, code, code_verifier, redirect_uri: redirect };
  const { access_token } = await post("/oauth/token", { body: new URLSearchParams(grant) });
  return access_token ?? assert.fail("no token");
}

export async function call(url: string, token: string, name: string, args: Record<string, unknown> = {}) {
  const client = new Client({ name: "doorward-tests", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  const result = await client.callTool({ name, arguments: args }).finally(() => client.close());
  const [first] = result.content;
  const link = first?.type === "text" ? first.text.match(/http:\S+/)?.[0] : undefined;
  return { isError: result.isError === true, link: link ?? "" };
}
