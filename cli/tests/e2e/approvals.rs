//! Calls that wait for a person.

use axum::{Json, Router, routing::post};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::harness::{Api, Browser, Client, PASSWORD, Process, Site, Stack, eventually, text};

const GATED: &str = "[tools.put_thing]\napproval = true\n";

/// Gives `{name}@example.com` a password, and signs them in.
pub async fn signed_in(site: &Site, server: &Process, name: &str, flags: &[&str]) -> Browser {
    let (email, mut browser) = (format!("{name}@example.com"), Browser::new(server));
    site.account(&email, flags).await;
    assert_eq!(browser.sign_in(&email, PASSWORD).await.status, 303);
    browser
}

pub async fn owner(stack: &Stack) -> (Browser, Client) {
    let browser = signed_in(&stack.site, &stack.server, "owner", &[]).await;
    (browser, Client::new(&stack.server.url, &stack.site.token("owner@example.com", "mcp:write").await))
}

async fn put(client: &Client, count: u32) -> Value {
    client.call("put_thing", json!({ "id": "a", "count": count })).await
}

#[track_caller]
pub fn link(result: &Value) -> String {
    assert_eq!(result["isError"], true, "{result}");
    let link = text(result).split_whitespace().find(|word| word.starts_with("http://"));
    link.unwrap_or_else(|| panic!("no link in {result}")).to_owned()
}

pub async fn decide(browser: &mut Browser, link: &str, decision: &str) -> String {
    let page = browser.get(link).await;
    let answer = browser.submit(&page, &[("decision", decision)]).await;
    browser.follow(answer).await.html
}

