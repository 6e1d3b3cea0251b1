//! A source that is a program.

use std::path::Path;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Client, Process, Site, eventually, link_in, person, text};

/// `more` continues the source's table.
fn site(manner: &str, more: &str) -> Site {
    let site = Site::new().env("SERVER_KEY", "the-servers-key-1");
    site.write("server/server.py", include_str!("server.py"));
    let command = format!("command = ['python3', '-IS', 'server/server.py', '{manner}']");
    site.write("doorward.toml", format!("[sources.test]\n{command}\n{more}"));
    site
}

async fn serve(site: &Site) -> (Client, Process) {
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    (Client::new(&server.url, &token), server)
}

async fn run(client: &Client, action: &str, value: impl Into<Value>) -> Value {
    let result = client.call("read", json!({ "do": action, "value": value.into() })).await;
    serde_json::from_str(text(&result)).unwrap_or_else(|_| panic!("{result}"))
}

async fn pid(client: &Client) -> Value {
    run(client, "describe", "").await["pid"].take()
}

async fn ended(pid: &Value) {
    let is_gone = async || (!Path::new(&format!("/proc/{pid}")).exists()).then_some(());
    eventually("the process has ended", is_gone).await;
}

#[tokio::test]
async fn either_era_is_found_however_a_legacy_server_takes_the_question() {
    for manner in ["modern", "legacy", "strict", "silent"] {
        let tools = site(manner, "").list(&["tools", "list"]).await;
        assert_eq!(Vec::from_iter(tools.iter().map(|tool| &tool["name"])), ["read", "write"], "{manner}");
    }
}

#[tokio::test]
async fn a_program_has_only_its_own_variables_and_files() {
    let more = "env = { TZ = 'UTC', API_KEY = { env = 'SERVER_KEY' }, OTHER = { file = 'keys/other' } }\nwritable = ['out']";
    let site = site("legacy", more);
    for file in ["keys/other", "out/old", "notes.txt"] {
        site.write(file, "some text");
    }
    site.ok(&["generate"]).await;
    let (client, server) = serve(&site).await;
    let mut env = run(&client, "describe", "").await["env"].take();
    // Python sets this itself.
    env.as_object_mut().unwrap().remove("LC_CTYPE");
    env.sort_all_objects();
    assert_eq!(Vec::from_iter(env.as_object().unwrap().keys()), ["API_KEY", "HOME", "OTHER", "PATH", "TZ"]);
    assert_eq!([&env["API_KEY"], &env["TZ"]], ["[credential]", "UTC"]);

    let environment = format!("/proc/{}/environ", server.id());
    for (action, path, expected) in [
        ("open", "notes.txt", "done"),
        ("save", "~/cache", "done"),
        ("save", "out/new", "done"),
        ("open", "doorward.toml", "refused"),
        ("open", "keys/other", "refused"),
        ("open", ".doorward/secret.key", "refused"),
        ("open", ".doorward/doorward.db", "refused"),
        ("open", "~/../../../secret.key", "refused"),
        ("open", &environment, "refused"),
        ("save", "doorward.lock", "refused"),
        ("save", "doorward.toml", "refused"),
    ] {
        assert_eq!(run(&client, action, path).await, expected, "{action} {path}");
    }
}

#[tokio::test]
async fn a_program_cannot_change_a_script_in_a_folder_that_it_may_write() {
    let site =
        site("legacy", "writable = ['.']\n[scripts.greet]\nfile = 'greet.js'\ndescription = 'Greets.'");
    site.write("greet.js", "return 'hello'");
    site.write("notes.txt", "some text");
    let (client, _server) = serve(&site).await;
    assert_eq!(run(&client, "save", "notes.txt").await, "done");
    assert_eq!(run(&client, "save", "greet.js").await, "refused");
}

