//! MCP servers as people have them: programs, hosted services and apps, and how they get into the configuration.

mod apps;
mod hosted;
mod import;
mod quirks;
mod stdio;

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};

use crate::harness::{Api, Client, Process, Site};

/// Serves the MCP server at `routes` as a source. `more` continues the source's table.
pub async fn gateway(routes: Router, more: &str) -> (Client, Process, Site) {
    let (api, site) = (Api::beside(routes).await, Site::new());
    site.write("doorward.toml", format!("[sources.test]\nmcp = '{}/mcp'\n{more}", api.url));
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    (Client::new(&server.url, &token), server, site)
}

fn respond(request: &Value, result: Value) -> Response {
    Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).into_response()
}

fn say(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

/// A modern server at `/mcp`. `answer` gives the result for a method and its parameters, if it has one.
fn modern_server(answer: fn(&str, &Value) -> Option<Value>) -> Router {
    let serve = async move |_: HeaderMap, Json(request): Json<Value>| {
        let method = request["method"].as_str().unwrap();
        let usual = json!({
            "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {}, "resources": {} },
            "instructions": "Search before you create.", "resources": [], "resourceTemplates": [],
        });
        match answer(method, &request["params"]) {
            None if method == "initialize" => StatusCode::BAD_REQUEST.into_response(),
            result => respond(&request, result.unwrap_or(usual)),
        }
    };
    Router::new().route("/mcp", post(serve))
}

async fn ask(client: &Client, method: &str, params: Value) -> Value {
    Client::send(client.request(method, params)).await
}
