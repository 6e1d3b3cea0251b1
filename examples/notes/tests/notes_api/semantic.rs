//! Search with an embeddings provider: a loopback stand-in that knows one topic.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use doorward_notes::Embeddings;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::api::Api;
use crate::{new_document, paths};

type Seen = Arc<Mutex<Vec<Value>>>;

async fn with_provider(answer: fn(&[Value]) -> Response) -> (Api, Seen) {
    let seen = Seen::default();
    let inputs = seen.clone();
    let embed = async move |headers: HeaderMap, Json(request): Json<Value>| {
        assert_eq!((&request["model"], headers["authorization"].as_bytes()), (&json!("m"), &b"Bearer k"[..]));
        let texts = request["input"].as_array().expect("texts");
        inputs.lock().expect("a lock").extend(texts.clone());
        answer(texts)
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let url = format!("http://{}/v1/", listener.local_addr().expect("an address"));
    tokio::spawn(axum::serve(listener, Router::new().route("/v1/embeddings", post(embed))).into_future());
    (Api::with(Some(Embeddings::new(&url, "m", Some("k".into())).expect("a client"))), seen)
}

/// In reverse order, which `index` allows.
fn by_topic(texts: &[Value]) -> Response {
    let item = |(index, text): (usize, &Value)| {
        let on_topic = ["zebra", "striped horse"].iter().any(|word| text.to_string().contains(word));
        json!({ "index": index, "embedding": if on_topic { [3.0, 0.0] } else { [0.0, 0.5] } })
    };
    Json(json!({ "data": texts.iter().enumerate().rev().map(item).collect::<Value>() })).into_response()
}

#[tokio::test]
async fn a_passage_is_found_by_meaning_and_embedded_once() {
    let (api, seen) = with_provider(by_topic).await;
    new_document(&api, "/Zoo.md", &format!("{}zebra", "é".repeat(1000))).await;
    let found = api.ok("search", json!({ "query": "striped horse" })).await;
    assert_eq!((&found["mode"], paths(&found["matches"])), (&json!("semantic"), vec!["/Zoo.md"]));
    assert_eq!(
        (&found["matches"][0]["offset"], &found["matches"][0]["excerpt"]),
        (&json!(1000), &json!("zebra"))
    );

    seen.lock().unwrap().clear();
    new_document(&api, "/New.md", "text").await;
    api.ok("search", json!({ "query": "again" })).await;
    assert_eq!(api.ok("search", json!({ "query": "zebra", "mode": "keyword" })).await["mode"], "keyword");
    assert_eq!(*seen.lock().unwrap(), ["again", "/New.md\ntext"]);
}

#[tokio::test]
async fn keywords_are_matched_when_the_provider_is_absent_or_fails() {
    let refusing = with_provider(|_| StatusCode::TOO_MANY_REQUESTS.into_response()).await.0;
    let garbled = with_provider(|_| "<html>".into_response()).await.0;
    let short = with_provider(|texts| by_topic(&texts[..1])).await.0;
    for api in [Api::new(), refusing, garbled, short] {
        let found = api.ok("search", json!({ "query": "release rollback" })).await;
        assert_eq!((&found["mode"], &found["total"]), (&json!("keyword"), &json!(2)));
    }
}
