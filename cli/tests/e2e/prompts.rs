//! Prompts and resources from the configuration.

use axum::{Json, http::StatusCode};
use serde_json::{Value, json};

use crate::harness::{Client, Site, Stack, eventually};

const CONFIG: &str = r#"
[tools.get_thing]
redact = ["**.secret"]
[prompts.fix]
tools = ["put_thing"]
arguments = [{ name = "id" }, { name = "tone", default = "kind", suggestions = ["kind", "blunt"] }]
template = 'Be {{ tone }}. Call put_thing with {"id": {"is": "{{id}}"}}.'
[resources.thing]
uri = "things://{id}"
tool = "get_thing"
[resources.name]
uri = "things://{id}/name"
tool = "get_thing"
field = "about.name"
[resources.guide]
uri = "docs://guide"
file = "guide.md"
role = "editor"
"#;

async fn ask(client: &Client, method: &str, params: Value) -> Value {
    Client::send(client.request(method, params)).await
}

async fn read(client: &Client, uri: &str) -> Value {
    ask(client, "resources/read", json!({ "uri": uri })).await
}

fn site() -> Site {
    let site = Site::new();
    site.write("guide.md", "# Guide");
    site
}

#[tokio::test]
async fn they_are_served_under_the_permissions_and_redaction_of_their_tools() {
    let Stack { site, api, client, server } = Stack::start(site(), CONFIG).await;
    let prompt =
        ask(&client, "prompts/get", json!({ "name": "fix", "arguments": { "id": "{{tone}}" } })).await;
    assert_eq!(
        prompt["result"]["messages"][0]["content"]["text"],
        r#"Be kind. Call put_thing with {"id": {"is": "{{tone}}"}}."#
    );
    assert_eq!(ask(&client, "prompts/get", json!({ "name": "fix" })).await["error"]["code"], -32602);
    let typed = json!({ "ref": { "type": "ref/prompt", "name": "fix" }, "argument": { "name": "tone", "value": "B" } });
    assert_eq!(
        ask(&client, "completion/complete", typed).await["result"]["completion"]["values"],
        json!(["blunt"])
    );

    api.reply("1", Json(json!({ "about": { "name": "One", "secret": "s" } })));
    api.reply("2", StatusCode::NOT_FOUND);
    let whole = json!([{ "uri": "things://1", "mimeType": "application/json", "text": r#"{"about":{"name":"One"}}"# }]);
    assert_eq!(read(&client, "things://1").await["result"]["contents"], whole);
    assert_eq!(read(&client, "things://1/name").await["result"]["contents"][0]["text"], "One");
    assert_eq!(read(&client, "things://2").await["error"]["data"]["uri"], "things://2");

    let viewer = Client::new(&server.url, &site.person("viewer", "mcp:read").await);
    let offered = ask(&viewer, "server/discover", json!({})).await;
    assert_eq!(offered["result"]["capabilities"], json!({ "tools": {}, "resources": {}, "completions": {} }));
    assert_eq!(ask(&viewer, "resources/list", json!({})).await["result"]["resources"], json!([]));
    assert_eq!(read(&viewer, "docs://guide").await["error"]["code"], -32602);

    let rows = site.list(&["audit", "list"]).await;
    let outcomes = |tool: &str| {
        Vec::from_iter(rows.iter().filter(|it| it["tool"] == tool).map(|it| it["outcome"].clone()))
    };
    assert_eq!(outcomes("get_thing"), ["error", "ok", "ok"]);
    assert_eq!(outcomes("prompt:fix"), ["ok", "invalid", "ok"]);
    assert_eq!(outcomes("resource:docs://guide"), ["denied"]);

    assert_eq!(read(&client, "docs://guide").await["result"]["contents"][0]["mimeType"], "text/markdown");
    site.write("guide.md", "# A newer guide");
    let is_new = async || {
        (read(&client, "docs://guide").await["result"]["contents"][0]["text"] == "# A newer guide")
            .then_some(())
    };
    eventually("the file is read again", is_new).await;
}

#[tokio::test]
async fn the_gates_hold_them_and_mistakes_are_named() {
    let site = site();
    let configure = |from: &str, to: &str| site.configure("http://127.0.0.1:1", &CONFIG.replace(from, to));
    configure("", "");
    site.ok(&["generate"]).await;
    site.write("guide.md", "Contents are not locked.");
    site.ok(&["check"]).await;
    configure("Be ", "Always be ");
    site.fails(1, &["check"]).await;

    for (from, to, cause) in [
        ("{{id}}", "{{idd}}", "`{{idd}}` is not one of `arguments`; did you mean `id`?"),
        (r#"tool = "get_thing""#, r#"tool = "put_thing""#, "cannot back a resource"),
        ("{id}/name", "{key}/name", "`get_thing` has no argument `key`"),
        ("guide.md", "gone.md", "resources.guide.file: cannot read"),
    ] {
        configure(from, to);
        let message = site.fails(1, &["tools", "list"]).await;
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn a_resource_that_is_part_of_the_apis_data_ends_with_a_note() {
    let stack = Stack::start(site(), CONFIG).await;
    let headers = [("link", "</v1/things/1?page=2>; rel=next"), ("x-total-count", "65")];
    stack.api.reply("1", (headers, Json(json!({ "about": { "name": "One" } }))));
    stack.api.reply("2", (StatusCode::ACCEPTED, Json(json!({ "about": { "name": "Two" } }))));
    let note = async |uri: &str| {
        let contents = read(&stack.client, uri).await["result"]["contents"].take();
        contents[1]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("no note in {contents}"))
            .parse::<Value>()
            .unwrap()
    };
    for uri in ["things://1", "things://1/name"] {
        let note = note(uri).await;
        assert!(note["note"].as_str().unwrap().contains("call get_thing"), "{note}");
        assert_eq!(note["next"], json!({ "id": "1", "page": 2 }));
        assert_eq!(note["headers"], json!({ "x-total-count": "65" }));
    }
    assert!(note("things://2").await["note"].as_str().unwrap().contains("202 Accepted"));
}
