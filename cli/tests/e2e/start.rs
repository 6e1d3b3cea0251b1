//! A new user's first minutes: `demo`, `init` and a first `serve`.

use std::{fs, io::Read, os::unix::fs::PermissionsExt};

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::{Api, Browser, Client, Process, Site};

fn token_in(output: &str) -> Option<&str> {
    output.split([' ', '\r', '\n', '"']).find(|word| word.starts_with("dw_pat_"))
}

#[tokio::test]
async fn the_demo_prints_a_token_that_works_until_it_stops() {
    // Loopback is never proxied.
    let site = Site::new().env("HTTP_PROXY", "http://127.0.0.1:0").env("all_proxy", "http://127.0.0.1:0");
    let mut first = Process::start(site.command(&["demo"]), None).await;
    let client = Client::new(&first.url, token_in(&first.output()).unwrap());
    assert!(client.call("workspace_overview", json!({})).await["structuredContent"].is_object());
    assert_eq!(site.calls().await[0]["tool"], "workspace_overview");
    assert!(first.stop(Signal::SIGINT).await.success());

    let second = Process::start(site.command(&["demo"]), None).await;
    let stale = Client::new(&second.url, &client.token).request("tools/list", json!({}));
    assert_eq!(stale.send().await.unwrap().status(), 401);
}

#[tokio::test]
async fn only_a_first_serve_in_a_terminal_prints_a_token() {
    let (api, site) = (Api::start().await, Site::new());
    site.configure(&api.url, "");
    let log = site.serve().await.output();
    assert!(token_in(&log).is_none() && log.contains("user invite EMAIL"), "{log}");

    let serve_in_terminal = async || {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let mut screen = fs::File::from(terminal.master);
        let mut server = Process::start(site.command(&["serve"]), Some(terminal.slave.into())).await;
        server.stop(Signal::SIGTERM).await;
        let mut shown = Vec::new();
        // A terminal reports an error, not an end of file, once its other side is closed.
        _ = screen.read_to_end(&mut shown);
        String::from_utf8(shown).unwrap()
    };
    let shown = serve_in_terminal().await;
    for expected in [
        &format!("{}/v1", api.url),
        "1 write tool",
        "--scope mcp:write",
        "claude mcp add",
        "/sign-in/link?code=",
    ] {
        assert!(shown.contains(expected), "{shown}");
    }
    let again = serve_in_terminal().await;
    assert!(
        token_in(&again).is_none() && !again.contains("code=") && again.contains("user reset"),
        "{again}"
    );
    let server = site.serve().await;
    assert_eq!(Client::new(&server.url, token_in(&shown).unwrap()).tool_names().await, ["get_thing"]);
}

