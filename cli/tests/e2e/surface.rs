//! The operator's policy, from the configuration to the wire.

use axum::http::StatusCode;
use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::{Caller, Role},
    tools::v1::GetListTagRequest,
};
use doorward_tools::{Dependencies, Settings, SourceSettings, Tools, load_catalog};
use serde_json::{Value, json};

use crate::harness::{Api, Client, Site, Stack, text};

async fn words(site: &Site, command: &str) -> String {
    site.ok(&Vec::from_iter(command.split(' '))).await.trim().to_owned()
}

async fn listed(site: &Site, flags: &str) -> Vec<Value> {
    let tools: Vec<Value> =
        serde_json::from_str(&words(site, &format!("tools list --json {flags}")).await).unwrap();
    tools.into_iter().map(|mut tool| tool["name"].take()).collect()
}

#[tokio::test]
async fn a_token_for_one_workspace_cannot_name_another() {
    let (site, api) = (Site::new(), Api::start().await);
    site.configure(
        &format!("{}/t/{{caller.workspace}}/v1?as={{caller.email}}", api.url),
        "headers = { X-User = 'caller.email', X-Place = 'in {caller.workspace_name}' }
         [tools.get_thing]
         bind = { id = 'caller.workspace', page = 3, theme = 2027-01-31 }
         [tools.put_thing]
         bind = { count = 'caller.claims.quota' }",
    );
    site.ok(&["workspace", "add", "Café, 100%", "--id", "acme"]).await;
    words(&site, "user add editor@example.com").await;
    words(&site, "user set editor@example.com --workspace acme --role editor").await;
    let token =
        words(&site, "token create --user editor@example.com --workspace acme --scope mcp:write").await;
    let server = site.serve().await;
    let client = Client::new(&server.url, &token);

    assert_eq!(client.call("get_thing", json!({})).await["isError"], false);
    let sent = api.last();
    assert_eq!(sent.uri(), "/t/acme/v1/things/acme?as=editor%40example.com&page=3");
    let headers = ["x-user", "x-place", "cookie"].map(|name| sent.headers()[name].clone());
    assert_eq!(headers, ["editor@example.com", "in Caf%C3%A9%2C%20100%25", "theme=2027-01-31"]);

    assert!(
        text(&client.call("get_thing", json!({ "id": "default" })).await).contains("fixed by the server")
    );
    assert!(text(&client.call("put_thing", json!({ "id": "1" })).await).contains("caller.claims.quota"));
    assert_eq!(api.received().len(), 1);
    assert_eq!(site.calls().await[2]["outcome"], "denied");
}

