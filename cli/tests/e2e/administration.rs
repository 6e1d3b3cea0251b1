//! The administration pages, and the audit commands that share their export.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{
    approvals::{decide, signed_in},
    harness::{Browser, Client, PASSWORD, PATIENCE, Page, Site, Stack, attribute, eventually},
};

const SETTINGS: &str = "[admin]\ntrace_url = 'https://traces.example.com/t/{trace_id}'\n\
                        [[rules]]\ndeny = 'caller.workspace == \"hidden_tenant\"'";
const PAGES: [&str; 7] = ["", "/audit", "/tools", "/people", "/clients", "/connections", "/tokens"];

/// Sends a form to `path`, whether or not its page offers one, and gives the answer.
pub async fn post(browser: &mut Browser, path: &str, fields: &[(&str, &str)]) -> Page {
    let mut page = browser.open("/").await;
    page.html = format!("<form action=\"{path}\">{}", page.html);
    browser.submit(&page, fields).await
}

async fn each_sees_and_changes_only_what_is_theirs(stack: &Stack) {
    stack.site.ok(&["workspace", "add", "other"]).await;
    let mut operator =
        signed_in(&stack.site, &stack.server, "operator", &["--operator", "--workspace", "other"]).await;
    let mut admin = signed_in(&stack.site, &stack.server, "admin", &["--role", "admin"]).await;
    let mut neighbour =
        signed_in(&stack.site, &stack.server, "neighbour", &["--role", "admin", "--workspace", "other"])
            .await;
    let mut viewer = signed_in(&stack.site, &stack.server, "viewer", &["--role", "viewer"]).await;
    stack.get("1").await;
    Client::send(stack.client.call_request("<b>bold</b>", json!({}))).await;

    for path in ["", "/audit", "/audit/export?format=csv", "/audit/export?format=jsonl", "/people", "/tokens"]
    {
        let path = format!("/admin{path}");
        for (browser, sees) in [(&mut operator, true), (&mut admin, true), (&mut neighbour, false)] {
            let page = browser.get(&path).await;
            assert!(page.status == 200 && page.html.contains("editor@example.com") == sees, "{page:?}");
            assert!(path.contains("export") || !page.html.contains("<b>"));
        }
    }
    for path in PAGES.map(|path| format!("/admin{path}")) {
        assert_eq!(admin.get(&path).await.status, 200, "{path}");
        assert_eq!(viewer.get(&path).await.status, 403, "{path}");
        assert_eq!(neighbour.get(&format!("{path}?workspace=default")).await.status, 403, "{path}");
        Browser::new(&stack.server).get(&path).await.assert(200, "type=\"password\"");
    }
    admin
        .get("/admin/audit?tool=get_thing&since=2020-01-01T09:00")
        .await
        .assert(200, "https://traces.example.com/t/");
    admin.get("/admin/audit?tool=get_thing&outcome=error").await.assert(200, "Nothing matches");
    admin.get("/admin/audit?since=soon").await.assert(400, "That filter could not be read");
    operator.get("/admin/tool?name=put_thing").await.assert(200, "hidden_tenant");
    admin.get("/admin/tool?name=put_thing").await.assert(200, "Only operators can read them");

    let trial = [("seat", "default"), ("argument.id", "7"), ("argument.count", "2")];
    post(&mut admin, "/admin/tool?name=put_thing", &trial).await.assert(200, "Succeeded");
    assert_eq!(stack.site.calls().await.pop().unwrap()["email"], "admin@example.com");
    let sent = stack.api.received().len();
    assert_eq!(post(&mut neighbour, "/admin/tool?name=put_thing", &trial).await.status, 403);
    assert_eq!(post(&mut operator, "/admin/tool?name=put_thing", &trial).await.status, 403);
    let forged = [trial.as_slice(), &[("csrf_token", "")]].concat();
    assert_eq!(post(&mut admin, "/admin/tool?name=put_thing", &forged).await.status, 403);
    assert_eq!(stack.api.received().len(), sent);

    stack.site.ok(&["client", "add", "nightly", "--machine", "--role", "viewer"]).await;
    stack.site.ok(&["client", "add", "portal", "--redirect-uri", "https://portal.example.com/back"]).await;
    for (browser, client) in [(&mut neighbour, "nightly"), (&mut viewer, "nightly"), (&mut admin, "portal")] {
        assert!(!browser.get("/admin/clients").await.html.contains(client));
        assert_eq!(post(browser, "/admin/clients", &[("id", client)]).await.status, 403);
    }
    for (browser, client) in [(&mut admin, "nightly"), (&mut operator, "portal")] {
        browser.get("/admin/clients").await.assert(200, client);
        assert_eq!(post(browser, "/admin/clients", &[("id", client)]).await.status, 303);
        assert!(!browser.get("/admin/clients").await.html.contains(client));
    }

    let editor = |action| [("action", action), ("id", "editor@example.com"), ("workspace", "default")];
    assert_eq!(post(&mut admin, "/admin/people", &editor("disable")).await.status, 403);
    assert_eq!(post(&mut neighbour, "/admin/people", &editor("remove-member")).await.status, 403);
    let until_token_gets = async |status: u16| {
        let has_it = async || {
            let response = stack.client.request("tools/list", json!({})).send().await.unwrap();
            (response.status().is_success() == (status == 200)).then_some(())
        };
        eventually("the change takes effect", has_it).await;
    };
    for (action, status) in [("disable", 401), ("enable", 200)] {
        assert_eq!(post(&mut operator, "/admin/people", &editor(action)).await.status, 303);
        until_token_gets(status).await;
    }
    assert_eq!(post(&mut admin, "/admin/people", &editor("remove-member")).await.status, 303);
    until_token_gets(401).await;
}