on_each_database!(an_approval_covers_one_run_of_one_call_across_replicas);
async fn an_approval_covers_one_run_of_one_call_across_replicas(site: Site) {
    let stack = Stack::start(site, GATED).await;
    let (mut browser, client) = owner(&stack).await;
    let replica = stack.site.serve().await;
    let clients = [client.clone(), Client::new(&replica.url, &client.token)];
    let race = async || join_all((0..12).map(|n| put(&clients[n % 2], 1))).await;
    let id = |link: &str| link.rsplit('/').next().unwrap().to_owned();

    let asked = race().await;
    let first = link(&asked[0]);
    assert!(asked.iter().all(|result| id(&link(result)) == id(&first)));
    assert_eq!(link(&client.call("put_thing", json!({ "count": 1, "id": "a" })).await), first);
    assert_eq!(link(&client.call("put_thing", json!({ "id": "a", "count": 1.0 })).await), first);
    assert!(decide(&mut browser, &first, "allow").await.contains("tell it to continue"));

    assert_ne!(link(&put(&client, 2).await), first);
    let other_token = stack.site.token("owner@example.com", "mcp:write").await;
    assert_ne!(link(&put(&Client::new(&client.url, &other_token), 1).await), first);
    assert!(stack.api.received().is_empty());

    let (ran, held): (Vec<_>, Vec<_>) = race().await.into_iter().partition(|it| it["isError"] != true);
    assert_eq!((ran.len(), stack.api.received().len()), (1, 1));
    assert!(held.iter().all(|result| id(&link(result)) != id(&first)));
    browser.get(&first).await.assert(200, "has used this approval");
    browser.get("/approvals").await.assert(200, &id(&first));

    eventually("each step is audited once", async || {
        let rows = stack.site.list(&["audit", "list", "--limit", "500"]).await;
        let about = rows.iter().filter(|row| row.to_string().contains(&id(&first)) && row["outcome"] == "ok");
        let mut events: Vec<_> = about.map(|row| row["event"].as_str().unwrap()).collect();
        events.sort();
        (events == ["approval.allowed", "approval.requested", "approval.used", "tool.call"]).then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn only_the_owner_and_the_workspaces_approvers_see_or_decide_with_split_roles() {
    let site = Site::on_postgres().await;
    let (stack, _backends) =
        Stack::start_split(site, &format!("{GATED}[approvals]\napprover = 'admin'")).await;
    let (mut browser, client) = owner(&stack).await;
    let held = link(&put(&client, 1).await);
    let page = browser.get(&held).await;

    stack.site.ok(&["workspace", "add", "other"]).await;
    let outsider = ["--role", "admin", "--workspace", "other", "--operator"];
    for (name, flags) in [("colleague", &[][..]), ("outsider", &outsider[..])] {
        let mut other = signed_in(&stack.site, &stack.server, name, flags).await;
        other.get(&held).await.assert(404, "This approval is not here");
        other.get("/approvals").await.assert(200, "Nothing is waiting");
        let own_form = other.get("/tokens").await;
        let token =
            own_form.html.split("name=\"csrf_token\" value=\"").nth(1).unwrap().split('"').next().unwrap();
        assert_eq!(other.submit(&page, &[("decision", "allow"), ("csrf_token", token)]).await.status, 404);
    }
    let mut agent = Browser::new(&stack.server).with("authorization", &format!("Bearer {}", client.token));
    assert!(!agent.open(&held).await.html.contains("put_thing"));
    assert_eq!(agent.submit(&page, &[("decision", "allow")]).await.status, 403);
    assert_eq!(browser.submit(&page, &[("decision", "allow"), ("csrf_token", "")]).await.status, 403);
    assert_eq!(link(&put(&client, 1).await), held);

    let mut admin = signed_in(&stack.site, &stack.server, "admin", &["--role", "admin"]).await;
    assert!(decide(&mut admin, &held, "deny").await.contains("will not run"));
    browser.submit(&page, &[("decision", "allow")]).await;
    assert!(text(&put(&client, 1).await).contains("denied"));
    assert!(stack.api.received().is_empty());

    browser.get("/").await.assert(200, "Needs approval");
    browser.get("/activity").await.assert(200, "Asked for approval");
}

#[tokio::test]
async fn a_rule_asks_only_about_matching_calls_and_permissions_are_checked_again() {
    let rule = "[[rules]]\ntools = ['put_thing']\napproval = 'args.count > 10'";
    let stack = Stack::start(Site::new(), rule).await;
    let (mut browser, client) = owner(&stack).await;
    assert_ne!(put(&client, 10).await["isError"], true);

    // The rule cannot be evaluated without a count.
    let markup = link(&client.call("put_thing", json!({ "id": "<img src=x>é\u{202e}\u{200b}" })).await);
    browser.get(&markup).await.assert(200, "&#60;img src=x&#62;é‹U+202E›‹U+200B›");

    decide(&mut browser, &link(&put(&client, 11).await), "allow").await;
    stack.site.ok(&["user", "set", "owner@example.com", "--role", "viewer"]).await;
    eventually("the role is lowered", async || {
        (!client.tool_names().await.contains(&"put_thing".to_owned())).then_some(())
    })
    .await;
    let refused = Client::send(client.call_request("put_thing", json!({ "id": "a", "count": 11 }))).await;
    assert!(refused["error"].is_object(), "{refused}");
    assert_eq!(stack.api.received().len(), 1);
}

#[tokio::test]
async fn an_approval_ends_with_its_lifetime_or_a_change_to_its_tool() {
    use sea_orm::ConnectionTrait;

    let stack = Stack::start(Site::new(), GATED).await;
    let (mut browser, client) = owner(&stack).await;
    let first = link(&put(&client, 1).await);
    browser.get(&first).await.assert(200, "in 10 min");
    decide(&mut browser, &first, "allow").await;

    stack.site.write("changed.toml", {
        let config = std::fs::read_to_string(stack.site.path("doorward.toml")).unwrap();
        format!("{config}description = 'Does something else.'")
    });
    let changed = Process::start(stack.site.command(&["serve", "--config", "changed.toml"]), None).await;
    link(&put(&Client::new(&changed.url, &client.token), 1).await);

    let ten_minutes_pass = "UPDATE approvals SET expires_at = expires_at - 600000000";
    stack.site.database().await.execute_unprepared(ten_minutes_pass).await.unwrap();
    browser.get(&first).await.assert(200, "Expired");
    assert_ne!(link(&put(&client, 1).await), first);
    assert!(stack.api.received().is_empty());

    for count in 2..=50 {
        link(&put(&client, count).await);
    }
    assert!(text(&put(&client, 51).await).contains("too many"));
}

#[tokio::test]
async fn the_search_tools_and_a_resource_are_held_by_the_tool_behind_them() {
    let tables = "[surface]\nmode = 'search'\n[resources.thing]\nuri = 'things://{id}'\ntool = 'get_thing'\n\
                  [prompts.greet]\ntemplate = 'Hello'\n[[rules]]\napproval = 'true'";
    let stack = Stack::start(Site::new(), tables).await;
    let (mut browser, client) = owner(&stack).await;
    let ask = async |method, params| Client::send(client.request(method, params)).await;
    assert!(ask("prompts/get", json!({ "name": "greet" })).await["result"]["messages"].is_array());

    let forwarded = json!({ "name": "put_thing", "arguments": { "id": "a", "count": 1 } });
    let held = link(&client.call("call_write_tool", forwarded.clone()).await);
    assert_eq!(link(&put(&client, 1).await), held);
    decide(&mut browser, &held, "allow").await;
    assert_eq!(client.call("call_write_tool", forwarded).await["isError"], false);

    let read = async || ask("resources/read", json!({ "uri": "things://b" })).await;
    let forwarded = json!({ "name": "get_thing", "arguments": { "id": "b" } });
    let held = link(&client.call("call_read_tool", forwarded).await);
    assert!(read().await["error"]["message"].as_str().unwrap().contains(&held));
    decide(&mut browser, &held, "allow").await;
    assert!(read().await["result"]["contents"].is_array());
    assert!(read().await["error"].is_object());
    assert_eq!(stack.api.received().len(), 2);
}

#[tokio::test]
async fn a_call_that_waits_spends_no_budget() {
    let stack =
        Stack::start(Site::new(), &format!("{GATED}budget = 'one'\n[budgets.one]\nper_day = 1")).await;
    let (mut browser, client) = owner(&stack).await;
    for count in [1, 2] {
        link(&put(&client, count).await);
        decide(&mut browser, &link(&put(&client, count).await), "allow").await;
    }
    assert_eq!(put(&client, 1).await["isError"], false);
    assert!(text(&put(&client, 2).await).contains("budget is spent"));
    assert_eq!(stack.api.received().len(), 1);
}

#[tokio::test]
async fn a_call_that_lacks_a_linked_account_keeps_its_approval() {
    let auth = "auth = { kind = 'user_key', header = 'Authorization' }";
    let stack = Stack::start(Site::new(), &format!("{auth}\n{GATED}")).await;
    let (mut browser, client) = owner(&stack).await;
    let enter_key = async |browser: &mut Browser| {
        let is_due =
            async || Some(link(&put(&client, 2).await)).filter(|it| it.contains("/linked-accounts/"));
        let link = eventually("a call asks for a key", is_due).await;
        assert_eq!(self::link(&put(&client, 1).await), link);
        let form = browser.get(&link).await;
        browser.submit(&form, &[("key", "secret")]).await;
    };
    enter_key(&mut browser).await;
    decide(&mut browser, &link(&put(&client, 1).await), "allow").await;
    let list = browser.get("/linked-accounts").await;
    browser.submit_to(&list, "/linked-accounts/remove", &[]).await;
    enter_key(&mut browser).await;
    assert_eq!(put(&client, 1).await["isError"], false);
}

#[tokio::test]
async fn a_call_from_the_command_line_waits_too() {
    let stack = Stack::start(Site::new(), GATED).await;
    let (mut browser, _) = owner(&stack).await;
    let call = ["tools", "call", "put_thing", "--user", "owner@example.com", "--args", r#"{"id":"a"}"#];
    let said = stack.site.fails(1, &call).await;
    let held = format!("/approvals/{}", said.trim().rsplit_once("/approvals/").unwrap().1);
    assert!(said.contains("http://") && stack.api.received().is_empty(), "{said}");
    assert!(decide(&mut browser, &held, "allow").await.contains("An administrator’s test"));
    stack.site.ok(&call).await;
}

/// An MCP source whose tool asks a question, and keeps no state, before it answers.
async fn inquisitive(Json(request): Json<Value>) -> Json<Value> {
    let params = &request["params"];
    assert!(params.get("requestState").is_none());
    let result = match request["method"].as_str().unwrap() {
        "server/discover" => json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } }),
        "tools/list" => json!({ "tools": [{ "name": "pay" }] }),
        _ if params["inputResponses"].is_object() => {
            json!({ "content": [{ "type": "text", "text": "paid" }] })
        }
        _ => {
            json!({ "resultType": "input_required", "inputRequests": { "where": { "method": "roots/list" } } })
        }
    };
    Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }))
}

