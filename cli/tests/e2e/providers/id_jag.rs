//! Enterprise-managed authorization.

use doorward_fuzz::{Tally, cases};
use jsonwebtoken::get_current_timestamp;
use serde_json::{Value, json};

use super::{PERSON, RECHECK_OFTEN, Setup, can_write, get_thing, loses_access, profiles, status};
use crate::{
    harness::{Client, Site},
    oauth::deployment::{CALLBACK, Endpoints, Fields, Reply},
    sign_in::provider::new_key,
};

const GRANT_TYPE: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const TYPE: &str = "oauth-id-jag+jwt";
const CLIENT: &str = "assistant";

async fn start(site: Site, more: &str) -> Setup {
    let setup = Setup::start(site, profiles::okta(), &format!("id_jag = true\n{more}")).await;
    setup.site.ok(&["client", "add", "Assistant", "--id", CLIENT, "--redirect-uri", CALLBACK]).await;
    setup
}

impl Setup {
    fn id_jag_claims(&self, changes: Value) -> Value {
        let mut claims = json!({
            "aud": self.issuer(), "resource": self.server.url, "client_id": CLIENT, "jti": "1",
            "scope": "mcp:read mcp:write", "email": PERSON, "groups": ["staff"],
        });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        claims
    }

    fn id_jag(&self, changes: Value) -> String {
        self.provider.state().sign(TYPE, &self.id_jag_claims(changes))
    }

    async fn redeem_as(&self, client: &str, assertion: &str, more: Fields<'_>) -> Reply {
        let fields =
            [&[("grant_type", GRANT_TYPE), ("client_id", client), ("assertion", assertion)], more].concat();
        Endpoints::at(&self.server.url).post("token", &fields).await
    }

    async fn redeem(&self, assertion: &str) -> Reply {
        self.redeem_as(CLIENT, assertion, &[]).await
    }

    async fn connect(&self, changes: Value) -> Client {
        self.client(self.redeem(&self.id_jag(changes)).await.text("access_token"))
    }
}

#[tokio::test]
async fn it_is_off_and_not_advertised_until_a_provider_turns_it_on() {
    let path = "/.well-known/oauth-authorization-server";
    let off = Setup::start(Site::new(), profiles::okta(), "").await;
    assert!(!Endpoints::at(&off.server.url).get(path).await.body.to_string().contains("grant-"));
    off.redeem(&off.id_jag(json!({}))).await.assert_error(400, "unsupported_grant_type");

    let on = start(Site::new(), "").await;
    let metadata = Endpoints::at(&on.server.url).get(path).await.body;
    assert_eq!(metadata["grant_types_supported"][3], GRANT_TYPE);
    assert_eq!(
        metadata["authorization_grant_profiles_supported"],
        json!(["urn:ietf:params:oauth:grant-profile:id-jag"])
    );
}

on_each_database!(an_id_jag_connects_a_person_with_no_page_and_can_be_revoked);
async fn an_id_jag_connects_a_person_with_no_page_and_can_be_revoked(site: Site) {
    let setup = start(site, "").await;
    let assertion = setup.id_jag(json!({}));
    let replies = futures_util::future::join_all((0..8).map(|_| setup.redeem(&assertion))).await;
    for reply in &replies {
        assert_eq!((reply.text("scope"), reply.text("resource")), ("mcp:read mcp:write", &*setup.server.url));
        assert!(reply.body.get("refresh_token").is_none());
    }
    let client = setup.client(replies[0].text("access_token"));
    get_thing(&client).await;
    let call = setup.event("tool.call").await;
    assert_eq!((&call["email"], &call["client_id"]), (&json!(PERSON), &json!(CLIENT)));
    setup.event("grant.created").await;
    assert_eq!(setup.events("grant.created").await.len(), 1);

    // The same person as at the browser.
    setup.sign_in().await.assert(200, PERSON);
    assert_eq!(setup.memberships().await, ["default:editor"]);

    let connections = setup.site.list(&["connection", "list"]).await;
    setup.site.ok(&["connection", "disconnect", connections[0]["id"].as_str().unwrap()]).await;
    loses_access(&client).await;
    let client = setup.connect(json!({})).await;
    setup.site.ok(&["user", "disable", PERSON]).await;
    loses_access(&client).await;
    setup.redeem(&setup.id_jag(json!({}))).await.assert_error(400, "invalid_grant");
}

#[tokio::test]
async fn an_assertion_must_be_this_providers_for_this_server_client_and_time() {
    let setup = start(Site::new(), "").await;
    let now = get_current_timestamp();
    for changes in [
        json!({ "iss": "https://id.example.com" }),
        json!({ "aud": setup.server.url }),
        json!({ "aud": [setup.issuer(), "https://id.example.com"] }),
        json!({ "aud": null }),
        json!({ "client_id": "another" }),
        json!({ "client_id": null }),
        json!({ "exp": now - 1 }),
        json!({ "exp": null }),
        json!({ "nbf": now + 3_600 }),
        json!({ "iat": now + 3_600 }),
        json!({ "iat": null }),
        json!({ "jti": null }),
        json!({ "sub": null }),
        json!({ "cnf": { "jkt": "thumbprint" } }),
        json!({ "groups": ["guests"] }),
        json!({ "groups": null }),
    ] {
        let reply = setup.redeem(&setup.id_jag(changes.clone())).await;
        assert_eq!(reply.body["error"], "invalid_grant", "{changes}");
    }
    let untyped = setup.provider.state().sign("JWT", &setup.id_jag_claims(json!({})));
    let forged = {
        let key = std::mem::replace(&mut setup.provider.state().key, new_key());
        let forged = setup.id_jag(json!({}));
        setup.provider.state().key = key;
        forged
    };
    for assertion in [&untyped, &forged, "junk"] {
        setup.redeem(assertion).await.assert_error(400, "invalid_grant");
    }
    assert!(setup.site.list(&["user", "list"]).await.is_empty());
    assert!(setup.event("user.sign_in_refused").await.to_string().contains(PERSON));
    assert_eq!(status(&setup.client(&setup.id_jag(json!({ "aud": setup.server.url })))).await, 401);
}

