//! Fails each storage step in turn. With no grace period, anything that was left half done would show in the retry.

use sea_orm::{ConnectionTrait, DbBackend};
use serde_json::json;

use super::deployment::*;
use crate::harness::Site;

const STRICT: &str = "[oauth]\nrefresh_grace = 0";

/// `step` is a verb and a table. `COMMIT` lets a write through and fails its transaction's commit.
async fn failing<T>(deployment: &Deployment, step: &str, work: impl Future<Output = T>) -> T {
    let (verb, table) = step.split_once(' ').unwrap();
    let is_postgres = deployment.site.database().await.get_database_backend() == DbBackend::Postgres;
    let function =
        "CREATE FUNCTION fault() RETURNS trigger AS 'BEGIN RAISE ''injected''; END' LANGUAGE plpgsql";
    let on_postgres = |trigger: String| {
        (
            format!("{function}; {trigger} FOR EACH ROW EXECUTE FUNCTION fault()"),
            "DROP FUNCTION fault CASCADE".into(),
        )
    };
    let (inject, mend) = match (verb, is_postgres) {
        ("SELECT", _) => {
            (format!("ALTER TABLE {table} RENAME TO away"), format!("ALTER TABLE away RENAME TO {table}"))
        }
        ("COMMIT", true) => on_postgres(format!(
            "CREATE CONSTRAINT TRIGGER fault AFTER INSERT OR UPDATE ON {table} INITIALLY DEFERRED"
        )),
        (_, true) => on_postgres(format!("CREATE TRIGGER fault BEFORE {verb} ON {table}")),
        ("COMMIT", false) => (
            format!(
                "CREATE TABLE orphans (id TEXT REFERENCES people DEFERRABLE INITIALLY DEFERRED); \
                 CREATE TRIGGER fault AFTER UPDATE ON {table} BEGIN INSERT INTO orphans VALUES ('nobody'); END; \
                 CREATE TRIGGER fault2 AFTER INSERT ON {table} BEGIN INSERT INTO orphans VALUES ('nobody'); END"
            ),
            "DROP TRIGGER fault; DROP TRIGGER fault2; DROP TABLE orphans".into(),
        ),
        (_, false) => (
            format!(
                "CREATE TRIGGER fault BEFORE {verb} ON {table} BEGIN SELECT RAISE(ABORT, 'injected'); END"
            ),
            "DROP TRIGGER fault".into(),
        ),
    };
    deployment.execute(&inject).await;
    let outcome = work.await;
    deployment.execute(&mend).await;
    outcome
}

#[track_caller]
fn assert_asks_to_retry(reply: &Reply, step: &str) {
    assert!(reply.status == 503 && reply.headers.contains_key("retry-after"), "{step}: {reply:?}");
}

on_each_database!(a_failed_redemption_leaves_the_code_unspent_and_no_grant);
async fn a_failed_redemption_leaves_the_code_unspent_and_no_grant(site: Site) {
    let deployment = Deployment::start(site, STRICT).await;
    let oauth = &deployment.oauth;
    let client = oauth.client(CALLBACK).await;
    let steps = [
        "INSERT signing_keys",
        "SELECT oauth_clients",
        "SELECT oauth_codes",
        "SELECT revocation_counter",
        "UPDATE oauth_codes",
        "SELECT memberships",
        "INSERT oauth_grants",
        "INSERT event_outbox",
        "COMMIT oauth_codes",
    ];
    for (grants, step) in (0..).zip(steps) {
        let code = deployment.code(&client, &[]).await;
        assert_asks_to_retry(&failing(&deployment, step, oauth.redeem(&client, &code, &[])).await, step);
        assert_eq!(deployment.count("oauth_grants").await, grants, "{step}");
        assert!(oauth.works(&oauth.redeem(&client, &code, &[]).await).await, "{step}");
    }
}

