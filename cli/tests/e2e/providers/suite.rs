//! What must hold at every provider.

use axum::http::StatusCode;
use serde_json::json;

use super::{
    PERSON, RECHECK_OFTEN, Setup, changed, get_thing, loses_access,
    profiles::{self, Answer, Profile},
    status,
};
use crate::harness::{Browser, Client, PASSWORD, Page, Site, eventually, text};

macro_rules! for_profiles {
    ($check:ident: $($profile:ident),*) => {
        mod $check {$(
            #[tokio::test]
            async fn $profile() {
                super::$check(super::profiles::$profile()).await;
            }
        )*}
    };
}

for_profiles!(the_right_people_sign_in_and_stay_until_they_are_revoked:
    entra, google, okta, auth0, keycloak, cognito, authentik, dex, gitlab);

async fn the_right_people_sign_in_and_stay_until_they_are_revoked(profile: Profile) {
    let Profile { revoked, wrong_secret, .. } = profile;
    let outsider =
        (changed(&profile.id_token, &profile.outsider), changed(&profile.user_info, &profile.outsider));
    let setup = Setup::start(Site::new(), profile, RECHECK_OFTEN).await;
    let client = setup.enter().await;
    setup.recheck().await;
    assert_ne!(get_thing(&client).await["isError"], true);

    // Doorward's own secret says nothing about the person.
    setup.provider.state().refresh_error = Some(wrong_secret);
    let has_failed = async || setup.server.output().contains("could not be rechecked").then_some(());
    eventually("the recheck fails", has_failed).await;
    assert_eq!(status(&client).await, 200);

    setup.provider.state().refresh_error = Some(revoked);
    setup.sign_in().await;
    loses_access(&client).await;

    {
        let profile = &mut setup.provider.state().profile;
        (profile.id_token, profile.user_info) = outsider;
    }
    setup.sign_in().await.assert(403, "no access");
    assert!(setup.event("user.sign_in_refused").await.to_string().contains(PERSON));
}

/// Someone with a built-in account, at an API that needs their own account there.
struct Linker {
    setup: Setup,
    client: Client,
    browser: Browser,
}

impl Linker {
    async fn new(setup: Setup) -> Self {
        setup.site.account(PERSON, &[]).await;
        let mut browser = Browser::new(&setup.server);
        browser.sign_in(PERSON, PASSWORD).await;
        Self { client: setup.client(&setup.site.token(PERSON, "mcp:read").await), browser, setup }
    }

    async fn link(&mut self) -> Page {
        let result = get_thing(&self.client).await.to_string();
        let id = result.split_once("/linked-accounts/").unwrap_or_else(|| panic!("no link in {result}")).1;
        let id: String = id.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
        let to_provider = self.browser.get(&format!("/linked-accounts/{id}")).await.location();
        self.browser.open(&self.setup.provider.authorize(&to_provider)).await
    }

    /// The token that reaches the API, once a call does.
    async fn token(&self) -> String {
        eventually("a call succeeds", async || {
            (get_thing(&self.client).await["isError"] != true).then_some(())
        })
        .await;
        self.setup.api.last().headers()["authorization"].to_str().unwrap().replace("Bearer ", "")
    }

    /// What the model reads when the API wants a newer token, and the refresh gets this answer.
    async fn refresh_with(&self, answer: Option<Answer>) -> String {
        self.token().await;
        self.setup.provider.state().refresh_error = answer;
        self.setup.api.reply("refused", StatusCode::UNAUTHORIZED);
        self.client.call("get_thing", json!({ "id": "refused" })).await;
        let result = get_thing(&self.client).await;
        self.setup.provider.state().refresh_error = None;
        text(&result).to_owned()
    }
}

for_profiles!(a_linked_account_is_the_persons_own_until_it_is_revoked: github, gitlab_accounts, slack, atlassian);

async fn a_linked_account_is_the_persons_own_until_it_is_revoked(profile: Profile) {
    let Profile { revoked, wrong_secret, .. } = profile;
    let mut person = Linker::new(Setup::start(Site::new(), profile, "").await).await;
    person.link().await.assert(200, "is linked");
    assert_eq!(person.token().await, "person-token-1");
    person.refresh_with(None).await;
    assert_eq!(person.token().await, "person-token-2");

    let said = person.refresh_with(Some(wrong_secret)).await;
    assert!(said.contains("operator must correct") && !said.contains("/linked-accounts/"), "{said}");
    assert!(person.refresh_with(Some(revoked)).await.contains("/linked-accounts/"));
    person.link().await.assert(200, "is linked");
}

#[tokio::test]
async fn an_outage_keeps_a_linked_account_and_any_refusal_asks_for_a_new_link() {
    let mut person = Linker::new(Setup::start(Site::new(), profiles::gitlab_accounts(), "").await).await;
    person.link().await;
    for outage in
        [(429, "invalid_request"), (500, "invalid_grant"), (503, ""), (404, ""), (200, "ratelimited")]
    {
        let said = person.refresh_with(Some(outage)).await;
        assert!(
            said.starts_with("Nothing was sent") && !said.contains("/linked-accounts/"),
            "{outage:?} {said}"
        );
    }
    for refusal in [(400, "invalid_request"), (401, "invalid_token"), (200, "token_revoked")] {
        assert!(person.refresh_with(Some(refusal)).await.contains("/linked-accounts/"), "{refusal:?}");
        person.link().await.assert(200, "is linked");
    }
}

#[tokio::test]
async fn slacks_bot_token_is_never_taken_for_the_persons() {
    let both = "authorize_params.user_scope = 'search:read'";
    let mut person = Linker::new(Setup::start(Site::new(), profiles::slack(), both).await).await;
    let wrap_tokens = person.setup.provider.state().profile.wrap_tokens;
    person.setup.provider.state().profile.wrap_tokens = |_, _| json!({ "ok": true, "access_token": "xoxb-shared", "token_type": "bot", "authed_user": { "id": "U1" } });
    person.link().await.assert(502, "Linking is not working");

    person.setup.provider.state().profile.wrap_tokens = wrap_tokens;
    person.link().await.assert(200, "is linked");
    assert!(person.setup.provider.state().asked.contains_key("scope"));
    assert_eq!(person.token().await, "person-token-2");
}

#[tokio::test]
async fn entra_exchanges_the_token_from_signing_in_on_the_persons_behalf() {
    let setup =
        Setup::start(Site::new(), Profile { heading: "Entra on behalf of", ..profiles::entra() }, "").await;
    get_thing(&setup.enter().await).await;
    assert_eq!(setup.api.last().headers()["authorization"], "Bearer person-token-2");
    let expected = json!({
        "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
        "assertion": "person-token-1",
        "requested_token_use": "on_behalf_of",
        "scope": "https://graph.microsoft.com/.default",
    });
    assert_eq!(json!(setup.provider.state().grant), expected);
}
