//! OpenID Connect providers.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use sea_orm::{ConnectionTrait, Statement};
use serde_json::{Value, json};

use super::{
    EDITOR, people,
    provider::{self, Provider},
    refusal, serve, status,
};
use crate::harness::{Api, Browser, Client, PASSWORD, Page, Process, Site, eventually};

const ANYONE: &str = "allow.anyone = true";

fn table(issuer: &str, rules: &str) -> String {
    format!(
        "[sign_in.oidc.corp]\nissuer = '{issuer}'\nclient_id = 'doorward'\nclient_secret = 's:cret'\n{rules}"
    )
}

async fn start(site: &Site, rules: &str) -> (Provider, Process) {
    let provider = provider::start(json!({ "email": EDITOR })).await;
    let url = provider.lock().unwrap().url.clone();
    (provider, serve(site, &table(&url, rules)).await)
}

/// The page on which someone with these claims ends up.
async fn enter(provider: &Provider, server: &Process, claims: Value) -> Page {
    let mut all = json!({ "email": EDITOR });
    all.as_object_mut().unwrap().extend(claims.as_object().unwrap().clone());
    provider.lock().unwrap().claims = all;
    Browser::new(server).open("/sign-in/oidc/corp").await
}

#[tokio::test]
async fn a_provider_needs_a_sound_rule_for_who_may_enter() {
    let site = Site::new();
    let entra = "https://login.example/organizations/v2.0";
    for (issuer, rules, expected) in [
        ("https://id.example", "", "sign_in.oidc.corp.allow: say who may enter"),
        ("https://id.example", "allow = { domains = [], anyone = false }", "say who may enter"),
        ("https://id.example", "allow.anyone = true\nauthorize_params.nonce = 'x'", "sets `nonce` itself"),
        ("http://id.example", ANYONE, "expected an https URL"),
        (entra, ANYONE, "list those that may enter"),
        (entra, "tenants = ['*']\nallow.groups = ['staff']", "anyone can make up groups"),
    ] {
        let said = refusal(&site, &table(issuer, rules)).await;
        assert!(said.contains(expected), "{said}");
    }
}

#[tokio::test]
async fn only_a_verified_domain_or_a_group_lets_someone_in() {
    let site = Site::new();
    let (provider, server) = start(&site, "allow = { domains = ['Example.com'], groups = ['staff'] }").await;
    for (claims, status) in [
        (json!({}), 403),
        (json!({ "email_verified": false }), 403),
        (json!({ "email_verified": false, "groups": ["staff"] }), 200),
        (json!({ "email_verified": true, "email": "editor@notexample.com" }), 403),
        (json!({ "email_verified": true, "email": "editor@example.com.other.example" }), 403),
        (json!({ "groups": ["staffing"] }), 403),
        (json!({ "email_verified": true }), 200),
        (json!({ "email_verified": "true" }), 200),
        (json!({ "groups": "staff" }), 200),
    ] {
        assert_eq!(enter(&provider, &server, claims.clone()).await.status, status, "{claims}");
    }
}

#[tokio::test]
async fn an_id_token_must_be_this_providers_answer_to_this_request() {
    let site = Site::new();
    let (provider, server) = start(&site, ANYONE).await;
    for claims in [
        json!({ "iss": "https://other.example" }),
        json!({ "aud": "another" }),
        json!({ "aud": ["doorward", "another"], "azp": "another" }),
        json!({ "nonce": "another" }),
        json!({ "exp": 1 }),
        json!({ "sub": "" }),
    ] {
        enter(&provider, &server, claims).await.assert(503, "Signing in is not working");
    }
    let key = provider::new_key();
    provider.lock().unwrap().keys.0 = key.clone();
    assert_eq!(enter(&provider, &server, json!({})).await.status, 503);
    assert!(people(&site).await.is_empty());

    provider.lock().unwrap().keys.1 = key;
    enter(&provider, &server, json!({})).await.assert(200, EDITOR);
}