#[tokio::test]
async fn a_token_has_at_most_the_scope_and_resource_of_its_assertion() {
    let setup = start(Site::new(), "[endpoints.desk]\nsources = ['test']").await;
    for (approved, asked, granted) in [
        (json!("mcp:read"), "mcp:read mcp:write", "mcp:read"),
        (json!("mcp:write other"), "mcp:read", "mcp:read"),
        (json!(null), "", "mcp:read"),
    ] {
        let reply =
            setup.redeem_as(CLIENT, &setup.id_jag(json!({ "scope": approved })), &[("scope", asked)]).await;
        assert_eq!(reply.text("scope"), granted);
    }
    setup.redeem(&setup.id_jag(json!({ "scope": "other" }))).await.assert_error(400, "invalid_scope");
    assert!(can_write(&setup.connect(json!({})).await).await);

    let desk = format!("{}/desk", setup.server.url);
    setup
        .redeem_as(CLIENT, &setup.id_jag(json!({})), &[("resource", &desk)])
        .await
        .assert_error(400, "invalid_target");
    let elsewhere = setup.id_jag(json!({ "resource": "https://api.example.com/mcp" }));
    setup.redeem(&elsewhere).await.assert_error(400, "invalid_target");
    let for_desk = setup.connect(json!({ "resource": ["https://api.example.com/mcp", desk] })).await;
    assert_eq!((status(&for_desk).await, status(&Client::new(&desk, &for_desk.token)).await), (401, 200));
}

#[tokio::test]
async fn the_client_is_one_that_was_added_or_that_has_a_document() {
    let setup = start(Site::new(), "[oauth.metadata_documents]\nallowed_hosts = ['app.example.com']").await;
    let redeem = async |client: &str| {
        setup.redeem_as(client, &setup.id_jag(json!({ "client_id": client })), &[]).await
    };
    redeem(&Endpoints::at(&setup.server.url).client(CALLBACK).await)
        .await
        .assert_error(400, "unauthorized_client");
    setup
        .site
        .ok(&["client", "add", "Secret", "--id", "secret", "--redirect-uri", CALLBACK, "--confidential"])
        .await;
    redeem("secret").await.assert_error(401, "invalid_client");

    let id = "https://app.example.com/client";
    let document = json!({ "client_id": id, "client_name": "Published", "redirect_uris": [CALLBACK] });
    setup.provider.state().documents.insert("/client".to_owned(), document);
    assert_eq!(redeem(id).await.status, 200);
}

#[tokio::test]
async fn a_sparse_or_old_assertion_undoes_nothing_that_the_provider_has_said() {
    let setup =
        start(Site::new(), &format!("memberships = [{{ group = 'staff', role = 'admin' }}]{RECHECK_OFTEN}"))
            .await;
    let before = setup.id_jag(json!({ "iat": get_current_timestamp() - 5 }));
    let personal = setup.enter().await;
    assert!(can_write(&setup.connect(json!({ "groups": null, "email": null })).await).await);
    assert_eq!(setup.memberships().await, ["default:admin"]);

    setup.provider.state().refresh_error = Some((400, "invalid_grant"));
    loses_access(&personal).await;
    setup.redeem(&before).await.assert_error(400, "invalid_grant");
    assert_eq!(status(&personal).await, 401);
}

#[tokio::test]
async fn tenants_of_one_issuer_do_not_share_people() {
    let setup = start(Site::new(), "").await;
    for tenant in ["one", "two", "one", "two"] {
        setup.connect(json!({ "email": format!("editor@{tenant}.example"), "tenant": tenant })).await;
    }
    assert_eq!(setup.site.list(&["user", "list"]).await.len(), 2);
}

on_each_database!(any_signed_claims_get_a_token_or_a_proper_error);
async fn any_signed_claims_get_a_token_or_a_proper_error(site: Site) {
    let setup =
        start(site, "workspaces_claim = 'orgs'\nrole_claim = 'realm.roles'\nclaims.region = 'region'").await;
    let mapped = json!({ "sub": "1", "tenant": "one", "orgs": ["acme"], "realm": { "roles": ["editor"] }, "region": "eu" });
    let (usual, mut tally) = (setup.id_jag_claims(mapped), Tally::default());
    for mut case in cases(150) {
        let claims = case.json(&usual);
        let assertion = setup.provider.state().sign(TYPE, &claims);
        let reply = setup.redeem(&assertion).await;
        assert!(matches!(reply.status, 200 | 400 | 413), "{claims} {reply:?}");
        tally.count(reply.status == 200);
    }
    tally.assert_mixed();
}
