//! A call from a script meets all that a direct one does.

use std::sync::Arc;

use axum::{Json, http::StatusCode};
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{ON, failure, requests, run, value};
use crate::harness::{Api, Client, Site, Stack, eventually, text};

on_each_database!(each_call_from_a_script_has_its_own_row_under_the_scripts);
async fn each_call_from_a_script_has_its_own_row_under_the_scripts(site: Site) {
    let policy = "[tools.get_thing]\nredact = ['secret']\n[[rules]]\ndeny = \"args.id == 'no'\"\n";
    let stack = Stack::start(site, &format!("{ON}{policy}")).await;
    stack.api.reply("a", Json(json!({ "secret": "s", "name": "n" })));
    let code = "const a = await tools.get_thing({ id: 'a' });
        await tools.put_thing({ id: 'b', count: 1 });
        const refused = await Promise.allSettled([tools.put_thing({ id: 'no' }), tools.put_thing({ id: 'c', count: 'x' })]);
        return [a, ...refused.map((it) => it.reason.reason)]";
    assert_eq!(value(&run(&stack.client, code).await), json!([{ "name": "n" }, "rule", "invalid_arguments"]));
    assert_eq!(requests(&stack.api), ["GET a", "PUT b"]);

    let rows = stack.site.calls().await;
    let (script, calls) = rows.split_first().unwrap();
    assert_eq!((&script["tool"], &script["parent_id"]), (&json!("run_script"), &Value::Null));
    assert_eq!(script["detail"], json!({ "calls": 4, "writes": 1 }));
    assert!(calls.iter().all(|row| row["parent_id"] == script["id"] && row["email"] == script["email"]));
    let mut outcomes = Vec::from_iter(calls.iter().map(|row| row["outcome"].as_str().unwrap()));
    outcomes.sort_unstable();
    assert_eq!(outcomes, ["denied", "invalid", "ok", "ok"]);
}

#[tokio::test]
async fn a_script_reaches_nothing_that_its_caller_lacks() {
    let stack = Stack::start(Site::new(), "[surface]\nmode = 'search'").await;
    let write = json!({ "code": "await tools.put_thing({ id: 'a' })" });
    assert!(failure(&stack.client.call("run_read_script", write.clone()).await).contains("may only read"));
    let viewer = Client::new(&stack.server.url, &stack.site.person("viewer", "mcp:write").await);
    assert!(!viewer.tool_names().await.contains(&"run_script".to_owned()));
    let hidden = failure(&viewer.call("run_script", write).await);
    assert_eq!(
        hidden.replace("put_thing", "no_thing"),
        failure(&run(&viewer, "await tools.no_thing({ id: 'a' })").await)
    );
    assert!(stack.api.received().is_empty());

    let find = "const { tools: found } = await tools.search_tools({ query: 'thing' });
        return Promise.all(found.map(async ({ name }) => (await tools.describe_tool({ name })).signature))";
    let signatures = value(&run(&viewer, find).await);
    assert_eq!(signatures.as_array().unwrap().len(), 1);
    assert!(
        signatures[0].as_str().unwrap().starts_with("tools.get_thing(args:{id:string,page?:number,"),
        "{signatures}"
    );
    let list = Client::send(stack.client.request("tools/list", json!({}))).await.to_string();
    assert!(list.contains("run_read_script") && list.len() < 6000, "{}", list.len());
}

#[tokio::test]
async fn scripts_are_off_in_list_mode_and_an_apis_tool_keeps_its_name() {
    let stack = Stack::start(Site::new(), "").await;
    let refused = Client::send(stack.client.call_request("run_script", json!({ "code": "return 1" }))).await;
    assert!(refused["error"]["message"].as_str().unwrap().contains("Unknown tool"), "{refused}");

    stack.site.configure(&stack.api.url, ON);
    stack.site.write("api.yaml", Api::DOCUMENT.replace("put_thing", "run_script"));
    let server = stack.site.serve().await;
    let client = Client::new(&server.url, &stack.client.token);
    assert_eq!(client.tool_names().await, ["run_read_script", "get_thing", "run_script"]);
    client.call("run_script", json!({ "id": "a" })).await;
    assert_eq!(requests(&stack.api), ["PUT a"]);
}

#[tokio::test]
async fn a_right_that_is_lost_while_a_script_runs_holds_for_its_next_call() {
    let stack = Stack::start(Site::new(), ON).await;
    let release = Arc::new(Notify::new());
    let held = Arc::clone(&release);
    stack.api.reply_with("wait", move || Arc::clone(&held).notified_owned());
    let code = "await tools.get_thing({ id: 'wait' }); await tools.put_thing({ id: 'late' })";
    let changes: [(&[&str], _); 2] = [
        (&["user", "set", "editor@example.com", "--role", "viewer"], "Unknown tool: put_thing"),
        (&["user", "disable", "editor@example.com"], "The script was stopped"),
    ];
    for (count, (command, expected)) in (1..).zip(changes) {
        let change = async {
            eventually("the script waits", async || (stack.api.received().len() == count).then_some(()))
                .await;
            stack.site.ok(command).await;
            release.notify_one();
        };
        let said = failure(&tokio::join!(run(&stack.client, code), change).0);
        assert!(said.contains(expected), "{said}");
    }
    assert_eq!(requests(&stack.api), ["GET wait", "GET wait"]);
}

