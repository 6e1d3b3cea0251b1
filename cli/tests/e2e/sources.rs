//! Sources that are down, come back, or are slow.

use std::sync::Arc;

use axum::http::StatusCode;
use doorward_proto::tools::v1::{ListSourcesRequest, SourceState};
use nix::sys::signal::Signal;
use serde_json::json;
use tokio::sync::Notify;

use crate::harness::{Api, Client, Site, Stack, eventually, text};

/// A second source, whose document is on `api`, and whose tools start with `far_`.
fn far(api: &Api, more: &str) -> String {
    format!("[sources.far]\nopenapi = '{}/api.yaml'\nprefix = 'far'\npoll = '1ms'\n{more}", api.url)
}

async fn serves(client: &Client, name: &str) {
    let has_it = async || client.tool_names().await.iter().any(|it| it == name).then_some(());
    eventually(name, has_it).await;
}

#[tokio::test]
async fn a_source_that_starts_down_comes_back_under_its_settings_and_keeps_its_tools() {
    let remote = Api::start().await;
    remote.reply("api.yaml", StatusCode::BAD_GATEWAY);
    let settings = "[tools.far_get_thing]\nbind = { id = 'fixed' }
        [[rules]]\ntools = ['far_put_thing']\ndeny = 'args.id == \"locked\"'";
    let Stack { site, api, client, server } = Stack::start(Site::new(), &far(&remote, settings)).await;
    assert_eq!(client.tool_names().await, ["get_thing", "put_thing"]);

    remote.reply("api.yaml", Api::DOCUMENT);
    serves(&client, "far_get_thing").await;
    client.call("far_get_thing", json!({})).await;
    assert_eq!(client.call("far_put_thing", json!({ "id": "locked" })).await["isError"], true);
    let calls = remote.received().into_iter().map(|request| request.uri().path().to_owned());
    assert_eq!(calls.filter(|path| path != "/api.yaml").collect::<Vec<_>>(), ["/v1/things/fixed"]);

    remote.reply("api.yaml", "<h1>Down for maintenance</h1>");
    eventually("it is refused", async || server.output().contains("cannot reload").then_some(())).await;
    remote.reply("api.yaml", StatusCode::BAD_GATEWAY);
    site.configure(&api.url, &format!("prefix = 'near'\n{}", far(&remote, settings)));
    server.signal(Signal::SIGHUP);
    serves(&client, "near_get_thing").await;
    assert_eq!(client.call("far_get_thing", json!({})).await["isError"], false);
}

#[tokio::test]
async fn a_source_whose_settings_turn_out_not_to_fit_stays_down() {
    let remote = Api::start().await;
    remote.reply("api.yaml", StatusCode::NOT_FOUND);
    let stack = Stack::start(Site::new(), &far(&remote, "[tools.far_put_thang]\nrole = 'admin'")).await;
    remote.reply("api.yaml", Api::DOCUMENT);
    let is_it = |line: &str| line.contains("cannot reload") && line.contains("did you mean `far_put_thing`");
    eventually("it is refused", async || stack.server.output().lines().any(is_it).then_some(())).await;
    assert_eq!(stack.client.tool_names().await, ["get_thing", "put_thing"]);
}

#[tokio::test]
async fn sources_that_come_back_together_are_served_though_one_of_them_does_not_fit() {
    let remote = Api::start().await;
    remote.reply("api.yaml", StatusCode::NOT_FOUND);
    let others = ["early", "late"].map(|name| far(&remote, "").replace("far", name)).concat();
    let settings = others + &far(&remote, "[tools.far_put_thang]\nrole = 'admin'");
    let stack = Stack::start(Site::new(), &settings).await;
    remote.reply("api.yaml", Api::DOCUMENT);
    serves(&stack.client, "early_get_thing").await;
    serves(&stack.client, "late_get_thing").await;
    assert!(!stack.client.tool_names().await.iter().any(|name| name.starts_with("far")));
}