#[tokio::test]
async fn a_program_reads_no_served_file_or_users_credential_unless_its_table_names_it() {
    let more = "env = { KUBECONFIG = 'home/.kube/config' }\n\
                [scripts.greet]\nfile = 'own/greet.js'\ndescription = 'Greets.'\n\
                [resources.guide]\nuri = 'docs://guide'\nfile = 'own/guide.md'\n\
                [sources.shop]\nopenapi = 'own/api.yaml'\nbase_url = 'http://127.0.0.1:1'\n\
                [sources.stock]\ngrpc = 'http://127.0.0.1:1'\nprotos = ['own/stock.proto']";
    let site = site("legacy", more);
    let home = site.path("home").display().to_string();
    let site = site.env("HOME", &home);
    site.write("own/api.yaml", "openapi: 3.1.0\npaths:\n  /a:\n    $ref: ../parts/a.json#/item");
    site.write(
        "parts/a.json",
        r#"{"item": {"get": {"operationId": "a", "parameters": [{"$ref": "b.yaml"}]}}}"#,
    );
    // Their names are more than one environment variable can hold.
    let many = Vec::from_iter((0..700).map(|n| format!("many/{n:0200}.json")));
    many.iter().for_each(|name| site.write(&format!("parts/{name}"), "{}"));
    let references = Vec::from_iter(many.iter().map(|name| json!({ "$ref": name })));
    site.write("parts/b.yaml", json!({ "name": "b", "in": "query", "x-more": references }).to_string());
    let last = format!("parts/{}", many[699]);
    let service = "service Stock { rpc Count(Item) returns (Item); }";
    site.write("own/stock.proto", format!("syntax = 'proto3'; import 'parts/item.proto'; {service}"));
    site.write("parts/item.proto", "syntax = 'proto3'; message Item {}");
    for file in
        ["own/greet.js", "own/guide.md", "home/.ssh/id_ed25519", "home/.kube/config", "home/notes.txt"]
    {
        site.write(file, "return 1");
    }
    site.ok(&["generate"]).await;
    let (client, _server) = serve(&site).await;
    for (action, path, expected) in [
        ("open", "own/greet.js", "refused"),
        ("open", "own/guide.md", "refused"),
        ("open", "own/api.yaml", "refused"),
        ("open", "parts/a.json", "refused"),
        ("open", "parts/b.yaml", "refused"),
        ("open", &last, "refused"),
        ("open", "parts/item.proto", "refused"),
        ("open", "doorward.manifest.json", "refused"),
        ("open", "home/.ssh/id_ed25519", "refused"),
        ("open", "home/notes.txt", "done"),
        ("open", "home/.kube/config", "done"),
        ("save", "home/.kube/config", "refused"),
    ] {
        assert_eq!(run(&client, action, path).await, expected, "{action} {path}");
    }
}

#[tokio::test]
async fn an_unconfined_program_can_read_what_doorward_can() {
    let site = site("legacy", "unconfined = true");
    let (client, _server) = serve(&site).await;
    assert_eq!(run(&client, "open", ".doorward/secret.key").await, "done");
}

#[tokio::test]
async fn the_offline_gates_never_run_it() {
    let site = site("legacy", "");
    assert!(!site.run(&["lint"]).await.status.success());
    assert!(!site.path(".doorward/servers").exists());
    site.ok(&["generate"]).await;
    std::fs::remove_dir_all(site.path(".doorward")).unwrap();
    site.ok(&["check"]).await;
    site.run(&["lint"]).await;
    assert!(!site.path(".doorward/servers").exists());
}

#[tokio::test]
async fn each_fault_has_a_clear_outcome_and_the_next_call_works() {
    let site = site("legacy", "max_reply_bytes = 20000");
    let (client, server) = serve(&site).await;
    let first = pid(&client).await;
    assert_eq!(run(&client, "stray", "").await, "heard");
    assert!(text(&client.call("read", json!({ "do": "huge" })).await).contains("limit of 20000 bytes"));
    assert_eq!(pid(&client).await, first);

    let crash = client.call("write", json!({ "do": "crash" })).await;
    assert!(text(&crash).contains("process ended. The change may have been made"), "{crash}");
    assert_eq!(site.calls().await.last().unwrap()["outcome"], "unknown");
    assert_ne!(pid(&client).await, first);
    let output = server.output();
    assert!(output.contains("Listening...") && output.contains("code 1; it last printed"), "{output}");
    assert!(output.contains("the disk is on fire") && !crash.to_string().contains("fire"));
}

#[tokio::test]
async fn a_process_that_hangs_is_replaced() {
    let site = site("legacy", "timeout = '2s'");
    let (client, _server) = serve(&site).await;
    let first = pid(&client).await;
    assert!(text(&client.call("read", json!({ "do": "hang" })).await).contains("longer than the limit"));
    ended(&first).await;
    let answers = async || (client.call("read", json!({})).await["isError"] == false).then_some(());
    eventually("another process answers", answers).await;
}

