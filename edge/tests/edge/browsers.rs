//! Origins, DNS rebinding and CORS.

use http::Method;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_local_deployment_takes_only_local_pages() {
    let edge = Edge::start().await;
    for origin in ["http://127.0.0.1:8080", "http://localhost:6274", "http://[::1]:3000"] {
        assert_eq!(edge.ping().header("origin", origin).status().await, 200, "{origin}");
    }
    for origin in ["https://other.example", "http://localhost.other.example", "null", "", "é"] {
        let reply = edge.ping().without("authorization").header("origin", origin).send().await;
        assert_eq!((reply.status, reply.header("access-control-allow-origin")), (403, None), "{origin}");
    }
}

#[tokio::test]
async fn a_public_deployment_takes_its_own_and_listed_origins() {
    let listed = json!({"allowed_origins": ["https://App.example.com:443/", "chrome-extension://abc"]});
    let edge = Edge::at("https://mcp.example.com/base", listed).await;
    for origin in ["https://mcp.example.com", "https://app.example.com", "chrome-extension://abc"] {
        assert_eq!(edge.ping().header("origin", origin).status().await, 200, "{origin}");
    }
    for origin in [
        "http://mcp.example.com",
        "https://app.example.com:8443",
        "http://localhost:6274",
        "chrome-extension://x",
    ] {
        assert_eq!(edge.ping().header("origin", origin).status().await, 403, "{origin}");
    }
}

#[tokio::test]
async fn every_origin_can_be_allowed() {
    let edge = Edge::with(json!({"allowed_origins": ["*"]})).await;
    assert_eq!(edge.ping().header("origin", "https://other.example").status().await, 200);
}

#[tokio::test]
async fn a_rebound_name_is_refused_and_a_proxy_is_not() {
    let edge = Edge::at("https://mcp.example.com", json!({})).await;
    for host in ["MCP.example.com", "localhost:1", "[::1]:1", "doorward", "host.docker.internal:8080"] {
        assert_eq!(edge.ping().header("host", host).status().await, 200, "{host}");
    }
    for host in ["other.example", "other.example.:80", "127.0.0.1.other.example"] {
        assert_eq!(edge.ping().header("host", host).status().await, 403, "{host}");
    }
}

#[tokio::test]
async fn a_page_can_ask_first_and_read_the_challenge() {
    let edge = Edge::start().await;
    let (origin, wanted) = ("http://localhost:6274", "authorization,mcp-protocol-version,mcp-param-region");
    let from_page = |request: Draft| request.without("authorization").header("origin", origin).send();

    let reply =
        from_page(edge.http(Method::OPTIONS, "/mcp").header("access-control-request-headers", wanted)).await;
    assert_eq!((reply.status, reply.header("access-control-allow-origin")), (204, Some(origin)));
    assert_eq!(reply.header("access-control-allow-headers"), Some(wanted));
    assert_eq!(reply.header("access-control-allow-methods"), Some("GET,POST,DELETE"));

    let reply = from_page(edge.ping()).await;
    assert_eq!((reply.status, reply.header("access-control-allow-origin")), (401, Some(origin)));
    assert_eq!(
        reply.header("access-control-expose-headers"),
        Some("www-authenticate,mcp-session-id,retry-after")
    );
}
