//! Search with `surface.embeddings`.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use serde_json::{Value, json};

use crate::harness::{Api, Client, Site};

/// Knows that to ruin something is to put it, and fails for "down".
fn provider(embedded: Arc<Mutex<Vec<String>>>) -> Router {
    let embed = async move |headers: HeaderMap, Json(request): Json<Value>| {
        assert!(headers["authorization"] == "Bearer a-key" && request["model"] == "tiny");
        let texts: Vec<String> = serde_json::from_value(request["input"].clone()).unwrap();
        embedded.lock().unwrap().extend(texts.clone());
        let vector =
            |text: &str| if text.contains("put") || text.contains("ruin") { [0.0, 2.0] } else { [0.5, 0.0] };
        let data = texts
            .iter()
            .enumerate()
            .rev()
            .map(|(index, text)| json!({ "index": index, "embedding": vector(text) }));
        if texts == ["thing down"] {
            Err(StatusCode::BAD_GATEWAY)
        } else {
            Ok(Json(json!({ "data": Value::from_iter(data) })))
        }
    };
    Router::new().route("/llm/embeddings", post(embed))
}

async fn search(client: &Client, query: &str) -> (Value, String) {
    let found = client.call("search_tools", json!({ "query": query })).await["structuredContent"].take();
    let names = found["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone());
    (names.collect(), found["note"].as_str().unwrap_or_default().to_owned())
}

on_each_database!(search_goes_by_meaning_embeds_once_and_says_when_it_cannot);
async fn search_goes_by_meaning_embeds_once_and_says_when_it_cannot(site: Site) {
    let embedded = Arc::new(Mutex::new(Vec::new()));
    let api = Api::beside(provider(Arc::clone(&embedded))).await;
    let embeddings =
        format!("{{ url = '{}/llm/', model = 'tiny', key = 'a-key', budget = 'search' }}", api.url);
    site.configure(
        &api.url,
        &format!("[surface]\nmode = 'search'\nembeddings = {embeddings}\n[budgets.search]\nper_day = 3"),
    );
    let (editor, viewer) =
        (site.person("editor", "mcp:write").await, site.person("viewer", "mcp:read").await);
    let servers = [site.serve().await, site.serve().await];
    let clients = servers.each_ref().map(|server| Client::new(&server.url, &editor));

    for client in &clients {
        assert_eq!(search(client, "ruin").await, (json!(["put_thing", "get_thing"]), String::new()));
    }
    assert_eq!(embedded.lock().unwrap().iter().filter(|text| *text != "ruin").count(), 2);
    assert_eq!(search(&Client::new(&servers[0].url, &viewer), "ruin").await.0, json!(["get_thing"]));

    let (names, note) = search(&clients[0], "thing down").await;
    assert!(
        names.as_array().unwrap().len() == 2
            && note.contains("keywords alone: semantic search is unavailable")
    );
    assert_eq!(search(&clients[0], "get_thing").await, (json!(["get_thing", "put_thing"]), String::new()));
    let (names, note) = search(&clients[1], "ruin").await;
    assert!(names == json!([]) && note.contains("budget"), "{note}");
}
