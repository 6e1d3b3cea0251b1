//! The provider's own access tokens at the MCP endpoint.

use jsonwebtoken::get_current_timestamp;
use serde_json::{Value, json};

use super::{
    PERSON, Setup, can_write, changed, get_thing, loses_access,
    profiles::{self, Profile},
    stand_in::SUBJECT,
    status,
};
use crate::{
    harness::{Client, Site, eventually},
    sign_in::provider::new_key,
};

const ENABLED: &str =
    "access_tokens = { enabled = true, scopes = { write = 'mcp:write' }, audiences = { '/mcp' = 'api' } }\n";

async fn start(site: Site, profile: Profile, before: &str) -> Setup {
    let block = profile.documented_block().replace("allow = { ", "allow = { workloads = ['nightly'], ");
    Setup::with_config(site, profile, &format!("{before}\n{block}{ENABLED}default_role = 'editor'")).await
}

impl Setup {
    fn bearer(&self, kind: &str, claims: &Value) -> Client {
        self.client(&self.provider.state().sign(kind, claims))
    }

    /// As RFC 9068 has it.
    fn standard_bearer(&self, changes: Value) -> Client {
        let usual =
            json!({ "aud": self.server.url, "client_id": "agent", "email": PERSON, "groups": ["staff"] });
        self.bearer("at+jwt", &changed(&usual, &changes))
    }
}

/// The claims of a person's access token, and of a workload's. `CLIENT` stands for the workload's client id.
fn shapes() -> [(Profile, Value, Value); 5] {
    [
        (
            profiles::entra(),
            json!({ "azp": "agent", "azpacr": "0", "oid": "object-1", "scp": "write" }),
            json!({ "azp": "CLIENT", "azpacr": "1", "oid": "object-CLIENT", "sub": "object-CLIENT", "roles": ["write"] }),
        ),
        (
            profiles::okta(),
            json!({ "cid": "agent", "sub": PERSON, "uid": SUBJECT, "scp": ["write"] }),
            json!({ "cid": "CLIENT", "sub": "CLIENT", "scp": ["write"] }),
        ),
        (
            profiles::auth0(),
            json!({ "azp": "agent", "scope": "openid write" }),
            json!({ "azp": "CLIENT", "sub": "CLIENT@clients", "gty": "client-credentials", "scope": "write" }),
        ),
        (
            profiles::keycloak(),
            json!({ "typ": "Bearer", "azp": "agent", "sid": "session", "nonce": "n", "scope": "write" }),
            json!({ "typ": "Bearer", "azp": "CLIENT", "sub": "id-CLIENT", "preferred_username": "service-account-CLIENT", "scope": "write" }),
        ),
        (
            profiles::cognito(),
            json!({ "token_use": "access", "client_id": "agent", "scope": "write" }),
            json!({ "token_use": "access", "client_id": "CLIENT", "sub": "CLIENT", "scope": "write" }),
        ),
    ]
}

#[tokio::test]
async fn each_providers_people_and_named_workloads_get_in_and_its_id_tokens_do_not() {
    for (profile, person, workload) in shapes() {
        let (name, id_token) = (profile.heading, profile.id_token.clone());
        let setup = start(Site::new(), profile, "").await;
        let bearer = |claims: &Value| setup.bearer("JWT", &changed(claims, &json!({ "aud": "api" })));
        // Whatever else would admit a person does not admit a workload.
        let workload = |client| {
            let own = serde_json::from_str(&workload.to_string().replace("CLIENT", client)).unwrap();
            bearer(&changed(&changed(&id_token, &json!({ "typ": null, "token_use": null })), &own))
        };
        setup.sign_in().await.assert(200, PERSON);
        assert!(can_write(&bearer(&person)).await, "{name}");
        assert_eq!(setup.site.list(&["user", "list"]).await.len(), 1, "{name}");

        assert!(can_write(&workload("nightly")).await, "{name}");
        assert_eq!(status(&workload("another")).await, 401, "{name}");
        for marks in
            [json!({}), json!({ "nonce": "n", "azp": "agent" }), json!({ "at_hash": "h", "scope": "write" })]
        {
            assert_eq!(status(&bearer(&changed(&id_token, &marks))).await, 401, "{name} {marks}");
        }
    }
}

