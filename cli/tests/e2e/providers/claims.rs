//! Claims that are absent, unknown or not to be trusted.

use serde_json::{Value, json};

use super::{
    PERSON, RECHECK_OFTEN, Setup, can_write, get_thing, loses_access,
    profiles::{self, ENTRA_GROUP},
    status,
};
use crate::harness::{Site, eventually};

const NO_CONTRACTORS: &str = "
    [[rules]]
    tools = ['get_thing']
    allow = \"!('contractors' in caller.groups)\"
    [[rules]]
    tools = ['put_thing']
    deny = \"has(caller.groups) && 'contractors' in caller.groups\"";

fn overage() -> Value {
    json!({ "groups": null, "_claim_names": { "groups": "src1" }, "_claim_sources": { "src1": { "endpoint": "" } } })
}

fn table(issuer: &str, rules: &str) -> String {
    format!(
        "[sign_in.oidc.corp]\nissuer = '{issuer}'\nclient_id = 'doorward'\nclient_secret.env = 'CLIENT_SECRET'\n{rules}"
    )
}

#[tokio::test]
async fn hd_is_required_from_google_and_wherever_it_is_asked_for() {
    let (google, other) = ("https://accounts.google.com", "https://id.example.com");
    let asking = "allow.anyone = true\nauthorize_params.hd = 'example.com'";
    for (issuer, rules, admitted, refused) in [
        (
            google,
            "allow.domains = ['example.com', 'gmail.com']",
            [json!({ "hd": "Example.com" }), json!({ "email": "editor@gmail.com" })],
            [json!({}), json!({ "hd": "other.example" })],
        ),
        (
            other,
            asking,
            [json!({ "hd": "example.com" }), json!({ "hd": "EXAMPLE.com" })],
            [json!({}), json!({ "hd": "other.example" })],
        ),
    ] {
        let setup = Setup::with_config(Site::new(), profiles::google(), &table(issuer, rules)).await;
        setup.provider.state().profile.user_info = json!({});
        for (cases, expected) in [(admitted, 200), (refused, 403)] {
            for claims in cases {
                setup.provider.claim(json!({ "email": PERSON, "hd": null }));
                setup.provider.claim(claims.clone());
                assert_eq!(setup.sign_in().await.status, expected, "{issuer} {claims}");
            }
        }
    }
}

#[tokio::test]
async fn a_rule_that_reads_unknown_groups_denies_and_absent_groups_are_none() {
    let setup =
        Setup::start(Site::new(), profiles::entra(), &format!("default_role = 'editor'{NO_CONTRACTORS}"))
            .await;
    setup.provider.claim(overage());
    let client = setup.enter().await;
    let ruled = async || {
        client.tool_names().await.iter().filter(|name| ["get_thing", "put_thing"].contains(&&***name)).count()
    };
    assert_eq!(ruled().await, 0);

    setup.provider.claim(json!({ "_claim_names": null }));
    setup.sign_in().await;
    eventually("the tools appear", async || (ruled().await == 2).then_some(())).await;

    setup.provider.claim(json!({ "hasgroups": true }));
    setup.sign_in().await;
    eventually("the tools go", async || (ruled().await == 0).then_some(())).await;
}

/// Has `max_age` pass for everyone.
async fn run_out(setup: &Setup) {
    use sea_orm::ConnectionTrait;
    setup.site.database().await.execute_unprepared("UPDATE people SET vouched_until = 1").await.unwrap();
}

/// When the only person's access ends.
async fn valid_until(setup: &Setup) -> i64 {
    use sea_orm::{ConnectionTrait, Statement};
    let db = setup.site.database().await;
    let query = Statement::from_string(db.get_database_backend(), "SELECT vouched_until FROM people");
    db.query_one_raw(query).await.unwrap().unwrap().try_get_by_index(0).unwrap()
}

