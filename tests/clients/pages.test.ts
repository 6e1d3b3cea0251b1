// A person's journeys through the pages, in one Chromium.

import assert from "node:assert/strict";
import { test } from "node:test";
import { authorization, call, connect } from "./assistant.ts";
import { launch } from "./browser.ts";
import { inspect, MARKUP } from "./inspect.ts";
import { listen } from "./sandbox.ts";
import { withAccounts, withApp } from "./sign-in.ts";

const TABLES = `
  [branding]
  name = "Notes"
  [tools.create_document]
  approval = true
  [tools.create_folder]
  approval = true
  description = '${MARKUP}'
`;

test("a person's pages", async (t) => {
  const { url, signIn } = await withAccounts(TABLES);
  const { origin } = new URL(url);
  const open = await launch();
  const page = await open({ permissions: ["clipboard-read", "clipboard-write"] });
  const follow = (name: string | RegExp) => page.getByRole("link", { name }).first().click();
  const press = (name: string) => page.getByRole("button", { name }).first().click();
  const see = (text: string, on = page) => on.getByText(text).first().waitFor();
  let accessToken = "";

  await t.test("begin empty, after signing in", async () => {
    await page.goto(origin);
    await inspect(page, "sign-in");
    await signIn(page);
    await see("Create a document");
    await page.getByText("Show more").last().click();
    await see(MARKUP);
    await inspect(page, "home-empty");
    for (const name of ["approvals", "activity", "tokens", "linked-accounts"]) {
      await page.goto(`${origin}/${name}`);
      await inspect(page, `${name}-empty`);
    }
    await page.goto(`${origin}/approvals/none`);
    await inspect(page, "problem");
  });

  await t.test("have install links that carry the address", async () => {
    const installLink = async (guide: string) => {
      await page.goto(`${origin}/connect/${guide}`);
      await inspect(page, guide);
      return new URL((await page.getByRole("link", { name: "one click" }).getAttribute("href")) ?? "");
    };
    assert.equal((await installLink("claude")).searchParams.get("connectorUrl"), url);
    assert.deepEqual(JSON.parse(atob((await installLink("cursor")).searchParams.get("config") ?? "")), {
      url,
    });
    const config = decodeURIComponent((await installLink("vs-code")).search.slice(1));
    assert.deepEqual(JSON.parse(config), { name: "notes", type: "http", url });
  });

  await t.test("save progress in a guide, whose last step turns green by itself", async () => {
    await page.goto(`${origin}/connect/claude-code`);
    await press("Copy");
    await see("Copied");
    assert.equal(await page.evaluate("navigator.clipboard.readText()"), url);
    await press("Done, next step");
    await follow("Assistants");
    await follow(/Claude Code.*Continue at step 3/);
    await see("Waiting for Claude Code");
    const callback = `${await listen((_, response) => response.end("Connected"))}/callback`;
    accessToken = await connect(page, origin, MARKUP, callback);
    await see("Claude Code is connected.");
    await inspect(page, "guide-connected");
  });

  await t.test("show a held call as text, and let it be allowed or denied without JavaScript", async () => {
    const document = { path: "/launch.md", content: `# Launch\n\n${MARKUP}` };
    const held = await call(url, accessToken, "create_document", document);
    await page.goto(held.link);
    await see(`# Launch ${MARKUP}`);
    await inspect(page, "approval");

    const plain = await open({ javaScriptEnabled: false });
    await plain.goto(held.link);
    await signIn(plain);
    await plain.getByRole("button", { name: "Allow" }).press("Enter");
    await see("tell it to continue", plain);
    assert.equal((await call(url, accessToken, "create_document", document)).isError, false);

    await page.goto((await call(url, accessToken, "create_folder", { path: "/old" })).link);
    await press("Deny");
    await see("will not run");
    await inspect(page, "approval-denied");
    assert.deepEqual(await call(url, accessToken, "create_folder", { path: "/old" }), {
      isError: true,
      link: "",
    });
    await follow("All approvals");
    await inspect(page, "approvals");
  });

  await t.test("show a new token once, list its calls, and revoke it", async () => {
    await follow("Tokens");
    await page.getByLabel("Name").fill(MARKUP);
    await press("Create token");
    const token = await page.getByText(/^dw_pat_/).innerText();
    await inspect(page, "token");
    assert.equal((await call(url, token, "workspace_overview")).isError, false);
    await follow("Activity");
    await see("workspace_overview");
    await inspect(page, "activity");
    await follow("See the approval");
    await see("will not run");
    await page.goBack();
    await follow("Tokens");
    await inspect(page, "tokens");
    assert.ok(!(await page.content()).includes(token));
    await press("Revoke");
    await see("You have no tokens.");
  });

  await t.test("have a card for each connection, in either language, and disconnect it", async () => {
    await page.goto(
      (await authorization(origin, MARKUP, "cursor://anysphere.cursor-mcp/oauth/callback")).url,
    );
    await inspect(page, "consent");
    await page.goBack();
    await connect(page, origin, "Cursor", "cursor://anysphere.cursor-mcp/oauth/callback");
    await follow("Assistants");
    await page.getByRole("link", { name: /Cursor.*Connected/ }).waitFor();
    await inspect(page, "home");
    const brazilian = await open({ locale: "pt-BR", storageState: await page.context().storageState() });
    await brazilian.goto(origin);
    await see("Suas conexões", brazilian);
    await inspect(brazilian, "home-pt");

    const card = page.getByRole("article").filter({ hasText: MARKUP });
    await card.getByRole("button", { name: "Disconnect" }).click();
    await card.waitFor({ state: "detached" });
    await page.getByRole("article").filter({ hasText: "Cursor" }).waitFor();
  });
});

test("under a path prefix, every link, form and file stays under it", async () => {
  const { url, signIn } = await withApp(TABLES);
  const base = url.replace(/\/mcp$/, "");
  const page = await (await launch())();
  const strays: string[] = [];
  await page.goto(base);
  await signIn(page);
  await page.getByText("Choose your assistant").waitFor();
  page.on("response", (it) => it.status() >= 400 && strays.push(it.url()));
  async function check() {
    await page.waitForLoadState();
    const targets = await page.evaluate<string[]>(
      "[...document.querySelectorAll('[href], [src], form')].map((it) => it.href ?? it.src ?? it.action)",
    );
    strays.push(...targets.filter((it) => it.startsWith("http:") && !it.startsWith(base)));
  }
  const press = (name: string) => page.getByRole("button", { name }).click().then(check);
  const follow = (name: string) => page.getByRole("link", { name }).first().click().then(check);

  await check();
  await follow("Codex");
  await press("Done, next step");
  await connect(page, base, "Codex", `${await listen((_, response) => response.end())}/callback`);
  await page.getByText("Codex is connected.").waitFor();
  await follow("Tokens");
  await page.getByLabel("Name").fill("laptop");
  await press("Create token");
  const token = await page.getByText(/^dw_pat_/).innerText();
  await call(url, token, "workspace_overview");
  await follow("I have copied it");
  await press("Revoke");
  for (const name of ["Activity", "Linked accounts", "Assistants"]) await follow(name);
  await page.getByRole("link", { name: /Codex.*Connected/ }).waitFor();
  await press("Disconnect");

  const accessToken = await connect(page, base, "Cursor", "cursor://anysphere.cursor-mcp/oauth/callback");
  await page.goto((await call(url, accessToken, "create_folder", { path: "/new" })).link).then(check);
  await press("Allow");
  await follow("All approvals");
  assert.equal((await call(url, accessToken, "create_folder", { path: "/new" })).isError, false);
  assert.deepEqual(strays, []);
});
