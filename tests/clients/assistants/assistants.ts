// Runs the real Claude Code and Codex once, with the gateway as their one MCP server.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Gateway } from "../gateways.ts";
import { Sandbox } from "../sandbox.ts";
import { SERVER } from "./model.ts";

export type Assistant = (gateway: Gateway, modelUrl: string) => Promise<void>;

const TASK = "Do the task.";
const TIMEOUT_MS = 240_000;

async function run(sandbox: Sandbox, program: string, args: string[], env: NodeJS.ProcessEnv): Promise<void> {
  // Both would otherwise reach for their vendors' servers.
  assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "Run this with scripts/test-assistants.");
  const options = { cwd: sandbox.directory, env: { ...sandbox.env, ...env }, timeout: TIMEOUT_MS };
  const running = promisify(execFile)(join(import.meta.dirname, "node_modules/.bin", program), args, options);
  running.child.stdin?.end();
  await running;
}

export const assistants: Record<string, Assistant> = {
  "Claude Code": ({ url, token }, modelUrl) => {
    const server = { type: "http", url, headers: { Authorization: `Bearer ${token}` } };
    const config = JSON.stringify({ mcpServers: { [SERVER]: server } });
    return run(
      new Sandbox(),
      "claude",
      ["-p", TASK, "--mcp-config", config, "--allowedTools", `mcp__${SERVER}`],
      {
        ANTHROPIC_BASE_URL: modelUrl,
        ANTHROPIC_API_KEY: "stand-in",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        ENABLE_TOOL_SEARCH: "false",
      },
    );
  },

  Codex: ({ url, token }, modelUrl) => {
    const sandbox = new Sandbox();
    // No model is named, since Codex keeps only 12 KB of a result for one that it does not know.
    mkdirSync(join(sandbox.directory, ".codex"));
    writeFileSync(
      join(sandbox.directory, ".codex/config.toml"),
      `model_provider = "stand-in"
       model_providers.stand-in = { name = "Stand-in", base_url = "${modelUrl}/v1", wire_api = "responses" }
       mcp_servers.${SERVER} = { url = "${url}", bearer_token_env_var = "DOOR_TOKEN", required = true }`,
    );
    return run(sandbox, "codex", ["exec", "--skip-git-repo-check", TASK], { DOOR_TOKEN: token });
  },
};
