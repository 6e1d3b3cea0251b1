//! The admin API, and the commands that use it.

use std::ops::Range;

use reqwest::Method;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};

use crate::{
    approvals::{decide, link, owner, signed_in},
    harness::{Browser, Client, PASSWORD, Site, Stack, text},
};

const GATED: &str = "[tools.put_thing]\napproval = true\n[approvals]\napprover = 'editor'\n";

struct Admin {
    http: reqwest::Client,
    base: String,
    token: String,
}

impl Admin {
    async fn add(stack: &Stack, name: &str, flags: &[&str]) -> Self {
        let email = format!("{name}@example.com");
        stack.site.ok(&[&["user", "add", &email], flags].concat()).await;
        Self::with(stack, stack.site.token(&email, "admin").await)
    }

    fn with(stack: &Stack, token: String) -> Self {
        let Browser { http, base, .. } = Browser::new(&stack.server);
        Self { http, base, token }
    }

    /// `request` is a method and a path.
    async fn send(&self, request: &str, body: Value) -> (u16, Value) {
        let (method, path) = request.split_once(' ').unwrap();
        let request =
            self.http.request(method.parse::<Method>().unwrap(), format!("{}/admin/api{path}", self.base));
        let request = if body.is_null() { request } else { request.json(&body) };
        let response = request.bearer_auth(&self.token).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    async fn ok(&self, request: &str, body: Value) -> Value {
        let (status, reply) = self.send(request, body).await;
        assert_eq!(status, 200, "{request}: {reply}");
        reply
    }

    async fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), Value::Null).await
    }

    async fn status(&self, request: &str) -> u16 {
        self.send(request, Value::Null).await.0
    }
}

async fn administer_everything(stack: &Stack) {
    let admin = Admin::add(stack, "operator", &["--operator"]).await;
    let (document, cursor) =
        (admin.get("/openapi.json").await, admin.get("/audit/changes").await["cursor"].clone());
    let checked = async |request: &str, template: &str, body: Value| {
        let reply = admin.ok(request, body).await;
        let operation = &document["paths"][template][request.split(' ').next().unwrap().to_lowercase()];
        let mut schema = operation["responses"]["200"]["content"]["application/json"]["schema"].clone();
        schema["components"] = document["components"].clone();
        jsonschema::validate(&schema, &reply).unwrap_or_else(|error| panic!("{request}: {error}"));
        reply
    };
    checked("POST /workspaces", "/workspaces", json!({ "name": "Acme Inc." })).await;
    checked("POST /people", "/people", json!({ "email": "a/b@example.com", "workspace": "acme-inc" })).await;
    let changed =
        checked("PATCH /people/A%2Fb@example.com", "/people/{user}", json!({ "role": "Viewer" })).await;
    assert_eq!(changed["person"]["memberships"], json!([{ "workspace_id": "acme-inc", "role": "viewer" }]));
    let client =
        checked("POST /clients", "/clients", json!({ "name": "Job", "id": "job", "machine": {} })).await;
    assert!(client["secret"].as_str().unwrap().len() > 30);
    let own = json!({ "user": "operator@example.com", "scopes": ["mcp:write"], "lifetime": "1h" });
    let created = checked("POST /personal-tokens", "/personal-tokens", own).await;
    let caller = Client::new(&stack.server.url, created["token"].as_str().unwrap());
    let held = link(&caller.call("put_thing", json!({ "id": "a", "count": 1 })).await);

    for (path, operations) in document["paths"].as_object().unwrap() {
        if operations["get"].is_object() && !path.contains('{') {
            checked(&format!("GET {path}"), path, Value::Null).await;
        }
    }
    let approval = format!("GET /approvals/{}", held.rsplit('/').next().unwrap());
    assert_eq!(checked(&approval, "/approvals/{id}", Value::Null).await["approval"]["state"], "pending");
    assert_eq!(
        checked("GET /tools/put_thing", "/tools/{name}", Value::Null).await["entry"]["approval"],
        "always"
    );
    assert_eq!(admin.get("/sources").await["sources"][0]["state"], "up");
    let revoke = format!("DELETE /personal-tokens/{}", created["details"]["id"].as_str().unwrap());
    checked(&revoke, "/personal-tokens/{id}", Value::Null).await;
    checked("DELETE /clients/job", "/clients/{id}", Value::Null).await;
    checked("DELETE /people/a%2Fb@example.com", "/people/{user}", Value::Null).await;

    let removal = crate::harness::eventually("the removal is in the trail", async || {
        admin.get(&format!("/audit/changes?cursor={cursor}&event=user.removed")).await["records"]
            .get(0)
            .cloned()
    })
    .await;
    assert_eq!(removal["actor"], "operator@example.com");
    assert!(removal["detail"]["actor_token"].as_str().unwrap().starts_with("tok_"));
    let first = admin.get("/audit?page_size=1").await;
    let second = admin
        .get(&format!("/audit?page_size=1&page_token={}", first["next_page_token"].as_str().unwrap()))
        .await;
    assert_ne!(first["records"][0]["id"], second["records"][0]["id"]);
}