#[tokio::test]
async fn they_are_refused_until_a_provider_turns_them_on() {
    let setup = Setup::start(Site::new(), profiles::okta(), "id_jag = true").await;
    assert_eq!(status(&setup.standard_bearer(json!({}))).await, 401);
    assert_eq!(setup.provider.state().key_fetches, 0);
}

#[tokio::test]
async fn a_token_must_be_in_force_for_this_endpoint_and_someone_who_may_enter() {
    let setup = start(Site::new(), profiles::okta(), "[endpoints.desk]\nsources = ['test']").await;
    let now = get_current_timestamp();
    for changes in [
        json!({ "aud": "doorward" }),
        json!({ "aud": setup.issuer() }),
        json!({ "aud": format!("{}/desk", setup.server.url) }),
        json!({ "aud": null }),
        json!({ "iss": "https://id.example.com" }),
        json!({ "exp": now - 1 }),
        json!({ "nbf": now + 3_600 }),
        json!({ "iat": now - 2 * 86_400 }),
        json!({ "cnf": { "jkt": "thumbprint" } }),
        json!({ "groups": ["guests"] }),
        json!({ "email": null }),
    ] {
        assert_eq!(status(&setup.standard_bearer(changes.clone())).await, 401, "{changes}");
    }
    assert!(setup.site.list(&["user", "list"]).await.is_empty());

    let for_main = setup.standard_bearer(json!({ "aud": "api" }));
    let at_desk = Client::new(&format!("{}/desk", setup.server.url), &for_main.token);
    assert_eq!((status(&for_main).await, status(&at_desk).await), (200, 401));
}

on_each_database!(a_token_reads_unless_its_scopes_are_mapped_and_ends_with_its_owner);
async fn a_token_reads_unless_its_scopes_are_mapped_and_ends_with_its_owner(site: Site) {
    let setup = start(site, profiles::okta(), "").await;
    let reader = setup.standard_bearer(json!({ "scope": "mcp:write", "roles": ["write"] }));
    assert!(!can_write(&reader).await && get_thing(&reader).await["isError"] != true);
    let call = setup.event("tool.call").await;
    assert_eq!((&call["email"], &call["client_id"]), (&json!(PERSON), &json!("okta:agent")));

    let workload = setup.standard_bearer(json!({ "sub": "nightly", "client_id": "nightly", "email": null }));
    for (client, name) in [(reader, PERSON), (workload, "nightly")] {
        assert_eq!(status(&client).await, 200);
        setup.site.ok(&["user", "disable", name]).await;
        loses_access(&client).await;
    }
}

#[tokio::test]
async fn a_token_is_never_passed_to_an_api() {
    let setup = start(Site::new(), profiles::okta(), "auth = { kind = 'passthrough' }").await;
    assert_eq!(get_thing(&setup.standard_bearer(json!({}))).await["isError"], true);
    assert!(setup.api.received().is_empty());
}

#[tokio::test]
async fn an_outage_is_a_503_and_made_up_tokens_do_not_each_cause_a_fetch() {
    let setup = start(Site::new(), profiles::okta(), "").await;
    let client = setup.standard_bearer(json!({}));
    setup.provider.state().is_down = true;
    assert_eq!(status(&client).await, 503);
    setup.provider.state().is_down = false;
    eventually("the keys are fetched", async || (status(&client).await == 200).then_some(())).await;

    setup.provider.state().key = new_key();
    assert_eq!(status(&setup.standard_bearer(json!({}))).await, 200);
    let (started, fetches) = (std::time::Instant::now(), setup.provider.state().key_fetches);
    for _ in 0..20 {
        let key = std::mem::replace(&mut setup.provider.state().key, new_key());
        let forged = setup.standard_bearer(json!({}));
        setup.provider.state().key = key;
        assert_eq!(status(&forged).await, 401);
    }
    assert!(u64::from(setup.provider.state().key_fetches - fetches) <= 1 + started.elapsed().as_secs() / 5);

    setup.provider.state().is_down = true;
    assert_eq!(status(&setup.standard_bearer(json!({ "jti": "new" }))).await, 200);
}
