//! What no SDK sends. tests/clients tests MCP sources against the official one.

use std::convert::Infallible;

use axum::{
    Json, Router,
    body::Body,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};

use crate::{
    files::PNG,
    harness::{Client, text},
    large_results::pages,
    mcp_servers::gateway,
};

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
        (_, "given") => result(request["params"]["arguments"]["result"].clone()),
        _ => (StatusCode::BAD_GATEWAY, "<html>").into_response(),
    }
}

async fn resume(headers: HeaderMap) -> Response {
    assert_eq!(headers["last-event-id"], "7");
    stream(format!("data: {RESULT}\n\n"))
}

fn routes() -> Router {
    Router::new().route("/mcp", post(answer).get(resume))
}

#[tokio::test]
async fn any_valid_stream_is_read_and_a_broken_one_is_named() {
    let (client, _server, _site) = gateway(routes(), "max_reply_bytes = 1000").await;
    for form in ["\n", "\r", "\r\n", "resumed"] {
        assert_eq!(text(&client.call("say", json!({ "as": form })).await), "é", "{form:?}");
    }
    for (form, cause) in
        [("cut", "the connection broke"), ("endless", "limit of 1000 bytes"), ("page", "502")]
    {
        let result = client.call("say", json!({ "as": form })).await;
        assert!(text(&result).contains(cause) && text(&result).contains("may have been made"), "{result}");
    }
}

#[tokio::test]
async fn pages_hold_each_thing_once_however_the_server_lays_it_out() {
    let (client, _server, _site) = gateway(routes(), "[surface]\nmax_result_bytes = 1000").await;
    let say = async |result: Value| client.call("say", json!({ "as": "given", "result": result })).await;
    let block = |text: &Value| json!({ "type": "text", "text": text.as_str().map_or(format!("{text:#}"), String::from) });
    let names = Vec::from_iter((0..200).map(|n| json!(format!("<{n}>, and more"))));
    let records = Vec::from_iter(names.iter().map(|name| json!({ "name": name })));
    let links = names.iter().map(|name| json!({ "type": "resource_link", "uri": "a://b", "name": name }));
    let (list, each) = (json!(records), |all: &[Value]| Value::from_iter(all.iter().map(block)));
    for (content, structured) in [
        (json!([block(&list)]), Value::Null),
        (json!([block(&json!("Found these:")), block(&list)]), Value::Null),
        (json!([block(&list)]), json!({ "result": list })),
        (json!([block(&list)]), json!({ "count": 200 })),
        (json!([block(&json!("Found 200."))]), json!({ "items": list })),
        (each(&records), Value::Null),
        (each(&records), json!({ "result": list })),
        (each(&names), json!({ "result": names })),
        (links.collect(), Value::Null),
    ] {
        let first = say(json!({ "content": content, "structuredContent": structured })).await;
        assert_eq!(first.to_string().contains("Found"), content.to_string().contains("Found"));
        let pages = pages(&client, first, 1000).await;
        assert!(pages.iter().all(|page| serde_json::from_str::<Value>(page).is_ok()), "{pages:?}");
        let all = pages.concat();
        assert!((0..200).all(|n| all.matches(&format!("<{n}>")).count() == 1), "{all}");
    }
    let spacious = say(json!({ "content": [{ "type": "text", "text": format!("[{:2000}]", 1) }] })).await;
    assert_eq!(spacious["content"], json!([{ "type": "text", "text": "[1]" }]));
}

#[tokio::test]
async fn fields_narrow_its_json_and_its_files_are_checked() {
    let (client, _server, _site) = gateway(routes(), "").await;
    let say = async |result: Value| {
        client.call("say", json!({ "as": "given", "result": result, "_fields": ["id"] })).await
    };
    let (rows, ids) = (json!([{ "id": 1, "name": "a" }]), json!([{ "id": 1 }]));
    let content = json!([{ "type": "text", "text": format!("{rows:#}") }]);
    assert_eq!(text(&say(json!({ "content": content })).await), ids.to_string());
    let wrapped = say(json!({ "content": content, "structuredContent": { "result": rows } })).await;
    assert_eq!(wrapped["structuredContent"], json!({ "result": ids }));
    assert!(!wrapped.to_string().contains("name\\"), "{wrapped}");

    let image = |data: &str| json!({ "type": "image", "mimeType": "image/jpeg", "data": data });
    let pdf = json!({ "type": "resource", "resource": { "uri": "a://b", "mimeType": "application/pdf", "blob": "JVBERg==" } });
    let files = say(json!({ "content": [image(PNG), image("SUkqAA=="), pdf] })).await["content"].take();
    assert_eq!(files[0]["mimeType"], "image/png");
    assert!([1, 2].iter().all(|at| files[at]["text"].as_str().unwrap().contains("/files/")), "{files}");

    let many = say(json!({ "content": vec![pdf; 120] })).await;
    assert!(many.to_string().contains("the later ones have no link"), "{many}");
    let about = many["content"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|it| it["text"].as_str()?.parse::<Value>().ok());
    let urls = Vec::from_iter(about.filter_map(|it| Some(it["url"].as_str()?.to_owned())));
    assert_eq!(urls.len(), 50);
    for url in urls {
        assert_eq!(
            reqwest::Client::new().get(url).bearer_auth(&client.token).send().await.unwrap().status(),
            200
        );
    }
}

#[tokio::test]
async fn the_first_list_has_the_tools_of_a_server_that_wants_a_token() {
    let guarded = async |headers: HeaderMap, request| match headers.contains_key("authorization") {
        true => answer(request).await,
        false => StatusCode::UNAUTHORIZED.into_response(),
    };
    let (client, _server, _site) =
        gateway(Router::new().route("/mcp", post(guarded)), "auth.kind = 'identity'").await;
    assert_eq!(client.tool_names().await, ["say"]);
}

#[tokio::test]
async fn an_outline_names_the_source_of_its_tools() {
    let (client, _server, _site) = gateway(routes(), "[surface]\nmode = 'search'").await;
    let introduction = Client::send(client.request("server/discover", json!({}))).await;
    assert!(introduction.to_string().contains("by topic: test (1)."), "{introduction}");
}