#[tokio::test]
async fn init_writes_a_configuration_that_serves_and_never_overwrites_one() {
    let (api, site) = (Api::start().await, Site::new().env("API_X_TEAM", "blue"));
    site.write("docs/it's \"here\".yaml", Api::DOCUMENT);
    fs::create_dir(site.path("conf")).unwrap();
    let config = ["--config", "conf/doorward.toml"];
    let init = [
        "init",
        "--openapi",
        "docs/it's \"here\".yaml",
        "--base-url",
        &api.url,
        "--header",
        "X-Team: hunter2",
    ];

    site.ok(&[&config[..], &init].concat()).await;
    let written = fs::read_to_string(site.path(config[1])).unwrap();
    assert!(!written.contains("hunter2"));
    let schema = written.lines().next().unwrap().strip_prefix("#:schema ").unwrap();
    assert_eq!(
        fs::read_to_string(site.path("conf").join(schema)).unwrap(),
        site.ok(&["config", "schema"]).await
    );
    assert!(site.fails(1, &[&config[..], &init].concat()).await.contains("already exists"));

    site.ok(&[&config[..], &["user", "add", "editor@example.com"]].concat()).await;
    let call = ["tools", "call", "get_thing", "--user", "editor@example.com", "--args", r#"{"id":"1"}"#];
    site.ok(&[&config[..], &call].concat()).await;
    assert_eq!(api.last().headers()["x-team"], "blue");
}

#[tokio::test]
async fn init_writes_a_starting_policy_that_keeps_credentials_from_a_viewer_and_satisfies_lint() {
    let (api, site) = (Api::start().await, Site::new());
    let user = json!({ "properties": { "name": {}, "email": {}, "api.token": {} } });
    let operation = |id: &str| {
        let reply = json!({ "content": { "application/json": { "schema": { "$ref": "#/x-user" } } } });
        json!({ "operationId": id, "summary": "Words", "responses": { "200": reply } })
    };
    let paths = json!({
        "/me": { "get": operation("me") },
        "/admin/users": { "get": operation("users") },
        "/runners/registration-token": { "get": operation("runner") },
        "/search": { "post": operation("search") },
    });
    site.write("api.json", json!({ "openapi": "3.0.3", "paths": paths, "x-user": user }).to_string());
    site.ok(&["init", "--openapi", "api.json", "--base-url", &api.url]).await;

    site.ok(&["user", "add", "viewer@example.com", "--role", "viewer"]).await;
    let as_viewer = ["--user", "viewer@example.com"];
    let listed = site.list(&[&["tools", "list"][..], &as_viewer].concat()).await;
    assert_eq!(Vec::from_iter(listed.iter().map(|tool| &tool["name"])), ["me"]);
    api.reply("me", axum::Json(json!({ "name": "A", "email": "a@example.com", "api.token": "hunter2" })));
    assert_eq!(site.ok(&[&["tools", "call", "me"][..], &as_viewer].concat()).await.trim(), r#"{"name":"A"}"#);

    let written = fs::read_to_string(site.path("doorward.toml")).unwrap();
    site.write(
        "doorward.toml",
        written.replace("# reads", "reads").replace("#   \"", "\"").replace("# ]", "]"),
    );
    site.ok(&["lint", "--strict"]).await;
}

#[tokio::test]
async fn commands_that_race_on_a_fresh_directory_share_one_private_database_and_key() {
    let (api, site) = (Api::start().await, Site::new());
    site.configure(&api.url, "");
    let tokens = join_all(["viewer", "editor", "admin"].map(|role| site.person(role, "mcp:read"))).await;

    let server = site.serve().await;
    for token in tokens {
        assert_eq!(Client::new(&server.url, &token).tool_names().await, ["get_thing"]);
    }
    let files = fs::read_dir(site.path(".doorward")).unwrap().map(|entry| entry.unwrap().path());
    for path in files.chain([site.path(".doorward")]) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}

#[tokio::test]
async fn a_link_leads_to_a_server_that_got_its_address_from_a_flag() {
    let invite = ["user", "invite", "editor@example.com", "--public-url"];
    let site = Site::new();
    assert!(site.fails(2, &[&invite[..], &["mcp.example.com"]].concat()).await.contains("https://"));
    let link = site.ok(&[&invite[..], &["https://mcp.example.com"]].concat()).await;
    assert!(link.starts_with("https://mcp.example.com/sign-in/link?code="), "{link}");
}

#[tokio::test]
async fn completions_cover_nested_commands_and_their_flags() {
    for shell in ["bash", "fish", "zsh"] {
        let script = Site::new().ok(&["completions", shell]).await;
        assert!(["revoke", "password-stdin"].iter().all(|word| script.contains(word)), "{shell}");
    }
}

on_each_database!(nothing_that_a_demo_prints_opens_a_real_server);
async fn nothing_that_a_demo_prints_opens_a_real_server(site: Site) {
    let mut killed = Process::start(site.command(&["demo"]), None).await;
    killed.stop(Signal::SIGKILL).await;
    site.configure("http://127.0.0.1", "");
    let real = site.serve().await;
    let assert_opens_nothing = async |demo: &Process| {
        let printed = demo.output();
        let list = Client::new(&real.url, token_in(&printed).unwrap()).request("tools/list", json!({}));
        assert_eq!(list.send().await.unwrap().status(), 401);
        let link = printed[printed.find("/sign-in/link").unwrap()..].lines().next().unwrap();
        assert!(Browser::new(&real).get(link).await.status.is_client_error());
        assert!(site.list(&["user", "list"]).await.is_empty());
    };
    assert_opens_nothing(&killed).await;

    let again = ["demo", "--config", "doorward.toml"];
    if site.path(".doorward").exists() {
        assert_opens_nothing(&Process::start(site.command(&again), None).await).await;
    } else {
        assert!(site.fails(1, &again).await.contains("has used this database"));
    }
}
