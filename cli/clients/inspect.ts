// What every page must pass, at desktop width in the light and at phone width in the dark.

import assert from "node:assert/strict";
import { join } from "node:path";
import axe from "axe-core";
import type { Page } from "playwright-core";

const VIEWS = [
  { view: "phone", width: 375, colorScheme: "dark" },
  { view: "desktop", width: 1280, colorScheme: "light" },
] as const;

/** Needs a page with JavaScript, for axe. With `SCREENSHOTS` set to a folder, it saves pictures there. */
export async function inspect(page: Page, name: string): Promise<void> {
  await page.waitForLoadState();
  await page.evaluate(axe.source);
  for (const { view, width, colorScheme } of VIEWS) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${view}.png`), fullPage: true });
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const findings = serious.map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`);
    assert.deepEqual(findings, [], `${name} on a ${view}: ${findings}`);
    const overflow = await page.evaluate<number>("document.documentElement.scrollWidth - innerWidth");
    assert.ok(overflow <= 0, `${name} scrolls sideways on a ${view}`);
  }
}
