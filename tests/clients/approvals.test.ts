// Approvals between two people.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect, MARKUP } from "./inspect.ts";
import { press, reloadUntil, row, see, startShop } from "./shop.ts";

const POLICY = `
  [approvals]
  approver = "editor"
  [tools.delete_customer]
  approval = true
  second_person = true`;

test("approvals that need a second person", async (t) => {
  const shop = await startShop(POLICY);
  const [caller, second] = [await shop.person("caller"), await shop.person("second")];
  const token = shop.token("caller", "--scope", "mcp:write");
  const erase = (id: string, by = token) => shop.use(by, "delete_customer", id);
  const denied = { isError: true, link: "" };

  await t.test("are not the caller's to give, and say how the call ended", async () => {
    const { link } = await erase("404");
    await caller.goto(link);
    await see(caller, "Waiting for someone else");
    await inspect(caller, "approval-second-person");
    assert.equal(await caller.getByRole("button").count(), 0);

    await second.goto(link);
    await press(second, "Allow");
    await see(second, "tell it to continue");
    await inspect(second, "approval-allowed");
    await erase("404");
    await reloadUntil(second, "How it ended: Failed.");
    await see(second, "did not find what was asked for (404)");
    await inspect(second, "approval-ended");
  });

  await t.test("can be withdrawn, even from a page older than the Allow, for every credential", async () => {
    const third = await shop.person("third");
    const { link } = await erase("7");
    await Promise.all([second.goto(link), third.goto(link)]);
    await press(second, "Allow");
    await see(second, "Withdraw the approval");
    await press(third, "Deny");
    await see(third, "will not run");
    assert.deepEqual(await erase("7"), denied);
    assert.deepEqual(await erase("7", shop.token("caller", "--scope", "mcp:write")), denied);

    await second.goto((await erase("8")).link);
    await press(second, "Allow");
    await see(second, "Withdraw the approval");
    await erase("8");
    await press(second, "Withdraw the approval");
    await see(second, "Your decision came too late");
    assert.deepEqual(shop.api.writes, ["404", "8"]);
  });

  await t.test("are counted, listed with their arguments, and decided several at once", async () => {
    for (const id of ["first", "next", MARKUP]) await erase(id);
    await caller.goto(`${shop.base}/approvals`);
    await see(caller, "Nothing is waiting for you");
    await second.goto(shop.base);
    await second.getByRole("link", { name: "Approvals 3 waiting" }).click();
    await see(row(second, "id: first"), /Expires: in \d+ min/);
    await inspect(second, "approvals-waiting");
    for (const id of ["first", "next"]) await second.getByRole("checkbox", { name: `id: ${id}` }).check();
    await press(second, "Allow selected");
    await see(second, "Calls allowed: 2.");
    await press(second, "Select all");
    await press(second, "Deny selected");
    await see(second, "Calls denied: 1.");
    for (const id of ["first", "next", MARKUP]) await erase(id);
    assert.deepEqual(shop.api.writes.slice(2), ["first", "next"]);
  });
});
