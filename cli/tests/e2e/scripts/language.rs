//! The code that runs, and what it is given.

use axum::{Json, http::StatusCode};
use serde_json::{Value, json};

use super::{ON, failure, note, run, value};
use crate::harness::{Site, Stack, text};

#[tokio::test]
async fn code_runs_in_each_form_that_models_write() {
    let stack = Stack::start(Site::new(), ON).await;
    for code in [
        "return 42",
        "\u{feff}const a = 40\r\nreturn a + 2 // done",
        "const a = 40\na + 2;\n// done",
        "```js\nreturn 42\n```",
        "Here it is:\n```TypeScript\nconst a: number = 42\nreturn a\n```\nDone.",
        "return '```'.length * 14",
        "async () => { return 42 }",
        "async ({ tools }) => (await tools.get_thing({ id: 'a' })).ok ? 42 : 0",
        "async tools => { await tools.get_thing({ id: 'power-tools' }); return 42 }",
        "const count = (tools) => tools.size-1\nreturn count(new Set([1, 2])) * 42",
        "async function () { return 42 }",
        "(async () => 42)()",
        "export default async function () { return 42 }",
        "export const n = 42\nexport default async function go(): Promise<number> { return n }",
        "module.exports = async () => 42",
        "const n = 21\nasync function main() { return twice(n) }\nfunction twice(n) { return 2 * n }",
        "async function main() { return 42 }\nmain().catch(console.error)",
        "total = 42; return total",
        "Script\n```\nreturn 42\n```",
        "~~~js\nreturn `${42}` * 1\n~~~",
        "const underlined = `a\n~~~\nb`\nreturn 42",
        "export default { n: 42, async run() { return this.n } }",
        "function go() { return 42 }\nexport { go as default }\nfunction other() { return 1 }",
        "exports.handler=async()=>42",
        "const half = Math.abs(21)\nasync function total() { return twice(half) }\nconst twice = (n) => 2 * n",
        "const n = await 42\nexport function main() { return n }",
        "async ({ tools, sleep }) => { await sleep(1); return 42 }",
        "try { if (0) { 1 } else if (1) { await 42 } } catch (error) { error.message }",
        "function get(this: unknown, n: number) { return n }\nget(42)",
        "import type { A } from 'a'\ninterface B { n?: number }\ntype C<T> = T[]\nreturn ({ n: 42 } as B).n!",
        "const f = <T,>(a: T, b?: string): {\n a: T\n} => ({ a })\nreturn f<number>(42).a satisfies number",
        "const seen = new Set<string>(['a'])\ntry { throw 41 } catch (e: any) { return seen.size + e }",
        "enum E { A = 41, B }\nreturn E[E.B] === 'B' ? E.B : 0",
        "class P { readonly m: number = 2\n constructor(private n: number) {}\n get(): number { return this.n + this.m } }\nreturn new P(40).get()",
        "``` js\nreturn 42\n```",
        "async function main({ n = 40 } = {}, more = 2) { return n + more }",
        "async (n = 42) => n",
        "async (tools = null) => (await tools.search_tools({ query: 'thing' })) && 42",
        "'use strict';\nconsole.log('start')\nasync function main() { return 42 }",
        "async function main() { await sleep(1); return 42 }\nvoid main()",
        "interface A {\n  id: number\n  in_stock: boolean\n}\nconst a: A = { id: 42 }\nreturn a.id",
        "const f = (n: number): number\n  => n\nreturn f(42)",
        "const d = { x: -1 }\nreturn [d.x < 0, d.x > -10].filter(Boolean).length * 21",
        "const [a, b, c] = [1, 2, 3]\nreturn [a<b, c>(a), a < 2, c > (b), a<b, c>-1].filter(Boolean).length * 7",
        "const id = <A, B>(a: A) => a\nconst f = id<number, bigint>;\nreturn id<number, bigint>(f(42))",
        "type row = {}\nconst id = <A, B>(a: A) => a\nreturn id<number, row>(42)",
        "let n = 0; [1, 2].forEach(async () => { await tools.get_thing({ id: 'a' }) }); return 42",
    ] {
        assert_eq!(value(&run(&stack.client, code).await), 42, "{code}");
    }
    assert_eq!(stack.api.received().len(), 4);
    assert_eq!(value(&run(&stack.client, "").await), Value::Null);
}

