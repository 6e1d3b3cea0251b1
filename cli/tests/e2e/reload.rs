//! A new version of the surface, with no restart.

use std::sync::Arc;

use nix::sys::signal::Signal;
use serde_json::json;
use tokio::sync::Notify;

use crate::harness::{Api, Client, Process, Site, Stack, eventually};

async fn serves(client: &Client, names: &[&str]) {
    eventually("the list changes", async || (client.tool_names().await == names).then_some(())).await;
}

async fn reports(server: &Process, cause: &str) {
    let is_it = |line: &str| line.contains("cannot reload") && line.contains(cause);
    eventually("the failure is reported", async || server.output().lines().any(is_it).then_some(())).await;
}

#[tokio::test]
async fn sighup_reads_the_configuration_again_and_drops_no_call() {
    let Stack { site, api, client, server } = Stack::start(Site::new(), "").await;
    let release = Arc::new(Notify::new());
    let held = Arc::clone(&release);
    api.reply_with("slow", move || Arc::clone(&held).notified_owned());
    let under_way = tokio::spawn(Client::send(client.call_request("put_thing", json!({ "id": "slow" }))));
    eventually("the call has begun", async || api.received().pop()).await;

    site.configure(&api.url, "exclude = ['put_thing']");
    server.signal(Signal::SIGHUP);
    eventually("the tool is gone", async || {
        assert_eq!(client.call("get_thing", json!({ "id": "1" })).await["isError"], false);
        (client.tool_names().await == ["get_thing"]).then_some(())
    })
    .await;
    release.notify_one();
    assert_eq!(under_way.await.unwrap()["result"]["isError"], false);

    site.configure(&api.url, "exclude = ['put_thang']");
    server.signal(Signal::SIGHUP);
    reports(&server, "doorward.toml:4: sources.test.exclude").await;
    assert_eq!(client.tool_names().await, ["get_thing"]);
}

#[tokio::test]
async fn a_changed_file_is_served_unless_it_is_bad() {
    let Stack { site, api, client, server } = Stack::start(Site::new(), "").await;
    site.configure(&api.url, "an unfinished edit");
    site.write("api.yaml", "openapi: [");
    reports(&server, "api.yaml").await;
    assert_eq!(client.call("get_thing", json!({ "id": "1" })).await["isError"], false);
    site.write("api.yaml", Api::DOCUMENT.replace("get_thing", "see_thing"));
    serves(&client, &["see_thing", "put_thing"]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_tools_role_reloads_by_itself_and_the_edge_follows() {
    let site = Site::on_postgres().await;
    let (stack, backends) = Stack::start_split(site, "").await;
    serves(&stack.client, &["get_thing", "put_thing"]).await;
    stack.site.configure(&stack.api.url, "exclude = ['put_thing']");
    backends.processes["tools"].signal(Signal::SIGHUP);
    serves(&stack.client, &["get_thing"]).await;
    stack.site.write("api.yaml", Api::DOCUMENT.replace("get_thing", "see_thing"));
    serves(&stack.client, &["see_thing"]).await;
    assert_eq!(stack.client.call("see_thing", json!({ "id": "1" })).await["isError"], false);
}

#[tokio::test]
async fn half_a_file_never_drops_a_redaction_and_sighup_can() {
    let (site, api) = (Site::new(), Api::start().await);
    let whole = format!("{}      x-mcp-redact-response: [ok]\n", Api::DOCUMENT);
    site.configure(&api.url, "");
    site.write("api.yaml", &whole);
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    let client = Client::new(&server.url, &token);
    let put = async || client.call("put_thing", json!({ "id": "1" })).await["structuredContent"].take();

    site.write("api.yaml", &whole[..whole.find("    put:").unwrap()]);
    serves(&client, &["get_thing"]).await;
    site.write("api.yaml", Api::DOCUMENT);
    reports(&server, "would no longer redact `ok`").await;
    assert_eq!(client.tool_names().await, ["get_thing"]);
    site.write("api.yaml", &whole);
    serves(&client, &["get_thing", "put_thing"]).await;
    assert_eq!(put().await, json!({}));

    site.write("api.yaml", Api::DOCUMENT);
    server.signal(Signal::SIGHUP);
    eventually("the redaction is gone", async || (put().await["ok"] == true).then_some(())).await;
}

#[tokio::test]
async fn a_url_is_polled() {
    let (site, api) = (Site::new(), Api::start().await);
    api.reply("api.yaml", Api::DOCUMENT);
    site.write("doorward.toml", format!("[sources.test]\nopenapi = '{}/api.yaml'\npoll = '1ms'", api.url));
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    eventually("it is fetched again", async || (api.received().len() > 2).then_some(())).await;
    assert!(!server.output().contains("reloaded"));
    api.reply("api.yaml", Api::DOCUMENT.replace("get_thing", "see_thing"));
    serves(&Client::new(&server.url, &token), &["see_thing", "put_thing"]).await;
}

#[tokio::test]
async fn a_source_from_flags_outlives_sighup() {
    let (site, api) = (Site::new(), Api::start().await);
    site.write("api.yaml", Api::DOCUMENT);
    site.write("doorward.toml", "[surface]");
    let token = site.person("editor", "mcp:write").await;
    let server =
        Process::start(site.command(&["serve", "--openapi", "api.yaml", "--base-url", &api.url]), None).await;
    site.write("doorward.toml", "[tools.put_thing]\nrole = 'admin'");
    server.signal(Signal::SIGHUP);
    serves(&Client::new(&server.url, &token), &["get_thing"]).await;
}
