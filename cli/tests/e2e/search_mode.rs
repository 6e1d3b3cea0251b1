//! Finding, describing and calling tools that are not listed.

use serde_json::{Map, Value, json};

use crate::harness::{Client, Site, Stack, text};

const SEARCH: &str = "[surface]\nmode = 'search'\nscripts = false\ninstructions = 'Be kind.'";

async fn found(client: &Client, query: &str) -> Vec<Value> {
    let result = client.call("search_tools", json!({ "query": query })).await;
    assert_eq!(text(&result), result["structuredContent"].to_string());
    result["structuredContent"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect()
}

async fn instructions(client: &Client) -> String {
    let reply = Client::send(client.request("server/discover", json!({}))).await;
    reply["result"]["instructions"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_tool_is_found_described_and_called_under_its_own_name() {
    let Stack { client, site, api, server: _server } = Stack::start(Site::new(), SEARCH).await;
    assert_eq!(
        client.tool_names().await,
        ["search_tools", "describe_tool", "call_read_tool", "call_write_tool"]
    );
    assert_eq!(found(&client, "change a thing").await, ["put_thing", "get_thing"]);
    let one = client.call("search_tools", json!({ "query": "thing", "limit": "1" })).await;
    assert_eq!(one["structuredContent"]["tools"].as_array().unwrap().len(), 1);
    let described = client.call("describe_tool", json!({ "name": "put_thing" })).await;
    assert_eq!(described["structuredContent"], site.list(&["tools", "list"]).await[1]);

    let put = json!({ "name": "put_thing", "arguments": { "id": "a", "count": 1 } });
    assert!(text(&client.call("call_read_tool", put.clone()).await).contains("Use call_write_tool"));
    assert!(api.received().is_empty());
    for (tool, arguments) in [
        ("call_write_tool", put),
        ("call_read_tool", json!({ "name": "get_thing", "arguments": r#"{"id": "a"}"# })),
        ("get_thing", json!({ "id": "a" })),
    ] {
        assert_eq!(client.call(tool, arguments).await["structuredContent"], json!({ "ok": true }), "{tool}");
    }
    let rows: Value = site.calls().await.iter().map(|row| json!([row["tool"], row["outcome"]])).collect();
    let expected = json!([
        ["search_tools", "ok"],
        ["search_tools", "ok"],
        ["describe_tool", "ok"],
        ["put_thing", "denied"],
        ["put_thing", "ok"],
        ["get_thing", "ok"],
        ["get_thing", "ok"]
    ]);
    assert_eq!(rows, expected);
}

#[tokio::test]
async fn nothing_reveals_a_tool_that_the_caller_may_not_call() {
    let stack = Stack::start(Site::new(), &format!("{SEARCH}\npinned = ['put_thing']")).await;
    let viewer = Client::new(&stack.server.url, &stack.site.person("viewer", "mcp:read").await);
    assert_eq!(stack.client.tool_names().await[4..], ["put_thing"]);
    assert_eq!(viewer.tool_names().await, ["search_tools", "describe_tool", "call_read_tool"]);
    assert_eq!(found(&viewer, "put_thing").await, ["get_thing"]);
    for tool in ["describe_tool", "call_read_tool", "call_write_tool"] {
        let hidden = viewer.call(tool, json!({ "name": "put_thing" })).await.to_string();
        let absent = viewer.call(tool, json!({ "name": "no_thing" })).await.to_string();
        assert_eq!(hidden.replace("put_thing", "no_thing"), absent);
    }
    let (all, few) = (instructions(&stack.client).await, instructions(&viewer).await);
    assert!(all.contains("\n\nBe kind.\n\n") && all.ends_with("things (2)."), "{all}");
    assert!(few.ends_with("things (1)."), "{few}");
}

#[tokio::test]
async fn above_a_hundred_tools_the_list_is_small_but_the_command_prints_all() {
    for (count, listed) in [(100, 100), (101, 4)] {
        let site = Site::new();
        site.configure("http://127.0.0.1:1", "");
        let paths: Map<_, _> = (0..count).map(|n| (format!("/r{n}"), json!({ "get": {} }))).collect();
        site.write("api.yaml", json!({ "openapi": "3.1.0", "paths": paths }).to_string());
        let token = site.person("editor", "mcp:write").await;
        let server = site.serve().await;
        let client = Client::new(&server.url, &token);
        assert_eq!(
            (client.tool_names().await.len(), site.list(&["tools", "list"]).await.len()),
            (listed, count)
        );
        let list = Client::send(client.request("tools/list", json!({}))).await;
        assert_eq!(list["result"]["tools"][listed]["name"], "read_result");
        assert_eq!(list.to_string().len() < 6000, count > 100);
    }
}

#[tokio::test]
async fn pinning_an_unknown_tool_is_a_mistake() {
    let site = Site::new();
    site.configure("http://127.0.0.1:1", "[surface]\npinned = ['get_thin']");
    assert!(site.fails(1, &["tools", "list"]).await.contains("did you mean `get_thing`"));
}

#[tokio::test]
async fn an_endpoint_has_a_mode_of_its_own() {
    let stack = Stack::start(Site::new(), "[endpoints.find]\nsources = ['test']\nmode = 'search'").await;
    let create = ["token", "create", "--user", "editor@example.com", "--endpoint", "find"];
    let mut client = Client::new(&stack.server.url, stack.site.ok(&create).await.trim());
    client.url += "/find";
    assert_eq!(
        client.tool_names().await,
        ["search_tools", "describe_tool", "call_read_tool", "run_read_script"]
    );
    assert_eq!(stack.client.tool_names().await, ["get_thing", "put_thing"]);
}
