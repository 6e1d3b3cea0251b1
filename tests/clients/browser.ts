// Headless Chromium, as a person would use it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after } from "node:test";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";

/** One page, in a browser of its own. */
export async function openBrowser({ javaScriptEnabled = false } = {}): Promise<Page> {
  return (await launch())({ javaScriptEnabled });
}

/** Opens pages that share no cookies and reach only this machine. The test fails if one breaks its policy. */
export async function launch(): Promise<(options?: BrowserContextOptions) => Promise<Page>> {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"],
  });
  const violations: string[] = [];
  after(async () => {
    await browser.close();
    assert.deepEqual(violations, []);
  });
  return async (options) => {
    const page = await (await browser.newContext({ locale: "en", ...options })).newPage();
    page.setDefaultTimeout(90_000);
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) violations.push(message.text());
    });
    return page;
  };
}