on_each_database!(an_answer_works_once_and_only_in_the_browser_that_asked);
async fn an_answer_works_once_and_only_in_the_browser_that_asked(site: Site) {
    let (provider, server) = start(&site, "allow.anyone = true\nauthorize_params.audience = 'api'").await;
    let mut browser = Browser::new(&server);
    let mut answer = async || {
        let to_provider = browser.get("/").await.location();
        (browser.get(to_provider.as_str()).await.location().to_string(), browser.clone())
    };
    let (url, mut asker) = answer().await;
    asker.get(&format!("{url}&iss=https://other.example")).await.assert(503, "not working");
    let (url, mut asker) = answer().await;
    asker.get(&url.replace("/corp/", "/other/")).await.assert(400, "has expired");
    let (url, mut asker) = answer().await;
    asker.get(&format!("{url}&error=access_denied")).await.assert(403, "You were not signed in");

    let (url, mut asker) = answer().await;
    Browser::new(&server).get(&url).await.assert(400, "has expired");
    asker.clone().open(&url).await.assert(200, EDITOR);
    asker.get(&url).await.assert(400, "has expired");
    assert_eq!(provider.lock().unwrap().asked["audience"], "api");
}

#[tokio::test]
async fn people_are_told_apart_by_issuer_and_subject_and_not_by_email() {
    let site = Site::new();
    let (provider, server) = start(&site, "allow.anyone = true\n[sign_in]\npasswords = true").await;
    site.account(EDITOR, &["--operator"]).await;
    assert!(!enter(&provider, &server, json!({})).await.html.contains("Operator"));
    enter(&provider, &server, json!({ "sub": "2" })).await.assert(200, EDITOR);
    enter(&provider, &server, json!({ "email": "renamed@example.com" })).await.assert(200, "renamed@");
    assert_eq!(people(&site).await.len(), 3);
    assert_eq!(Browser::new(&server).sign_in(EDITOR, PASSWORD).await.status, 303);

    site.ok(&["user", "disable", "renamed@example.com"]).await;
    enter(&provider, &server, json!({})).await.assert(403, "no access");
}

#[tokio::test]
async fn claims_decide_workspaces_roles_and_operators_at_each_sign_in() {
    let site = Site::new();
    let rules = "allow.anyone = true\nworkspaces_claim = 'https://example.com/orgs'\nrole_claim = 'realm.roles'\n\
                 operator_group = 'ops'\nmemberships = [{ group = 'leads', workspace = 'beta', role = 'admin' }]";
    let (provider, server) = start(&site, rules).await;
    let claims = json!({
        "https://example.com/orgs": ["acme", "beta"], "realm": { "roles": ["other", "Editor"] }, "groups": ["leads", "ops"],
    });
    enter(&provider, &server, claims).await.assert(200, "Operator");
    assert_eq!(people(&site).await, ["editor@example.com acme:editor beta:admin"]);

    let page = enter(&provider, &server, json!({ "https://example.com/orgs": "beta" })).await;
    assert!(!page.html.contains("Operator"));
    assert_eq!(people(&site).await, ["editor@example.com beta:viewer"]);
}

#[tokio::test]
async fn entras_shared_issuer_admits_the_listed_tenants_under_their_own_issuers() {
    let site = Site::new();
    let provider = provider::start(json!({})).await;
    let url = provider.lock().unwrap().url.clone();
    provider.lock().unwrap().issuer = format!("{url}/{{tenantid}}/v2.0");
    let rules = "tenants = ['one', 'two']\nallow.domains = ['example.com']\nworkspaces_claim = 'tid'";
    let server = serve(&site, &table(&format!("{url}/organizations/v2.0"), rules)).await;
    for (tenant, issuer, status) in
        [("one", "one", 200), ("two", "two", 200), ("three", "three", 403), ("one", "three", 503)]
    {
        let claims = json!({ "tid": tenant, "iss": format!("{url}/{issuer}/v2.0"), "xms_edov": true });
        assert_eq!(enter(&provider, &server, claims).await.status, status, "{tenant} {issuer}");
    }
    let mut people = people(&site).await;
    people.sort();
    assert_eq!(people, ["editor@example.com one:editor", "editor@example.com two:editor"]);
}

