// The official conformance suite, through the gateway with authentication on, to the server in fixture/.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { after, describe, test } from "node:test";
import { type Gateway, startDoorward, startFixture } from "./gateways.ts";
import { Sandbox } from "./sandbox.ts";

const SUITE = join(import.meta.dirname, "node_modules/@modelcontextprotocol/conformance");
const HEADER_SCENARIOS = ["http-header-validation", "http-custom-header-server-validation"];

interface Check {
  id: string;
  status: string;
  errorMessage?: string;
}

describe("MCP conformance suite", async () => {
  const sandbox = new Sandbox();
  await startFixture(sandbox, "both");
  const url = await addToken(await startDoorward(sandbox));

  for (const [revision, count, more] of [
    ["2026-07-28", 37, HEADER_SCENARIOS],
    ["2025-11-25", 30, []],
  ] as const) {
    test(`${revision}: all ${count} required scenarios pass, and ${more.length} on headers`, async () => {
      const required = requiredScenarios(revision);
      assert.equal(required.length, count);
      const output = mkdtempSync(join(sandbox.directory, "results-"));
      const args = [
        join(SUITE, "dist/index.js"),
        "server",
        "--url",
        url,
        "--requirements",
        revision,
        "-o",
        output,
      ];
      const [exitCode] = await once(
        execFile("node", args, { env: sandbox.env, maxBuffer: 1 << 26 }),
        "close",
      );
      const failures = [...required, ...more].flatMap((scenario) => failuresOf(scenario, output));
      assert.deepEqual({ failures, exitCode }, { failures: [], exitCode: 0 });
    });
  }
});

function requiredScenarios(revision: string): string[] {
  const requirements = readFileSync(join(SUITE, `requirements/${revision}.yaml`), "utf8");
  return requirements.match(/^server:\n((?: +- .*\n)+)/m)?.[1]?.match(/\w[\w-]+/g) ?? [];
}

function failuresOf(scenario: string, output: string): string[] {
  const folder = readdirSync(output).find((name) => new RegExp(`^server-${scenario}-\\d{4}-`).test(name));
  const checks: Check[] = folder ? JSON.parse(readFileSync(join(output, folder, "checks.json"), "utf8")) : [];
  if (!checks.some(({ status }) => status === "SUCCESS"))
    return [`${scenario}: nothing passed: ${JSON.stringify(checks)}`];
  // These two allow a change 1.5 s to arrive, which a busy machine can miss. relay.test.ts waits for it instead.
  const isTimed = (id: string) => id.endsWith("-list-changed-on-subscription");
  const failed = checks.filter(
    ({ id, status }) => status === "FAILURE" || (status === "WARNING" && !isTimed(id)),
  );
  return failed.map(({ id, errorMessage }) => `${scenario}: ${id}: ${errorMessage}`);
}

/** The suite sends no token, so a proxy adds one. It leaves `Host` and every other header as they are. */
async function addToken({ url, token }: Gateway): Promise<string> {
  const proxy = createServer((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, "authorization", `Bearer ${token}`];
    const forwarded = request(url, { method: incoming.method, headers }, (reply) => {
      outgoing.writeHead(reply.statusCode ?? 502, reply.rawHeaders);
      pipeline(reply, outgoing, () => {});
    });
    incoming.pipe(forwarded).on("error", () => outgoing.destroy());
  }).listen(0, "127.0.0.1");
  after(() => proxy.close().closeAllConnections());
  await once(proxy, "listening");
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`;
}