#[tokio::test]
async fn a_source_that_is_down_excuses_no_fault_of_the_operators() {
    let (site, remote) = (Site::new(), Api::start().await);
    remote.reply("api.yaml", StatusCode::BAD_GATEWAY);
    for (more, cause) in [
        ("[tools.get_thang]\nrole = 'admin'", "did you mean `get_thing`"),
        ("document_headers = { Key = { env = 'UNSET' } }", "sources.far.document_headers.Key"),
        ("[sources.local]\nopenapi = 'missing.yaml'", "missing.yaml"),
        ("grpc = 'http://127.0.0.1:0'", "only one of `openapi`, `grpc` and `mcp`"),
        ("protos = ['a.proto']", "only for a source with `grpc`"),
    ] {
        site.configure(&remote.url, &far(&remote, more));
        let said = site.fails(1, &["serve"]).await;
        assert!(said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn a_source_at_its_cap_refuses_cleanly_and_starves_no_other() {
    let remote = Api::start().await;
    remote.reply("api.yaml", Api::DOCUMENT);
    let more = format!("max_concurrent_calls = 1\n{}", far(&remote, ""));
    let stack = Stack::start(Site::new(), &more).await;
    let release = Arc::new(Notify::new());
    let held = Arc::clone(&release);
    stack.api.reply_with("slow", move || Arc::clone(&held).notified_owned());
    let slow = tokio::spawn(Client::send(stack.client.call_request("get_thing", json!({ "id": "slow" }))));
    eventually("the call has begun", async || stack.api.received().pop()).await;

    let refused = stack.put("1").await;
    assert!(text(&refused).contains("busy with other calls. Nothing was sent"), "{refused}");
    assert_eq!(stack.api.received().len(), 1);
    assert_eq!(stack.client.call("far_get_thing", json!({ "id": "1" })).await["isError"], false);
    release.notify_one();
    slow.await.unwrap();
    assert_eq!(stack.put("1").await["isError"], false);
}

#[tokio::test]
async fn the_lock_applies_to_a_source_that_comes_back() {
    let (site, remote) = (Site::new(), Api::start().await);
    remote.reply("api.yaml", Api::DOCUMENT);
    site.write("doorward.toml", far(&remote, ""));
    site.ok(&["generate"]).await;
    remote.reply("api.yaml", StatusCode::BAD_GATEWAY);
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;

    remote.reply("api.yaml", Api::DOCUMENT.replace("count", "amount"));
    let client = Client::new(&server.url, &token);
    serves(&client, "far_get_thing").await;
    assert_eq!(client.tool_names().await, ["far_get_thing"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_edge_can_ask_how_each_source_is_doing() {
    let site = Site::on_postgres().await;
    let remote = Api::start().await;
    remote.reply("api.yaml", StatusCode::BAD_GATEWAY);
    let (stack, backends) =
        Stack::start_split(site, &format!("timeout = '100ms'\n{}", far(&remote, ""))).await;
    let becomes = async |name: &str, state: SourceState| {
        let ask = async || {
            let list = backends.connect("edge", "tools").sources().list_sources(ListSourcesRequest {}).await;
            list.ok()?.into_inner().sources.into_iter().find(|it| it.name == name && it.state() == state)
        };
        eventually(state.as_str_name(), ask).await
    };

    assert!(becomes("far", SourceState::Down).await.problem.contains("502"));
    remote.reply("api.yaml", Api::DOCUMENT);
    assert_eq!(becomes("far", SourceState::Up).await.tools, 2);
    remote.reply("api.yaml", StatusCode::BAD_GATEWAY);
    assert_eq!(becomes("far", SourceState::Stale).await.tools, 2);
    stack.api.reply_with("silent", std::future::pending::<()>);
    stack.get("silent").await;
    assert!(becomes("test", SourceState::Failing).await.last_unanswered.is_some());
}