#[tokio::test]
async fn an_error_has_its_line_and_says_what_to_use_instead() {
    let stack = Stack::start(Site::new(), ON).await;
    stack.api.reply("gone", (StatusCode::NOT_FOUND, "no such thing"));
    stack.api.reply("words", "plain");
    for (code, expected) in [
        ("const a: {\n b: number\n} = null\nreturn a.b", "line 4: TypeError"),
        ("```ts\nconst a: number = 1\nconst b = ;\n```", "line 3: SyntaxError"),
        ("\n\nawait tools.get_thing({ id: 'gone' })", "line 3: ToolError"),
        (
            "\nawait fetch('http://127.0.0.1/')",
            "line 2: ReferenceError: fetch is not defined. A script has no network",
        ),
        ("const a = null\n\nconst { b } = a\nreturn b", "line 3: TypeError"),
        ("\nawait paginate(tools.get_thing, { id: 'words' })", "line 2: TypeError: paginate"),
        ("if (1) {\n return 2\n", "line 2: SyntaxError: the script ends too soon"),
        ("[1].map((n) => {\n return await sleep(n)\n})", "line 2: SyntaxError: await is in a function that"),
        ("\nawait import('fs')", "line 2: ReferenceError: require is not defined. A script cannot import"),
        ("await get_thing({ id: 'a' })", "call it as await tools.NAME"),
        ("await tools.get-a-thing-in-stock({})", "Unknown tool: get-a-thing-in-stock"),
        ("return 9007199254740993 + 1", "An integer beyond 2^53 is a BigInt"),
        ("return btoa('語')", "InvalidCharacterError: String contains an invalid character. For any text"),
        ("return new Date().toLocaleString('en', { timeZone: 'Asia/Tokyo' })", "timeZone needs Intl"),
        ("await tools.put_thing({ id: 'a', n: Number(1234567890123456789n) })", "which has been rounded"),
        ("await tools.put_thing({ id: 'a', n: parseInt('x') })", "n is NaN"),
        ("await Promise.any([tools.get_thing({ id: 'gone' })])", "line 1: ToolError"),
        ("async function main() {\n null.a\n}\nmain().catch(console.error)", "line 2: TypeError"),
        ("console.log('a'.repeat(9000)); tools.get_thing({ id: 'gone' }); 1", "Uncaught (in promise)"),
        ("const fs = require('fs')", "cannot import or require"),
        (
            "import fs from 'fs'\nreturn 1",
            "line 1: ReferenceError: require is not defined. A script cannot import",
        ),
        ("await tools.get_thang({})", "Unknown tool: get_thang"),
        ("await tools.run_script({ code: '' })", "A script has no run_script"),
        ("return [tools.get_thing({ id: 'a' })]", "an await, or a Promise.all, is missing"),
        ("await new Promise(() => {})", "nothing will settle"),
        ("throw { code: 7 }", r#"line 1: {"code":7}"#),
        ("try { throw 'first' } catch {}\nif (1) throw`se${'cond'}`", "line 2: second"),
        ("const usage = `\n~~~js\nreturn 1\n~~~\n`\nreturn [usage)", "line 6: SyntaxError"),
        ("try { throw 'first' } catch {}\nawait Promise.reject('second')", "failed: second"),
        (
            "```js\nreturn 1\n```\nOr:\n```js\nreturn 2\n```",
            "line 3: SyntaxError: the code has several fenced blocks",
        ),
        ("console.log('so far', { a: 1 }); throw new Error('😀'.slice(1))", "Log:\nso far {\"a\":1}"),
    ] {
        let said = failure(&run(&stack.client, code).await);
        assert!(said.contains(expected) && said.contains("It changed nothing."), "{code}: {said}");
    }
    let caught = "const [it] = await Promise.allSettled([tools.get_thing({ id: 'gone' })]); return it.reason";
    let error = value(&run(&stack.client, caught).await);
    assert_eq!((&error["status"], &error["reason"]), (&json!(404), &json!("http_status")));
    assert!(error["message"].as_str().unwrap().contains("no such thing"));
    assert_eq!(
        value(&run(&stack.client, "await tools.get_thing({ id: 'gone' }).catch(console.error)").await),
        Value::Null
    );
    let unheard = run(&stack.client, "tools.get_thing({ id: 'gone' }); return 1").await;
    assert!(unheard["content"][1]["text"].as_str().unwrap().contains("Uncaught (in promise)"), "{unheard}");
}

#[tokio::test]
async fn the_usual_globals_are_there() {
    let stack = Stack::start(Site::new(), ON).await;
    let code = "
        const url = new URL('../b?x=1#c', 'https://example.com/a/z');
        url.searchParams.append('q', 'é &');
        const began = Date.now();
        await sleep(30);
        await new Promise((resolve) => setTimeout(resolve, 1));
        return [
          `${url}`, Object.fromEntries(new URLSearchParams('?a=b+c')), atob(btoa('hi')),
          new TextEncoder().encode('é').toBase64(), new TextDecoder().decode(Uint8Array.fromBase64('w6k=')),
          Date.now() - began >= 30, new Date(0).getHours(), new Date() instanceof Date, crypto.randomUUID().length,
          structuredClone({ set: new Set([1]), map: new Map([['k', 2]]) }), typeof process,
        ]";
    let expected = json!([
        "https://example.com/b?x=1&q=%C3%A9+%26#c", { "a": "b c" }, "hi", "w6k=", "é", true, 0, true, 36,
        { "set": [1], "map": { "k": 2 } }, "undefined"
    ]);
    assert_eq!(value(&run(&stack.client, code).await), expected);
    value(&run(&stack.client, "globalThis.left = 1; Object.prototype.mark = 1").await);
    assert_eq!(
        value(&run(&stack.client, "return [typeof left, typeof {}.mark]").await),
        json!(["undefined", "undefined"])
    );
}

#[tokio::test]
async fn values_are_ordered_formatted_and_returned_as_in_a_browser() {
    let stack = Stack::start(Site::new(), ON).await;
    let code = "
        const names = ['Zoe', 'émile', 'Adam', 'adam', 'Eve'].sort((a, b) => a.localeCompare(b))
        const files = ['a10', 'a9'].sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
        const sums = [1234567.5.toLocaleString(), (-1000).toLocaleString('en', { minimumFractionDigits: 2 })]
        const keys = new Map([['k', 1]]).keys()
        const id = `${JSON.parse('9007199254740993', (_, value) => value)}`;
        const quoted = JSON.stringify([2n ** 64n], (_, it) => (typeof it === 'bigint' ? `${it}` : it))
        const loop = { pattern: /a/g }; loop.self = loop
        const copy = structuredClone(loop);
        { names, files, sums, keys, id, quoted, copied: copy.self === copy && copy.pattern.flags }";
    let expected = json!({
        "names": ["adam", "Adam", "émile", "Eve", "Zoe"], "files": ["a9", "a10"],
        "sums": ["1,234,567.5", "-1,000.00"], "keys": ["k"], "id": "9007199254740993",
        "quoted": r#"["18446744073709551616"]"#, "copied": "g",
    });
    assert_eq!(value(&run(&stack.client, code).await), expected);
}

#[tokio::test]
async fn a_large_integer_keeps_every_digit() {
    let stack = Stack::start(Site::new(), ON).await;
    let json = [("content-type", "application/json")];
    stack.api.reply("big", (json, r#"{"n":-12345678901234567891,"text":"12345678901234567891","x":1.5}"#));
    let code = "const it = await tools.get_thing({ id: 'big' });
        await tools.put_thing({ id: `${it.n}`, count: it.n });
        return { ...it, literal: 9007199254740993, scaled: 5e18 / 1000000000000000000 }";
    assert_eq!(
        text(&run(&stack.client, code).await),
        r#"{"n":-12345678901234567891,"text":"12345678901234567891","x":1.5,"literal":9007199254740993,"scaled":5}"#
    );
    let sent = stack.api.last();
    assert_eq!(
        (sent.uri().path(), &sent.body()[..]),
        ("/v1/things/-12345678901234567891", &br#"{"count":-12345678901234567891}"#[..])
    );
}

#[tokio::test]
async fn a_character_that_was_cut_in_half_is_replaced() {
    let stack = Stack::start(Site::new(), ON).await;
    let code = r"const id = 'a😀'.slice(0, 2); await tools.get_thing({ id }); return [id, '\\ud83d', '😀']";
    assert_eq!(value(&run(&stack.client, code).await), json!(["a\u{fffd}", r"\ud83d", "😀"]));
    assert_eq!(stack.api.last().uri().path(), "/v1/things/a%EF%BF%BD");
}

#[tokio::test]
async fn a_result_comes_whole_and_a_large_value_or_log_is_bounded() {
    let stack = Stack::start(Site::new(), ON).await;
    stack.api.reply("many", Json(Vec::from_iter(0..20_000)));
    stack.api.reply("none", StatusCode::NO_CONTENT);
    stack.api.reply("words", "plain");
    let code =
        "const all = await Promise.all(['many', 'none', 'words'].map((id) => tools.get_thing({ id })));
        return [all[0].length, all[1], all[2]]";
    assert_eq!(value(&run(&stack.client, code).await), json!([20_000, null, "plain"]));

    let mut page = run(
        &stack.client,
        "for (let n = 0; n < 9000; n++) console.log(n); return tools.get_thing({ id: 'many' })",
    )
    .await;
    assert!(page.to_string().contains("The rest of the log was cut") && page.to_string().len() < 36_000);
    let (handle, mut numbers) = (note(&page)["handle"].clone(), Vec::new());
    loop {
        numbers.extend(value(&page).as_array().unwrap().clone());
        let Some(cursor) = note(&page).get("cursor").cloned() else { break };
        page = stack.client.call("read_result", json!({ "handle": handle, "cursor": cursor })).await;
    }
    assert_eq!(numbers, Vec::from_iter((0..20_000).map(Value::from)));
    stack.site.ok(&["user", "set", "editor@example.com", "--role", "viewer"]).await;
    crate::harness::eventually("a lowered role closes the value", async || {
        (stack.client.call("read_result", json!({ "handle": handle })).await["isError"] == true).then_some(())
    })
    .await;
}

#[tokio::test]
async fn work_that_nothing_awaits_is_finished_but_a_lost_race_is_not() {
    let stack = Stack::start(Site::new(), ON).await;
    let code = "['a', 'b'].forEach(async (id) => { await sleep(5); await tools.put_thing({ id }) })";
    assert_eq!(value(&run(&stack.client, code).await), Value::Null);
    assert_eq!(stack.api.received().len(), 2);
    let code = "await Promise.race([tools.get_thing({ id: 'a' }), sleep(1e9)]); return";
    assert!(run(&stack.client, code).await["content"][1]["text"].as_str().unwrap().contains("never fired"));
}