on_each_database!(what_an_overage_hides_stands_until_max_age_and_is_never_revoked);
async fn what_an_overage_hides_stands_until_max_age_and_is_never_revoked(site: Site) {
    let setup = Setup::start(site, profiles::entra(), RECHECK_OFTEN).await;
    let client = setup.enter().await;
    setup.provider.claim(overage());
    setup.recheck().await;
    let deadline = valid_until(&setup).await;
    setup.recheck().await;
    setup.sign_in().await.assert(200, PERSON);
    assert_eq!(valid_until(&setup).await, deadline);
    assert!(can_write(&client).await);

    setup.provider.state().is_down = true;
    eventually("the person lapses", async || {
        run_out(&setup).await;
        (status(&client).await == 401).then_some(())
    })
    .await;
    setup.provider.state().is_down = false;
    setup.sign_in().await.assert(403, "no access");
    assert_eq!(setup.memberships().await, ["default:editor"]);

    setup.provider.claim(json!({ "groups": [ENTRA_GROUP], "_claim_names": null }));
    setup.sign_in().await.assert(200, PERSON);
    assert_eq!(status(&client).await, 200);

    setup.provider.claim(json!({ "groups": null }));
    loses_access(&client).await;
    assert_eq!(setup.memberships().await, [""; 0]);
}

#[tokio::test]
async fn a_refresh_without_an_id_token_leaves_what_only_that_token_carries() {
    let rules = "operator_group = 'staff'\nclaims.region = 'region'\nmemberships = [{ group = 'staff', role = 'admin' }]\n\
                 [[rules]]\nallow = \"'staff' in caller.groups && caller.claims.region == 'eu'\"";
    let setup = Setup::start(Site::new(), profiles::okta(), &format!("{rules}{RECHECK_OFTEN}")).await;
    setup.provider.claim(json!({ "region": "eu" }));
    setup.provider.state().refreshes_id_token = false;
    let client = setup.enter().await;
    let deadline = valid_until(&setup).await;
    setup.recheck().await;
    assert!(can_write(&client).await);
    assert_eq!(setup.memberships().await, ["default:admin"]);
    assert_eq!(setup.site.list(&["user", "list"]).await[0]["operator"], true);
    assert_eq!(valid_until(&setup).await, deadline);
}

#[tokio::test]
async fn groups_from_user_info_are_rechecked_without_an_id_token() {
    let setup = Setup::start(Site::new(), profiles::gitlab(), RECHECK_OFTEN).await;
    setup.provider.state().refreshes_id_token = false;
    let client = setup.enter().await;
    let deadline = valid_until(&setup).await;
    setup.recheck().await;
    assert!(valid_until(&setup).await > deadline);

    setup.provider.state().profile.user_info.as_object_mut().unwrap().remove("groups");
    loses_access(&client).await;
}

#[tokio::test]
async fn an_unverified_address_is_no_fact_about_its_holder() {
    let config = format!("headers.X-Who = 'caller.email'\n{}", profiles::authentik().documented_block());
    let setup = Setup::with_config(Site::new(), profiles::authentik(), &config).await;
    let client = setup.enter().await;
    let result =
        client.call_request("get_thing", json!({ "id": "1" })).send().await.unwrap().text().await.unwrap();
    assert!(result.contains("caller.email") && setup.api.received().is_empty(), "{result}");
    setup.site.ok(&["workspace", "add", "finance"]).await;
    for command in [&["add", PERSON, "--workspace", "finance"][..], &["set", PERSON, "--role", "admin"]] {
        assert!(setup.site.fails(1, &[&["user"], command].concat()).await.contains("not a verified address"));
    }
    setup.site.write("team.toml", format!("[people.'{PERSON}']\noperator = true"));
    assert!(setup.site.fails(1, &["apply", "team.toml"]).await.contains("not a verified address"));
    let mut invite = setup.site.command(&["user", "invite", PERSON, "--workspace", "finance"]);
    let output = invite.env("DOORWARD_SIGN_IN__PASSWORDS", "true").output().await.unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("not a verified address"), "{said}");

    setup.provider.claim(json!({ "email_verified": true }));
    setup.sign_in().await;
    eventually("the tool appears", async || client.tool_names().await.pop()).await;
    eventually("the call is sent", async || (get_thing(&client).await["isError"] != true).then_some(()))
        .await;
    assert_eq!(setup.api.last().headers()["x-who"], PERSON);
}
