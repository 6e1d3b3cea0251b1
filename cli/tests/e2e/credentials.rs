//! An API gets its own credential, and nobody else does.

use axum::http::StatusCode;
use serde_json::json;

use crate::harness::{Api, Client, Process, Site, Stack, text};

const SECRET: &str = "s3cret/api+key";

#[tokio::test]
async fn each_kind_of_credential_arrives_where_it_belongs() {
    let cases = [
        ("{ kind = 'bearer', token = { env = 'KEY' } }", "authorization", "Bearer s3cret/api+key"),
        (
            "{ kind = 'basic', username = 'u', password = { file = 'key' } }",
            "authorization",
            "Basic dTpzM2NyZXQvYXBpK2tleQ==",
        ),
        ("{ kind = 'api_key', key = { env = 'KEY' } }", "x-api-key", SECRET),
        (
            "{ kind = 'api_key', key = { env = 'KEY' }, cookie = 'sid' }",
            "cookie",
            "sid=s3cret/api+key; theme=dark",
        ),
        ("{ kind = 'api_key', key = { env = 'KEY' }, query = 'key' }", "", "page=2&key=s3cret%2Fapi%2Bkey"),
    ];
    let (api, site) = (Api::start().await, Site::new().env("KEY", SECRET));
    site.write("key", format!("\u{feff}{SECRET}\r\n"));
    site.ok(&["user", "add", "editor@example.com"]).await;
    for (auth, header, expected) in cases {
        site.configure(&api.url, &format!("auth = {auth}"));
        let arguments = r#"{"id":"1","page":2,"theme":"dark"}"#;
        site.ok(&["tools", "call", "get_thing", "--user", "editor@example.com", "--args", arguments]).await;

        let request = api.last();
        let arrived =
            request.headers().get(header).map_or(request.uri().query(), |value| value.to_str().ok());
        assert_eq!(arrived, Some(expected), "{auth}");
    }
}

#[tokio::test]
async fn nothing_that_the_caller_sends_reaches_the_api_as_a_credential() {
    let stack = Stack::start(Site::new(), &format!("auth = {{ kind = 'api_key', key = '{SECRET}' }}")).await;
    Client::send(stack.client.call_request("get_thing", json!({ "id": "1" })).header("cookie", "a=b")).await;
    let headers = stack.api.last().headers().clone();
    assert!(!headers.contains_key("authorization") && !headers.contains_key("cookie"), "{headers:?}");

    assert_eq!(
        stack.client.call("get_thing", json!({ "id": "1", "X-API-Key": "mine" })).await["isError"],
        true
    );
    assert_eq!(stack.api.received().len(), 1);
}

