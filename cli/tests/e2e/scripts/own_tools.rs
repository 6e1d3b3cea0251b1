//! `[scripts.NAME]`.

use axum::{Json, http::StatusCode};
use sea_orm::ConnectionTrait;
use serde_json::json;

use super::{
    ON,
    approvals::{GATED, pages},
    failure, requests, run, value,
};
use crate::{
    approvals::{decide, link, owner},
    harness::{Client, Site, Stack, eventually},
};

const COPY: &str = "[scripts.copy]
file = 'copy.ts'
description = 'Duplicates a thing.'
input_schema = { type = 'object', properties = { to = { type = 'string' } }, required = ['to'] }
uses = ['put_thing']
";
const CODE: &str = "\u{feff}const from: object = await tools.get_thing({ id: 'from' });\r
console.log('read', from);\r
await tools.put_thing({ id: 'first' });\r
await tools.put_thing({ id: args.to });\r
return { ...from, to: args.to };\r\n";

fn site() -> Site {
    let site = Site::new();
    site.write("copy.ts", CODE);
    site
}

#[tokio::test]
async fn uses_waives_the_endpoint_and_nothing_else() {
    let policy = "[endpoints.inner]\ntools = ['put_thing']\nexclusive = true
        [tools.copy]\nredact = ['secret']\n[[rules]]\ntools = ['put_thing']\ndeny = \"args.id == 'no'\"
        [scripts.peek]\nfile = 'peek.js'\ndescription = 'Looks.'\nread_only = true\nuses = ['put_thing']\n";
    let site = site();
    site.write("peek.js", "return tools.put_thing({ id: 'peek' })");
    let stack = Stack::start(site, &format!("{ON}{COPY}{policy}")).await;
    stack.api.reply("from", Json(json!({ "secret": "hush", "n": 1 })));
    assert_eq!(stack.client.tool_names().await[2..], ["get_thing", "copy", "peek"]);

    let copied = stack.client.call("copy", json!({ "to": "b" })).await;
    assert_eq!(
        (&copied["structuredContent"], copied["content"].as_array().unwrap().len()),
        (&json!({ "n": 1, "to": "b" }), 1)
    );
    let rows = stack.site.calls().await;
    assert!(
        rows[0]["tool"] == "copy"
            && rows.len() == 4
            && rows[1..].iter().all(|it| it["parent_id"] == rows[0]["id"])
    );
    assert_eq!(
        value(&stack.client.call("copy", json!({ "to": "b", "_fields": ["n"] })).await),
        json!({ "n": 1 })
    );
    assert_eq!(
        value(&run(&stack.client, "return tools.copy({ to: 'c' })").await),
        json!({ "n": 1, "to": "c" })
    );
    let sent = stack.api.received().len();

    assert!(failure(&stack.client.call("copy", json!({})).await).contains("`to`"));
    assert!(failure(&stack.client.call("peek", json!({})).await).contains("may only read"));
    assert!(
        failure(&run(&stack.client, "await tools.put_thing({ id: 'a' })").await).contains("Unknown tool")
    );
    let said = failure(&stack.client.call("copy", json!({ "to": "no" })).await);
    assert!(said.contains("It made 1 change(s)") && !said.contains("hush"), "{said}");
    assert_eq!(requests(&stack.api)[sent..], ["GET from", "PUT first"]);
}

#[tokio::test]
async fn a_tool_gives_what_its_own_function_gives_and_hides_no_failure() {
    let cases = [
        ("async function main() { return 7 }\nmain().catch(() => 0)", Ok(json!(7))),
        (
            "[1].forEach(async () => { await sleep(5); await tools.put_thing({ id: 'late' }) }); return 1",
            Ok(json!(1)),
        ),
        ("const own = async () => 'private'; void own()", Ok(json!(null))),
        ("const own = async () => {}; own().then(() => 'private')", Ok(json!(null))),
        ("await paginate(tools.get_thing, { id: 'list' })", Ok(json!(null))),
        ("tools.put_thing({ id: 'gone' }); return 'done'", Err("Uncaught (in promise) line 1: ToolError")),
    ];
    let (site, mut tables) = (Site::new(), String::new());
    for (n, (code, _)) in cases.iter().enumerate() {
        site.write(&format!("{n}.js"), code);
        tables += &format!("[scripts.t{n}]\nfile = '{n}.js'\ndescription = 'Tries.'\nread_only = false\n");
    }
    let stack = Stack::start(site, &tables).await;
    stack.api.reply("gone", StatusCode::NOT_FOUND);
    stack.api.reply("list", Json(json!([])));
    for (n, (code, expected)) in cases.into_iter().enumerate() {
        let result = stack.client.call(&format!("t{n}"), json!({})).await;
        match expected {
            Ok(expected) => assert_eq!(value(&result), expected, "{code}"),
            Err(expected) => assert!(failure(&result).contains(expected), "{code}: {result}"),
        }
    }
    assert_eq!(requests(&stack.api), ["PUT late", "GET list", "PUT gone"]);
}

