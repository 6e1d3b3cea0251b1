//! Who sees and calls what, and how soon a change holds.

use std::time::Duration;

use serde_json::json;

use crate::harness::{Client, Site, Stack};

#[tokio::test]
async fn a_read_token_or_a_viewer_neither_sees_nor_calls_writes() {
    let Stack { site, api, client, server } = Stack::start(Site::new(), "").await;
    let reader = Client::new(&server.url, &site.token("editor@example.com", "mcp:read").await);
    let viewer = Client::new(&server.url, &site.person("viewer", "mcp:write").await);
    assert_eq!(client.tool_names().await, ["get_thing", "put_thing"]);
    assert_eq!(reader.tool_names().await, ["get_thing"]);
    assert_eq!(viewer.tool_names().await, ["get_thing"]);

    let refused = reader.call_request("put_thing", json!({ "id": "1" })).send().await.unwrap();
    assert_eq!(refused.status(), 403);
    assert!(refused.headers()["www-authenticate"].to_str().unwrap().contains("mcp:write"));

    let error = async |tool| Client::send(viewer.call_request(tool, json!({}))).await["error"].to_string();
    assert_eq!(error("put_thing").await, error("put_thang").await.replace("thang", "thing"));
    assert!(api.received().is_empty());
}

on_each_database!(a_change_by_an_admin_command_holds_within_a_second);
async fn a_change_by_an_admin_command_holds_within_a_second(site: Site) {
    let Stack { site, client, server, .. } = Stack::start(site, "").await;
    let token_id = site.list(&["token", "list"]).await[0]["id"].as_str().unwrap().to_owned();
    let other = Client::new(&server.url, &site.token("editor@example.com", "mcp:write").await);
    let status =
        async |client: &Client| client.request("tools/list", json!({})).send().await.unwrap().status();
    let change = async |args: &[&str]| {
        site.ok(args).await;
        tokio::time::sleep(Duration::from_secs(1)).await;
    };
    assert_eq!([status(&client).await, status(&other).await], [200, 200]);

    change(&["token", "revoke", &token_id]).await;
    assert_eq!([status(&client).await, status(&other).await], [401, 200]);
    change(&["user", "set", "editor@example.com", "--role", "viewer"]).await;
    assert_eq!(other.tool_names().await, ["get_thing"]);
    change(&["user", "disable", "editor@example.com"]).await;
    assert_eq!(status(&other).await, 401);
}

#[tokio::test]
async fn tools_call_acts_as_the_person() {
    let Stack { site, api, .. } = Stack::start(Site::new(), "").await;
    site.ok(&["user", "add", "viewer@example.com", "--role", "viewer"]).await;
    let call = |user, args| ["tools", "call", "put_thing", "--user", user, "--args", args];

    assert_eq!(site.ok(&call("editor@example.com", r#"{"id":"1","count":2}"#)).await, "{\"ok\":true}\n");
    assert!(site.fails(1, &call("viewer@example.com", r#"{"id":"1"}"#)).await.contains("Unknown tool"));
    assert!(site.fails(1, &call("editor@example.com", r#"{"id":"1","count":"x"}"#)).await.contains("count"));
    site.fails(2, &call("editor@example.com", "[]")).await;
    assert_eq!(api.received().len(), 1);
    assert_eq!(site.calls().await.len(), 3);
}
