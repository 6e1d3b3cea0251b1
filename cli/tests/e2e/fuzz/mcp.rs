use doorward_fuzz::{Tally, cases, has_result};
use serde_json::{Value, json};

use crate::harness::{Browser, Site, Stack};

const MODERN: &str = "2026-07-28";
const CONFIG: &str = r#"
audit_arguments = true
[surface]
mode = "search"
[prompts.fix]
arguments = [{ name = "id", suggestions = ["1"] }]
template = "Fix {{id}}."
[resources.thing]
uri = "things://{id}{?page}"
tool = "get_thing"
"#;

fn messages() -> Vec<Value> {
    let request = |method, params| json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    let call = |name, arguments| request("tools/call", json!({ "name": name, "arguments": arguments }));
    let client = json!({ "name": "test", "version": "1" });
    vec![
        request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": { "roots": {} }, "clientInfo": client }),
        ),
        request("server/discover", json!({})),
        request("tools/list", json!({})),
        call("get_thing", json!({ "id": "1", "page": 2, "theme": "dark" })),
        call("put_thing", json!({ "id": "1", "count": 3 })),
        call("search_tools", json!({ "query": "get a thing", "limit": 3 })),
        call("call_read_tool", json!({ "name": "get_thing", "arguments": { "id": "1" } })),
        call("read_result", json!({ "handle": "h", "cursor": "1", "select": "$.a[?@.b > 1]" })),
        request("prompts/get", json!({ "name": "fix", "arguments": { "id": "1" } })),
        request("resources/read", json!({ "uri": "things://1?page=2" })),
        request(
            "completion/complete",
            json!({ "ref": { "type": "ref/prompt", "name": "fix" }, "argument": { "name": "id", "value": "" } }),
        ),
        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } }),
        json!({ "jsonrpc": "2.0", "id": "question", "result": { "action": "accept" } }),
    ]
}

/// Makes the message one of that revision, and returns the headers that go with it.
fn frame(message: &mut Value, revision: &str) -> Vec<(&'static str, String)> {
    let parent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    let mut headers =
        vec![("mcp-protocol-version", revision), ("traceparent", parent), ("accept", "application/json")];
    if revision == MODERN {
        message["params"]["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": revision,
            "io.modelcontextprotocol/clientCapabilities": {},
            "traceparent": parent,
        });
        let params = &message["params"];
        headers.extend(message["method"].as_str().map(|method| ("mcp-method", method)));
        headers.extend(params["name"].as_str().or(params["uri"].as_str()).map(|name| ("mcp-name", name)));
    }
    headers.into_iter().map(|(name, value)| (name, value.to_owned())).collect()
}

on_each_database!(any_mcp_message_gets_a_well_formed_answer_and_reaches_no_other_path_of_the_api);
async fn any_mcp_message_gets_a_well_formed_answer_and_reaches_no_other_path_of_the_api(site: Site) {
    let Stack { server, api, client, site: _site } = Stack::start(site, CONFIG).await;
    let (http, messages, mut tally) = (Browser::new(&server).http, messages(), Tally::default());
    for mut case in cases(600) {
        let revision = *case.pick(&["2025-03-26", "2025-11-25", MODERN]);
        let mut message = case.pick(&messages).clone();
        let headers = frame(&mut message, revision);
        if case.one_in(10) {
            message = json!([message, case.pick(&messages)]);
        } else if case.one_in(2) {
            let inner =
                if message["params"]["arguments"].is_object() { "/params/arguments" } else { "/params" };
            message.pointer_mut(inner).into_iter().for_each(|inner| *inner = case.json(inner));
        }
        let body = if case.one_in(2) { case.body(&message) } else { message.to_string().into() };
        case.note((revision, message.to_string()));
        let mut request = http.post(&server.url).bearer_auth(&client.token).body(body);
        for (name, value) in headers {
            request = request.header(name, if case.one_in(25) { case.header(&value) } else { value.into() });
        }

        let response = request.send().await.unwrap();
        let (status, body) = (response.status().as_u16(), response.text().await.unwrap());
        assert!([200, 202, 400, 404, 406, 431].contains(&status), "{status} {body}");
        tally.count(![202, 431].contains(&status) && has_result(&body));
    }
    tally.assert_mixed();
    for request in api.received() {
        let id = request.uri().path().strip_prefix("/v1/things/");
        assert!(id.is_some_and(|id| !id.contains('/') && !["", ".", ".."].contains(&id)), "{request:?}");
    }
    super::assert_untroubled(&server);
}