#[tokio::test]
async fn the_same_call_resumes_a_tool_that_stopped_even_inside_another_script() {
    let stack = Stack::start(site(), &format!("{ON}{COPY}{GATED}[tools.copy]\napproval = true")).await;
    let (mut browser, client) = owner(&stack).await;
    let copy = async || client.call("copy", json!({ "to": "gated" })).await;
    decide(&mut browser, &link(&copy().await), "allow").await;
    assert!(stack.api.received().is_empty());
    let stopped = copy().await;
    assert_eq!(pages(&copy().await), pages(&stopped));
    decide(&mut browser, &pages(&stopped)[0], "allow").await;
    assert_eq!(value(&copy().await)["to"], "gated");
    assert_eq!(requests(&stack.api), ["GET from", "PUT first", "PUT gated"]);

    let mut result = run(&client, "return (await tools.copy({ to: 'gated too' })).to").await;
    for _ in 0..2 {
        decide(&mut browser, &pages(&result)[0], "allow").await;
        result = super::resume(&client, &result).await;
    }
    assert_eq!((value(&result), stack.api.received().len()), (json!("gated too"), 6));
}

#[tokio::test]
async fn a_script_that_waits_in_many_tools_repeats_none_of_their_writes() {
    let stack = Stack::start(site(), &format!("{ON}{COPY}{GATED}")).await;
    let (_, client) = owner(&stack).await;
    let code = "await Promise.all(Array.from({ length: 24 }, (_, n) => tools.copy({ to: `gated${n}` })))";
    let stopped = run(&client, code).await;
    assert_eq!(pages(&super::resume(&client, &stopped).await).len(), 24);
    assert_eq!(requests(&stack.api).iter().filter(|it| *it == "PUT first").count(), 24);
}

on_each_database!(a_tool_that_expired_after_a_write_says_so_before_it_starts_afresh);
async fn a_tool_that_expired_after_a_write_says_so_before_it_starts_afresh(site: Site) {
    site.write("copy.ts", CODE);
    let stack = Stack::start(site, &format!("{COPY}{GATED}")).await;
    let (_, client) = owner(&stack).await;
    let copy = async || client.call("copy", json!({ "to": "gated" })).await;
    copy().await;
    let an_hour_on = "UPDATE script_journals SET expires_at = expires_at - 3600000000";
    stack.site.database().await.execute_unprepared(an_hour_on).await.unwrap();
    assert!(failure(&copy().await).contains("can no longer go on"));
    assert_eq!(requests(&stack.api), ["GET from", "PUT first"]);
    assert_eq!(pages(&copy().await).len(), 1);
    assert_eq!(stack.api.received().len(), 4);
}

#[tokio::test]
async fn it_is_tried_reloaded_and_locked_like_any_tool() {
    let stack = Stack::start(site(), COPY).await;
    let output = stack
        .site
        .run(&["tools", "call", "copy", "--user", "editor@example.com", "--args", r#"{"to":"b"}"#])
        .await;
    let (stdout, stderr) =
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert_eq!(stdout.trim(), r#"{"ok":true,"to":"b"}"#, "{stderr}");
    assert!(stderr.contains("log: read {\"ok\":true}\ncall: put_thing {\"id\":\"first\"}: ok"), "{stderr}");

    stack.site.write("copy.ts", "export default async ({ to }) => to");
    let client: &Client = &stack.client;
    eventually("the file is reloaded", async || {
        (value(&client.call("copy", json!({ "to": "b" })).await) == "b").then_some(())
    })
    .await;
    stack.site.ok(&["generate"]).await;
    stack.site.ok(&["check"]).await;
    assert!(!String::from_utf8(stack.site.run(&["lint"]).await.stdout).unwrap().contains("copy"));
    stack.site.write("copy.ts", "return 'not reviewed'");
    let output = stack.site.run(&["check"]).await;
    assert!(
        !output.status.success()
            && String::from_utf8([output.stdout, output.stderr].concat()).unwrap().contains("copy")
    );

    let locked = stack.site.serve().await;
    let withheld = Client::new(&locked.url, &client.token).call("copy", json!({ "to": "b" })).await;
    assert!(failure(&withheld).contains("awaits review"));

    stack.site.configure(&stack.api.url, &COPY.replace("['put_thing']", "['put_thang']"));
    assert!(
        stack
            .site
            .fails(1, &["tools", "list"])
            .await
            .contains("scripts.copy.uses: there is no tool `put_thang`")
    );
}
