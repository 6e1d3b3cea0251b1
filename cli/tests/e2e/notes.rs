//! What a result's note tells a model, and `_fields`.

use axum::{Json, http::StatusCode};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::{
    approvals,
    harness::{Api, Client, Site, Stack, text},
};

const NEXT: [(&str, &str); 2] = [("link", "</v1/things/a?page=2>; rel=\"next\""), ("x-total-count", "65")];

/// The note of a result that must have one, where every client shows it.
pub fn note(result: &Value) -> Value {
    assert!(result.get("structuredContent").is_none(), "{result}");
    let last =
        result["content"].as_array().unwrap()[1..].last().unwrap_or_else(|| panic!("no note in {result}"));
    last["text"].as_str().unwrap().parse().unwrap()
}

#[track_caller]
fn assert_says(result: &Value, words: &str) {
    assert!(note(result)["note"].as_str().unwrap().contains(words), "no {words:?} in {}", note(result));
}

fn rows(count: usize) -> Value {
    (0..count).map(|id| json!({ "id": id, "body": "x".repeat(40), "secret": "SECRET" })).collect()
}

fn ids(range: std::ops::Range<usize>) -> String {
    range.map(|id| json!({ "id": id })).collect::<Value>().to_string()
}

#[tokio::test]
async fn the_apis_next_page_and_its_total_reach_the_model_on_our_last_page() {
    let stack = Stack::start(Site::new(), "[surface]\nmax_result_bytes = 3000").await;
    stack.api.reply("a", (NEXT, Json(rows(3))));
    let expected = |result: &Value, next: Value| {
        assert_says(result, "The API has more");
        assert_eq!(
            (&note(result)["next"], &note(result)["headers"]),
            (&next, &json!({ "x-total-count": "65" }))
        );
    };
    let narrowed = stack.client.call("get_thing", json!({ "id": "a", "_fields": ["id"] })).await;
    expected(&narrowed, json!({ "id": "a", "_fields": ["id"], "page": 2 }));
    stack.client.call("get_thing", note(&narrowed)["next"].take()).await;
    assert_eq!(stack.api.last().uri().query(), Some("page=2"));

    stack.api.reply("a", (NEXT, Json(rows(45))));
    let first = stack.get("a").await;
    assert_says(&first, "Page 1 of 2");
    assert_says(&first, "The largest: body (6");
    let handle = note(&first)["handle"].take();
    assert!(note(&first).get("next").is_none());
    let read = |more: Value| {
        let mut arguments = more;
        arguments["handle"] = handle.clone();
        stack.client.call("read_result", arguments)
    };
    let next = json!({ "id": "a", "page": 2 });
    expected(&read(json!({ "cursor": "2" })).await, next.clone());
    let whole = read(json!({ "_fields": ["id"] })).await;
    expected(&whole, next);
    assert_eq!(text(&whole), ids(0..45));
    let shown = text(&first).parse::<Value>().unwrap().as_array().unwrap().len();
    assert_eq!(text(&read(json!({ "cursor": "2", "_fields": ["id"] })).await), ids(shown..45));
    assert_eq!(text(&read(json!({ "select": "$[?@.id>42]", "_fields": ["id"] })).await), ids(43..45));
}

