// The conformance suite's authorization scenarios, with Doorward as the client of a hosted server.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { doorward } from "./gateways.ts";

const SUITE = join(import.meta.dirname, "node_modules/@modelcontextprotocol/conformance");
const REVISION = "2026-07-28";
const requirements = readFileSync(join(SUITE, `requirements/${REVISION}.yaml`), "utf8");
const scenarios = requirements.match(/(?<=^ +- )auth\/[\w-]+$/gm) ?? [];

test("there are 25 required scenarios", () => assert.equal(scenarios.length, 25));

for (const scenario of scenarios) {
  test(scenario, () => {
    const command = `node ${join(import.meta.dirname, "fixture/oauth-client.ts")}`;
    const options = [
      "--command",
      command,
      "--scenario",
      scenario,
      "--spec-version",
      REVISION,
      "--timeout",
      "120000",
    ];
    const { status, stdout, stderr } = spawnSync(
      "node",
      [join(SUITE, "dist/index.js"), "client", ...options],
      {
        env: { PATH: process.env.PATH, DOORWARD_BIN: doorward },
        encoding: "utf8",
      },
    );
    assert.equal(status, 0, stdout + stderr);
  });
}
