// What the pages say happened: to calls, to sources and to linked accounts.

import assert from "node:assert/strict";
import { test } from "node:test";
import { connect } from "./assistant.ts";
import { inspect } from "./inspect.ts";
import { listen } from "./sandbox.ts";
import { press, reloadUntil, row, see, startShop } from "./shop.ts";

test("calls and sources", async (t) => {
  const shop = await startShop(`timeout = "3s"\n[[rules]]\ndeny = "args.id == 'root'"`);
  shop.add("owner", "--role", "admin");
  const page = await shop.enter("owner", { timezoneId: "Asia/Kolkata" });
  const [reader, writer] = [
    shop.token("owner", "--name", "laptop"),
    shop.token("owner", "--scope", "mcp:write"),
  ];
  async function sourceIs(state: string, cause = state) {
    await page.goto(`${shop.base}/admin/tools`);
    await reloadUntil(page, new RegExp(`^${state}$`));
    await see(row(page, "openapi"), cause);
  }

  await t.test("a source shows its true state, and comes back without a call", async () => {
    await sourceIs("Not called yet");
    for (const status of [401, 502, 503]) {
      shop.api.status = status;
      await shop.use(writer, "get_customer", "1");
      await sourceIs("Failing", `(${status})`);
    }
    await inspect(page, "admin-source-failing");
    shop.api.status = 0;
    await sourceIs("Reachable again", "(503)");
    await shop.use(writer, "get_customer", "1");
    await sourceIs("Up");
  });

  await t.test("the catalogue finds a tool as an assistant's search does", async () => {
    await page.getByRole("searchbox").fill("erasing customers");
    await press(page, "Search");
    await page.waitForURL(/erasing/);
    assert.match(await page.locator("tbody").last().innerText(), /^delete_customer/);
  });

  await t.test("each row of Activity has its reason, and names what is gone", async () => {
    const app = await connect(page, shop.base, "Helper", `${await listen((_, it) => it.end())}/callback`);
    for (const id of ["root", "404", "500"]) await shop.use(app, "get_customer", id);
    await assert.rejects(shop.use(reader, "delete_customer", "1"));
    await assert.rejects(shop.use(reader, "no_such_tool", "1"));
    await shop.use(writer, "delete_customer", "slow");
    await page.goto(shop.base);
    await press(page, "Disconnect");
    await see(page, "is disconnected");
    shop.run("token", "revoke", reader);

    await page.goto(`${shop.base}/activity`);
    await reloadUntil(page, "“Helper”");
    for (const [reason, ...more] of [
      ["A rule does not allow this call", "Read a customer", "“Helper”", "Refused"],
      ["did not find what was asked for (404)", "Failed"],
      ["an error of its own (500)", "tell your administrator"],
      ["is read only", "Erase a customer", "Token “laptop”", "make a new token"],
      ["There is no such tool", "no_such_tool"],
      ["did not answer in time", "may have been made", "Outcome unknown", "GMT+5:30"],
    ] as const) {
      for (const text of more) await see(row(page, reason), text);
    }
    await inspect(page, "activity-reasons");
  });

  await t.test("each count on the overview is the number of rows that it links to", async () => {
    await shop.use(writer, "get_customer", "").catch(() => "it is refused as invalid");
    for (const [name, count] of [
      ["Refused", 4],
      ["Outcome unknown", 1],
      ["Errors", 5],
    ] as const) {
      await page.goto(`${shop.base}/admin`);
      await page.getByRole("link", { name: `${name}: ${count}` }).click();
      await page.waitForURL(/outcome=/);
      await page.waitForLoadState();
      assert.equal(await page.locator("tbody tr").count(), count, name);
    }
    await inspect(page, "admin-log-reasons");
  });
});

test("an account is linked from its list, which says when it is refused or no longer used", async () => {
  const shop = await startShop('auth = { kind = "user_key", header = "X-Key" }');
  const page = await shop.person("owner");
  const token = shop.token("owner");
  await shop.use(token, "get_customer", "1");
  await page.goto(`${shop.base}/activity`);
  await see(page, "needs an account that is not linked");

  const newcomer = await shop.person("newcomer");
  await newcomer.goto(`${shop.base}/linked-accounts`);
  await inspect(newcomer, "linked-accounts-needed");
  for (const tab of [newcomer, page]) {
    await tab.goto(`${shop.base}/linked-accounts`);
    await press(tab, "Link");
    await tab.getByLabel("API key").fill("secret");
    await press(tab, "Save key");
    await see(tab, "is linked");
  }

  await page.goto((await shop.use(token, "get_customer", "401")).link);
  await see(page, "shop did not accept your account");
  await inspect(page, "linked-account-refused");
  await page.getByLabel("API key").fill("another");
  await press(page, "Save key");
  await see(page, "is linked");

  shop.reconfigure("");
  await page.goto(`${shop.base}/linked-accounts`);
  await reloadUntil(page, "No longer used");
});
