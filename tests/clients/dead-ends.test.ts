// Wrong addresses, other languages and colours, and whatever only looks alive.

import assert from "node:assert/strict";
import { test } from "node:test";
import { authorization, connect } from "./assistant.ts";
import { launch } from "./browser.ts";
import { doorward } from "./gateways.ts";
import { inspect } from "./inspect.ts";
import { listen } from "./sandbox.ts";
import { press, row, see, startShop } from "./shop.ts";
import { EDITOR, PASSWORD, withProvider } from "./sign-in.ts";

test("no dead ends", async (t) => {
  const shop = await startShop('[branding]\ncolor = "#ffee00"');
  const page = await shop.person("owner", "--operator");
  const callback = `${await listen((_, response) => response.end("Connected"))}/callback`;

  await t.test("a wrong address gets a page with a link onward, readable in a yellow brand", async () => {
    const stranger = await shop.open();
    for (const [path, status] of [
      ["/nowhere", 404],
      ["/disconnect", 405],
      ["/connect/codex?since=soon", 400],
      ["/approvals/%ff", 400],
    ] as const) {
      assert.equal((await stranger.goto(shop.base + path))?.status(), status, path);
      await stranger.getByRole("link", { name: "Back to Doorward" }).waitFor();
    }
    await inspect(stranger, "bad-address");
    for (const path of ["/oauth/token", "/.well-known/nothing"]) {
      assert.match(await (await fetch(shop.base + path)).text(), /"error_description"/);
    }
    await page.goto(`${shop.base}/admin/people`);
    await inspect(page, "yellow");
  });

  await t.test("the guides fit a phone in Portuguese", async () => {
    const brazilian = await shop.enter("owner", { locale: "pt-BR" });
    for (const guide of ["claude", "vs-code"]) {
      await brazilian.goto(`${shop.base}/connect/${guide}`);
      await inspect(brazilian, `pt-${guide}`);
    }
  });

  await t.test("a guide is ticked by its own assistant alone, and stays ticked", async () => {
    await page.goto(`${shop.base}/connect/chatgpt`);
    await connect(page, shop.base, "Some local app", callback);
    await page.reload();
    await see(page, "Waiting for ChatGPT");
    await connect(page, shop.base, "Visual Studio Code", callback);
    await page.goto(shop.base);
    await page.getByRole("link", { name: /VS Code.*Connected/ }).click();
    await see(page, "VS Code is connected");
  });

  await t.test("a viewer is not offered writes, nor said to have them", async () => {
    const viewer = await shop.person("viewer");
    await connect(viewer, shop.base, "Earlier", callback);
    shop.run("user", "set", "viewer@example.com", "--role", "viewer");
    for (const url of [
      shop.base,
      `${shop.base}/tokens`,
      (await authorization(shop.base, "App", callback)).url,
    ]) {
      await viewer.goto(url);
      await see(viewer, "Read only");
      assert.doesNotMatch(
        await viewer.locator("main").innerText(),
        /Read and change|Create, change and delete/,
      );
    }
  });

  await t.test("what no longer works says so", async () => {
    shop.token("viewer", "--name", "old", "--expires", "1ms");
    shop.run("workspace", "add", "Night");
    shop.run("user", "set", "owner@example.com", "--workspace", "Night");
    shop.token("owner", "--name", "suspended", "--workspace", "Night");
    shop.run("workspace", "disable", "Night");
    shop.run("user", "invite", "late@example.com", "--expires", "1ms");
    await page.goto(`${shop.base}/admin/tokens`);
    await see(row(page, "viewer@"), "Expired");
    await see(row(page, "suspended"), "Workspace disabled");
    await inspect(page, "admin-dead-tokens");
    await page.goto(`${shop.base}/tokens`);
    await see(row(page, "suspended"), "Workspace disabled");
    await page.goto(`${shop.base}/admin/people`);
    await see(row(page, "late@"), "Cannot sign in");
    await see(row(page, "owner@"), "Night, disabled");
  });
});

test("the wrong account at a provider is named, recorded, and can be changed", async () => {
  const stranger = "me@home.example";
  const { url, sandbox, signIn } = await withProvider(new Set([EDITOR, stranger]));
  const page = await (await launch())();
  await page.goto(new URL("/tokens", url).href);
  await page.locator("[name=login]").fill(stranger);
  await page.locator("[name=password]").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await press(page, "Continue");
  await see(page, stranger);
  await see(page, "not from an organization or a group");
  await inspect(page, "wrong-account");

  await page.getByRole("link", { name: "Use another account" }).click();
  await signIn(page);
  await page.waitForURL("**/tokens");
  assert.match(sandbox.run(doorward, ["audit", "export", "--user", stranger]), /user\.sign_in_refused/);
});
