//! What no SDK sends. cli/clients tests MCP sources against the official one.

use std::convert::Infallible;

use axum::{
    Json, Router,
    body::Body,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};

use crate::harness::{Api, Client, Site, text};

const RESULT: &str = r#"{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"é"}]}}"#;

/// A byte at a time, so that every line is split in every place.
fn stream(events: String) -> Response {
    let bytes = events.into_bytes().into_iter().map(|byte| Ok::<_, Infallible>(vec![byte]));
    ([("content-type", "text/event-stream")], Body::from_stream(futures_util::stream::iter(bytes)))
        .into_response()
}

async fn answer(Json(request): Json<Value>) -> Response {
    let result = |result: Value| {
        Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).into_response()
    };
    let (first, rest) = RESULT.split_at(17);
    match (
        request["method"].as_str().unwrap(),
        request["params"]["arguments"]["as"].as_str().unwrap_or_default(),
    ) {
        ("server/discover", _) => {
            result(json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } }))
        }
        ("tools/list", _) if request["params"]["cursor"] == "2" => {
            result(json!({ "tools": [{ "name": "say" }] }))
        }
        ("tools/list", _) => result(json!({ "tools": [], "nextCursor": "2" })),
        (_, end @ ("\n" | "\r" | "\r\n")) => {
            stream(format!("\u{feff}data:{end}{end}: note{end}data: {first}{end}data:{rest}{end}{end}"))
        }
        (_, "resumed") => stream("id: 7\nretry: 1\ndata:\n\n".to_owned()),
        (_, "cut") => stream(format!("data: {first}")),
        (_, "endless") => stream(format!("data: {}", "x".repeat(2000))),
        (_, "large") => {
            let rows = json!(Vec::from_iter(0..200));
            result(json!({ "content": [{ "type": "text", "text": rows.to_string() }] }))
        }
        _ => (StatusCode::BAD_GATEWAY, "<html>").into_response(),
    }
}

async fn resume(headers: HeaderMap) -> Response {
    assert_eq!(headers["last-event-id"], "7");
    stream(format!("data: {RESULT}\n\n"))
}

#[tokio::test]
async fn any_valid_stream_is_read_and_a_broken_one_is_named() {
    let api = Api::beside(Router::new().route("/mcp", post(answer).get(resume))).await;
    let site = Site::new();
    site.write(
        "doorward.toml",
        format!(
            "surface.max_result_bytes = 600\n[sources.test]\nmcp = '{}/mcp'\nmax_reply_bytes = 1000",
            api.url
        ),
    );
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    let client = Client::new(&server.url, &token);
    for form in ["\n", "\r", "\r\n", "resumed"] {
        assert_eq!(text(&client.call("say", json!({ "as": form })).await), "é", "{form:?}");
    }
    for (form, cause) in
        [("cut", "the connection broke"), ("endless", "limit of 1000 bytes"), ("page", "502")]
    {
        let result = client.call("say", json!({ "as": form })).await;
        assert!(text(&result).contains(cause) && text(&result).contains("may have been made"), "{result}");
    }
    let first_page: Vec<u32> =
        serde_json::from_str(text(&client.call("say", json!({ "as": "large" })).await)).unwrap();
    assert!((1..200).contains(&first_page.len()));
}
