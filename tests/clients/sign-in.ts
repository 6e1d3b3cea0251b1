// The notes demo behind each of the three ways to sign in, and what a person does in each.

import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import Provider from "oidc-provider";
import type { Page } from "playwright-core";
import { doorward } from "./gateways.ts";
import { freePort, listen, Sandbox } from "./sandbox.ts";

export const EDITOR = "editor@example.com";
export const PASSWORD = "correct horse";

export interface Deployment {
  /** The MCP endpoint, which is all that a client is told. */
  url: string;
  sandbox: Sandbox;
  /** Signs in, from wherever the authorization request has led. */
  signIn(page: Page): Promise<void>;
}

async function start(port: number, tables: string) {
  const sandbox = new Sandbox();
  const config = `[server]\nlisten = "127.0.0.1:${port}"\n${tables}`;
  writeFileSync(join(sandbox.directory, "doorward.toml"), config);
  const args = ["demo", "--config", "doorward.toml"];
  await sandbox.serve(doorward, args, `http://127.0.0.1:${port}/readyz`);
  return { sandbox, url: `http://127.0.0.1:${port}/mcp` };
}

export async function signInWithPassword(page: Page) {
  await page.getByLabel("Email").fill(EDITOR);
  await page.keyboard.press("Tab");
  await page.keyboard.type(PASSWORD);
  await page.keyboard.press("Enter");
}

export async function withAccounts(tables = ""): Promise<Deployment> {
  const started = await start(await freePort(), tables);
  started.sandbox.run(doorward, ["user", "add", EDITOR, "--password-stdin"], PASSWORD);
  return { ...started, signIn: signInWithPassword };
}

/** With npm's `oidc-provider`, which knows everyone in `people` and rotates its refresh tokens. */
export async function withProvider(people = new Set([EDITOR])): Promise<Deployment> {
  const port = await freePort();
  // Another host than Doorward's, so that the browser treats the two as different sites.
  const issuer = (await listen((...exchange) => answer(...exchange))).replace("127.0.0.1", "localhost");
  const answer = new Provider(issuer, {
    clients: [
      {
        client_id: "doorward",
        client_secret: "a secret: with+marks",
        grant_types: ["authorization_code", "refresh_token"],
        redirect_uris: [`http://127.0.0.1:${port}/sign-in/oidc/corp/callback`],
      },
    ],
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    rotateRefreshToken: true,
    findAccount: (_, sub) =>
      people.has(sub)
        ? { accountId: sub, claims: () => ({ sub, email: sub, email_verified: true, groups: ["writers"] }) }
        : undefined,
  }).callback();
  const tables = `
    [sign_in]
    recheck_interval = "500ms"
    [sign_in.oidc.corp]
    issuer = "${issuer}"
    client_id = "doorward"
    client_secret = "a secret: with+marks"
    authorize_params = { prompt = "consent" }
    allow = { domains = ["example.com"] }
    memberships = [{ group = "writers", workspace = "docs", role = "editor" }]`;
  async function signIn(page: Page) {
    await page.locator("[name=login]").fill(EDITOR);
    await page.locator("[name=password]").fill(PASSWORD);
    await page.keyboard.press("Enter");
    await page.getByRole("button", { name: "Continue" }).click();
  }
  return { ...(await start(port, tables)), signIn };
}

/** With a small app that has its own login, and passes `/agents` on to Doorward. */
export async function withApp(more = ""): Promise<Deployment> {
  const port = await freePort();
  const origin = await listen((incoming, response) => {
    const { url: path = "", method, headers } = incoming;
    const { pathname, searchParams } = new URL(path, origin);
    if (pathname === "/me" && headers.cookie === "session=editor") {
      response.end(
        JSON.stringify({ subject: 7, email: EDITOR, workspaces: [{ id: "docs", role: "editor" }] }),
      );
    } else if (pathname === "/login" && method === "GET") {
      response
        .setHeader("content-type", "text/html")
        .end('<form method="post"><button>Log in</button></form>');
    } else if (pathname === "/login") {
      const location = searchParams.get("callback") ?? "/";
      response.writeHead(303, { location, "set-cookie": "session=editor; Path=/" }).end();
    } else if (/^\/(agents|\.well-known)\b/.test(pathname)) {
      const passed = request({ host: "127.0.0.1", port, path, method, headers }, (reply) => {
        reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers));
      });
      incoming.pipe(passed.on("error", () => response.destroy()));
    } else {
      response.writeHead(401).end();
    }
  });
  const tables = `
    public_url = "${origin}/agents"
    [sign_in.app]
    identity_url = "${origin}/me"
    login_url = "${origin}/login"
    ${more}`;
  const signIn = (page: Page) => page.getByRole("button", { name: "Log in" }).click();
  return { ...(await start(port, tables)), url: `${origin}/agents/mcp`, signIn };
}