on_each_database!(after_a_sources_question_an_approval_covers_one_reply_and_no_new_start);
async fn after_a_sources_question_an_approval_covers_one_reply_and_no_new_start(site: Site) {
    let api = Api::beside(Router::new().route("/mcp", post(inquisitive))).await;
    let source = format!("[sources.bank]\nmcp = '{}/mcp'\n[tools.pay]\napproval = true", api.url);
    let stack = Stack::start(site, &source).await;
    let (mut browser, client) = owner(&stack).await;
    let start = async || client.call("pay", json!({})).await;
    decide(&mut browser, &link(&start().await), "allow").await;

    let question = start().await;
    assert_eq!(question["resultType"], "input_required", "{question}");
    let next = link(&start().await);

    let reply = json!({
        "name": "pay",
        "inputResponses": { "where": { "roots": [] } },
        "requestState": question["requestState"],
    });
    let race = join_all((0..6).map(|_| Client::send(client.request("tools/call", reply.clone())))).await;
    let (paid, held): (Vec<_>, Vec<_>) =
        race.iter().map(|it| &it["result"]).partition(|it| text(it) == "paid");
    assert_eq!(paid.len(), 1, "{race:?}");
    assert!(held.into_iter().all(|result| link(result) == next));
}

#[tokio::test]
async fn an_approval_ends_when_its_argument_would_travel_another_way() {
    let (site, api) = (Site::new(), Api::start().await);
    site.write(
        "doorward.toml",
        format!(
            "[sources.bank]\nopenapi = 'bank.json'\nbase_url = '{}'\n[tools.pay]\napproval = true",
            api.url
        ),
    );
    let token = site.person("editor", "mcp:write").await;
    let mut seen = Vec::new();
    for place in ["query", "header", "query"] {
        let parameter = json!({ "name": "account", "in": place, "schema": { "type": "string" } });
        let paths = json!({ "/pay": { "post": { "operationId": "pay", "parameters": [parameter] } } });
        site.write("bank.json", json!({ "openapi": "3.1.0", "paths": paths }).to_string());
        let server = site.serve().await;
        let held = link(&Client::new(&server.url, &token).call("pay", json!({ "account": "a" })).await);
        seen.push(held.rsplit('/').next().unwrap().to_owned());
    }
    assert_ne!(seen[0], seen[1]);
    assert_eq!(seen[0], seen[2]);
}

