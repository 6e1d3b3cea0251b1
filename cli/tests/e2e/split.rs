//! Each role in a process of its own. The suites in tests/deployment add replicas, load and faults.

use std::{collections::BTreeSet, sync::Arc};

use doorward_channel::browser::UserCredentials;
use doorward_proto::{
    METHODS,
    audit::v1::{AppendRequest, Bearer, QueryRequest},
    tokens::v1::{AddPersonRequest, CreatePersonalTokenRequest},
};
use nix::sys::signal::Signal;
use serde_json::json;
use tokio::sync::Semaphore;
use tonic::Code;

use crate::harness::{Browser, Client, PASSWORD, Site, Stack, eventually, split::CALLERS};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_call_crosses_every_role_in_one_trace_and_each_role_stops_cleanly() {
    let site = Site::on_postgres().await;
    let (mut stack, mut backends) = Stack::start_split(site, "").await;
    let trace_id = "4bf92f3577b34da6a3ce929d0e0e4736";
    let put = || stack.client.call_request("put_thing", json!({ "id": "1", "count": 1 }));
    let reply = Client::send(put().header("traceparent", format!("00-{trace_id}-00f067aa0ba902b7-01"))).await;
    assert_eq!(reply["result"]["structuredContent"], json!({ "ok": true }), "{reply}");
    assert!(stack.api.last().headers()["traceparent"].to_str().unwrap().contains(trace_id));
    assert_eq!(stack.site.calls().await[0]["trace_id"], trace_id);

    for role in ["tools", "tokens", "audit"] {
        assert!(backends.processes.get_mut(role).unwrap().stop(Signal::SIGTERM).await.success());
        let response = put().send().await.unwrap();
        assert!(response.status() == 503 && response.headers().contains_key("retry-after"), "{role}");
    }
    assert_eq!(stack.api.received().len(), 1);
    assert!(stack.server.stop(Signal::SIGTERM).await.success());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_edge_cannot_mint_tokens_and_an_audit_query_sees_only_what_its_actor_may() {
    let site = Site::on_postgres().await;
    let (stack, backends) = Stack::start_split(site, "").await;
    let site = &stack.site;
    site.ok(&["workspace", "add", "other"]).await;
    site.account("admin@example.com", &["--role", "admin"]).await;
    site.account("neighbour@example.com", &["--role", "admin", "--workspace", "other"]).await;
    site.account("operator@example.com", &["--operator", "--workspace", "other"]).await;
    site.account("viewer@example.com", &["--role", "viewer"]).await;
    stack.get("1").await;

    let mint = CreatePersonalTokenRequest { user: "editor@example.com".to_owned(), ..Default::default() };
    let refusal = backends.connect("edge", "tokens").personal_tokens().create_personal_token(mint).await;
    assert_eq!(refusal.unwrap_err().code(), Code::Unauthenticated, "only for a person who is signed in");
    let refusal =
        backends.connect("edge", "tokens").directory().add_person(AddPersonRequest::default()).await;
    assert_eq!(refusal.unwrap_err().code(), Code::Unauthenticated);
    let refusal = backends.connect("edge", "audit").audit().append(AppendRequest::default()).await;
    assert!(refusal.unwrap_err().message().contains("grpc.callers.edge.methods"));

    let query = async |cookie: &str, request: QueryRequest| {
        let credentials = UserCredentials { cookie: cookie.to_owned(), ..UserCredentials::default() };
        let mut audit = backends.connect("outsider", "audit").for_browser(&credentials).audit();
        let reply = audit.query(QueryRequest { tool: "get_thing".to_owned(), ..request }).await;
        reply.map(|reply| reply.into_inner().records.len()).map_err(|status| status.code())
    };
    let calls_seen = async |name: &str, workspace_id: &str| {
        let mut browser = Browser::new(&stack.server);
        browser.sign_in(&format!("{name}@example.com"), PASSWORD).await;
        let request = QueryRequest { workspace_id: workspace_id.to_owned(), ..Default::default() };
        query(&browser.cookies["doorward"], request).await
    };
    for (name, seen) in [("operator", 1), ("admin", 1), ("viewer", 0), ("neighbour", 0)] {
        assert_eq!(calls_seen(name, "").await, Ok(seen), "{name}");
    }
    let admins = site.token("admin@example.com", "mcp:read").await;
    for (token, seen) in
        [(stack.client.token.clone(), Ok(1)), (admins, Ok(0)), ("junk".into(), Err(Code::Unauthenticated))]
    {
        let bearer = Some(Bearer { token, resource: "/mcp".to_owned() });
        assert_eq!(query("", QueryRequest { bearer, ..Default::default() }).await, seen);
    }
    assert_eq!(calls_seen("neighbour", "default").await, Err(Code::PermissionDenied));
    assert_eq!(calls_seen("nobody", "").await, Err(Code::Unauthenticated));
}

#[test]
fn the_chart_grants_some_role_each_service() {
    let service = |name: &'static str| name.split('/').next().unwrap().rsplit('.').next().unwrap();
    let patterns = CALLERS.values().flat_map(|caller| caller.methods.values().flatten());
    let granted: BTreeSet<_> = patterns.map(|it| service(it)).collect();
    let missing: BTreeSet<_> =
        METHODS.keys().map(|it| service(it)).filter(|it| !granted.contains(it)).collect();
    assert!(missing.is_empty(), "add {missing:?} to `callers` in deploy/helm/doorward/values.yaml");
}

#[tokio::test]
async fn a_role_refuses_to_start_without_a_credential_or_on_a_database_of_its_own() {
    let site = Site::new().env("DOORWARD_GRPC__TOKENS", "http://127.0.0.1:0");
    for role in ["edge", "tokens", "tools", "audit"] {
        assert!(site.fails(1, &["serve", "--role", role]).await.contains("secrets.service_token"), "{role}");
    }
    let site = site.env("DOORWARD_SECRETS__SERVICE_TOKEN", "shared");
    assert!(site.fails(1, &["serve", "--role", "audit"]).await.contains("database.url"));
    assert!(site.fails(1, &["serve", "--role", "edge"]).await.contains("grpc.tools"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_token_revoked_while_one_replica_caches_it_stops_working_on_all() {
    let site = Site::on_postgres().await;
    let stack = Stack::start(site, "").await;
    let second = stack.site.serve().await;
    let clients = [stack.client.clone(), Client::new(&second.url, &stack.client.token)];
    for client in &clients {
        client.call("put_thing", json!({ "id": "1" })).await;
    }
    assert_eq!(stack.site.calls().await.len(), 2);
    stack.site.ok(&["token", "revoke", &stack.client.token]).await;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    for client in &clients {
        assert_eq!(client.request("tools/list", json!({})).send().await.unwrap().status(), 401);
    }
}

#[tokio::test]
async fn a_full_edge_sheds_calls_before_they_start_and_then_recovers() {
    let stack = Stack::start(Site::new().env("DOORWARD_SERVER__MAX_REQUESTS", "1"), "").await;
    let gate = Arc::new(Semaphore::new(0));
    let waiting = gate.clone();
    stack.api.reply_with("held", move || {
        let gate = waiting.clone();
        async move { _ = gate.acquire().await }
    });
    let overflow = async {
        eventually("the first call has reached the API", async || stack.api.received().pop()).await;
        let shed = stack.client.call_request("put_thing", json!({ "id": "1" })).send().await.unwrap();
        gate.close();
        shed
    };
    let (_, shed) = tokio::join!(stack.get("held"), overflow);
    assert!(shed.status() == 503 && shed.headers().contains_key("retry-after"));
    assert_eq!(stack.api.received().len(), 1);
    assert_eq!(stack.put("1").await["structuredContent"], json!({ "ok": true }));
}
