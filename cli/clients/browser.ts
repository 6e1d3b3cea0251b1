// Headless Chromium, as a person would use it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after } from "node:test";
import { chromium, type Page } from "playwright-core";

/** A page that can reach only this machine. The test fails if it breaks a page's policy. */
export async function openBrowser({ javaScriptEnabled = false } = {}): Promise<Page> {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"],
  });
  const violations: string[] = [];
  after(async () => {
    await browser.close();
    assert.deepEqual(violations, []);
  });
  const page = await browser.newPage({ javaScriptEnabled, locale: "en" });
  page.setDefaultTimeout(90_000);
  page.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) violations.push(message.text());
  });
  return page;
}
