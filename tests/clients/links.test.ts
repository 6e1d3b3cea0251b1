// The official SDK's client is sent to a page, for a key and then for an approval, in front of an MCP source.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { launch } from "./browser.ts";
import { doorward, startDoorward, startFixture } from "./gateways.ts";
import { inspect } from "./inspect.ts";
import { Sandbox } from "./sandbox.ts";
import { EDITOR, PASSWORD } from "./sign-in.ts";

/** It asks two questions before it answers, so that one call takes three requests. */
const TOOL = "test_input_required_result_multi_round";

test("a URL elicitation links an account, and one approval lasts through the source's questions", async () => {
  const sandbox = new Sandbox();
  const policy = `auth = { kind = "user_key", header = "X-Key" }\n[tools.${TOOL}]\napproval = true`;
  await startFixture(sandbox, "modern", policy);
  const { url, token } = await startDoorward(sandbox);
  const page = await (await launch())();
  const see = (text: string) => page.getByText(text).first().waitFor();

  const invitation = sandbox.run(doorward, ["user", "reset", EDITOR]);
  await page.goto(invitation);
  await inspect(page, "set-password");
  await page.getByLabel("password").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await see("Choose your assistant");

  const opened: string[] = [];
  async function open(link: string) {
    opened.push(new URL(link).pathname.split("/")[1] ?? "");
    await page.goto(link);
    if (link.includes("/approvals/")) {
      await page.getByRole("button", { name: "Allow" }).click();
      return see("tell it to continue");
    }
    await inspect(page, "linked-account");
    await page.getByLabel("key").fill("secret");
    await page.keyboard.press("Enter");
    await see("is linked");
    await inspect(page, "linked-account-done");
  }

  const capabilities = { elicitation: { form: {}, url: {} } };
  const client = new Client(
    { name: "tests", version: "1" },
    { versionNegotiation: { mode: "auto" }, capabilities },
  );
  client.setRequestHandler("elicitation/create", async ({ params }) => {
    if (params.mode !== "url") return { action: "accept", content: { name: "typed" } };
    await open(params.url);
    return { action: "accept" };
  });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  const call = async (name: string) => (await client.callTool({ name }, { timeout: 300_000 })).content[0];

  for (const _ of ["first", "second"]) assert.deepEqual(await call(TOOL), { type: "text", text: "state-ok" });
  await client.close();
  assert.deepEqual(opened, ["linked-accounts", "approvals", "approvals"]);

  await page.goto(new URL("/linked-accounts", url).href);
  await inspect(page, "linked-accounts");
  await page.getByRole("button", { name: "Remove" }).click();
  await page.getByRole("button", { name: "Link", exact: true }).waitFor();
});
