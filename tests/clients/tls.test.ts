// The pages on split roles, behind a TLS proxy and with mutual TLS between the roles, and a client whose id is the
// URL of its metadata document.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { after, test } from "node:test";
import { authorization, call, redeem } from "./assistant.ts";
import { launch } from "./browser.ts";
import { doorward } from "./gateways.ts";
import { inspect } from "./inspect.ts";
import { freePort, listen, Sandbox } from "./sandbox.ts";
import { act, DOCUMENT, fill, press, reloadUntil, row, see, signIn, startApi } from "./shop.ts";
import { PASSWORD } from "./sign-in.ts";

const CERTIFICATE = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=localhost
  -addext subjectAltName=DNS:localhost,IP:127.0.0.1 -addext basicConstraints=CA:false -keyout key.pem -out cert.pem`;

/** The URL of an empty database, which split roles need. It goes when the test ends. */
function createDatabase(): string {
  const [server, name] = [process.env.DOORWARD_TEST_POSTGRES, `pages_${randomBytes(8).toString("hex")}`];
  assert.ok(server, "set DOORWARD_TEST_POSTGRES");
  const run = (sql: string) => execFileSync("psql", ["--quiet", "--command", sql, server]);
  run(`CREATE DATABASE ${name}`);
  after(() => run(`DROP DATABASE ${name} WITH (FORCE)`));
  return Object.assign(new URL(server), { pathname: name }).href;
}

test("split roles behind TLS serve the pages, to a client with a metadata document too", async () => {
  const [sandbox, api] = [new Sandbox(), await startApi()];
  const file = (name: string) => join(sandbox.directory, name);
  sandbox.run("openssl", CERTIFICATE.split(/\s+/));
  const [port, edge] = [await freePort(), await freePort()];
  const [base, plain] = [`https://127.0.0.1:${port}`, `http://127.0.0.1:${edge}`];
  const clientId = `https://localhost:${port}/client.json`;
  const callback = `${await listen((_, response) => response.end("Connected"))}/callback`;
  const tls = { key: readFileSync(file("key.pem")), cert: readFileSync(file("cert.pem")) };
  const proxy = createServer(tls, (incoming, response) => {
    const { url: path, method, headers } = incoming;
    if (path === "/client.json") {
      response.end(
        JSON.stringify({ client_id: clientId, client_name: "Published", redirect_uris: [callback] }),
      );
      return;
    }
    const passed = request({ host: "127.0.0.1", port: edge, path, method, headers }, (reply) => {
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers));
    });
    incoming.pipe(passed.on("error", () => response.destroy()));
  }).listen(port, "127.0.0.1");
  after(() => proxy.close().closeAllConnections());
  await once(proxy, "listening");

  const roles = { tokens: await freePort(), tools: await freePort(), audit: await freePort() };
  writeFileSync(file("shop.json"), DOCUMENT);
  writeFileSync(
    file("doorward.toml"),
    `server.public_url = "${base}"
    secrets = { key = "${"k".repeat(32)}", service_token = "${"t".repeat(32)}" }
    database.url = "${createDatabase()}"
    outbound.ca_file = "cert.pem"
    oauth.metadata_documents.private_hosts = ["localhost"]
    sources.shop = { openapi = "shop.json", base_url = "${api.url}" }
    tools.delete_customer.approval = true
    [grpc]
    tls = { ca_file = "cert.pem", cert_file = "cert.pem", key = { file = "key.pem" } }
    ${Object.entries(roles)
      .map(([role, port]) => `${role} = "https://127.0.0.1:${port}"`)
      .join("\n")}`,
  );
  sandbox.run(doorward, ["user", "add", "owner@example.com", "--operator", "--password-stdin"], PASSWORD);
  for (const [role, grpc] of [...Object.entries(roles), ["edge", await freePort()] as const]) {
    const address = `127.0.0.1:${role === "edge" ? edge : await freePort()}`;
    Object.assign(sandbox.env, {
      DOORWARD_SERVER__LISTEN: address,
      DOORWARD_GRPC__LISTEN: `127.0.0.1:${grpc}`,
    });
    await sandbox.serve(doorward, ["serve", "--role", role], `http://${address}/readyz`);
  }

  const page = await (await launch())({ ignoreHTTPSErrors: true });
  const asked = await authorization(plain, "", callback, clientId);
  await page.goto(asked.url.replace(plain, base));
  await signIn(page, "owner");
  await see(page, "Verified host: localhost");
  await inspect(page, "consent-verified");
  const cookies = (await page.context().cookies()).map(({ name, secure }) => [name, secure]);
  assert.deepEqual(cookies, [["__Host-doorward", true]]);
  await press(page, "Allow");
  await page.waitForURL(/code=/);
  const token = await redeem(plain, asked, page.url());

  const erase = () => call(`${plain}/mcp`, token, "delete_customer", { id: "7" });
  await page.goto((await erase()).link);
  await see(page, "“Published”");
  await press(page, "Allow");
  await see(page, "tell it to continue");
  assert.equal((await erase()).isError, false);

  await page.goto(`${base}/admin/people`);
  await fill(page.locator("form:has(#addition)"), { Email: "new@example.com" });
  await press(page, "Invite");
  await see(page, `${base}/sign-in/link?code=`);
  for (const path of [
    "/account",
    "/linked-accounts",
    "/admin",
    "/admin/tools",
    "/admin/audit",
    "/admin/clients",
  ]) {
    assert.equal((await page.goto(base + path))?.status(), 200, path);
  }
  await see(row(page, "Published"), "Metadata document");
  await act(page, "Published", "Remove");
  await page.goto(`${base}/activity`);
  await reloadUntil(page, "“Published”");
});
