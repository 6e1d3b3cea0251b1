import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import http from "node:http";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

const START_TIMEOUT_MS = 120_000;

/**
 * A temporary folder and the programs run in it, all removed when the enclosing `test` or `describe` ends.
 * Never make one at the top of a file, where a failure skips the clean-up.
 */
export class Sandbox {
  readonly directory = mkdtempSync(join(tmpdir(), "doorward-"));
  /** The whole environment of those programs, so that no personal setting or proxy reaches them. */
  readonly env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    HOME: this.directory,
    // Tests call faster than people do.
    DOORWARD_LIMITS__MCP__BURST: "1000000",
    DOORWARD_LIMITS__REGISTER__BURST: "1000",
  };
  readonly #stops: (() => Promise<unknown>)[] = [];

  readonly #children: ChildProcess[] = [];

  constructor() {
    after(async () => {
      await Promise.all(this.#stops.map((stop) => stop()));
      rmSync(this.directory, { recursive: true, force: true });
    });
  }

  /** Runs a program to its end and returns its stdout. Throws if it fails. */
  run(program: string, args: string[], input = ""): string {
    const options = { cwd: this.directory, env: this.env, input, stdio: "pipe" } as const;
    return execFileSync(program, args, options).toString().trim();
  }

  /** Starts a server, and polls `ready` with its stdout so far until that gives a value. */
  async start<T>(program: string, args: string[], ready: (stdout: string) => Promise<T | undefined>) {
    const child = spawn(program, args, {
      cwd: this.directory,
      env: this.env,
      stdio: ["ignore", "pipe", "pipe"],
    });
    await once(child, "spawn");
    const exited = once(child, "exit");
    const stop = () => {
      child.kill("SIGKILL");
      return exited;
    };
    this.#stops.push(stop);
    this.#children.push(child);
    const output = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].on("data", (chunk) => {
        output[stream] += chunk;
      });
    }
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (child.exitCode === null && child.signalCode === null && Date.now() < deadline) {
      const value = await ready(output.stdout);
      if (value !== undefined) return value;
      await sleep(100);
    }
    await stop();
    throw new Error(`${program} ${args.join(" ")} did not start:\n${output.stdout}${output.stderr}`);
  }

  /** Has the servers read their configuration again. */
  hangUp(): void {
    for (const child of this.#children) child.kill("SIGHUP");
  }

  /** Starts a server and waits until `url` answers with success. */
  async serve(program: string, args: string[], url: string): Promise<void> {
    await this.start(program, args, async () => {
      const response = await fetch(url).catch(() => undefined);
      return response?.ok || undefined;
    });
  }
}

export async function freePort(): Promise<number> {
  await using server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return (server.address() as AddressInfo).port;
}

/** Serves on a free port until the enclosing test ends, and returns the origin. */
export async function listen(answer: http.RequestListener): Promise<string> {
  const server = http.createServer(answer).listen(0, "127.0.0.1");
  after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