#[tokio::test]
async fn a_program_that_cannot_start_is_explained_by_its_last_lines() {
    let said = site("broken", "env.API_KEY = { env = 'SERVER_KEY' }").fails(1, &["tools", "list"]).await;
    assert!(
        said.contains("exited with code 1") && said.contains("the key [credential] is not valid"),
        "{said}"
    );
    let site = Site::new();
    site.write("doorward.toml", "sources.test.command = ['no-such-program']");
    assert!(site.fails(1, &["tools", "list"]).await.contains("cannot run `no-such-program`"));
}

#[tokio::test]
async fn a_command_waits_longer_for_a_program_than_a_server_would() {
    let command = "['sh', '-c', 'sleep 6; exec python3 -IS server/server.py legacy']";
    let site = site("legacy", &format!("[sources.slow]\nprefix = 'slow'\ncommand = {command}"));
    site.ok(&["user", "add", "editor@example.com"]).await;
    let said = site.ok(&["tools", "call", "slow_read", "--user", "editor@example.com"]).await;
    assert!(said.contains("pid"), "{said}");
}

#[tokio::test]
async fn no_descendant_outlives_doorward() {
    for signal in [Signal::SIGKILL, Signal::SIGTERM] {
        let site = site("legacy", "");
        let (client, mut server) = serve(&site).await;
        let processes = [pid(&client).await, run(&client, "daemon", "").await];
        server.stop(signal).await;
        for process in &processes {
            ended(process).await;
        }
    }
}

#[tokio::test]
async fn each_person_has_a_process_with_their_own_key_up_to_a_cap() {
    let site = site("legacy", "auth = { kind = 'user_key', env = 'PERSONAL_KEY' }\nmax_processes = 1");
    let server = site.serve().await;
    let mut seen = Vec::new();
    for name in ["ada", "bob"] {
        let mut person = person(&site, &server, &format!("{name}@example.com")).await;
        let page = person.browser.open(&link_in(&person.client.call("read", json!({})).await)).await;
        person.browser.submit(&page, &[("key", &format!("{name}-1234-key"))]).await;
        let about = run(&person.client, "describe", "").await;
        assert_eq!(about["reversed_key"], String::from_iter(format!("{name}-1234-key").chars().rev()));
        seen.push(about);
    }
    assert_ne!(seen[0]["env"]["HOME"], seen[1]["env"]["HOME"]);
    ended(&seen[0]["pid"]).await;
}

#[tokio::test]
async fn an_idle_process_ends() {
    let site = site("modern", "per_person = true\nidle_timeout = '100ms'");
    let (client, _server) = serve(&site).await;
    let first = pid(&client).await;
    ended(&first).await;
    assert_ne!(pid(&client).await, first);
}

/// A call by a client that can be asked, with `more` parameters.
async fn call_with(client: &Client, more: Value) -> Value {
    let mut request = client.call_request("read", json!({ "do": "ask" })).build().unwrap();
    let mut body: Value = serde_json::from_slice(request.body().unwrap().as_bytes().unwrap()).unwrap();
    body["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "elicitation": {} });
    body["params"].as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    *request.body_mut() = Some(body.to_string().into());
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    http.execute(request).await.unwrap().json().await.unwrap()
}

on_each_database!(a_question_is_answered_once_on_any_replica_and_never_put_to_a_second_person);
async fn a_question_is_answered_once_on_any_replica_and_never_put_to_a_second_person(site: Site) {
    site.write("server/server.py", include_str!("server.py"));
    site.write("doorward.toml", "sources.test.command = ['python3', '-IS', 'server/server.py', 'legacy']");
    let (client, server) = serve(&site).await;
    let replica = site.serve().await;
    let round = call_with(&client, json!({})).await["result"].take();
    assert_eq!(round["inputRequests"]["request"]["params"]["message"], "Who?", "{round}");
    let answer = json!({ "requestState": round["requestState"], "inputResponses": { "request": { "action": "decline" } } });
    let done = call_with(&Client::new(&replica.url, &client.token), answer.clone()).await;
    assert_eq!(text(&done["result"]), r#"{"action": "decline"}"#);
    assert_eq!(
        call_with(&client, answer).await["error"]["message"],
        "This question has been answered already."
    );

    let other = Client::new(&server.url, &site.person("admin", "mcp:write").await);
    for client in [other, client] {
        assert!(text(&call_with(&client, json!({})).await["result"]).contains("per_person"));
    }
}