#[tokio::test]
async fn a_location_is_passed_on_and_a_plain_result_is_left_alone() {
    let stack = Stack::start(Site::new(), "").await;
    let headers = [("location", "/jobs/7"), ("set-cookie", "a=b"), ("etag", "\"1\"")];
    stack.api.reply("job", (StatusCode::ACCEPTED, headers, Json(json!({ "state": "queued" }))));
    let accepted = stack.put("job").await;
    assert_says(&accepted, "202 Accepted");
    assert_eq!(note(&accepted)["headers"], json!({ "location": "/jobs/7" }));

    stack.api.reply(
        "a",
        ([("etag", "\"1\""), ("content-type", "application/json")], r#"{"city": "\u5317\u4eac"}"#),
    );
    let plain = stack.get("a").await;
    assert_eq!(plain["content"], json!([{ "type": "text", "text": r#"{"city":"北京"}"# }]));
    assert_eq!(plain["structuredContent"], json!({ "city": "北京" }));
}

#[tokio::test]
async fn fields_narrow_a_result_and_are_never_sent() {
    let settings = "redact = ['**.secret']\n[tools.get_thing]\nfields = ['id']\n[surface]\nmode = 'search'";
    let stack = Stack::start(Site::new(), settings).await;
    stack.api.reply("a", Json(rows(2)));
    let by_default = stack.get("a").await;
    assert_says(&by_default, "default fields");
    assert_eq!(text(&by_default), ids(0..2));
    let all = stack.client.call("get_thing", json!({ "id": "a", "_fields": ["*"] })).await;
    assert_eq!(all["structuredContent"][1], json!({ "id": 1, "body": "x".repeat(40) }));
    for forwarded in [
        json!({ "name": "put_thing", "arguments": { "id": "a", "count": 1, "_fields": ["id"] } }),
        json!({ "name": "put_thing", "arguments": { "id": "a", "count": 1 }, "_fields": ["id"] }),
    ] {
        assert_eq!(
            stack.client.call("call_write_tool", forwarded).await["structuredContent"].to_string(),
            ids(0..2)
        );
        assert_eq!(
            (stack.api.last().uri().query(), &stack.api.last().body()[..]),
            (None, &br#"{"count":1}"#[..])
        );
    }

    let misspelt = stack.client.call("put_thing", json!({ "id": "a", "_fields": ["idd", "secret"] })).await;
    assert_says(&misspelt, "nothing matches `idd` (nearest: `id`) or `secret`");
    assert_eq!((&misspelt["isError"], text(&misspelt)), (&json!(false), "[{},{}]"));
    let kept = stack.client.call("read_result", json!({ "handle": note(&misspelt)["handle"] })).await;
    assert_eq!(kept["structuredContent"], all["structuredContent"]);

    let hello = Client::send(stack.client.request("server/discover", json!({}))).await;
    assert!(hello["result"]["instructions"].as_str().unwrap()[..100].contains("`_fields`"), "{hello}");
}

#[tokio::test]
async fn an_output_schema_gets_the_note_in_its_structured_content() {
    let (site, api) = (Site::new(), Api::start().await);
    site.configure(&api.url, "output_schema = true");
    let schema =
        "content: { application/json: { schema: { type: array, items: { required: [id, body] } } } }";
    site.write("api.yaml", Api::DOCUMENT.replace("description: The thing.", schema));
    api.reply("a", (NEXT, Json(rows(2))));
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    let client = Client::new(&server.url, &token);
    let result = client.call("get_thing", json!({ "id": "a", "_fields": ["id"] })).await;
    let note: Value = result["content"][1]["text"].as_str().unwrap().parse().unwrap();
    assert_eq!(result["structuredContent"], json!({ "result": [{ "id": 0 }, { "id": 1 }], "_note": note }));
}

#[tokio::test]
async fn json_that_breaks_off_is_not_passed_on() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let site = Site::new();
    site.configure(&format!("http://{}", listener.local_addr().unwrap()), "");
    tokio::spawn(async move {
        for body in [r#"{"items":[1,"#, r#"{"items":[1.5,2."#, r#"{"items":["a"#] {
            let (mut socket, _) = listener.accept().await.unwrap();
            _ = socket.read(&mut [0; 4096]).await;
            let reply = format!(
                "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nconnection: close\r\nx-next-page: 2\r\n\r\n{body}"
            );
            socket.write_all(reply.as_bytes()).await.unwrap();
        }
    });
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    let client = Client::new(&server.url, &token);
    for (tool, is_error) in [("get_thing", true), ("get_thing", true), ("put_thing", false)] {
        let result = client.call(tool, json!({ "id": "a" })).await;
        assert!(!is_error || !result.to_string().contains("next"), "{result}");
        assert!(text(&result).contains("broke off") && !text(&result).contains("items"), "{result}");
        assert_eq!(
            (&result["isError"], text(&result).contains("carried out")),
            (&json!(is_error), !is_error)
        );
    }
    assert_eq!(site.calls().await[0]["outcome"], "error");
}

#[tokio::test]
async fn serde_jsons_own_keys_are_sent_audited_and_paged_like_any_other() {
    let settings =
        "audit_arguments = true\n[tools.put_thing]\nvalidation = 'off'\n[surface]\nmax_result_bytes = 1000";
    let stack = Stack::start(Site::new(), settings).await;
    for key in ["$serde_json::private::Number", "$serde_json::private::RawValue"] {
        let odd = json!({ key: "1" });
        stack.api.reply("a", Json(vec![odd.clone(); 50]));
        let first = stack.client.call("put_thing", json!({ "id": "a", "count": odd })).await;
        assert_eq!(stack.api.last().body(), &json!({ "count": odd }).to_string());
        assert!(text(&first).starts_with(&format!("[{odd},")) && text(&first).ends_with("}]"), "{first}");
        let select = json!({ "handle": note(&first)["handle"], "select": "$[49]" });
        let last =
            stack.client.call_request("read_result", select).send().await.unwrap().text().await.unwrap();
        assert!(last.contains(&format!(r#""structuredContent":[{odd}]"#)), "{last}");
        assert!(
            stack
                .site
                .ok(&["audit", "export", "--format", "jsonl"])
                .await
                .contains(&format!(r#""count":{odd}"#))
        );
    }
}

#[tokio::test]
async fn an_approval_shows_serde_jsons_own_keys_and_holds_whatever_fields_are_asked_for() {
    let stack = Stack::start(Site::new(), "[tools.put_thing]\nvalidation = 'off'\napproval = true").await;
    let (mut browser, client) = approvals::owner(&stack).await;
    let count = json!([{ "$serde_json::private::Number": "x" }, { "$serde_json::private::RawValue": "y" }]);
    let mut arguments = json!({ "id": "a", "count": count });
    let link = approvals::link(&client.call("put_thing", arguments.clone()).await);
    browser.get(&link).await.assert(200, "private::RawValue");
    approvals::decide(&mut browser, &link, "allow").await;
    arguments["_fields"] = json!(["ok"]);
    assert_eq!(client.call("put_thing", arguments).await["structuredContent"], json!({ "ok": true }));
}

#[tokio::test]
async fn a_sources_redaction_reaches_into_strings_and_lets_declared_text_pass() {
    let (site, api) = (Site::new(), Api::start().await);
    site.configure(&api.url, "redact = ['**.password']");
    site.write(
        "api.yaml",
        Api::DOCUMENT.replacen("description: The thing.", "content: { text/plain: {} }", 1),
    );
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    let client = Client::new(&server.url, &token);
    let call = async |tool, id| text(&client.call(tool, json!({ "id": id })).await).to_owned();
    api.reply("text", "plain words\n{\"a\":1,\"password\":\"x\"}\n");
    api.reply("json", Json(json!({ "settings": r#"{"password":"x"}"# })));
    assert_eq!(call("get_thing", "text").await, "plain words\n{\"a\":1}\n");
    assert!(call("put_thing", "text").await.contains("withheld"));
    for tool in ["get_thing", "put_thing"] {
        assert_eq!(call(tool, "json").await, r#"{"settings":"{}"}"#);
    }
}

on_each_database!(a_sealed_cursor_shows_nothing_and_works_only_for_its_person_and_argument);
async fn a_sealed_cursor_shows_nothing_and_works_only_for_its_person_and_argument(site: Site) {
    let api = Api::start().await;
    site.configure(&api.url, "audit_arguments = true\n[tools.get_thing]\nredact = ['email']");
    site.write("api.yaml", Api::DOCUMENT.replace("theme, in: cookie", "after, in: query"));
    // An address in ROT13.
    api.reply("a", ([("link", "<?after=nan.rknzcyr>; rel=next")], Json(json!([{ "email": "ana.example" }]))));
    let (token, other) = (site.person("editor", "mcp:read").await, site.person("viewer", "mcp:read").await);
    let (server, replica) = (site.serve().await, site.serve().await);
    let first = Client::new(&server.url, &token).call("get_thing", json!({ "id": "a" })).await;
    assert!(!first.to_string().contains("rknzcyr"), "{first}");

    let (client, next) = (Client::new(&replica.url, &token), note(&first)["next"].take());
    client.call("get_thing", next.clone()).await;
    assert_eq!(api.last().uri().query(), Some("after=nan.rknzcyr"));
    assert_eq!(site.calls().await[1]["detail"]["arguments"], json!({ "id": "a", "after": "[cursor]" }));
    let elsewhere = json!({ "id": next["after"] });
    for (client, arguments) in [(Client::new(&server.url, &other), next), (client, elsewhere)] {
        let refused = client.call("get_thing", arguments).await;
        assert!(text(&refused).contains("is not a cursor that this tool gave you"), "{refused}");
    }
    assert_eq!(api.received().len(), 2);
}

/// Serves one tool, `list`, whose settings are `table`.
async fn listing(table: &str) -> Stack {
    let (site, api) = (Site::new(), Api::start().await);
    site.configure(&api.url, &format!("[tools.list]\n{table}"));
    let string = json!({ "type": "string" });
    let filter = json!({ "type": "object", "properties": { "after": string, "q": string } });
    let mut parameters = Vec::from_iter(
        ["q", "marker", "tenant"].map(|name| json!({ "name": name, "in": "query", "schema": string })),
    );
    parameters.push(json!({ "name": "filter", "in": "query", "style": "deepObject", "schema": filter }));
    let get = json!({ "operationId": "list", "parameters": parameters, "responses": { "200": { "description": "A page." } } });
    let document = json!({ "openapi": "3.1.0", "info": { "title": "Test", "version": "1" }, "paths": { "/a": { "get": get } } });
    site.write("api.yaml", document.to_string());
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    Stack { client: Client::new(&server.url, &token), server, site, api }
}

#[tokio::test]
async fn an_approval_masks_a_sealed_cursor_and_covers_that_cursor_only() {
    let stack = listing("redact = ['email']\napproval = true").await;
    let (mut browser, client) = approvals::owner(&stack).await;
    let mut arguments = json!({});
    let mut made = Vec::new();
    for after in ["<?marker=ana.example>; rel=next", "<?marker=ben.example>; rel=next", ""] {
        stack.api.reply("a", ([("link", after)], Json(json!([]))));
        let link = approvals::link(&client.call("list", arguments.clone()).await);
        let page = browser.get(&link).await.html;
        assert!(!page.contains("ana.example") && !page.contains("ben.example"), "{page}");
        assert_eq!(page.contains("[cursor]"), !made.is_empty());
        approvals::decide(&mut browser, &link, "allow").await;
        if let Some(earlier) = made.get(1) {
            // It is shown alike, but is another call.
            approvals::link(&client.call("list", Value::clone(earlier)).await);
        }
        let result = client.call("list", arguments.clone()).await;
        made.push(arguments.clone());
        if !after.is_empty() {
            arguments = note(&result)["next"].take();
        }
    }
    assert_eq!((stack.api.received().len(), stack.api.last().uri().query()), (3, Some("marker=ben.example")));
}

#[tokio::test]
async fn a_sealed_cursor_opens_in_its_own_field_even_in_json_text_and_no_error_quotes_it() {
    let stack = listing("redact = ['email']").await;
    stack.api.reply("a", ([("link", "<?filter[after]=ana%40example.com>; rel=next")], Json(json!([]))));
    let token = note(&stack.client.call("list", json!({})).await)["next"]["filter"]["after"].take();
    let as_text = json!({ "after": token }).to_string();
    for arguments in [json!({ "filter": { "q": token } }), json!({ "q": as_text })] {
        let refused = stack.client.call("list", arguments).await;
        assert!(text(&refused).contains("is not a cursor that this tool gave you"), "{refused}");
    }
    let message = json!({ "message": "invalid cursor ana@example.com in ana%40example.com" });
    stack.api.reply("a", (StatusCode::BAD_REQUEST, Json(message)));
    let failed = stack.client.call("list", json!({ "filter": as_text })).await;
    assert!(stack.api.last().uri().query().unwrap().ends_with("=ana%40example.com"));
    assert!(text(&failed).contains("invalid cursor [cursor] in [cursor]"), "{failed}");
}

#[tokio::test]
async fn a_sealed_header_opens_only_in_an_argument_named_like_a_cursor() {
    let stack = listing("bind = { tenant = 'caller.workspace' }").await;
    stack.api.reply("a", ([("x-next-token", "seven")], Json(json!([]))));
    let token = note(&stack.client.call("list", json!({})).await)["headers"]["x-next-token"].take();
    let refused = stack.client.call("list", json!({ "q": token })).await;
    assert!(text(&refused).contains("is not a cursor that this tool gave you"), "{refused}");
    stack.client.call("list", json!({ "marker": token })).await;
    assert!(stack.api.last().uri().query().unwrap().contains("marker=seven"));
}

#[tokio::test]
async fn a_location_does_not_repeat_what_is_bound_to_the_caller() {
    let stack = Stack::start(Site::new(), "[tools.put_thing]\nbind = { id = 'caller.workspace' }").await;
    stack.api.reply("default", (StatusCode::CREATED, [("location", "/v1/things/default/jobs/7")]));
    let created = stack.client.call("put_thing", json!({ "count": 1 })).await;
    assert_eq!(note(&created)["headers"], json!({ "location": "/v1/things/{id}/jobs/7" }));
    assert!(!created.to_string().contains("default"), "{created}");
}
