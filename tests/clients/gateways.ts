// The deployments that clients are tested against, each set up the way its documentation says.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort, Sandbox } from "./sandbox.ts";

export const doorward = process.env.DOORWARD_BIN ?? assert.fail("Set DOORWARD_BIN, or run scripts/test.");

export interface Gateway {
  url: string;
  token: string;
}

export interface Jupyter extends Gateway {
  root: string;
}

export function startDemo(): Promise<Gateway> {
  return new Sandbox().start(doorward, ["demo", "--listen", "127.0.0.1:0"], async (stdout) => {
    const url = stdout.match(/http:\/\/\S+\/mcp/)?.[0];
    const token = stdout.match(/dw_pat_[\w-]+(?=[^\w-])/)?.[0];
    return url && token ? { url, token } : undefined;
  });
}

/** Serves the sandbox's `doorward.toml`, with a token that may write. */
export async function startDoorward(sandbox: Sandbox): Promise<Gateway> {
  const address = `127.0.0.1:${await freePort()}`;
  const user = "editor@example.com";
  sandbox.env.DOORWARD_SERVER__LISTEN = address;
  sandbox.run(doorward, ["user", "add", user]);
  const token = sandbox.run(doorward, ["token", "create", "--user", user, "--scope", "mcp:write"]);
  await sandbox.serve(doorward, ["serve"], `http://${address}/readyz`);
  return { url: `http://${address}/mcp`, token };
}

/** `examples/jupyter` in front of a real Jupyter server, whose `root` folder starts with `hello.txt`. */
export async function startJupyter(): Promise<Jupyter> {
  const sandbox = new Sandbox();
  const root = join(sandbox.directory, "notebooks");
  mkdirSync(root);
  writeFileSync(join(root, "hello.txt"), "Hello");

  for (const file of ["doorward.toml", "overlay.yaml"]) {
    cpSync(join(import.meta.dirname, "../../examples/jupyter", file), join(sandbox.directory, file));
  }
  const installed = sandbox.run("python", ["-c", "import jupyter_server; print(jupyter_server.__path__[0])"]);
  cpSync(join(installed, "services/api/api.yaml"), join(sandbox.directory, "api.yaml"));

  const port = await freePort();
  const baseUrl = `http://127.0.0.1:${port}`;
  Object.assign(sandbox.env, { JUPYTER_TOKEN: randomUUID(), DOORWARD_SOURCES__JUPYTER__BASE_URL: baseUrl });
  const flags = ["--ip=127.0.0.1", `--port=${port}`, "--port-retries=0", "--allow-root"];
  await sandbox.serve("jupyter-server", [...flags, root], `${baseUrl}/api`);
  return { ...(await startDoorward(sandbox)), root };
}

export type Eras = "modern" | "legacy" | "both";

/** Starts `fixture/server.ts`, and makes it the source `fixture` of the sandbox's config, followed by `more`. */
export async function startFixture(sandbox: Sandbox, eras: Eras, more = ""): Promise<string> {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  await sandbox.serve("node", [join(import.meta.dirname, "fixture/server.ts"), `${port}`, eras], origin);
  writeFileSync(
    join(sandbox.directory, "doorward.toml"),
    `[sources.fixture]\nmcp = "${origin}/mcp"\n${more}`,
  );
  return origin;
}

/** The reference servers and an MCP App, as programs. The file server has the empty folder `root`. */
export async function startReferenceServers(): Promise<Gateway & { root: string }> {
  const sandbox = new Sandbox();
  const root = join(sandbox.directory, "files");
  mkdirSync(root);
  const script = (name: string) =>
    join(import.meta.dirname, "node_modules/@modelcontextprotocol", name, "dist/index.js");
  const commands = {
    everything: ["node", script("server-everything")],
    files: ["node", script("server-filesystem"), root],
    time: ["python", "-m", "mcp_server_time"],
    app: ["node", script("server-basic-vanillajs"), "--stdio"],
  };
  const tables = Object.entries(commands).map(
    ([name, command]) => `[sources.${name}]\ncommand = ${JSON.stringify(command)}\nprefix = "${name}"\n`,
  );
  writeFileSync(join(sandbox.directory, "doorward.toml"), tables.join(""));
  const gateway = await startDoorward(sandbox);
  // A slow program is not waited for, and joins the list later.
  const headers = { authorization: `Bearer ${gateway.token}`, "content-type": "application/json" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" });
  for (
    let list = "";
    !Object.keys(commands).every((name) => list.includes(`"name":"${name}_`));
    await sleep(200)
  ) {
    list = await (await fetch(gateway.url, { method: "POST", headers, body })).text();
  }
  return { ...gateway, root };
}
