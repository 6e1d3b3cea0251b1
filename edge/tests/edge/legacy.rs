//! The 2025 revisions: the handshake, sessions and batches.

use http::Method;
use serde_json::{Value, json};

use crate::harness::*;

#[tokio::test]
async fn initialize_echoes_a_served_revision_and_opens_a_session() {
    let edge = Edge::start().await;
    for revision in LEGACY {
        let reply = edge.initialize(revision).send().await;
        let expected = json!({
            "protocolVersion": revision,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "Notes", "version": "7"},
            "instructions": "Say \"hi\".",
        });
        assert_eq!(reply.json(), json!({"jsonrpc": "2.0", "id": 1, "result": expected}));
        let session = edge.tokens.state().sessions[reply.header(SESSION).unwrap()].clone();
        assert_eq!(
            (session.credential_id.as_str(), session.protocol_version.as_str()),
            ("credential-editor", revision)
        );
        assert_eq!(session.client_capabilities, r#"{"roots":{}}"#);
    }
}

#[tokio::test]
async fn initialize_offers_the_newest_handshake_in_place_of_any_other() {
    let edge = Edge::start().await;
    for revision in ["2024-11-05", MODERN, "soon"] {
        let request = edge.initialize(revision).header(SESSION, "from-before");
        assert_eq!(request.result().await["protocolVersion"], "2025-11-25");
    }
}

#[tokio::test]
async fn initialize_stores_only_what_is_bounded_and_clean() {
    let edge = Edge::start().await;
    let with =
        |name: &'static str, value: Value| edge.initialize(LEGACY[2]).edit(|it| it["params"][name] = value);
    assert_eq!(with("protocolVersion", json!(1)).codes().await, (200, -32602));
    assert_eq!(with("capabilities", json!([])).codes().await, (200, -32602));
    assert_eq!(with("capabilities", json!({"x": "x".repeat(16 << 10)})).codes().await, (200, -32602));
    with("clientInfo", json!({"name": format!("a\0\n{}", "é".repeat(500))})).result().await;
    let names: Vec<_> = edge.tokens.state().opened.iter().map(|it| it.client_name.clone()).collect();
    assert_eq!(names, [format!("a{}", "é".repeat(125))]);
}

#[tokio::test]
async fn notifications_and_responses_are_accepted_without_a_body() {
    let edge = Edge::start().await;
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let call_without_id = json!({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "echo"}});
    let response = json!({"jsonrpc": "2.0", "id": 1, "result": {}});
    for body in [&initialized, &call_without_id, &response, &json!([initialized, response])] {
        let reply = edge.post(body).send().await;
        assert_eq!((reply.status, reply.text.as_str()), (202, ""));
    }
    assert_eq!(edge.tools.finished.get(), 0);
    assert_eq!(edge.post(initialized).header(SESSION, "unknown").status().await, 404);
}

#[tokio::test]
async fn a_progress_token_does_not_make_a_request_modern() {
    let edge = Edge::start().await;
    assert_eq!(
        edge.request(LEGACY[2], "ping", json!({"_meta": {"progressToken": 1}})).result().await,
        json!({})
    );
}

#[tokio::test]
async fn an_unknown_method_does_not_look_like_a_lost_session() {
    let edge = Edge::start().await;
    for method in ["server/discover", "resources/list", "nope"] {
        assert_eq!(edge.request(LEGACY[2], method, json!({})).codes().await, (200, -32601));
    }
}

#[tokio::test]
async fn the_revision_comes_from_the_header_or_the_session_or_is_the_oldest() {
    let edge = Edge::start().await;
    let session = edge.open_session(LEGACY[2]).await;
    let is_structured = async |request: Draft| request.result().await.get("structuredContent").is_some();
    let call = || edge.call(LEGACY[0], "echo");
    assert!(!is_structured(call()).await);
    assert!(is_structured(call().header(SESSION, &session)).await);
    assert!(is_structured(call().header(VERSION, LEGACY[1])).await);
    assert_eq!(call().header(SESSION, &session).header(VERSION, "yesterday").codes().await, (400, -32022));
}

#[tokio::test]
async fn a_session_exists_only_for_its_owner_and_until_it_is_ended() {
    let edge = Edge::start().await;
    let session = edge.open_session(LEGACY[2]).await;
    let ping = || edge.ping().header(SESSION, &session);
    let delete = || edge.http(Method::DELETE, "/mcp").header(SESSION, &session);

    assert_eq!(ping().without("authorization").status().await, 401);
    assert_eq!(ping().token("reader").status().await, 404);
    assert_eq!(delete().token("reader").status().await, 404);
    assert_eq!(ping().status().await, 200);
    assert_eq!(delete().without(SESSION).status().await, 400);
    assert_eq!(delete().status().await, 204);
    assert_eq!(ping().status().await, 404);
    assert_eq!(delete().status().await, 404);
    for unknown in ["unknown", "é", &"x".repeat(1000)] {
        assert_eq!(edge.ping().header(SESSION, unknown).status().await, 404);
    }
}

#[tokio::test]
async fn get_offers_no_stream() {
    let edge = Edge::start().await;
    let reply = edge.http(Method::GET, "/mcp").header("accept", "text/event-stream").send().await;
    assert_eq!((reply.status, reply.header("allow")), (405, Some("POST, DELETE")));
}

#[tokio::test]
async fn every_element_of_a_batch_is_answered_for_itself() {
    let edge = Edge::start().await;
    let call =
        |id, name| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name}});
    let batch = json!([
        call(1, "echo"),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        7,
        ["2.0", 9, "ping"],
        {"id": 2, "method": "ping"},
        {"jsonrpc": "2.0", "id": 3, "method": "initialize", "params": {"protocolVersion": LEGACY[0]}},
        {"jsonrpc": "2.0", "id": 4, "method": "tools/list", "params": {"_meta": {VERSION_KEY: MODERN}}},
        call(5, "needs_scope"),
        call(6, "panics"),
        {"jsonrpc": "2.0", "id": "last", "method": "ping"},
    ]);
    let reply = edge.post(batch).send().await;
    let answers: Value =
        reply.json().as_array().unwrap().iter().map(|it| json!([it["id"], it["error"]["code"]])).collect();
    let expected = json!([
        [1, null],
        [null, -32600],
        [null, -32600],
        [2, -32600],
        [3, -32600],
        [4, -32600],
        [5, -32001],
        [6, -32603],
        ["last", null],
    ]);
    assert_eq!((reply.status, answers), (200, expected));
}

#[tokio::test]
async fn batches_are_bounded_and_only_in_the_oldest_revision() {
    let edge = Edge::start().await;
    let batch = |length| edge.ping().edit(|it| *it = json!(vec![it.clone(); length]));
    assert_eq!(batch(64).send().await.json().as_array().unwrap().len(), 64);
    let session = edge.open_session(LEGACY[2]).await;
    for refused in
        [batch(0), batch(65), batch(1).header(VERSION, LEGACY[1]), batch(1).header(SESSION, &session)]
    {
        assert_eq!(refused.codes().await, (400, -32600));
    }
}