on_each_database!(decided_calls_never_push_a_waiting_one_off_the_list);
async fn decided_calls_never_push_a_waiting_one_off_the_list(site: Site) {
    use sea_orm::ConnectionTrait;

    let stack =
        Stack::start(site, &format!("{GATED}[limits]\nmcp = {{ per_minute = 1000, burst = 1000 }}")).await;
    let (mut browser, client) = owner(&stack).await;
    let oldest = link(&client.call("put_thing", json!({ "id": "oldest" })).await);
    let others_expire = "UPDATE approvals SET expires_at = created_at WHERE created_at > (SELECT min(created_at) FROM approvals)";
    for batch in 0..3 {
        for result in join_all((0..35).map(|n| put(&client, batch * 35 + n + 1))).await {
            link(&result);
        }
        stack.site.database().await.execute_unprepared(others_expire).await.unwrap();
    }
    browser.get("/approvals").await.assert(200, oldest.rsplit('/').next().unwrap());
}

#[tokio::test]
async fn the_page_shows_what_will_be_sent_and_nothing_can_hide_in_it() {
    let stack = Stack::start(Site::new(), &format!("{GATED}validation = 'relaxed'")).await;
    let (mut browser, client) = owner(&stack).await;
    for (name, value, shown) in [
        ("count", "5e8".parse().unwrap(), "500000000</pre>"),
        (
            "to",
            json!("b\u{3164}\u{34f}\u{2800}\u{180b}\u{115f}b"),
            "b‹U+3164›‹U+034F›‹U+2800›‹U+180B›‹U+115F›b",
        ),
        ("to", json!("a\u{fe0f} é\u{fe0e} ❤\u{fe0f}\u{fe0f}"), "a‹U+FE0F› é‹U+FE0E› ❤\u{fe0f}‹U+FE0F›"),
        ("to", json!("bob\n"), r"&#34;bob\n&#34;"),
        ("to ", json!(1), "&#34;to &#34;</dt>"),
        ("", json!(1), "&#34;&#34;</dt>"),
    ] {
        let held = link(&client.call("put_thing", json!({ "id": "a", name: value })).await);
        browser.get(&held).await.assert(200, shown);
    }
}
