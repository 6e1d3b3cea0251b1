// Double clicks, reloads, old tabs and several tabs at once.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import { authorization, connect } from "./assistant.ts";
import { launch } from "./browser.ts";
import { inspect } from "./inspect.ts";
import { listen } from "./sandbox.ts";
import { clickTwice, press, row, see, signIn, startShop } from "./shop.ts";
import { PASSWORD, withProvider } from "./sign-in.ts";

/** Holds back the answers to forms, after the server has acted on them. */
const slowDown = (page: Page) =>
  page.route("**/*", async (route) => {
    if (route.request().method() !== "POST") return route.continue();
    const response = await route.fetch({ maxRedirects: 0 });
    await sleep(1000);
    await route.fulfill({ response }).catch(() => "the browser has given up on it");
  });

test("the second click", async (t) => {
  const shop = await startShop();
  const page = await shop.person("owner", "--operator", "--role", "admin");
  const callback = `${await listen((_, response) => response.end("Connected"))}/callback`;
  const tokens = () => JSON.parse(shop.run("token", "list", "--json")) as { name: string }[];
  const scriptless = await shop.enter("owner", { javaScriptEnabled: false });

  await t.test("on Revoke removes one token, and names it", async () => {
    for (const name of "abcdefgh") shop.token("owner", "--name", name);
    for (const tab of [page, scriptless]) {
      await tab.goto(`${shop.base}/tokens`);
      // From the second time on the message is already there, so the next row takes the very same place.
      for (const apartMs of [0, 150, 350]) {
        const [first, ...rest] = tokens();
        await clickTwice(tab.getByRole("button", { name: "Revoke" }).first(), apartMs);
        await see(tab, `The token “${first?.name}” is revoked`);
        assert.deepEqual(tokens(), rest);
      }
    }
  });

  await t.test("on Disconnect ends one connection, and an older tab hears that it has ended", async () => {
    for (const name of ["One", "Two", "Three"]) await connect(page, shop.base, name, callback);
    await Promise.all([page.goto(shop.base), scriptless.goto(shop.base)]);
    await clickTwice(page.getByRole("button", { name: "Disconnect" }).first(), 250);
    await see(page, "“Three” is disconnected");
    await inspect(page, "home-disconnected");
    assert.equal(await page.getByRole("article").count(), 2);
    await press(scriptless, "Disconnect");
    await see(scriptless, "“Three”: this has already ended");
  });

  await t.test("or a reload makes one token and one call", async () => {
    await slowDown(page);
    await page.goto(`${shop.base}/tokens`);
    await page.getByLabel("Name").fill("once");
    await clickTwice(page.getByRole("button", { name: "Create token" }), 200);
    await see(page, /^dw_pat_/);
    await page.reload();
    await see(page, "This form was already sent");
    assert.equal(tokens().filter(({ name }) => name === "once").length, 1);

    await page.goto(`${shop.base}/admin/tool?name=delete_customer`);
    await page.getByLabel("id string").fill("7");
    await clickTwice(page.getByRole("button", { name: "Call the tool" }), 200);
    await see(page, "Succeeded");
    await page.reload();
    await see(page, "This call was already made");
    assert.deepEqual(shop.api.writes, ["7"]);
    await page.unrouteAll();
  });

  await t.test("on Save and sign in signs in, though the first answer is lost", async () => {
    const invited = await shop.open({ javaScriptEnabled: false });
    await invited.goto(shop.run("user", "invite", "new@example.com"));
    await invited.getByLabel("New password").fill(PASSWORD);
    const fields = await invited
      .locator("input")
      .evaluateAll((all: HTMLInputElement[]) => all.map((it) => [it.name, it.value]));
    const cookie = (await invited.context().cookies()).map((it) => `${it.name}=${it.value}`).join("; ");
    const body = new URLSearchParams(Object.fromEntries(fields));
    const first = { method: "POST", body, headers: { cookie }, redirect: "manual" } as const;
    assert.equal((await fetch(`${shop.base}/sign-in/link`, first)).status, 303);
    await press(invited, "Save and sign in");
    await see(invited, "Choose your assistant");
  });

  await t.test("two tabs sign in for two assistants, and Enter sends the choice", async () => {
    const first = await shop.open();
    const tabs = [first, await first.context().newPage()];
    for (const [n, tab] of tabs.entries())
      await tab.goto((await authorization(shop.base, `App ${n}`, callback)).url);
    for (const tab of tabs) await signIn(tab, "new");
    for (const tab of tabs) {
      await tab.getByLabel("Read only").check();
      await tab.keyboard.press("Enter");
      await tab.waitForURL(/callback\?.*code=/);
    }
  });

  await t.test("a choice on the consent page outlasts the session", async () => {
    const tab = await shop.enter("new");
    await tab.goto((await authorization(shop.base, "Patient", callback)).url);
    await tab.getByLabel("Read only").check();
    await tab.context().clearCookies();
    await press(tab, "Allow");
    await tab.getByRole("link", { name: "Sign in" }).click();
    await signIn(tab, "new");
    assert.ok(await tab.getByLabel("Read only").isChecked());
    await press(tab, "Allow");
    await tab.waitForURL(/callback\?.*code=/);
  });

  await t.test("removing an app from within one workspace names those who lose it elsewhere", async () => {
    shop.run("workspace", "add", "Night");
    await connect(await shop.person("night", "--workspace", "Night"), shop.base, "Shared", callback);
    await page.goto(`${shop.base}/admin/clients?workspace=default`);
    await row(page, "Shared").locator("summary", { hasText: "Remove" }).click();
    await see(page, "This cuts off: Night (night@example.com).");
  });
});

test("two tabs sign in at a provider for two assistants", async () => {
  const { url, signIn } = await withProvider();
  const callback = `${await listen((_, response) => response.end("Connected"))}/callback`;
  const first = await (await launch())();
  const second = await first.context().newPage();
  // The second tab has been sent to the provider, and gets there only once the first has signed in.
  await first.goto((await authorization(new URL(url).origin, "One", callback)).url);
  const two = await authorization(new URL(url).origin, "Two", callback);
  const atProvider = (await second.request.get(two.url, { maxRedirects: 0 })).headers().location ?? "";
  await signIn(first);
  await see(first, "Connect “One”");
  await second.goto(atProvider);
  await press(second, "Continue");
  for (const tab of [second, first]) {
    await press(tab, "Allow");
    await tab.waitForURL(/callback\?.*code=/);
  }
});
