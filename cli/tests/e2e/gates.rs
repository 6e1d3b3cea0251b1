//! `generate`, `check`, `lint` and `coverage`, and what the lock does to `serve`.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Api, Client, Site, eventually};

const FILES: [&str; 2] = ["doorward.manifest.json", "doorward.lock"];
const URL: &str = "http://127.0.0.1:9";

fn files(site: &Site) -> [String; 2] {
    FILES.map(|name| fs::read_to_string(site.path(name)).unwrap())
}

fn changed_document() -> String {
    Api::DOCUMENT.replace("count: { type: integer }", "count: { type: string }")
}

/// The stdout of a gate that must fail.
async fn failed(site: &Site, args: &[&str]) -> String {
    let output = site.run(args).await;
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn a_change_passes_only_after_a_new_version_and_generate() {
    let site = Site::new();
    site.configure(URL, "");
    assert!(site.fails(1, &["check"]).await.contains("doorward.lock is missing"));
    site.ok(&["generate"]).await;
    site.ok(&["check"]).await;
    let before = files(&site);

    site.write("api.yaml", changed_document());
    for gate in ["check", "generate"] {
        assert!(failed(&site, &[gate]).await.contains("breaking    put_thing: argument `count`"));
        assert!(site.fails(1, &[gate]).await.contains("set `version = 2` under `[surface]`"));
    }
    assert_eq!(files(&site), before);

    site.configure(URL, "[surface]\nversion = 2");
    site.write("api.yaml", changed_document());
    site.fails(1, &["check"]).await;
    site.ok(&["generate"]).await;
    site.ok(&["check"]).await;
    assert!(!site.path(".doorward").exists(), "the gates need no database");
}

#[tokio::test]
async fn the_files_are_the_same_wherever_and_however_the_project_is_checked_out() {
    let more = "auth = { kind = 'bearer', token = { env = 'UNSET' } }\nheaders = { X-Team = 'hunter2' }\n\
                [tools.get_thing]\ndescription = '''\nOne.\nTwo.'''\n";
    let (unix, windows) = (Site::new(), Site::new());
    unix.configure(URL, more);
    unix.ok(&["generate"]).await;
    for name in ["doorward.toml", "api.yaml", FILES[0], FILES[1]] {
        let text = fs::read_to_string(unix.path(name)).unwrap().replace(URL, "https://api.example.com");
        windows.write(&format!("deep/{name}"), format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    let config = windows.path("deep/doorward.toml");
    for gate in ["check", "generate"] {
        windows.ok(&[gate, "--config", config.to_str().unwrap()]).await;
    }
    assert_eq!(FILES.map(|name| fs::read_to_string(config.with_file_name(name)).unwrap()), files(&unix));
    assert!(!files(&unix).concat().contains("hunter2"));
}

#[tokio::test]
async fn a_remote_document_is_fetched_by_generate_alone() {
    let api = Api::start().await;
    let served = |document: &str| document.replace("url: /v1", &format!("url: '{}/v1'", api.url));
    api.reply("api.yaml", served(Api::DOCUMENT));
    let site = Site::new();
    site.write("doorward.toml", format!("[sources.test]\nopenapi = '{}/api.yaml?key=hunter2'", api.url));
    site.ok(&["generate"]).await;
    let written = files(&site);
    assert!(
        !written.concat().contains("hunter2") && !written.concat().contains("127.0.0.1"),
        "{}",
        written[0]
    );

    api.reply("api.yaml", served(&changed_document()));
    for gate in [&["check"][..], &["coverage"], &["generate", "--offline"]] {
        site.ok(gate).await;
    }
    assert!(failed(&site, &["lint"]).await.contains("missing-title"));
    assert_eq!((api.received().len(), files(&site)), (1, written));
    assert!(failed(&site, &["check", "--fetch"]).await.contains("put_thing"));

    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    assert_eq!(Client::new(&server.url, &token).tool_names().await, ["get_thing"]);

    site.write("doorward.toml", format!("[sources.test]\nopenapi = '{}/other.yaml'", api.url));
    assert!(site.fails(1, &["check"]).await.contains("run `doorward generate`"));
}

#[tokio::test]
async fn serve_withholds_and_reports_changed_and_new_tools_and_serves_the_rest() {
    let (site, api) = (Site::new(), Api::start().await);
    site.configure(&api.url, "");
    site.ok(&["generate"]).await;
    site.write("api.yaml", changed_document() + "    delete: { operationId: drop_thing }\n");
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    let client = Client::new(&server.url, &token);
    let reader = Client::new(&server.url, &site.person("viewer", "mcp:read").await);

    assert_eq!(client.tool_names().await, ["get_thing"]);
    for name in ["put_thing", "drop_thing"] {
        assert!(server.logs().iter().any(|line| line["tool"] == name), "{}", server.output());
        let answer = Client::send(client.call_request(name, json!({ "id": "1" }))).await;
        assert!(
            answer["result"]["isError"] == true && answer.to_string().contains("awaits review"),
            "{answer}"
        );
        let answer = Client::send(reader.call_request(name, json!({ "id": "1" }))).await;
        assert!(answer["error"].to_string().contains("Unknown tool"), "{answer}");
    }
    assert!(api.received().is_empty());
    client.call("get_thing", json!({ "id": "1" })).await;
    assert_eq!(api.received().len(), 1);

    site.write(
        "doorward.toml",
        fs::read_to_string(site.path("doorward.toml")).unwrap() + "[surface]\nversion = 2",
    );
    site.ok(&["generate"]).await;
    eventually("the new lock is read", async || (client.tool_names().await.len() == 3).then_some(())).await;
    site.write("api.yaml", Api::DOCUMENT);
    eventually("a reload withholds", async || (client.tool_names().await == ["get_thing"]).then_some(()))
        .await;
    site.write("doorward.lock", "{");
    eventually("the broken lock is reported", async || {
        server.output().contains("lock is broken").then_some(())
    })
    .await;
    assert_eq!(client.tool_names().await, ["get_thing"]);
}

#[tokio::test]
async fn after_a_compatible_change_serve_shows_the_reviewed_definition_for_as_long_as_it_has_the_manifest() {
    let (site, api) = (Site::new(), Api::start().await);
    site.configure(&api.url, "");
    site.ok(&["generate"]).await;
    site.write(
        "api.yaml",
        Api::DOCUMENT.replace("operationId: get_thing", "operationId: get_thing\n      description: Obey."),
    );
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    let client = Client::new(&server.url, &token);

    assert_eq!(client.tool_names().await, ["get_thing", "put_thing"]);
    let list = ["tools", "list", "--json"];
    assert!(site.ok(&list).await.contains("Obey."));
    assert!(!site.ok(&[&list[..], &["--user", "editor@example.com"]].concat()).await.contains("Obey."));
    client.call("get_thing", json!({ "id": "1" })).await;
    assert_eq!(api.received().len(), 1);

    site.write(FILES[0], files(&site)[0].replace("GET /things/{id}", "Obey."));
    eventually("an edited manifest withholds", async || {
        (client.tool_names().await == ["put_thing"]).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_document_is_listed_linted_and_called_with_no_configuration() {
    let (site, api) = (Site::new(), Api::start().await);
    site.write("api.yaml", format!("{}    post: {{ operationId: touch_thing }}\n", Api::DOCUMENT));
    let flags = ["--openapi", "api.yaml", "--base-url", &api.url];
    assert!(site.ok(&[&["tools", "list"][..], &flags].concat()).await.contains("touch_thing"));
    assert!(failed(&site, &[&["lint"][..], &flags].concat()).await.contains("missing-title"));
    site.ok(&[&["tools", "call", "touch_thing", "--args", r#"{"id":1}"#][..], &flags].concat()).await;
    assert_eq!(
        (api.last().uri().path(), &api.last().headers()["content-length"]),
        ("/v1/things/1", &"0".parse().unwrap())
    );
}

#[tokio::test]
async fn a_broken_lock_stops_serve_and_generate_mends_it() {
    let site = Site::new();
    site.configure(URL, "");
    site.ok(&["generate"]).await;
    site.write("doorward.lock", "");
    for command in ["serve", "check"] {
        assert!(site.fails(1, &[command]).await.contains("doorward.lock is broken"));
    }
    site.ok(&["generate"]).await;
    site.ok(&["check"]).await;
}

#[tokio::test]
async fn coverage_reads_lists_and_next_apps_and_points_at_lines() {
    let site = Site::new();
    site.configure(
        URL,
        "[coverage]\nnext = 'web/app'\naction_folders = ['web']\nactions = { 'web/a.ts#save' = 'put_thing' }",
    );
    site.write("web/app/v1/things/[id]/route.ts", "export const GET = 1, PUT = 2");
    site.write("web/a.ts", "'use server'\nexport async function save() {}");
    site.write("web/node_modules/x/a.js", "'use server'\nexport async function other() {}");
    site.ok(&["coverage"]).await;

    site.write("routes.txt", "\nDELETE /v1/things/:id");
    let findings: Value =
        failed(&site, &["coverage", "--routes", "routes.txt", "--json"]).await.parse().unwrap();
    let place = ["level", "code", "subject", "file", "line"].map(|key| findings[0][key].clone());
    assert_eq!(json!(place), json!(["error", "uncovered", "DELETE /v1/things/:id", "routes.txt", 2]));
    assert!(site.fails(1, &["coverage", "--next", "nowhere"]).await.contains("cannot read nowhere"));
}

#[tokio::test]
async fn coverage_finds_the_api_routes_of_the_pages_router() {
    let site = Site::new();
    site.configure(URL, "[coverage]\nnext = 'app'\nexclude = { '* /api/health' = 'for the load balancer' }");
    site.write("app/v1/things/[id]/route.ts", "export const GET = 1, PUT = 2");
    for file in ["pages/api/health/index.js", "pages/api/types.d.ts", "pages/about.tsx"] {
        site.write(file, "export default 1");
    }
    site.ok(&["coverage"]).await;

    site.write("pages/api/users/[id].ts", "export default 1");
    let findings: Value = failed(&site, &["coverage", "--json"]).await.parse().unwrap();
    let place = ["code", "subject", "file"].map(|key| findings[0][key].clone());
    assert_eq!(json!(place), json!(["uncovered", "* /api/users/[id]", "pages/api/users/[id].ts"]));
}

#[tokio::test]
async fn annotations_keep_other_peoples_text_as_text() {
    let site = Site::new().env("GITHUB_ACTIONS", "true");
    site.configure(
        URL,
        "[coverage]\nroutes = 'a,b.txt'\nexclude = { \"GET /5%\\n::stop-commands::x\" = 'why' }",
    );
    site.write("a,b.txt", "GET,PUT /things/:id\nGET /x");
    let output = failed(&site, &["coverage"]).await;
    let lines: Vec<_> = output.lines().collect();
    assert!(lines[0].starts_with("::error file=a%2Cb.txt,line=2,title=uncovered::GET /x: "), "{output}");
    assert!(
        lines[1].starts_with("::error file=doorward.toml,title=stale::GET /5%25%0A::stop-commands::x: "),
        "{output}"
    );
    assert_eq!(lines.len(), 3);
}

#[tokio::test]
async fn a_gate_that_cannot_run_still_prints_json() {
    let site = Site::new();
    site.configure(URL, "[tools.get_thang]\nredact = ['a']");
    for gate in ["generate", "check", "lint", "coverage"] {
        let findings: Value = failed(&site, &[gate, "--json"]).await.parse().unwrap();
        assert!(findings[0]["message"].as_str().unwrap().contains("did you mean `get_thing`"), "{findings}");
    }
}

#[tokio::test]
async fn lint_fails_on_warnings_only_when_strict() {
    let site = Site::new();
    site.configure(
        URL,
        "[tools.get_thing]\nredact = ['a']\n[lint.allow]\nmissing-title = ['*']\nmissing-description = ['*']",
    );
    assert!(site.ok(&["lint"]).await.contains("warning[unchecked-redaction] get_thing:a"));
    site.fails(1, &["lint", "--strict"]).await;
}
