// The official TypeScript SDK's client, connected with a bearer token.

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import type { Gateway } from "./gateways.ts";

export const MODERN = "2026-07-28";

/** It speaks `revision`, and closes when the test ends. */
export async function connectClient(t: TestContext, revision: string, { url, token }: Gateway) {
  const client = new Client(
    { name: "doorward-tests", version: "1" },
    revision === MODERN
      ? { versionNegotiation: { mode: "auto" } }
      : { supportedProtocolVersions: [revision] },
  );
  t.after(() => client.close());
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  return client;
}