on_each_database!(replicas_take_turns_to_recheck_and_end_access_that_the_provider_has_ended);
async fn replicas_take_turns_to_recheck_and_end_access_that_the_provider_has_ended(site: Site) {
    let (provider, server) =
        start(&site, "allow.groups = ['staff']\n[sign_in]\nrecheck_interval = '50ms'").await;
    let _other = site.serve().await;
    let withdrawals: [fn(&mut provider::Script); 2] =
        [|script| script.claims["groups"] = json!([]), |script| script.removed = true];
    for withdraw in withdrawals {
        enter(&provider, &server, json!({ "groups": ["staff"] })).await.assert(200, EDITOR);
        let client = Client::new(&server.url, &site.token(EDITOR, "mcp:read").await);
        let enough = provider.lock().unwrap().refreshes + 10;
        eventually("ten rechecks", async || (provider.lock().unwrap().refreshes >= enough).then_some(()))
            .await;
        assert_eq!(status(&client).await, 200);

        let db = site.database().await;
        let stored =
            Statement::from_string(db.get_database_backend(), "SELECT sealed_tokens FROM provider_logins");
        let stored: Vec<u8> = db.query_one_raw(stored).await.unwrap().unwrap().try_get_by_index(0).unwrap();
        assert!(!String::from_utf8_lossy(&stored).contains("refresh-"));

        withdraw(&mut provider.lock().unwrap());
        eventually("the token is refused", async || (status(&client).await == 401).then_some(())).await;
    }
}

#[tokio::test]
async fn refusals_are_audited_with_their_reason() {
    let site = Site::new();
    let (provider, server) = start(&site, "allow.groups = ['staff']").await;
    assert_eq!(enter(&provider, &server, json!({})).await.status, 403);
    assert_eq!(enter(&provider, &server, json!({ "groups": "staff" })).await.status, 200);
    site.ok(&["user", "disable", EDITOR]).await;
    assert_eq!(enter(&provider, &server, json!({ "groups": "staff" })).await.status, 403);

    let refusals = eventually("both are audited", async || {
        let mut rows = site.list(&["audit", "list"]).await;
        rows.retain(|row| row["event"] == "user.sign_in_refused");
        (rows.len() == 2).then_some(rows)
    })
    .await;
    assert!(refusals[0]["email"] == EDITOR && refusals[0].to_string().contains("disabled"), "{refusals:?}");
    assert!(refusals[1].to_string().contains("no allowed group"), "{refusals:?}");
}

#[tokio::test]
async fn a_visitor_cannot_fill_the_database_with_long_requests() {
    let site = Site::new();
    let (_provider, server) = start(&site, ANYONE).await;
    let long = format!("/sign-in/oidc/corp?next={}", BASE64_URL_SAFE_NO_PAD.encode("/long".repeat(1_000)));
    let mut browser = Browser::new(&server);
    for _ in 0..50 {
        assert_eq!(browser.get(&long).await.status, 303);
    }
    assert_eq!(browser.get(&long).await.status, 429);
    browser.open("/sign-in/oidc/corp").await.assert(200, EDITOR);
}

#[tokio::test]
async fn groups_and_claims_reach_the_rules_and_the_api() {
    let (api, site) = (Api::start().await, Site::new());
    let provider = provider::start(json!({})).await;
    let corp = table(&provider.lock().unwrap().url, "allow.anyone = true\nclaims.region = 'home.region'");
    let rule = "[[rules]]\nallow = \"'support' in caller.groups\"";
    site.configure(&api.url, &format!("headers.X-Region = 'caller.claims.region'\n{rule}\n{corp}"));
    let server = site.serve().await;
    enter(&provider, &server, json!({ "groups": ["support"], "home": { "region": "eu" } })).await;
    let client = Client::new(&server.url, &site.token(EDITOR, "mcp:read").await);
    client.call("get_thing", json!({ "id": "1" })).await;
    assert_eq!(api.last().headers()["x-region"], "eu");

    enter(&provider, &server, json!({ "groups": ["sales"] })).await;
    eventually("the tool is hidden", async || client.tool_names().await.is_empty().then_some(())).await;
}

#[tokio::test]
async fn doctor_asks_each_provider_for_its_metadata() {
    let (api, site) = (Api::start().await, Site::new());
    let url = provider::start(json!({})).await.lock().unwrap().url.clone();
    site.configure(&api.url, &table(&url, ANYONE));
    assert!(site.ok(&["doctor"]).await.contains("ok    sign_in.oidc.corp"));

    site.configure(&api.url, &table(&api.url, ANYONE));
    assert!(
        String::from_utf8(site.run(&["doctor"]).await.stdout).unwrap().contains("FAIL  sign_in.oidc.corp")
    );
}
