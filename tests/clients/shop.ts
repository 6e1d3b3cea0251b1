// A small API behind Doorward, and the people who use its pages.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { call } from "./assistant.ts";
import { launch } from "./browser.ts";
import { doorward } from "./gateways.ts";
import { freePort, listen, Sandbox } from "./sandbox.ts";
import { PASSWORD } from "./sign-in.ts";

const parameters = [{ name: "id", in: "path", required: true, schema: { type: "string" } }];
export const DOCUMENT = JSON.stringify({
  openapi: "3.1.0",
  info: { title: "Shop" },
  paths: {
    "/customers/{id}": {
      get: { operationId: "get_customer", summary: "Read a customer", parameters },
      delete: { operationId: "delete_customer", summary: "Erase a customer", parameters },
    },
  },
});

/** An id of three digits is the status to answer with, and `slow` gets no answer. `state.status` overrides both. */
export async function startApi() {
  const state = { writes: [] as string[], status: 0 };
  const url = await listen((request, response) => {
    const id = request.url?.split("/").pop() ?? "";
    if (request.method === "DELETE") state.writes.push(id);
    if (id === "slow") return;
    const status = state.status || (/^\d{3}$/.test(id) ? Number(id) : 200);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ id }));
  });
  return { url, state };
}

/** `source` holds more keys of `[sources.shop]`, and then any other tables. */
export async function startShop(source = "") {
  const [api, sandbox, open] = [await startApi(), new Sandbox(), await launch()];
  const base = `http://127.0.0.1:${await freePort()}`;
  const configure = (more: string) =>
    writeFileSync(
      join(sandbox.directory, "doorward.toml"),
      `server.listen = "${new URL(base).host}"\n[sources.shop]\nopenapi = "shop.json"\nbase_url = "${api.url}"\n${more}`,
    );
  writeFileSync(join(sandbox.directory, "shop.json"), DOCUMENT);
  configure(source);
  const run = (...args: string[]) => sandbox.run(doorward, args);
  await sandbox.serve(doorward, ["serve"], `${base}/readyz`);

  const add = (name: string, ...flags: string[]) =>
    sandbox.run(doorward, ["user", "add", `${name}@example.com`, "--password-stdin", ...flags], PASSWORD);
  async function enter(name: string, options?: BrowserContextOptions) {
    const page = await open(options);
    await page.goto(base);
    await signIn(page, name);
    await page.locator("header nav").waitFor();
    return page;
  }
  return {
    base,
    api: api.state,
    open,
    run,
    add,
    enter,
    reconfigure(more: string) {
      configure(more);
      sandbox.hangUp();
    },
    /** Adds a person, and signs them in with a browser of their own. */
    person: (name: string, ...flags: string[]) => {
      add(name, ...flags);
      return enter(name);
    },
    token: (name: string, ...flags: string[]) =>
      run("token", "create", "--user", `${name}@example.com`, ...flags),
    use: (token: string, tool: string, id: string) => call(`${base}/mcp`, token, tool, { id }),
  };
}

export async function signIn(page: Page, name: string, password = PASSWORD) {
  await page.locator("#email").fill(`${name}@example.com`);
  await page.locator("#password").fill(password);
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
}

export const see = (within: Page | Locator, text: string | RegExp) =>
  within.getByText(text).filter({ visible: true }).first().waitFor();

export const press = (within: Page | Locator, name: string) =>
  within.getByRole("button", { name, exact: true }).first().click();

export const row = (page: Page, text: string) =>
  page.locator("tbody tr, .rows > li").filter({ hasText: text }).first();

/** Opens a row's form on an administration page, fills it in by label, and confirms it. */
export async function act(page: Page, text: string, action: string, values: Record<string, string> = {}) {
  await row(page, text).locator("summary", { hasText: action }).click();
  const form = page.locator("details[open] form");
  await fill(form, values);
  await Promise.all([page.waitForEvent("load"), press(form, "Confirm")]);
}

export async function fill(form: Locator, values: Record<string, string>) {
  for (const [label, value] of Object.entries(values)) {
    const field = form.getByLabel(label, { exact: true });
    const isSelect = (await field.and(form.locator("select")).count()) > 0;
    await (isSelect ? field.selectOption({ label: value }) : field.fill(value));
  }
}

/** Two clicks at one place on the screen, whatever is there by the second. */
export async function clickTwice(target: Locator, apartMs: number) {
  await target.hover();
  const { mouse } = target.page();
  for (const wait of [apartMs, 0]) {
    await mouse.down();
    await mouse.up();
    await sleep(wait);
  }
}

/** Reloads the page until it shows the text, as for audit rows that are still on their way. */
export async function reloadUntil(page: Page, text: string | RegExp) {
  for (let tries = 0; tries < 100 && !(await page.getByText(text).first().isVisible()); tries++) {
    await sleep(200);
    await page.reload();
  }
  await see(page, text);
}
