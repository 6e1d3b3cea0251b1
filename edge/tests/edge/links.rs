//! A call that needs its person to visit a page first.

use serde_json::{Value, json};

use crate::harness::*;

const URL: &str = "https://example.com/link";

fn assert_is_text(result: &Value) {
    assert_eq!(result["isError"], true);
    assert!(
        result["content"][0]["text"].as_str().unwrap().starts_with(&format!("Link your account.\n{URL}\n"))
    );
}

#[tokio::test]
async fn a_client_without_url_elicitation_gets_text() {
    let edge = Edge::start().await;
    for revision in ALL {
        assert_is_text(&edge.call(revision, "linked").result().await);
    }
}

#[tokio::test]
async fn a_modern_client_is_asked_once() {
    let edge = Edge::start().await;
    let call = || {
        edge.call(MODERN, "linked")
            .edit(|it| it["params"]["_meta"][CAPABILITIES_KEY] = json!({"elicitation": {"url": {}}}))
    };
    let asked = call().result().await;
    let (key, request) = asked["inputRequests"].as_object().unwrap().iter().next().unwrap();
    assert_eq!(asked["resultType"], "input_required");
    assert_eq!(request["params"], json!({"mode": "url", "url": URL, "message": "Link your account."}));
    assert_is_text(
        &call().edit(|it| it["params"]["inputResponses"][key] = json!({"action": "decline"})).result().await,
    );
}

#[tokio::test]
async fn a_session_with_url_elicitation_gets_the_error_for_it() {
    let edge = Edge::start().await;
    let opened = edge
        .initialize(LEGACY[2])
        .edit(|it| it["params"]["capabilities"] = json!({"elicitation": {"url": {}}}))
        .send()
        .await;
    let error =
        edge.call(LEGACY[2], "linked").header(SESSION, opened.header(SESSION).unwrap()).send().await.error();
    assert_eq!((&error["code"], &error["data"]["elicitations"][0]["url"]), (&json!(-32042), &json!(URL)));
}
