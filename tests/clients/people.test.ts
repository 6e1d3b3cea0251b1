// People, workspaces, machine clients and one's own account, managed from the pages alone.

import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { inspect, MARKUP } from "./inspect.ts";
import { act, fill, press, reloadUntil, row, see, signIn, startShop } from "./shop.ts";
import { PASSWORD } from "./sign-in.ts";

const shown = (page: Page, index = 0) => page.locator(".copyable").nth(index).innerText();

test("managing people", async (t) => {
  const shop = await startShop();
  const operator = await shop.person("operator", "--operator");
  const admin = await shop.person("admin", "--role", "admin");
  async function add(page: Page, section: string, button: string, values: Record<string, string>) {
    await page.goto(`${shop.base}/admin/${section}`);
    await fill(page.locator("form:has(#addition)"), values);
    await press(page, button);
  }
  async function choosePassword(link: string, password: string) {
    const page = await shop.open();
    await page.goto(link);
    await page.getByLabel("New password").fill(password);
    await press(page, "Save and sign in");
    await see(page, "Choose your assistant");
    return page;
  }

  await t.test("an operator adds, renames and disables a workspace", async () => {
    await add(operator, "workspaces", "Add workspace", { Name: "Night" });
    await see(operator, "“Night” is added");
    await act(operator, "Night", "Rename", { "New name": "default" });
    await see(operator, "That name is taken");
    await act(operator, "Night", "Rename", { "New name": MARKUP });
    await act(operator, MARKUP, "Disable");
    await see(row(operator, MARKUP), "Disabled");
    await inspect(operator, "admin-workspaces");
    await act(operator, MARKUP, "Enable");
    await act(operator, MARKUP, "Rename", { "New name": "Night shift" });
    assert.equal((await admin.goto(`${shop.base}/admin/workspaces`))?.status(), 403);
  });

  await t.test("an admin invites someone twice, and only the fresh link works", async () => {
    await add(admin, "people", "Invite", { Email: "not an address" });
    await see(admin, "That is not an email address");
    assert.equal(await admin.getByLabel("Email").inputValue(), "not an address");
    await add(admin, "people", "Invite", { Email: "zoë@example.com", Role: "Viewer" });
    const first = await shown(admin);
    await inspect(admin, "admin-invitation");
    await admin.getByRole("link", { name: "I have copied it" }).click();
    await see(row(admin, "zoë@"), "Invited");
    await inspect(admin, "admin-people-invited");
    await act(admin, "zoë@", "New invitation link");
    const second = await shown(admin);
    assert.equal((await fetch(first)).status, 400);
    await see(await choosePassword(second, PASSWORD), "default · Viewer");
  });

  await t.test("roles and workspaces are changed, and only an operator resets a password", async () => {
    await admin.goto(`${shop.base}/admin/people`);
    await act(admin, "zoë@", "Change role", { Role: "Editor" });
    await see(admin, "The role of zoë@example.com is changed");
    await see(row(admin, "zoë@"), "Editor");
    assert.equal(await admin.getByText("Reset password").count(), 0);

    await operator.goto(`${shop.base}/admin/people`);
    await row(operator, "zoë@").getByText("Add to workspace").click();
    await see(operator, "may know its password");
    await inspect(operator, "admin-add-to-workspace");
    await operator.reload();
    await act(operator, "zoë@", "Reset password");
    await choosePassword(await shown(operator), "another password");
    await operator.goto(`${shop.base}/admin/people`);
    await act(operator, "zoë@", "Add to workspace", { Role: "Admin" });
    await see(row(operator, "zoë@"), "Admin (Night shift)");
  });

  await t.test("the log says who acted, and an admin's has their members being disabled", async () => {
    shop.token("zoë", "--name", "laptop");
    await admin.goto(`${shop.base}/admin/tokens`);
    await act(admin, "laptop", "Revoke");
    await operator.goto(`${shop.base}/admin/people`);
    await act(operator, "zoë@", "Disable");
    await admin.goto(`${shop.base}/admin/audit`);
    await reloadUntil(admin, "user.disabled");
    await see(row(admin, "user.disabled"), "operator@example.com");

    await fill(admin.getByRole("search"), { "Done by": "ADMIN@", Event: "revok", Person: "zo" });
    await press(admin, "Filter");
    await admin.waitForURL(/revok/);
    assert.match(await admin.locator("tbody").innerText(), /^[^@]*zoë@example.com\s+admin@example.com[^@]*$/);
    const csv = await (
      await admin.request.get(`${shop.base}/admin/audit/export?format=csv&event=revok`)
    ).body();
    assert.deepEqual([...csv.subarray(0, 3)], [0xef, 0xbb, 0xbf]);
    assert.match(csv.toString(), /"actor","actor_id"\r\n.*"zoë@example.com".*"admin@example.com","usr_/);
  });

  await t.test("an operator adds, renames and disables a machine client", async () => {
    await add(operator, "clients", "Add client", { Name: "nightly" });
    const [id, secret, url] = [await shown(operator), await shown(operator, 1), await shown(operator, 2)];
    await inspect(operator, "admin-client-secret");
    const body = new URLSearchParams({
      grant_type: "client_credentials",
      client_id: id,
      client_secret: secret,
    });
    const issue = () => fetch(url, { method: "POST", body });
    const { access_token } = (await (await issue()).json()) as { access_token: string };
    assert.equal((await shop.use(access_token, "get_customer", "1")).isError, false);

    await operator.goto(`${shop.base}/admin/clients`);
    await act(operator, "nightly", "Rename", { "New name": "weekly" });
    await act(operator, "weekly", "Disable");
    assert.equal((await issue()).status, 401);
    await inspect(operator, "admin-machine-clients");
    await assert.rejects(shop.use(access_token, "get_customer", "1"), { status: 401 });
    await act(operator, "weekly", "Enable");
    assert.equal((await issue()).status, 200);
  });

  await t.test("a person ends their other sessions, and changes their password", async () => {
    const userAgent = "Mozilla/5.0 (Windows NT 10.0; rv:140.0) Gecko/20100101 Firefox/140.0";
    const [firefox, other] = [await shop.enter("admin", { userAgent }), await shop.enter("admin")];
    const isSignedIn = async (page: Page) => !(await (await page.reload())?.text())?.includes('id="email"');
    await admin.getByRole("link", { name: "Account", exact: true }).click();
    await inspect(admin, "account");
    await press(row(admin, "Firefox on Windows"), "End session");
    await see(admin, "Firefox on Windows is signed out");
    assert.deepEqual([await isSignedIn(firefox), await isSignedIn(other)], [false, true]);

    for (const [current, answer] of [
      ["wrong", "The current password is not right"],
      [PASSWORD, "Your password is changed"],
    ] as const) {
      await fill(admin.locator("main"), { "Current password": current, "New password": "a new password" });
      await press(admin, "Change password");
      await see(admin, answer);
    }
    assert.deepEqual([await isSignedIn(admin), await isSignedIn(other)], [true, false]);
    await signIn(other, "admin", "a new password");
    await admin.reload();
    await press(admin, "End all other sessions");
    await see(admin, "Your other browsers are signed out");
    assert.equal(await isSignedIn(other), false);
  });

  await t.test("a lock-out in the usual browser gives advice that helps, and a reset lifts it", async () => {
    await press(admin, "Sign out");
    for (let attempt = 0; attempt < 11; attempt++) await signIn(admin, "admin", "wrong");
    await see(admin, "Wait 15 minutes, or ask your administrator for a link");
    await choosePassword(shop.run("user", "reset", "admin@example.com"), "after the reset");
    await signIn(admin, "admin", "after the reset");
    await see(admin, "Choose your assistant");
  });

  await t.test("the new pages fit a phone in Portuguese", async () => {
    const page = await shop.enter("operator", { locale: "pt-BR" });
    for (const path of ["account", "admin/people", "admin/workspaces", "admin/clients", "admin/audit"]) {
      await page.goto(`${shop.base}/${path}`);
      await inspect(page, `pt-${path.replace("/", "-")}`);
    }
  });
});
