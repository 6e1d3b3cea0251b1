// Scripts from the official TypeScript SDK, and the page for the calls that one waits for.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { inspect, MARKUP } from "./inspect.ts";
import { connectClient, MODERN } from "./sdk.ts";
import { clickTwice, press, row, see, signIn, startShop } from "./shop.ts";

const POLICY = `
  [surface]
  mode = "search"
  [tools.delete_customer]
  approval = true`;

const eraseAll = (ids: string[]) => `
  const ids: string[] = ${JSON.stringify(ids)};
  const erased = await Promise.allSettled(ids.map((id) => tools.delete_customer({ id })));
  return erased.map((it) => it.status);`;

test("scripts", async (t) => {
  const shop = await startShop(POLICY);
  const page = await shop.person("owner");
  const token = shop.token("owner", "--scope", "mcp:write");

  async function connect(t: TestContext, revision = MODERN) {
    const client = await connectClient(t, revision, { url: `${shop.base}/mcp`, token });
    await client.listTools();
    return async (name: string, args: Record<string, unknown>) => {
      const { content, isError, structuredContent } = await client.callTool({ name, arguments: args });
      const texts = content.map((block) => (block.type === "text" ? block.text : assert.fail(block.type)));
      return { texts, isError, structuredContent, last: () => JSON.parse(texts.at(-1) ?? "") };
    };
  }

  for (const revision of [MODERN, "2025-11-25", "2025-06-18", "2025-03-26"]) {
    await t.test(`return any value, their log and their errors in ${revision}`, async (t) => {
      const call = await connect(t, revision);
      const run = (code: string) => call("run_read_script", { code });
      for (const value of [{ a: 1 }, [1], "text", 0, null]) {
        assert.deepEqual((await run(`return ${JSON.stringify(value)}`)).last(), value);
      }
      const logged = await run(`
        const { tools: [found] } = await tools.search_tools({ query: "read a customer" });
        console.log(found.name);
        return tools[found.name]({ id: "a" });`);
      assert.deepEqual(logged.texts, ['{"id":"a"}', "Log:\nget_customer"]);
      // Some clients show the model nothing else when it is there.
      assert.equal(logged.structuredContent, undefined);

      const refused = await run("\nawait tools.delete_customer({ id: 'a' })");
      assert.equal(refused.isError, true);
      assert.match(refused.texts.join(), /line 2: .*may only read/);
    });
  }

  await t.test("wait on one page, where the calls are decided together or singly", async (t) => {
    const call = await connect(t);
    await shop.use(token, "delete_customer", "unrelated");
    const { url, handle } = (await call("run_script", { code: eraseAll(["a", "b", "c", MARKUP]) })).last();

    const visitor = await shop.open();
    await visitor.goto(url);
    await signIn(visitor, "owner");
    await see(row(visitor, "id: a"), "Erase a customer");
    assert.equal(await visitor.getByRole("checkbox").count(), 4);
    await see(visitor, "A script has stopped");
    await inspect(visitor, "approvals-of-a-script");

    for (const id of ["a", "b"]) await visitor.getByRole("checkbox", { name: `id: ${id}` }).check();
    await clickTwice(visitor.getByRole("button", { name: "Allow selected" }), 250);
    await see(visitor, "Calls allowed: 2.");
    await inspect(visitor, "approvals-of-a-script-in-part");
    assert.equal(await visitor.getByRole("checkbox").count(), 2);

    await row(visitor, "id: c").getByRole("link").click();
    await clickTwice(visitor.getByRole("button", { name: "Deny" }), 250);
    await see(visitor, "will not run");
    const again = (await call("run_script", { handle })).last();
    assert.deepEqual(shop.api.writes.toSorted(), ["a", "b"]);

    await page.goto(url);
    await press(page, "Select all");
    await clickTwice(page.getByRole("button", { name: "Deny selected" }), 0);
    await see(page, "Calls denied: 1.");
    await inspect(page, "approvals-of-a-script-decided");
    const ended = await call("run_script", { handle: again.handle });
    assert.deepEqual(ended.last(), ["fulfilled", "fulfilled", "rejected", "rejected"]);
    assert.equal((await call("run_script", { handle: again.handle })).isError, true);
    assert.deepEqual(shop.api.writes.toSorted(), ["a", "b"]);
  });

  await t.test("that wait for many calls show every one", async (t) => {
    const call = await connect(t, "2025-11-25");
    const ids = Array.from({ length: 60 }, (_, n) => `many-${n}`);
    let result = await call("run_script", { code: eraseAll(ids) });
    for (let pages = 1; result.isError; pages++) {
      assert.ok(pages <= 4, result.texts.join());
      const { url, handle } = result.last();
      await page.goto(url);
      await press(page, "Select all");
      await press(page, "Allow selected");
      await see(page, `Calls allowed: ${url.split(",").length}.`);
      result = await call("run_script", { handle });
    }
    assert.deepEqual(result.last(), Array(ids.length).fill("fulfilled"));
    assert.deepEqual(shop.api.writes.filter((id) => id.startsWith("many")).toSorted(), ids.toSorted());
  });
});
