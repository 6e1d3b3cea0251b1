// Starts the gateways for the tests in python/, so that there is one way to start them.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { startDemo, startJupyter, startReferenceServers } from "./gateways.ts";

test("the Python SDK's tests pass", async () => {
  const GATEWAYS = JSON.stringify({
    demo: await startDemo(),
    jupyter: await startJupyter(),
    reference: await startReferenceServers(),
  });
  const pytest = spawn("pytest", ["--verbose", "-p", "no:cacheprovider", "python"], {
    cwd: import.meta.dirname,
    env: { ...process.env, GATEWAYS },
    stdio: ["ignore", "inherit", "inherit"],
  });
  assert.deepEqual(await once(pytest, "exit"), [0, null]);
});
