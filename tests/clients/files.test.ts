// The link to a file that a tool returned, opened in a real browser.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { call } from "./assistant.ts";
import { openBrowser } from "./browser.ts";
import { doorward, startDoorward } from "./gateways.ts";
import { listen, Sandbox } from "./sandbox.ts";
import { EDITOR, PASSWORD, signInWithPassword } from "./sign-in.ts";

const REPORT = "%PDF-1.4 a report";

test("a file is saved after signing in, and at once the second time", async () => {
  const api = await listen((_, response) =>
    response.setHeader("content-type", "application/pdf").end(REPORT),
  );
  const sandbox = new Sandbox();
  const paths = { "/report": { get: { operationId: "get_report" } } };
  writeFileSync(join(sandbox.directory, "api.json"), JSON.stringify({ openapi: "3.1.0", paths }));
  writeFileSync(
    join(sandbox.directory, "doorward.toml"),
    `sources.api = { openapi = "api.json", base_url = "${api}" }`,
  );
  const { url, token } = await startDoorward(sandbox);
  sandbox.run(doorward, ["user", "set", EDITOR, "--password-stdin"], PASSWORD);
  const link = (await call(url, token, "get_report")).link.replace(/".*/, "");

  const page = await openBrowser();
  await page.goto(link);
  const openings = [() => signInWithPassword(page), () => page.goto(link).catch(() => "it is no page")];
  for (const open of openings) {
    const [download] = await Promise.all([page.waitForEvent("download"), open()]);
    assert.match(download.suggestedFilename(), /\.pdf$/);
    assert.equal(readFileSync(await download.path(), "utf8"), REPORT);
  }
});
