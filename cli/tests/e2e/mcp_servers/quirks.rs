//! Remote servers as they really are.

use std::{
    convert::Infallible,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering},
    },
};

use axum::{
    Json, Router,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{ask, gateway, modern_server, respond, say};
use crate::harness::{Client, text};

fn legacy_result(request: &Value, text: &str) -> Option<Value> {
    match request["method"].as_str()? {
        "initialize" => Some(json!({ "protocolVersion": "2025-03-26", "capabilities": { "tools": {} } })),
        "tools/list" => Some(json!({ "tools": [{ "name": "say" }] })),
        "tools/call" => Some(say(text)),
        _ => None,
    }
}

#[tokio::test]
async fn a_script_does_not_report_a_write_that_the_server_refused_as_made() {
    let routes = modern_server(|method, _| match method {
        "tools/list" => Some(json!({ "tools": [{ "name": "close" }] })),
        "tools/call" => {
            Some(json!({ "isError": true, "content": [{ "type": "text", "text": "No such ticket." }] }))
        }
        _ => None,
    });
    let (client, _server, _site) = gateway(routes, "[surface]\nscripts = true").await;
    let result = client.call("run_script", json!({ "code": "await tools.close({})" })).await;
    assert!(
        text(&result).contains("No such ticket.") && text(&result).contains("It changed nothing."),
        "{result}"
    );
}

#[tokio::test]
async fn a_cookie_stays_with_its_session_and_a_401_for_a_lost_session_opens_another() {
    static OPENED: AtomicU32 = AtomicU32::new(0);
    static FORGOTTEN: AtomicU32 = AtomicU32::new(0);
    let serve = async |headers: HeaderMap, Json(request): Json<Value>| {
        let header = |name| headers.get(name).map(|value| value.to_str().unwrap().to_owned());
        let (session, cookie) = (header("mcp-session-id").unwrap_or_default(), header("cookie"));
        match legacy_result(&request, &session) {
            Some(result) if request["method"] == "initialize" && cookie.is_none() => {
                let id = OPENED.fetch_add(1, Ordering::SeqCst) + 1;
                let headers =
                    [("mcp-session-id", id.to_string()), ("set-cookie", format!("node={id}; Path=/"))];
                (headers, respond(&request, result)).into_response()
            }
            _ if cookie != Some(format!("node={session}")) => StatusCode::NOT_FOUND.into_response(),
            _ if session.parse::<u32>().unwrap() <= FORGOTTEN.load(Ordering::SeqCst) => {
                StatusCode::UNAUTHORIZED.into_response()
            }
            Some(result) => respond(&request, result),
            None => StatusCode::ACCEPTED.into_response(),
        }
    };
    let (client, server, site) = gateway(Router::new().route("/mcp", post(serve)), "").await;
    let other = Client::new(&server.url, &site.person("admin", "mcp:write").await);
    let session = async |client: &Client| text(&client.call("say", json!({})).await).parse::<u32>().unwrap();
    let (first, second) = (session(&client).await, session(&other).await);
    assert!(first != second && session(&client).await == first);
    FORGOTTEN.store(OPENED.load(Ordering::SeqCst), Ordering::SeqCst);
    assert!(session(&client).await > second);
}

type Streams = Arc<Mutex<Vec<Option<mpsc::UnboundedSender<String>>>>>;

#[tokio::test]
async fn an_http_and_sse_server_is_served_and_a_dropped_stream_is_opened_again() {
    async fn open(State(streams): State<Streams>) -> Response {
        let ((sender, mut events), mut streams) = (mpsc::unbounded_channel(), streams.lock().unwrap());
        sender.send(format!("event: endpoint\ndata: /messages/{}\n\n", streams.len())).unwrap();
        streams.push(Some(sender));
        let events = futures_util::stream::poll_fn(move |it| {
            events.poll_recv(it).map(|it| it.map(Ok::<_, Infallible>))
        });
        ([("content-type", "text/event-stream")], Body::from_stream(events)).into_response()
    }
    async fn take(
        State(streams): State<Streams>,
        Path(id): Path<usize>,
        Json(request): Json<Value>,
    ) -> StatusCode {
        let Some(stream) = streams.lock().unwrap()[id].clone() else { return StatusCode::NOT_FOUND };
        if let Some(result) = legacy_result(&request, &id.to_string()) {
            let response = json!({ "jsonrpc": "2.0", "id": request["id"], "result": result });
            _ = stream.send(format!("event: message\ndata: {response}\n\n"));
        }
        StatusCode::ACCEPTED
    }
    let streams = Streams::default();
    let routes = Router::new().route("/mcp", get(open)).route("/messages/{id}", post(take));
    let (client, _server, _site) = gateway(routes.with_state(streams.clone()), "reads = ['say']").await;
    let session = async || text(&client.call("say", json!({})).await).parse::<usize>().ok();
    let first = session().await.unwrap();
    assert_eq!(session().await, Some(first));
    streams.lock().unwrap().fill(None);
    assert!(crate::harness::eventually("there is another session", session).await > first);
}

#[tokio::test]
async fn an_empty_cursor_is_followed_and_an_invalid_definition_is_mended() {
    let routes = modern_server(|method, params| {
        let bad = json!({ "type": "object", "properties": { "n": { "type": "int" }, "any": true } });
        match (method, params["cursor"].as_str()) {
            ("tools/list", None) => Some(json!({ "tools": [{ "name": "first" }], "nextCursor": "" })),
            ("tools/list", Some(_)) => Some(
                json!({ "tools": [{ "name": "bad", "inputSchema": bad, "icons": "none" }], "nextCursor": "" }),
            ),
            _ => None,
        }
    });
    let (client, server, _site) = gateway(routes, "").await;
    assert_eq!(client.tool_names().await, ["first", "bad"]);
    let bad = ask(&client, "tools/list", json!({})).await["result"]["tools"][1].take();
    assert!(jsonschema::meta::is_valid(&bad["inputSchema"]) && bad.get("icons").is_none(), "{bad}");
    assert!(bad["inputSchema"]["properties"]["any"].is_object(), "{bad}");
    assert!(server.output().contains("would refuse in the `inputSchema` of `bad`"));
}

#[tokio::test]
async fn a_schema_that_providers_refuse_is_published_in_a_form_that_they_take() {
    let routes = modern_server(|method, _| {
        let one = |name: &str, schema: Value| json!({ "properties": { name: schema }, "required": [name] });
        let choices = [
            one("ids", json!({ "type": "array" })),
            one("code", json!({ "type": "string", "pattern": "(?P<x>a)" })),
        ];
        (method == "tools/list")
            .then(|| json!({ "tools": [{ "name": "find", "inputSchema": { "anyOf": choices } }] }))
    });
    let (client, _server, _site) = gateway(routes, "").await;
    let list = ask(&client, "tools/list", json!({})).await;
    let schema = &list["result"]["tools"][0]["inputSchema"];
    let properties = &schema["properties"];
    assert!(schema.get("anyOf").is_none() && properties["ids"]["items"].is_object(), "{schema}");
    assert!(
        properties["code"]["type"] == "string" && properties["code"].get("pattern").is_none(),
        "{schema}"
    );
    assert!(text(&client.call("find", json!({})).await).contains("Invalid arguments"));
}

#[tokio::test]
async fn instructions_follow_doorwards_own_and_are_locked() {
    let routes =
        modern_server(|method, _| (method == "tools/list").then(|| json!({ "tools": [{ "name": "say" }] })));
    let (client, _server, site) = gateway(routes, "[surface]\ninstructions = 'Be brief.'").await;
    let instructions = async |client: &Client| {
        ask(client, "server/discover", json!({})).await["result"]["instructions"].to_string()
    };
    let expected = r"Be brief.\n\nThe source `test` says of its own tools:\n> Search before you create.";
    assert!(instructions(&client).await.contains(expected), "{}", instructions(&client).await);
    site.ok(&["generate"]).await;
    let locked = site.serve().await;
    assert!(instructions(&Client::new(&locked.url, &client.token)).await.contains(expected));

    // As if the server had said something else when it was reviewed.
    let manifest = std::fs::read_to_string(site.path("doorward.manifest.json")).unwrap();
    site.write("doorward.manifest.json", manifest.replace("Search before", "Look before"));
    std::fs::remove_file(site.path("doorward.lock")).unwrap();
    site.ok(&["generate", "--offline"]).await;
    let changed = site.serve().await;
    let client = Client::new(&changed.url, &client.token);
    assert!(
        !instructions(&client).await.contains("before you create") && client.tool_names().await == ["say"]
    );
}

#[tokio::test]
async fn a_linked_resource_is_read_by_its_caller_alone_under_the_tools_redactions() {
    let routes = modern_server(|method, params| match method {
        "tools/list" => Some(json!({ "tools": [{ "name": "plain" }, { "name": "private" }] })),
        "tools/call" => Some(
            json!({ "content": [{ "type": "resource_link", "name": "it", "uri": params["arguments"]["uri"] }] }),
        ),
        "resources/read" => {
            Some(json!({ "contents": [{ "uri": params["uri"], "text": r#"{"name":"Ada","taxId":"7"}"# }] }))
        }
        _ => None,
    });
    let (client, server, site) =
        gateway(routes, "exclude = ['resource:secret://*']\n[tools.private]\nredact = ['taxId']").await;
    let link = async |tool, uri| client.call(tool, json!({ "uri": uri })).await["content"][0]["uri"].take();
    let read = async |client: &Client, uri: &Value| {
        ask(client, "resources/read", json!({ "uri": uri })).await["result"]["contents"][0]["text"].clone()
    };
    assert_eq!(read(&client, &json!("report://1")).await, Value::Null);
    let uri = link("plain", "report://1").await;
    assert_eq!(read(&client, &uri).await, r#"{"name":"Ada","taxId":"7"}"#);
    let other = Client::new(&server.url, &site.person("admin", "mcp:write").await);
    assert_eq!(read(&other, &uri).await, Value::Null);
    let alias = link("private", "report://tax-7").await;
    assert!(!alias.to_string().contains("tax"), "{alias}");
    assert_eq!(read(&client, &alias).await, r#"{"name":"Ada"}"#);
    assert_eq!(read(&client, &link("plain", "secret://1").await).await, Value::Null);
}
