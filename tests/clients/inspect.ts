// What every page must pass, however it is looked at.

import assert from "node:assert/strict";
import { join } from "node:path";
import axe from "axe-core";
import type { Page } from "playwright-core";

/** For wherever someone else's text goes. No page may turn it into an image. */
export const MARKUP = '<img src="x" onerror="alert(1)">';

const DESKTOP = { width: 1100, height: 760 };
const PHONE = { width: 375, height: 760 };
const SAVED_IN = process.env.SCREENSHOTS;

/** Width changes the layout and the scheme only colours, so two views cover both. Pictures show all four. */
const VIEWS = [
  ["phone", PHONE, "dark"],
  ...(SAVED_IN
    ? ([
        ["phone", PHONE, "light"],
        ["desktop", DESKTOP, "dark"],
      ] as const)
    : []),
  ["desktop", DESKTOP, "light"],
] as const;

export async function inspect(page: Page, name: string): Promise<void> {
  await page.waitForLoadState();
  await page.evaluate(axe.source);
  for (const [device, size, colorScheme] of VIEWS) {
    const view = `${name}-${device}-${colorScheme}`;
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    if (SAVED_IN) await page.screenshot({ path: join(SAVED_IN, `${view}.png`), fullPage: true });
    // Preloading would fetch the stylesheet in a way that no page does.
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ preload: false })");
    const findings = violations.map(
      ({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`,
    );
    assert.deepEqual(findings, [], view);
    assert.equal(
      await page.evaluate("document.documentElement.scrollWidth"),
      size.width,
      `${view} overflows`,
    );
  }
  assert.equal(await page.locator("main img").count(), 0, `${name} shows someone's text as markup`);
  const lineId =
    /\b(account|activity|admin|advice|approvals?|connect|done|home|linked|nav|outcome|problem|reason|time|tokens?)-[a-z]+\b/;
  assert.doesNotMatch(await page.locator("body").innerText(), lineId, `${name} lacks a line`);
}