#[tokio::test]
async fn a_tools_own_scope_is_asked_for_with_those_held_and_can_be_granted() {
    let Stack { site, client, server, .. } =
        Stack::start(Site::new(), "[tools.get_thing]\nscopes = ['things:read']").await;
    assert_eq!(client.tool_names().await, ["put_thing"]);
    let refused = client.call_request("get_thing", json!({ "id": "1" })).send().await.unwrap();
    assert_eq!(refused.status(), 403);
    let challenge = refused.headers()["www-authenticate"].to_str().unwrap();
    assert!(challenge.contains(r#"scope="mcp:write mcp:read things:read""#), "{challenge}");

    let scoped = Client::new(&server.url, &site.token("editor@example.com", "things:read").await);
    assert_eq!(scoped.tool_names().await, ["get_thing"]);
    assert_eq!(listed(&site, "--user editor@example.com").await, ["get_thing", "put_thing"]);
    assert_eq!(listed(&site, "--user editor@example.com --scope mcp:write").await, ["put_thing"]);
}

#[tokio::test]
async fn rules_hide_and_refuse_and_audited_arguments_are_redacted() {
    let more = "audit_arguments = true
        [tools.put_thing]
        redact_arguments = ['id']
        [[rules]]
        allow = 'tool.read_only || caller.email.startsWith(\"editor@\")'
        [[rules]]
        name = 'small counts'
        tools = ['put_*']
        deny = 'args.count > 5'";
    let Stack { site, api, client, server } = Stack::start(Site::new(), more).await;
    let admin = Client::new(&server.url, &site.person("admin", "mcp:write").await);
    assert_eq!((client.tool_names().await.len(), admin.tool_names().await.len()), (2, 1));
    assert_eq!(listed(&site, "--user admin@example.com").await, ["get_thing"]);

    for (count, is_error) in [(5, false), (6, true)] {
        assert_eq!(
            client.call("put_thing", json!({ "id": "SECRET", "count": count })).await["isError"],
            is_error
        );
    }
    client.call("put_thing", json!({ "idd": "SECRET" })).await;
    let hidden = Client::send(admin.call_request("put_thing", json!({ "id": "SECRET", "count": 1 }))).await;
    assert_eq!(hidden["error"]["message"], "Unknown tool: put_thing");
    assert_eq!(api.received().len(), 1);
    let details: Value = site.calls().await.into_iter().map(|mut row| row["detail"].take()).collect();
    let refused = json!({ "reason": "rule", "arguments": { "count": 6 }, "rule": "small counts" });
    let (invalid, hidden) = (json!({ "reason": "invalid_arguments" }), &details[3]);
    assert_eq!(details, json!([{ "arguments": { "count": 5 } }, refused, invalid, hidden]));
    assert_eq!((&hidden["reason"], hidden.get("arguments")), (&json!("caller_rule"), None));
}

#[tokio::test]
async fn a_named_endpoint_has_its_own_tools_and_tokens() {
    let more = "[endpoints.desk]\ntools = ['get_*']\ninstructions = 'For the desk.'";
    for (site, path) in [(Site::new(), "/mcp"), (Site::new().env("DOORWARD_MCP__PATH", "/ai"), "/ai")] {
        let Stack { site, client, server, .. } = Stack::start(site, more).await;
        let token =
            words(&site, "token create --user editor@example.com --scope mcp:write --endpoint desk").await;
        let desk = Client::new(&format!("{}/desk", server.url), &token);
        assert_eq!(
            (client.tool_names().await.len(), desk.tool_names().await),
            (2, vec!["get_thing".to_owned()])
        );
        assert_eq!(listed(&site, "--endpoint desk").await, ["get_thing"]);
        let discovered = Client::send(desk.request("server/discover", json!({}))).await;
        assert!(discovered["result"]["instructions"].as_str().unwrap().ends_with("\n\nFor the desk."));
        assert!(
            Client::send(desk.call_request("put_thing", json!({ "id": "1" }))).await["error"].is_object()
        );
        assert_eq!(site.calls().await[0]["resource"], format!("{path}/desk"));

        for stranger in [Client::new(&desk.url, &client.token), Client::new(&client.url, &desk.token)] {
            assert_eq!(stranger.request("tools/list", json!({})).send().await.unwrap().status(), 401);
        }
        site.fails(1, &["token", "create", "--user", "editor@example.com", "--endpoint", "dsk"]).await;
    }
}

#[tokio::test]
async fn a_redacted_value_is_in_no_kind_of_reply() {
    let more = "[tools.get_thing]\nredact = ['data.tax']\n[tools.put_thing]\nredact = ['data.tax']";
    let stack = Stack::start(Site::new(), more).await;
    let record = r#"{"data":[{"tax":"SECRET","n":1.10}]}"#;
    let utf16: Vec<_> = format!("\u{feff}{record}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let dump = Value::from_iter((0..101).map(|n| json!({ "tax": format!("SECRET{n}") })));
    let (kept, withheld) = (r#"{"data":[{"n":1.10}]}"#, "withheld");
    for (status, media_type, body, expected) in [
        (200, "application/json", record.into(), kept),
        (200, "text/html", format!("\u{feff}{record}").into(), kept),
        (200, "image/png", record.into(), kept),
        (200, "application/json", utf16, kept),
        (409, "text/plain", format!(r#"{{"message":"SECRET is taken","found":{record}}}"#).into(), kept),
        (400, "application/json", dump.to_string().into(), "too many private values"),
        (200, "application/json", record[..30].into(), withheld),
        (200, "application/pdf", b"\0SECRET".to_vec(), withheld),
        (500, "text/csv", "tax\nSECRET".into(), withheld),
        (201, "text/plain", Vec::new(), "201 Created"),
    ] {
        let headers = [("content-type", media_type), ("location", "/by-tax/SECRET")];
        stack.api.reply("1", (StatusCode::from_u16(status).unwrap(), headers, body));
        let (read, write) = (stack.get("1").await, stack.put("1").await);
        for result in [&read, &write] {
            assert!(text(result).contains(expected) && !result.to_string().contains("SECRET"), "{result}");
            assert_eq!(result["content"].as_array().unwrap().len(), 1);
        }
        assert_eq!(write["isError"], status >= 400, "{write}");
    }
    assert!(!stack.server.output().contains("SECRET"));
}

#[tokio::test]
async fn a_result_that_breaks_its_output_schema_says_that_the_call_was_carried_out() {
    let (site, api) = (Site::new(), Api::start().await);
    site.configure(&api.url, "output_schema = true");
    let content = "content: { application/json: { schema: { type: array, items: { type: integer } } } }";
    site.write("api.yaml", Api::DOCUMENT.replace("description: The thing.", content));
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    let stack = Stack { client: Client::new(&server.url, &token), server, site, api };

    let reply = |body: String| stack.api.reply("1", ([("content-type", "application/json")], body));
    reply("[1, 2]".into());
    assert_eq!(stack.put("1").await["structuredContent"], json!([1, 2]));
    for body in [r#"["one"]"#.into(), String::new(), "oops".into()] {
        reply(body);
        let result = stack.put("1").await;
        assert!(result["isError"] == true && result.get("structuredContent").is_none(), "{result}");
        assert!(
            text(&result).contains("was carried out") && text(&result).contains("Do not repeat"),
            "{result}"
        );
    }
    assert!(stack.site.calls().await.iter().all(|row| row["outcome"] == "ok"));
}

#[tokio::test]
async fn an_included_file_has_its_own_paths_and_is_named_in_errors() {
    let site = Site::new();
    let source = "[sources.shop]\nopenapi = 'api.yaml'\n";
    site.write(
        "conf/doorward.toml",
        "include = ['teams/*.toml']\n[[rules]]\nallow = 'true'\n[tools.get_thing]",
    );
    site.write("conf/teams/api.yaml", Api::DOCUMENT);
    site.write("conf/teams/shop.toml", format!("\u{feff}include = '../doorward.toml'\r\n{source}"));
    assert_eq!(listed(&site, "--config conf/doorward.toml").await, ["get_thing", "put_thing"]);

    for (more, expected) in [
        (
            "[tools.put_thing]\nredcat = []",
            "shop.toml:4: tools.put_thing.redcat: unknown key `redcat`; did you",
        ),
        (
            "[tools.put_thing]\nbind = { cuont = 1 }",
            "shop.toml:4: tools.put_thing.bind: there is no argument",
        ),
        ("[[rules]]\ndeny = 'arg.id == 1'", "shop.toml:4: rules.1.deny: there is no variable"),
        ("[tools.get_thing]", "shop.toml:3: tools.get_thing is also defined at conf/doorward.toml:4"),
        ("[server]", "shop.toml:3: an included file cannot set `server`"),
        ("= 1", "shop.toml:3: "),
    ] {
        site.write("conf/teams/shop.toml", format!("{source}{more}"));
        let error = site.fails(1, &["tools", "list", "--config", "conf/doorward.toml"]).await;
        assert!(error.contains(expected), "{error}");
    }
    site.write("doorward.toml", "include = ['gone.toml']");
    assert!(site.fails(1, &["tools", "list"]).await.contains("doorward.toml:1: include: there is no file"));
}

#[tokio::test]
async fn a_fact_cannot_choose_the_apis_domain() {
    let site = Site::new();
    site.configure("http://{caller.workspace}:9", "");
    assert!(
        site.fails(1, &["serve"])
            .await
            .contains("doorward.toml:3: sources.test.base_url: a fact in the host")
    );

    // The API is reached through the test's own proxy, so that no name is looked up.
    let proxy = Api::start().await;
    let site = Site::new().env("HTTP_PROXY", &proxy.url);
    words(&site, "user add editor@example.com").await;
    let call =
        ["tools", "call", "get_thing", "--user", "editor@example.com", "--args", r#"{"id":"{caller.role}"}"#];
    site.configure("http://{caller.email}.internal", "");
    assert!(site.fails(1, &call).await.contains("cannot be put into the API's address"));
    site.configure("http://{caller.workspace}.internal/{caller.role}", "");
    site.ok(&call).await;
    assert_eq!(proxy.last().uri(), "http://default.internal/editor/things/%7Bcaller.role%7D");
}

#[tokio::test(flavor = "multi_thread")]
async fn callers_share_a_tag_exactly_when_they_share_a_list() {
    let site = Site::new();
    site.write("api.yaml", Api::DOCUMENT);
    let source = serde_json::from_value(json!({ "openapi": "api.yaml", "base_url": "http://127.0.0.1:9" }));
    let sources =
        [("test".into(), SourceSettings::new("test", &source.unwrap(), &site.path("")).unwrap())].into();
    let settings = Settings { main_endpoint: "/mcp".into(), sources, ..Settings::default() };
    let no_audit = Channel::local(Default::default());
    let keyring = doorward_support::Keyring::new(&"unused".into(), &[]);
    let dependencies = Dependencies {
        memory: doorward_quota::ProcessMemory::default().calls,
        db: Default::default(),
        keyring,
        tokens: no_audit.clone(),
        audit: no_audit,
        clock: Default::default(),
    };
    let tools = Tools::new(&settings, load_catalog(&settings).unwrap(), dependencies).unwrap();
    let tag = async |role: Role, scope: &str| {
        let (role, scopes) = (role.into(), vec![scope.to_owned()]);
        let caller = Some(Caller { role, scopes, resource: "/mcp".into(), ..Caller::default() });
        let mut service = Channel::local(tools.routes()).tools();
        service
            .get_list_tag(GetListTagRequest { caller, ..Default::default() })
            .await
            .unwrap()
            .into_inner()
            .tag
    };
    assert_eq!(tag(Role::Viewer, "mcp:write").await, tag(Role::Admin, "mcp:read").await);
    assert_eq!(tag(Role::Editor, "mcp:write").await, tag(Role::Admin, "mcp:write").await);
    assert_ne!(tag(Role::Editor, "mcp:write").await, tag(Role::Editor, "mcp:read").await);
}
