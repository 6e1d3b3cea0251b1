//! The endpoint as an OAuth resource server.

use http::Method;
use serde_json::json;

use crate::harness::*;

const CHALLENGE: &str = "www-authenticate";

#[tokio::test]
async fn every_request_without_a_token_is_challenged() {
    let edge = Edge::start().await;
    let (get, delete) = (edge.http(Method::GET, "/mcp"), edge.http(Method::DELETE, "/mcp"));
    for request in [edge.initialize(LEGACY[2]), edge.list(MODERN), edge.post("{"), get, delete] {
        let reply = request.without("authorization").send().await;
        assert_eq!(
            (reply.status, reply.header(CHALLENGE)),
            (401, Some(r#"Bearer scope="mcp:read mcp:write""#))
        );
        assert_eq!(
            reply.error()["data"],
            json!({"reason": "missing_token", "action": "reconnect", "recoverable": true})
        );
    }
}

#[tokio::test]
async fn a_refusal_is_relayed_with_the_code_of_its_era() {
    let edge = Edge::start().await;
    for (revision, code) in [(LEGACY[0], -32001), (LEGACY[2], -32001), (MODERN, -31001)] {
        let reply = edge.list(revision).token("disabled").send().await;
        let data = json!({"reason": "account_disabled", "action": "contact_operator", "recoverable": false});
        let error = json!({"code": code, "message": "Refused as account_disabled.", "data": data});
        assert_eq!((reply.status, reply.json()), (401, json!({"jsonrpc": "2.0", "id": 1, "error": error})));
        assert!(reply.header(CHALLENGE).unwrap().starts_with(r#"Bearer error="invalid_token", scope="#));
    }
}

#[tokio::test]
async fn a_token_counts_only_as_the_one_bearer_header() {
    let edge = Edge::start().await;
    for (value, status) in [
        ("bearer   editor", 200),
        ("Basic editor", 401),
        ("editor", 401),
        ("Bearer ", 401),
        ("Bearer é", 400),
    ] {
        assert_eq!(edge.ping().header("authorization", value).status().await, status, "{value}");
    }
    let mut in_query = edge.ping().without("authorization");
    in_query.url += "?access_token=editor";
    assert_eq!(in_query.status().await, 401);
    let mut twice = edge.ping();
    twice.headers.append("authorization", "Bearer reader".parse().unwrap());
    assert_eq!(twice.status().await, 400);
}

#[tokio::test]
async fn each_call_is_made_as_its_own_caller() {
    let edge = Edge::start().await;
    for token in ["editor", "reader", "editor"] {
        let answer = edge.call(MODERN, "subject").token(token).result().await;
        assert_eq!(answer["content"][0]["text"], format!("subject-{token}"));
    }
}

#[tokio::test]
async fn too_little_scope_is_challenged_with_held_and_needed_scopes() {
    let edge = Edge::start().await;
    let reply = edge.call(MODERN, "needs_scope").token("reader").send().await;
    let challenge = r#"Bearer error="insufficient_scope", scope="mcp:read mcp:write""#;
    assert_eq!((reply.status, reply.header(CHALLENGE)), (403, Some(challenge)));
    assert_eq!(reply.error()["data"]["reason"], "insufficient_scope");
}

#[tokio::test]
async fn an_outage_of_the_tokens_service_never_looks_like_a_bad_token_or_a_lost_session() {
    let edge = Edge::start().await;
    edge.ping().result().await;
    edge.tokens.state().is_down = true;
    let delete = edge.http(Method::DELETE, "/mcp").header(SESSION, "other");
    for request in [
        edge.ping().token("reader"),
        edge.ping().header(SESSION, "other"),
        edge.initialize(LEGACY[2]),
        delete,
    ] {
        let reply = request.send().await;
        assert_eq!(
            (reply.status, reply.header("retry-after"), reply.header(CHALLENGE)),
            (503, Some("1"), None)
        );
        assert!(!reply.text.contains("postgres"));
    }
}

#[tokio::test]
async fn visitors_can_be_let_in_to_look_but_never_to_call() {
    let edge = Edge::with(json!({"anonymous_discovery": true})).await;
    let visit = |request: Draft| request.without("authorization");
    let reply = visit(edge.initialize(LEGACY[2])).send().await;
    assert_eq!((reply.status, reply.header(SESSION)), (200, None));
    assert_eq!(visit(edge.request(MODERN, "server/discover", json!({}))).status().await, 200);
    for revision in ALL {
        assert_eq!(visit(edge.list(revision)).result().await["tools"], json!([]));
        assert_eq!(visit(edge.call(revision, "echo")).status().await, 401);
    }
    assert_eq!(visit(edge.call(LEGACY[0], "echo").edit(|it| *it = json!([it]))).status().await, 401);
    assert_eq!(visit(edge.ping().header(SESSION, &edge.open_session(LEGACY[2]).await)).status().await, 401);
    assert_eq!(edge.list(MODERN).token("junk").status().await, 401);
    assert_eq!(edge.tools.finished.get(), 0);
}
