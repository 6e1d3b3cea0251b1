//! 2026-07-28: metadata in every request, mirrored in headers.

use http::Method;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn discovery_describes_the_server() {
    let edge = Edge::start().await;
    let expected = json!({
        "resultType": "complete",
        "supportedVersions": ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26"],
        "capabilities": {"tools": {}},
        "instructions": "Say \"hi\".",
        "ttlMs": 60000,
        "cacheScope": "private",
        "_meta": {"io.modelcontextprotocol/serverInfo": {"name": "Notes", "version": "7"}},
    });
    assert_eq!(edge.request(MODERN, "server/discover", json!({})).result().await, expected);
}

#[tokio::test]
async fn lists_carry_cache_hints_and_calls_do_not() {
    let edge = Edge::start().await;
    let (list, call) = (edge.list(MODERN).result().await, edge.call(MODERN, "echo").result().await);
    assert_eq!((&list["ttlMs"], &list["cacheScope"]), (&json!(60000), &json!("private")));
    assert_eq!((call.get("ttlMs"), call.get("cacheScope")), (None, None));
    for result in [list, call] {
        assert_eq!(result["resultType"], "complete");
        assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "Notes");
    }
}

#[tokio::test]
async fn removed_and_unknown_methods_are_not_found() {
    let edge = Edge::start().await;
    for method in ["initialize", "ping", "logging/setLevel", "resources/subscribe", "prompts/list", "nope"] {
        assert_eq!(edge.request(MODERN, method, json!({})).codes().await, (404, -32601), "{method}");
    }
}

#[tokio::test]
async fn required_metadata_is_checked_before_headers() {
    let edge = Edge::start().await;
    let incomplete = [
        json!(null),
        json!({}),
        json!({VERSION_KEY: MODERN}),
        json!({CAPABILITIES_KEY: {}}),
        json!({VERSION_KEY: 2026, CAPABILITIES_KEY: {}}),
        json!({VERSION_KEY: MODERN, CAPABILITIES_KEY: []}),
    ];
    for meta in incomplete {
        let request = edge.list(MODERN).without("mcp-method").edit(|it| it["params"]["_meta"] = meta.clone());
        let reply = request.send().await;
        assert_eq!((reply.codes(), &reply.json()["id"]), ((400, -32602), &json!(1)), "{meta}");
    }
}

#[tokio::test]
async fn headers_must_be_sent_once_and_equal_the_body() {
    let edge = Edge::start().await;
    let call = || edge.call(MODERN, "echo");
    for (name, wrong) in [(VERSION, "2025-11-25"), ("mcp-method", "TOOLS/CALL"), ("mcp-name", "Echo")] {
        let mut twice = call();
        twice.headers.append(name, wrong.parse().unwrap());
        for request in [call().without(name), call().header(name, wrong), twice] {
            assert_eq!(request.codes().await, (400, -32020), "{name}");
        }
    }
    assert_eq!(edge.tools.finished.get(), 0);
    assert_eq!(call().header("mcp-name", "  echo\t").result().await["isError"], false);
}

#[tokio::test]
async fn a_name_may_arrive_in_base64() {
    let edge = Edge::start().await;
    let call = |name, header| edge.call(MODERN, name).header("mcp-name", header);
    assert_eq!(call("écho", "=?base64?w6ljaG8=?=").result().await["isError"], false);
    for header in ["=?base64?w6ljaG8?=", "=?base64?w6l!aG8=?=", "=?BASE64?w6ljaG8=?=", "écho"] {
        assert_eq!(call("écho", header).codes().await, (400, -32020), "{header}");
    }
    // With one marker it is a literal name, and that tool does not exist.
    assert_eq!(call("=?base64?ZWNobw==", "=?base64?ZWNobw==").codes().await, (200, -32602));
}

#[tokio::test]
async fn an_unknown_version_is_told_the_known_ones() {
    let edge = Edge::start().await;
    let reply = edge.list("2099-01-01").without("mcp-method").send().await;
    assert_eq!(reply.codes(), (400, -32022));
    let supported = ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26"];
    assert_eq!(reply.error()["data"], json!({"supported": supported, "requested": "2099-01-01"}));
    assert_eq!(edge.list("2099-01-01").header(VERSION, MODERN).codes().await, (400, -32020));
}

#[tokio::test]
async fn the_body_is_one_request_or_notification() {
    let edge = Edge::start().await;
    let post = |body| edge.post(body).header(VERSION, MODERN);
    let accepted = post(json!({"jsonrpc": "2.0", "method": "notifications/cancelled"})).send().await;
    assert_eq!((accepted.status, accepted.text.as_str()), (202, ""));
    assert_eq!(post(json!({"jsonrpc": "2.0", "id": 1, "result": {}})).codes().await, (400, -32600));
    assert_eq!(edge.list(MODERN).edit(|it| *it = json!([it])).codes().await, (400, -32600));
}

#[tokio::test]
async fn there_are_no_sessions() {
    let edge = Edge::start().await;
    let reply = edge.list(MODERN).header(SESSION, "unknown").header("last-event-id", "1").send().await;
    assert_eq!((reply.status, reply.header(SESSION)), (200, None));
    for method in [Method::GET, Method::DELETE] {
        let reply = edge.http(method, "/mcp").header(VERSION, MODERN).header(SESSION, "unknown").send().await;
        assert_eq!((reply.status, reply.header("allow")), (405, Some("POST")));
    }
}