#[tokio::test]
async fn a_script_that_fails_lists_each_write_that_was_or_may_have_been_made() {
    let stack = Stack::start(Site::new(), &format!("{ON}[script_limits]\ntimeout = '4s'")).await;
    stack.api.reply("proxy", StatusCode::BAD_GATEWAY);
    stack.api.reply("refused", StatusCode::CONFLICT);
    stack.api.reply_with("stuck", std::future::pending::<()>);
    let writes = |result: &Value| {
        let listed: Value = serde_json::from_str(result["content"][1]["text"].as_str().unwrap()).unwrap();
        Value::from_iter(
            listed["writes"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| json!([it["arguments"]["id"], it["outcome"]])),
        )
    };
    let threw = run(
        &stack.client,
        "await Promise.all(['refused', 'a', 'proxy'].map((id) => tools.put_thing({ id })))",
    )
    .await;
    assert!(text(&threw).contains("It made 1 change(s), and 1 more may have been made"), "{threw}");
    assert_eq!(writes(&threw), json!([["a", "ok"], ["proxy", "unknown"]]));
    let late =
        run(&stack.client, "for (const id of ['b', 'stuck', 'never']) await tools.put_thing({ id })").await;
    assert!(text(&late).contains("time limit of 4s"), "{late}");
    assert_eq!(writes(&late), json!([["b", "ok"], ["stuck", "unknown"]]));
    let hushed = run(&stack.client, "await tools.put_thing({ id: 'proxy' }).catch(() => {}); return 1").await;
    assert_eq!(writes(&hushed), json!([["proxy", "unknown"]]));
    stack.api.reply("crash", StatusCode::INTERNAL_SERVER_ERROR);
    let crashed = run(&stack.client, "await tools.put_thing({ id: 'crash' })").await;
    assert_eq!(writes(&crashed), json!([["crash", "unknown"]]));
    assert_eq!(stack.api.received().len(), 7);
}

#[tokio::test]
async fn a_script_whose_client_leaves_starts_nothing_more_and_keeps_its_rows() {
    let stack = Stack::start(Site::new(), ON).await;
    let code = "await tools.put_thing({ id: 'a' }); await sleep(20000); await tools.put_thing({ id: 'b' })";
    tokio::select! {
        ended = run(&stack.client, code) => panic!("{ended}"),
        _ = eventually("the write is made", async || stack.api.received().pop()) => {}
    }
    let script = eventually("the script's row is complete", async || {
        stack.site.calls().await.into_iter().find(|row| row["outcome"] == "cancelled")
    })
    .await;
    assert_eq!((&script["tool"], &script["detail"]["writes"]), (&json!("run_script"), &json!(1)));
    assert_eq!(requests(&stack.api), ["PUT a"]);
}

#[tokio::test]
async fn without_the_audit_trail_a_script_changes_nothing_and_gives_no_data() {
    let stack = Stack::start(Site::new(), ON).await;
    stack.api.reply("a", "private");
    let db = stack.site.database().await;
    db.execute_unprepared("ALTER TABLE audit_records RENAME TO away").await.unwrap();
    let read = "const it = await tools.get_thing({ id: 'a' }); console.log(it);";
    for rest in ["return it", "await tools.put_thing({ id: 'b' })", "throw new Error(it)"] {
        let said = failure(&run(&stack.client, &format!("{read} {rest}")).await);
        assert!(said.contains("audit trail is unavailable") && !said.contains("private"), "{said}");
    }
    assert_eq!(requests(&stack.api), ["GET a"; 3]);
    db.execute_unprepared("ALTER TABLE away RENAME TO audit_records").await.unwrap();
    eventually("the rows follow", async || (stack.site.calls().await.len() == 6).then_some(())).await;
}

#[tokio::test]
async fn calls_from_scripts_have_a_rate_of_their_own() {
    let limits = "[limits]\nmcp = { per_hour = 1, burst = 3 }\nscripts = { per_hour = 1, burst = 10 }";
    let stack = Stack::start(Site::new().limited(), &format!("{ON}{limits}")).await;
    let code = "const all = await Promise.allSettled(Array.from({ length: 14 }, () => tools.get_thing({ id: 'a' })));
        return all.map((it) => it.reason?.reason).filter(Boolean)";
    assert_eq!(value(&run(&stack.client, code).await), json!(vec!["rate_limited"; 4]));
    assert_eq!(stack.get("direct").await["isError"], false);
    assert_eq!(stack.api.received().len(), 11);
}

#[tokio::test]
async fn a_script_that_its_rate_slowed_past_the_time_limit_is_told_so() {
    let limits = "[limits]\nscripts = { per_minute = 300, burst = 8 }\n[script_limits]\ntimeout = '2s'";
    let stack = Stack::start(Site::new().limited(), &format!("{ON}{limits}")).await;
    let said = failure(&run(&stack.client, "for (;;) await tools.get_thing({ id: 'a' })").await);
    assert!(said.contains("time limit of 2s. Its calls were slowed to about 5 a second"), "{said}");
}

#[tokio::test]
async fn a_running_script_keeps_none_of_the_rate_from_its_callers_other_scripts() {
    // Each batch is two calls.
    let limits = "[limits]\nscripts = { per_hour = 1, burst = 16 }";
    let stack = Stack::start(Site::new().limited(), &format!("{ON}{limits}")).await;
    let resting = run(&stack.client, "await tools.get_thing({ id: 'a' }); await sleep(20_000)");
    let busy = async {
        eventually("the first call", async || (stack.api.received().len() == 1).then_some(())).await;
        run(&stack.client, "for (let n = 0; n < 15; n++) await tools.get_thing({ id: 'b' }); return 15").await
    };
    tokio::select! {
        ended = resting => panic!("{ended}"),
        ended = busy => assert_eq!(value(&ended), 15),
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn scripts_run_with_split_roles() {
    let (stack, _backends) = Stack::start_split(Site::on_postgres().await, ON).await;
    let code = "await tools.get_thing({ id: 'a' }); return tools.put_thing({ id: 'b' })";
    assert_eq!(value(&run(&stack.client, code).await), json!({ "ok": true }));
}