#[tokio::test]
async fn a_credential_appears_in_no_error_link_or_log() {
    let auth = format!("timeout = '1s'\nauth = {{ kind = 'api_key', key = '{SECRET}', query = 'key' }}");
    let stack = Stack::start(Site::new().env("RUST_LOG", "info"), &auth).await;
    stack
        .api
        .reply("echo", (StatusCode::UNAUTHORIZED, format!("bad key {SECRET} in ?key=s3cret%2Fapi%2Bkey")));
    stack.api.reply_with("silent", std::future::pending::<()>);

    assert!(text(&stack.get("echo").await).ends_with("bad key [credential] in ?key=[credential]"));
    stack.api.reply("page", axum::Json(json!({ "next": "/things?page=2&key=s3cret%2Fapi%2Bkey" })));
    assert_eq!(text(&stack.get("page").await), r#"{"next":"/things?page=2&key=[credential]"}"#);
    assert!(!stack.get("silent").await.to_string().contains("s3cret"));
    let logs = stack.server.output();
    assert!(
        logs.contains("the API call failed")
            && !logs.contains("s3cret")
            && !logs.contains(&stack.client.token)
    );
}

#[tokio::test]
async fn a_credential_that_a_successful_reply_repeats_is_blotted_and_other_data_is_not() {
    let cases = [
        (
            "auth = { kind = 'bearer', token = 's3cret/api+key=' }",
            r#"["Bearer s3cret/api+key=","s3cret\/api+key=","s3cret/api\u002Bkey=","s3cret/api+key\u003d"]"#,
            r#"["Bearer [credential]","[credential]","[credential]","[credential]"]"#,
        ),
        (
            "headers = { X-Auth-Token = 'tok-12345', Api-Version = '2022-06-28', Cookie = 'a=1234567; b=7654321' }",
            r#"["tok-12345","2022-06-28","a=1234567; b=7654321"]"#,
            r#"["[credential]","2022-06-28","[credential]; [credential]"]"#,
        ),
        (
            "auth = { kind = 'basic', username = 'u', password = 'password' }",
            r#"{"password":"Basic dTpwYXNzd29yZA=="}"#,
            r#"{"password":"Basic [credential]"}"#,
        ),
        ("auth = { kind = 'basic', username = 'sk_live_123' }", r#"["sk_live_123"]"#, r#"["[credential]"]"#),
        (
            "auth = { kind = 'bearer', token = 'development' }",
            r#"["development","Bearer development"]"#,
            r#"["development","Bearer [credential]"]"#,
        ),
        (
            "headers = { X-Key = 'ab1' }",
            r#"[{"x-key":"ab1"},{"X-Key":["ab1"]},"X-Key: ab1",{"x-key":"ab12"},{"fox-key":"ab1"},"ab1"]"#,
            r#"[{"x-key":"[credential]"},{"X-Key":["[credential]"]},"X-Key: [credential]",{"x-key":"ab12"},{"fox-key":"ab1"},"ab1"]"#,
        ),
        (
            "auth = { kind = 'api_key', query = 'key', key = 'demo' }",
            r#"["/a?b=1\u0026key=demo",{"project_key":"demo"},"key=demo2"]"#,
            r#"["/a?b=1&key=[credential]",{"project_key":"demo"},"key=demo2"]"#,
        ),
        (
            "auth = { kind = 'api_key', query = 'key', key = '1234' }",
            r#"[{"key":1234},{"key":"1234"},"?monkey=1234","{\"key\":1234}","a\nKey: 1234"]"#,
            r#"[{"key":1234},{"key":"[credential]"},"?monkey=1234","{\"key\":1234}","a\nKey: [credential]"]"#,
        ),
        (
            "headers = { X-Key = 'ab1' }",
            "{\"X-Key\": [\n          \"ab1\"]}",
            r#"{"X-Key":["[credential]"]}"#,
        ),
        (
            "auth = { kind = 'basic', username = 'sk_live_123', password = 'X' }",
            r#"["sk_live_123","X"]"#,
            r#"["[credential]","X"]"#,
        ),
    ];
    let (api, site) = (Api::start().await, Site::new());
    site.ok(&["user", "add", "editor@example.com"]).await;
    for (settings, reply, expected) in cases {
        site.configure(&api.url, settings);
        api.reply("1", ([("content-type", "application/json")], reply));
        let call = ["tools", "call", "get_thing", "--user", "editor@example.com", "--args", r#"{"id":"1"}"#];
        assert_eq!(site.ok(&call).await.trim_end(), expected, "{settings}");
    }
}

#[tokio::test]
async fn an_error_does_not_quote_a_short_credential() {
    let (api, site) = (Api::start().await, Site::new());
    site.ok(&["user", "add", "editor@example.com"]).await;
    site.configure(&api.url, "headers = { X-Key = 'pass1', X-Token = '2024', Use-Auth = 'false' }");
    api.reply("1", (StatusCode::UNAUTHORIZED, "pass1 is false since 2024, and so is bypass1"));
    let call = ["tools", "call", "get_thing", "--user", "editor@example.com", "--args", r#"{"id":"1"}"#];
    let output = site.run(&call).await;
    let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(shown.contains("[credential] is false since 2024, and so is bypass1"), "{shown}");
}

#[tokio::test]
async fn a_document_on_another_server_is_fetched_without_the_apis_credential() {
    let (api, host, site) = (Api::start().await, Api::start().await, Site::new());
    for (server, expected) in [(&host, false), (&api, true)] {
        server.reply("api.yaml", Api::DOCUMENT);
        let source = format!("openapi = '{}/api.yaml'\nbase_url = '{}'", server.url, api.url);
        site.write(
            "doorward.toml",
            format!("[sources.test]\n{source}\nauth = {{ kind = 'bearer', token = 't' }}"),
        );

        assert_eq!(site.list(&["tools", "list"]).await.len(), 2);
        assert_eq!(server.last().headers().contains_key("authorization"), expected);
    }
}

#[tokio::test]
async fn a_header_flag_goes_with_the_document_and_with_calls() {
    let (api, site) = (Api::start().await, Site::new().env("KEY", "Token abc"));
    api.reply("api.yaml", Api::DOCUMENT);
    let document = format!("{}/api.yaml", api.url);
    let serve = site.command(&["serve", "--openapi", &document, "--header", "Authorization: env:KEY"]);
    let server = Process::start(serve, None).await;

    Client::new(&server.url, &site.person("viewer", "mcp:read").await)
        .call("get_thing", json!({ "id": "1" }))
        .await;
    let sent = api
        .received()
        .iter()
        .map(|it| format!("{} {:?}", it.uri(), it.headers()["authorization"]))
        .collect::<Vec<_>>();
    assert_eq!(sent, [r#"/api.yaml "Token abc""#, r#"/v1/things/1 "Token abc""#]);
}

#[tokio::test]
async fn calls_go_through_the_proxy_unless_they_are_for_this_machine() {
    let proxy = Api::start().await;
    let stack =
        Stack::start(Site::new().env("HTTP_PROXY", &proxy.url).env("NO_PROXY", "other.internal"), "").await;
    stack.get("1").await;
    assert_eq!((proxy.received().len(), stack.api.received().len()), (0, 1));

    stack.site.configure("http://api.internal", "");
    stack
        .site
        .ok(&["tools", "call", "get_thing", "--user", "editor@example.com", "--args", r#"{"id":"1"}"#])
        .await;
    assert_eq!(proxy.last().uri(), "http://api.internal/v1/things/1");
}

#[tokio::test]
async fn loopback_by_name_and_the_hosts_in_no_proxy_are_not_proxied() {
    let (proxy, api, site) = (Api::start().await, Api::start().await, Site::new());
    site.ok(&["user", "add", "editor@example.com"]).await;
    let call = ["tools", "call", "get_thing", "--user", "editor@example.com", "--args", r#"{"id":"1"}"#];
    site.configure(&api.url.replace("127.0.0.1", "localhost"), "");
    site.command(&call).env("ALL_PROXY", &proxy.url).output().await.unwrap();
    assert_eq!((proxy.received().len(), api.received().len()), (0, 1));

    // A label of 64 letters is no DNS name, so the resolver refuses it without asking anybody.
    site.configure(&format!("http://{}.api.invalid", "a".repeat(64)), "");
    for (name, exceptions, is_proxied) in [
        ("NO_PROXY", "other.invalid", true),
        ("NO_PROXY", "other.invalid, api.invalid", false),
        ("no_proxy", ".api.invalid", false),
        ("NO_PROXY", "*", false),
    ] {
        let before = proxy.received().len();
        site.command(&call).env("http_proxy", &proxy.url).env(name, exceptions).output().await.unwrap();
        assert_eq!(proxy.received().len() > before, is_proxied, "{name}={exceptions}");
    }
}

#[tokio::test]
async fn an_api_with_a_private_authority_gets_a_client_certificate() {
    use tonic::transport::{Certificate, Identity, Server, ServerTlsConfig, server::TcpIncoming};

    let pair = || rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (api, gateway) = (pair(), pair());
    let tls = ServerTlsConfig::new()
        .identity(Identity::from_pem(api.cert.pem(), api.signing_key.serialize_pem()))
        .client_ca_root(Certificate::from_pem(gateway.cert.pem()));
    let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("https://{}", incoming.local_addr().unwrap());
    let routes = axum::Router::new().fallback(async || "over TLS").into();
    tokio::spawn(Server::builder().tls_config(tls).unwrap().add_routes(routes).serve_with_incoming(incoming));

    let site = Site::new();
    site.write("ca.pem", api.cert.pem());
    site.write("cert.pem", gateway.cert.pem());
    site.write("key.pem", gateway.signing_key.serialize_pem());
    site.ok(&["user", "add", "editor@example.com"]).await;
    let ca = "[outbound]\nca_file = 'ca.pem'";
    let both =
        format!("{ca}\nclient_certificate = {{ cert_file = 'cert.pem', key = {{ file = 'key.pem' }} }}");
    for (outbound, works) in [("", false), (ca, false), (&both, true)] {
        site.configure(&url, outbound);
        let call = ["tools", "call", "get_thing", "--user", "editor@example.com", "--args", r#"{"id":"1"}"#];
        assert_eq!(site.run(&call).await.stdout == b"over TLS\n", works, "{outbound}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_header_that_is_given_as_a_flag_leaves_the_command_line() {
    let (site, api) = (Site::new(), Api::start().await);
    site.write("api.yaml", Api::DOCUMENT);
    let token = site.person("editor", "mcp:read").await;
    let flags = ["serve", "--openapi", "api.yaml", "--header=X-Key: s3cret-value", "--base-url", &api.url];
    let server = Process::start(site.command(&flags), None).await;
    let shown = std::fs::read_to_string(format!("/proc/{}/cmdline", server.id())).unwrap();
    assert!(shown.contains("\0--header=*******************\0--base-url\0"), "{shown:?}");
    Client::new(&server.url, &token).call("get_thing", json!({ "id": "a" })).await;
    assert_eq!(api.last().headers()["x-key"], "s3cret-value");
}