#[tokio::test]
async fn each_operation_answers_as_the_document_says() {
    administer_everything(&Stack::start(Site::new(), GATED).await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_same_holds_with_split_roles_whose_grpc_ports_take_the_token_too() {
    let (stack, backends) = Stack::start_split(Site::on_postgres().await, GATED).await;
    administer_everything(&stack).await;

    use doorward_proto::tokens::v1::{ListPeopleRequest, ResolveTokenRequest, token_service_client::*};
    let token = stack.site.token("operator@example.com", "admin").await;
    let people =
        backends.connect(&token, "tokens").directory().list_people(ListPeopleRequest::default()).await;
    assert_eq!(people.unwrap().into_inner().people.len(), 2);
    let mut other = TokenServiceClient::new(backends.connect(&token, "tokens"));
    assert!(other.resolve_token(ResolveTokenRequest::default()).await.is_err());
    let mut assistant = backends.connect(&stack.client.token, "tokens").directory();
    let refused = assistant.list_people(ListPeopleRequest::default()).await.unwrap_err();
    assert_eq!(refused.code(), tonic::Code::Unauthenticated);
}

#[tokio::test]
async fn an_admin_token_has_its_owners_current_rights_and_opens_nothing_else() {
    let stack = Stack::start(Site::new(), "").await;
    stack.site.ok(&["workspace", "add", "other"]).await;
    let admin = Admin::add(&stack, "admin", &["--role", "admin", "--workspace", "other"]).await;
    assert_eq!(admin.get("/people").await["people"].as_array().unwrap().len(), 1);
    for request in
        ["GET /people?workspace=default", "GET /keys", "GET /webhooks", "POST /apply", "GET /audit/summary"]
    {
        assert_eq!(admin.status(request).await, 403, "{request}");
    }
    let at_mcp = Client::new(&stack.server.url, &admin.token).request("tools/list", json!({})).send().await;
    assert_eq!(at_mcp.unwrap().status(), 401);
    for token in [stack.client.token.clone(), "dw_pat_made-up".to_owned(), "other".to_owned()] {
        assert_eq!(Admin::with(&stack, token).status("GET /people").await, 401);
    }
    let mut operator = signed_in(&stack.site, &stack.server, "operator", &["--operator"]).await;
    assert_eq!(operator.get("/admin/api/people").await.status, 401);
    let form = operator.get("/tokens").await;
    let page = operator.submit_to(&form, "/tokens", &[("access", "admin"), ("name", "CI")]).await;
    let token = page.html.split("dw_pat_").nth(1).unwrap().split(['<', '"']).next().unwrap();
    assert_eq!(Admin::with(&stack, format!("dw_pat_{token}")).status("GET /keys").await, 200);

    stack.site.ok(&["user", "set", "admin@example.com", "--role", "editor"]).await;
    assert_eq!(admin.status("GET /people?workspace=other").await, 403);
    stack.site.ok(&["user", "disable", "admin@example.com"]).await;
    assert_eq!(admin.status("GET /personal-tokens").await, 401);

    let both = ["token", "create", "--user", "editor@example.com", "--scope", "admin,mcp:write"];
    assert!(stack.site.fails(1, &both).await.contains("cannot be combined"));
    stack.site.configure(&stack.api.url, "[tools.get_thing]\nscopes = ['admin']");
    assert!(stack.site.fails(1, &["serve"]).await.contains("reserved"));
}

#[tokio::test]
async fn no_bearer_token_leads_to_a_decided_approval() {
    let stack = Stack::start(Site::new(), GATED).await;
    let admin = Admin::add(&stack, "operator", &["--operator"]).await;
    let (_, caller) = owner(&stack).await;
    let held = link(&caller.call("put_thing", json!({ "id": "a", "count": 1 })).await);

    for (request, body) in [
        ("POST /personal-tokens", json!({ "user": "owner@example.com" })),
        (
            "POST /clients",
            json!({ "name": "App", "redirect_uris": ["https://app.example/"], "pre_approved": true }),
        ),
        ("POST /invitations", json!({ "email": "new@example.com", "role": "editor" })),
        ("POST /invitations", json!({ "email": "operator@example.com", "role": "viewer" })),
    ] {
        assert_eq!(admin.send(request, body).await.0, 403, "{request}");
    }
    assert_eq!(admin.send("PATCH /people/owner@example.com", json!({ "password": PASSWORD })).await.0, 400);
    assert_eq!(admin.status("POST /rpc/doorward.tools.v1.ApprovalService/DecideApproval").await, 404);
    stack.site.write("password", PASSWORD);
    for args in [&["reset"][..], &["set", "--password-stdin"]] {
        let mut command =
            stack.site.command(&[&["user"], args, &["owner@example.com", "--server", &admin.base]].concat());
        command
            .env("DOORWARD_ADMIN_TOKEN", &admin.token)
            .stdin(std::fs::File::open(stack.site.path("password")).unwrap());
        let error = String::from_utf8(command.output().await.unwrap().stderr).unwrap();
        assert!(error.contains("an admin token cannot"), "{error}");
    }

    // The token's holder may use an invitation themselves, and then give that account any role.
    let invited =
        admin.ok("POST /invitations", json!({ "email": "new@example.com", "role": "viewer" })).await;
    let accept = async |link: &str| {
        let mut browser = Browser::new(&stack.server);
        let form = browser.get(link).await;
        assert_eq!(browser.submit(&form, &[("password", PASSWORD)]).await.status, 303);
        browser
    };
    let mut holder = accept(invited["link"].as_str().unwrap()).await;
    admin.ok("PATCH /people/new@example.com", json!({ "role": "admin", "operator": true })).await;
    assert!(decide(&mut holder, &held, "allow").await.contains("invited through the admin API"));
    let reset = [("action", "reset-password"), ("id", "owner@example.com")];
    assert_eq!(crate::administration::post(&mut holder, "/admin/people", &reset).await.status, 403);
    assert_eq!(link(&caller.call("put_thing", json!({ "id": "a", "count": 1 })).await), held);

    let url = stack.site.ok(&["user", "reset", "new@example.com", "--public-url", &admin.base]).await;
    assert!(decide(&mut accept(url.trim()).await, &held, "allow").await.contains("continue"));
}

#[tokio::test]
async fn a_request_that_is_not_understood_does_nothing_and_says_why() {
    let stack = Stack::start(Site::new(), "").await;
    let admin = Admin::add(&stack, "operator", &["--operator"]).await;
    let editor = "/people/editor@example.com";
    for (request, body, named) in [
        (format!("DELETE {editor}?workspace="), Value::Null, "workspace: it is empty"),
        (format!("DELETE {editor}?workspac=default"), Value::Null, "workspac"),
        (format!("DELETE {editor}"), json!({ "workspace": "default" }), "the body cannot have"),
        (format!("PATCH {editor}"), json!({ "user": "operator@example.com" }), "the body cannot have"),
        (
            format!("PATCH {editor}"),
            json!({ "role": "owner" }),
            "role: expected one of viewer, editor, admin",
        ),
        (format!("PATCH {editor}"), json!({ "disabled": "yes" }), "disabled: expected true or false"),
        ("POST /apply?dry_run=true".to_owned(), json!({ "prune": true }), "dry_run"),
        ("POST /people".to_owned(), json!([]), "not a JSON object"),
        ("POST /people".to_owned(), json!({}), "email: it is required"),
        ("GET /audit?since=yesterday".to_owned(), Value::Null, "since: expected a time"),
        ("GET /audit?page_size=-1".to_owned(), Value::Null, "page_size: expected a whole number"),
    ] {
        let (status, reply) = admin.send(&request, body).await;
        assert!(status == 400 && reply["message"].as_str().unwrap().contains(named), "{request}: {reply}");
    }
    assert_eq!(admin.get("/people").await["people"].as_array().unwrap().len(), 2);
    assert_eq!(admin.status("GET /nothing").await, 404);
}

#[tokio::test]
async fn commands_work_through_a_server_with_no_database_of_their_own() {
    let stack = Stack::start(Site::new(), "").await;
    let admin = Admin::add(&stack, "operator", &["--operator"]).await;
    let laptop = Site::new().env("DOORWARD_ADMIN_TOKEN", &admin.token);
    let remotely = async |args: &[&str]| laptop.ok(&[args, &["--server", &admin.base]].concat()).await;
    remotely(&["workspace", "add", "acme"]).await;
    let link = remotely(&["user", "invite", "new@example.com", "--workspace", "acme"]).await;
    assert!(link.starts_with(&format!("{}/sign-in/link?code=", admin.base)), "{link}");
    laptop.write("team.toml", "[workspaces.beta]");
    assert!(remotely(&["apply", "team.toml"]).await.contains("workspace beta"));
    stack.get("a").await;
    for args in [&["user", "list"][..], &["client", "list"], &["audit", "list", "--workspace", "Default"]] {
        assert_eq!(remotely(args).await, stack.site.ok(args).await, "{args:?}");
    }
    assert!(!laptop.path(".doorward").exists());

    let error = laptop.fails(1, &["user", "remove", "nobody@example.com", "--server", &admin.base]).await;
    assert!(error.contains("nobody has the email"), "{error}");
    assert!(laptop.fails(2, &["migrate", "--server", &admin.base]).await.contains("--server"));
    assert!(laptop.fails(2, &["user", "list", "--server", "http://a.example"]).await.contains("https"));
    assert!(
        Site::new()
            .fails(1, &["user", "list", "--server", &admin.base])
            .await
            .contains("DOORWARD_ADMIN_TOKEN")
    );
}

#[tokio::test]
async fn a_second_doorward_passes_lint_on_the_document_and_serves_its_reading_half() {
    let first = Stack::start(Site::new(), "").await;
    let admin = Admin::add(&first, "operator", &["--operator"]).await;
    let second = Site::new();
    second.write("admin.json", admin.get("/openapi.json").await.to_string());
    let auth = format!("auth = {{ kind = 'bearer', token = '{}' }}", admin.token);
    second.write("doorward.toml", format!("[sources.admin]\nopenapi = 'admin.json'\n{auth}\n"));
    let lint = second.run(&["lint"]).await;
    assert!(lint.status.success(), "{}", String::from_utf8_lossy(&[lint.stdout, lint.stderr].concat()));
    let token = second.person("editor", "mcp:write").await;
    second.person("admin", "mcp:write").await;
    for (user, may_write) in [("editor@example.com", false), ("admin@example.com", true)] {
        let listed = second.ok(&["tools", "list", "--user", user, "--json"]).await;
        assert_eq!(["create_personal_token", "rotate_key"].map(|name| listed.contains(name)), [may_write; 2]);
    }

    let url = format!("{}/admin/api/openapi.json", admin.base);
    second.write(
        "doorward.toml",
        format!("[sources.admin]\nopenapi = '{url}'\n{auth}\ninclude = [{{ tag = 'read' }}]"),
    );
    let server = second.serve().await;
    let client = Client::new(&server.url, &token);
    let names = client.tool_names().await;
    assert!(
        names.len() > 10 && names.iter().all(|it| it.starts_with("list_") || it.starts_with("get_")),
        "{names:?}"
    );
    assert!(text(&client.call("list_people", json!({})).await).contains("operator@example.com"));
    first.get("a").await;
    let rows =
        client.call("list_audit_records", json!({ "outcomes": ["ok"], "containing.tool": "get" })).await;
    assert!(rows["isError"] != true && text(&rows).contains("get_thing"), "{rows}");
}

/// Inserts a row for each number `n`, a few at a time, so that the server does not wait long for the database.
async fn insert(stack: &Stack, numbers: Range<u32>, table_and_select: &str) {
    let database = stack.site.database().await.without_deadlines();
    for first in numbers.clone().step_by(1_000) {
        let last = numbers.end.min(first + 1_000) - 1;
        let numbers = format!("SELECT {first} UNION ALL SELECT n + 1 FROM numbers WHERE n < {last}");
        let insert =
            format!("WITH RECURSIVE numbers(n) AS ({numbers}) INSERT INTO {table_and_select} FROM numbers");
        database.execute_unprepared(&insert).await.unwrap();
    }
}

/// Adds calls in a workspace, a microsecond apart. They go with the clients `c0` and `c1` in turn.
async fn add_calls(stack: &Stack, workspace: &str, numbers: Range<u32>) {
    let calls = format!(
        "audit_records (id, time, event, workspace_id, resource, subject, email, client_id, credential_id, tool,
           outcome, duration_micros, upstream_status, trace_id, detail)
         SELECT randomblob(16), unixepoch('now', 'start of day', '-1 day') * 1000000 + n, 'tool.call', '{workspace}',
           '/mcp', 'usr_1', '', 'c' || (n % 2), '', 't' || (n % 2), 'ok', 1, 200, '', ''"
    );
    insert(stack, numbers, &calls).await;
}

#[tokio::test]
async fn where_an_admins_search_stops_does_not_depend_on_other_workspaces() {
    let stack = Stack::start(Site::new(), "").await;
    let admin = Admin::add(&stack, "admin", &["--role", "admin"]).await;
    add_calls(&stack, "default", 0..21_000).await;
    let search = "/audit?page_size=1&tool=t0&client_id=c1";
    let alone = admin.get(search).await;
    assert!(alone["records"] == json!([]) && alone["searched_back_to"].is_string(), "{alone}");

    add_calls(&stack, "other", 0..21_000).await;
    assert_eq!(admin.get(search).await, alone);
    let rest =
        admin.get(&format!("{search}&page_token={}", alone["next_page_token"].as_str().unwrap())).await;
    assert_eq!((&rest["records"], &rest["next_page_token"]), (&json!([]), &json!("")));
}

#[tokio::test]
async fn long_lists_come_in_pages_on_the_api_and_in_the_browser() {
    let stack = Stack::start(Site::new(), "").await;
    let mut browser = signed_in(&stack.site, &stack.server, "operator", &["--operator"]).await;
    let operator = Admin::with(&stack, stack.site.token("operator@example.com", "admin").await);
    let people = "people (id, issuer, subject, email, folded_email, operator, disabled, created_at)
        SELECT 'usr_' || n, 'doorward', n, printf('p%04d@example.com', n), printf('p%04d@example.com', n), 0, 0, 0";
    insert(&stack, 0..1_000, people).await;
    let workspaces =
        "workspaces (id, name, folded_name, disabled, created_at) SELECT 'team' || n, n, n, 0, 0";
    insert(&stack, 0..120, workspaces).await;

    let first = operator.get("/people").await;
    let rest =
        operator.get(&format!("/people?page_token={}", first["next_page_token"].as_str().unwrap())).await;
    assert_eq!(first["people"].as_array().unwrap().len(), 1_000);
    assert_eq!(
        (&rest["people"][1]["email"], &rest["next_page_token"]),
        (&json!("p0999@example.com"), &json!(""))
    );

    let page = browser.get("/admin/people?page=2").await;
    for (text, is_there) in
        [("p0047@", false), ("p0048@", true), ("p0097@", true), ("p0098@", false), ("page=3", true)]
    {
        assert_eq!(page.html.contains(text), is_there, "{text}");
    }
    assert!(page.html.matches("value=\"team1\"").count() <= 2, "each row offers every workspace");
    browser.get("/admin/people?q=P0999").await.assert(200, "p0999@example.com");
}