#[tokio::test]
async fn an_operator_sees_everything_and_an_admin_only_their_workspace() {
    each_sees_and_changes_only_what_is_theirs(&Stack::start(Site::new(), SETTINGS).await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_pages_work_with_split_roles_whose_services_refuse_what_an_edge_should_not_ask() {
    use doorward_channel::browser::UserCredentials;
    use doorward_proto::{audit::v1::SummarizeRequest, tools::v1::ListEntriesRequest};

    let site = Site::on_postgres().await;
    let (stack, backends) = Stack::start_split(site, SETTINGS).await;
    each_sees_and_changes_only_what_is_theirs(&stack).await;

    for name in ["viewer", "neighbour"] {
        let mut browser = Browser::new(&stack.server);
        browser.sign_in(&format!("{name}@example.com"), PASSWORD).await;
        let credentials =
            UserCredentials { cookie: browser.cookies["doorward"].clone(), ..UserCredentials::default() };
        let to = |role| backends.connect("edge", role).for_browser(&credentials);
        for workspace_id in ["", "default"].map(String::from) {
            let summary = SummarizeRequest { workspace_id: workspace_id.clone(), days: 1 };
            let refusals = [
                to("audit").reports().summarize(summary).await.unwrap_err(),
                to("tools")
                    .catalog()
                    .list_entries(ListEntriesRequest { workspace_id, ..Default::default() })
                    .await
                    .unwrap_err(),
            ];
            assert!(refusals.iter().all(|it| it.message().contains("only its admins")), "{refusals:?}");
        }
    }
}

#[tokio::test]
async fn a_trial_is_held_and_refused_like_any_other_call() {
    let settings = "[[rules]]\ntools = ['put_thing']\napproval = 'args.count > 1'\n\
                    [[rules]]\ntools = ['get_thing']\ndeny = 'args.id == \"root\"'";
    let stack = Stack::start(Site::new(), settings).await;
    let mut admin = signed_in(&stack.site, &stack.server, "admin", &["--role", "admin"]).await;
    let mut operator =
        signed_in(&stack.site, &stack.server, "operator", &["--operator", "--role", "viewer"]).await;
    let (put, get) = ("/admin/tool?name=put_thing", "/admin/tool?name=get_thing");
    let trial = |count| [("seat", "default"), ("argument.id", "root"), ("argument.count", count)];

    post(&mut operator, put, &trial("1")).await.assert(200, "Refused");
    post(&mut admin, get, &trial("1")).await.assert(200, "Refused");
    post(&mut admin, put, &trial("many")).await.assert(200, "Refused");
    let held = post(&mut admin, put, &trial("2")).await;
    held.assert(200, "Some calls, by rule");
    assert!(stack.api.received().is_empty());

    let link = attribute(held.html.split_once("id=\"result\"").unwrap().1, "href");
    assert!(decide(&mut admin, link, "allow").await.contains("An administrator’s test"));
    post(&mut admin, put, &trial("2")).await.assert(200, "Succeeded");
    post(&mut admin, put, &trial("2")).await.assert(200, "Waiting for you");
    assert_eq!(stack.api.received().len(), 1);
    let outcomes: Vec<_> = stack.site.calls().await.iter().map(|row| row["outcome"].clone()).collect();
    assert_eq!(outcomes, ["denied", "denied", "invalid", "denied", "ok", "denied"]);
    assert!(stack.site.calls().await.iter().all(|row| row["detail"]["via"] == "trial"));
    admin.get("/activity").await.assert(200, "An administrator’s test");
}

#[tokio::test]
async fn the_command_line_follows_and_exports() {
    let stack = Stack::start(Site::new(), "").await;
    stack.get("1").await;
    let mut follow = stack.site.command(&["audit", "list", "--follow", "--json", "--tool", "get_thing"]);
    let mut follower = follow.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut followed = Vec::new();
    for _ in 0..2 {
        followed.push(tokio::time::timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap());
        stack.put("1").await;
        stack.get("2").await;
    }
    let exported = stack.site.ok(&["audit", "export", "--format", "jsonl", "--tool", "get_thing"]).await;
    assert_eq!(exported.lines().rev().take(2).collect::<Vec<_>>(), followed);
    assert_eq!(serde_json::from_str::<Value>(&followed[0]).unwrap(), stack.site.calls().await[0]);
    assert_eq!(stack.site.ok(&["audit", "export", "--event", "tool.call"]).await.lines().count(), 6);
}

#[tokio::test]
async fn a_hidden_tool_looks_unknown_in_the_callers_own_activity() {
    use doorward_proto::audit::v1::{AppendRequest, Outcome, Record};

    let stack = Stack::start(Site::new(), "").await;
    let mut viewer = signed_in(&stack.site, &stack.server, "viewer", &["--role", "viewer"]).await;
    let mut admin = signed_in(&stack.site, &stack.server, "admin", &["--role", "admin"]).await;
    let mut operator = signed_in(&stack.site, &stack.server, "operator", &["--operator"]).await;
    let people = stack.site.list(&["user", "list"]).await;
    let id = people.iter().find(|it| it["email"] == "viewer@example.com").unwrap()["id"].as_str().unwrap();
    let record = |detail: Value| Record {
        id: uuid::Uuid::now_v7().as_bytes().to_vec().into(),
        time: Some(std::time::SystemTime::now().into()),
        event: "tool.call".into(),
        workspace_id: "default".into(),
        subject: id.into(),
        outcome: Outcome::Denied.into(),
        detail: detail.to_string(),
        ..Default::default()
    };
    let details =
        [json!({"reason": "role", "role": "editor"}), json!({"reason": "rule", "rule": "hidden_tenant"})];
    let audit = doorward_audit::Audit::new(stack.site.database().await, Default::default());
    let request = AppendRequest { records: details.map(record).into() };
    doorward_channel::Channel::local(audit.routes()).audit().append(request).await.unwrap();

    let own = viewer.get("/activity").await;
    own.assert(200, "There is no such tool");
    assert!(!own.html.contains("needs the role"));
    for (browser, sees_rules) in [(&mut admin, false), (&mut operator, true)] {
        let log = browser.get("/admin/audit").await;
        log.assert(200, "needs the role Editor");
        assert_eq!(log.html.contains("hidden_tenant"), sees_rules);
    }
}

#[tokio::test]
async fn the_audit_command_takes_a_workspace_by_name_and_refuses_an_unknown_one() {
    let site = Site::new();
    let id = site.ok(&["workspace", "add", "Night Shift"]).await;
    for workspace in [id.trim(), "night shift"] {
        let rows = site.list(&["audit", "list", "--workspace", workspace]).await;
        assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["workspace_id"])), [id.trim()]);
    }
    assert!(site.fails(1, &["audit", "list", "--workspace", "day"]).await.contains("no workspace \"day\""));
}
