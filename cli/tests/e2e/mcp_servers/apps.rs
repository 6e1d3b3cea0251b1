//! MCP Apps. tests/clients shows one in a browser.

use serde_json::{Value, json};

use super::{ask, modern_server, say};
use crate::harness::{Api, Client, Site, text};

const VIEW: &str = "ui://board/view.html";

fn board(method: &str, params: &Value) -> Option<Value> {
    let extensions = &params["_meta"]["io.modelcontextprotocol/clientCapabilities"]["extensions"];
    Some(match method {
        "tools/list" if extensions.get("io.modelcontextprotocol/ui").is_some() => json!({ "tools": [
            { "name": "show", "_meta": { "ui": { "resourceUri": VIEW } } },
            { "name": "refresh", "description": "Refreshes the board", "_meta": { "ui": { "visibility": ["app"] } } },
        ] }),
        "tools/call" if params["name"] == "refresh" => say("[1]"),
        "tools/call" => json!({
            "content": [],
            "structuredContent": { "rows": vec![json!({ "name": "Ada", "taxId": "7" }); 500] },
            "_meta": { "owner": { "name": "Ada", "taxId": "7" } },
        }),
        "resources/read" if params["uri"] == VIEW => json!({ "contents": [{
            "uri": VIEW, "mimeType": "text/html;profile=mcp-app", "text": "<p>", "_meta": { "ui": { "prefersBorder": true } },
        }] }),
        _ => return None,
    })
}

#[tokio::test]
async fn an_app_passes_through_two_prefixes_redacted_and_unpaged() {
    let (api, site) = (Api::beside(modern_server(board)).await, Site::new());
    let source = |name: &str, role: &str| {
        format!(
            "[sources.{name}]\nmcp = '{}/mcp'\nprefix = '{name}'\nredact = ['**.taxId']\nrole = '{role}'\n",
            api.url
        )
    };
    let surface = "[surface]\nmode = 'search'\nmax_result_bytes = 2000";
    site.write("doorward.toml", format!("{}{}{surface}", source("a", "admin"), source("b", "editor")));
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    let client = Client::new(&server.url, &token);

    let tools = ask(&client, "tools/list", json!({})).await["result"]["tools"].take();
    let show = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "b_show").unwrap();
    let uri = &show["_meta"]["ui"]["resourceUri"];
    assert_eq!(uri, "ui://b/board/view.html");
    let view = ask(&client, "resources/read", json!({ "uri": uri })).await["result"]["contents"][0].take();
    assert_eq!(
        [&view["uri"], &view["text"], &view["_meta"]["ui"]["prefersBorder"]],
        [uri, &json!("<p>"), &json!(true)]
    );

    let shown = client.call("b_show", json!({})).await;
    assert_eq!(shown["structuredContent"]["rows"], json!(vec![json!({ "name": "Ada" }); 500]));
    assert_eq!(shown["_meta"]["owner"], json!({ "name": "Ada" }));

    assert_eq!(text(&client.call("refresh", json!({})).await), "[1]");
    assert!(
        !client
            .call("search_tools", json!({ "query": "refresh board" }))
            .await
            .to_string()
            .contains("b_refresh")
    );
    assert!(
        text(&client.call("call_write_tool", json!({ "name": "b_refresh" })).await).contains("Unknown tool")
    );
    let admin = Client::new(&server.url, &site.person("admin", "mcp:write").await);
    let ambiguous = Client::send(admin.call_request("refresh", json!({}))).await;
    assert!(ambiguous["error"]["message"].to_string().contains("Unknown tool"), "{ambiguous}");
}