on_each_database!(a_failed_refresh_leaves_the_token_unspent);
async fn a_failed_refresh_leaves_the_token_unspent(site: Site) {
    let deployment = Deployment::start(site, STRICT).await;
    let oauth = &deployment.oauth;
    let (client, mut tokens) = deployment.connect().await;
    for step in ["SELECT oauth_grants", "SELECT memberships", "UPDATE oauth_grants", "COMMIT oauth_grants"] {
        assert_asks_to_retry(&failing(&deployment, step, oauth.refresh(&client, &tokens, &[])).await, step);
        tokens = oauth.refresh(&client, &tokens, &[]).await;
    }
    // Noting its first use is bookkeeping, which must not fail a request.
    assert!(failing(&deployment, "UPDATE oauth_grants", oauth.works(&tokens)).await);
}

on_each_database!(a_failed_revocation_leaves_the_grant_whole_and_can_be_repeated);
async fn a_failed_revocation_leaves_the_grant_whole_and_can_be_repeated(site: Site) {
    let deployment = Deployment::start(site, STRICT).await;
    let oauth = &deployment.oauth;
    let (client, tokens) = deployment.connect().await;
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
    let initialize = oauth.request(reqwest::Method::POST, "/mcp").bearer_auth(tokens.text("access_token"));
    Reply::to(initialize.json(&json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})))
        .await;

    let fields = [("client_id", client.as_str()), ("token", tokens.text("refresh_token"))];
    let left = async || (deployment.count("oauth_grants").await, deployment.count("sessions").await);
    for step in [
        "SELECT oauth_grants",
        "INSERT event_outbox",
        "DELETE sessions",
        "DELETE oauth_grants",
        "UPDATE revocation_counter",
        "INSERT revocations",
        "COMMIT revocation_counter",
    ] {
        assert_asks_to_retry(&failing(&deployment, step, oauth.post("revoke", &fields)).await, step);
        assert_eq!(left().await, (1, 1), "{step}");
    }
    assert_eq!(oauth.post("revoke", &fields).await.status, 200);
    assert_eq!(left().await, (0, 0));
    assert_eq!(oauth.refusal(&tokens).await["reason"], "revoked");
}

on_each_database!(a_failed_registration_neither_adds_a_client_nor_pushes_one_out);
async fn a_failed_registration_neither_adds_a_client_nor_pushes_one_out(site: Site) {
    let deployment = Deployment::start(site, "[oauth.registration]\nmax_unused = 1").await;
    let oauth = &deployment.oauth;
    let earlier = format!("oauth_clients WHERE id = '{}'", oauth.client(CALLBACK).await);
    let left = async || (deployment.count("oauth_clients").await, deployment.count(&earlier).await);
    for step in ["DELETE oauth_clients", "INSERT oauth_clients", "COMMIT oauth_clients"] {
        let register = oauth.register(json!({"redirect_uris": [CALLBACK]}));
        assert_asks_to_retry(&failing(&deployment, step, register).await, step);
        assert_eq!(left().await, (1, 1), "{step}");
    }
    oauth.client(CALLBACK).await;
    assert_eq!(left().await, (1, 0));
}

on_each_database!(a_machine_gets_no_token_unless_its_grant_is_stored_and_audited);
async fn a_machine_gets_no_token_unless_its_grant_is_stored_and_audited(site: Site) {
    let deployment = Deployment::start(site, "").await;
    let (id, secret) = deployment.add_client(&[]).await;
    let fields = [("grant_type", "client_credentials"), ("client_id", &id), ("client_secret", &secret)];
    let ask = || deployment.oauth.post("token", &fields);
    for step in [
        "INSERT signing_keys",
        "SELECT oauth_clients",
        "SELECT workspaces",
        "SELECT revocation_counter",
        "INSERT oauth_grants",
        "INSERT event_outbox",
        "COMMIT oauth_grants",
    ] {
        assert_asks_to_retry(&failing(&deployment, step, ask()).await, step);
        assert_eq!(deployment.count("oauth_grants").await, 0, "{step}");
    }
    let tokens = ask().await;
    assert_asks_to_retry(&failing(&deployment, "UPDATE oauth_grants", ask()).await, "renewal");
    assert!(deployment.oauth.works(&tokens).await);
}

on_each_database!(a_token_works_though_its_use_cannot_be_recorded);
async fn a_token_works_though_its_use_cannot_be_recorded(site: Site) {
    let deployment = Deployment::start(site, "").await;
    let (_, tokens) = deployment.connect().await;
    assert!(failing(&deployment, "UPDATE oauth_grants", deployment.oauth.works(&tokens)).await);
}
