//! What stops working as time passes.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_proto::{
    identity::v1::{CallerKind, CredentialKind, Role},
    tokens::v1::{
        consent_service_client::ConsentServiceClient,
        issue_tokens_request::{AuthorizationCode, Grant},
        issue_tokens_response::Outcome,
        oauth_service_client::OauthServiceClient,
        sign_in_service_client::SignInServiceClient,
        *,
    },
};
use doorward_support::testing::TestDatabase;
use tonic::Code;

use crate::{harness::*, request};

const CLIENT: &str = "app";
const VERIFIER: &str = "a-verifier-of-at-least-forty-three-characters";

/// A code with which [`EDITOR`] has approved [`CLIENT`].
async fn authorize(replica: &Replica) -> Grant {
    replica.add_person(EDITOR, Role::Editor, "").await;
    let redirect_uris = vec!["https://app.example.com/back".to_owned()];
    let client =
        request!(AddClientRequest { name: CLIENT, id: CLIENT, public: true, redirect_uris: redirect_uris });
    ok(replica.channel().for_console().clients().add_client(client).await);

    let challenge = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, VERIFIER.as_bytes());
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(challenge);
    let query = format!(
        "client_id={CLIENT}&response_type=code&code_challenge_method=S256&code_challenge={challenge}"
    );
    let mut consent =
        ConsentServiceClient::new(replica.channel().for_browser(&replica.sign_in(EDITOR).await));
    let redirect = ok(consent.decide(request!(DecideRequest { query: query, allow: true })).await).redirect;
    let redirect = url::Url::parse(&redirect).unwrap();
    let code = redirect.query_pairs().find(|(name, _)| name == "code").unwrap().1.into_owned();
    Grant::AuthorizationCode(AuthorizationCode {
        code,
        code_verifier: VERIFIER.to_owned(),
        ..Default::default()
    })
}

async fn issue(replica: &Replica, grant: Grant) -> Result<IssuedTokens, OauthErrorCode> {
    let request =
        request!(IssueTokensRequest { client: request!(ClientProof { client_id: CLIENT }), grant: grant });
    match ok(OauthServiceClient::new(replica.channel()).issue_tokens(request).await).outcome.unwrap() {
        Outcome::Tokens(tokens) => Ok(tokens),
        Outcome::Error(error) => Err(error.code()),
    }
}

async fn refresh(replica: &Replica, tokens: &IssuedTokens) -> Result<IssuedTokens, OauthErrorCode> {
    issue(replica, Grant::RefreshToken(tokens.refresh_token.clone())).await
}

on_each_database!(a_code_lasts_a_minute);
async fn a_code_lasts_a_minute(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let code = authorize(&replica).await;
    replica.clock.advance(Duration::from_mins(1));
    assert_eq!(issue(&replica, code).await, Err(OauthErrorCode::InvalidGrant));
}

on_each_database!(an_access_token_lasts_fifteen_minutes_and_an_idle_grant_thirty_days);
async fn an_access_token_lasts_fifteen_minutes_and_an_idle_grant_thirty_days(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let first = issue(&replica, authorize(&replica).await).await.unwrap();
    let caller = replica.caller(&first.access_token).await;
    assert_eq!((caller.kind(), caller.credential_kind()), (CallerKind::Person, CredentialKind::Grant));

    replica.clock.advance(Duration::from_mins(15));
    assert_eq!(replica.refusal(&first.access_token).await.action(), Action::Refresh);
    let second = refresh(&replica, &first).await.unwrap();
    assert_eq!(replica.caller(&second.access_token).await, caller);

    replica.clock.advance(Duration::from_hours(30 * 24));
    assert_eq!(refresh(&replica, &second).await, Err(OauthErrorCode::InvalidGrant));
}

on_each_database!(after_the_grace_reuse_ends_the_grant_however_recently_it_was_refreshed);
async fn after_the_grace_reuse_ends_the_grant_however_recently_it_was_refreshed(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let first = issue(&replica, authorize(&replica).await).await.unwrap();
    let second = refresh(&replica, &first).await.unwrap();
    assert_eq!(refresh(&replica, &first).await.unwrap().refresh_token, second.refresh_token);

    replica.clock.advance(Duration::from_mins(3));
    let third = refresh(&replica, &second).await.unwrap();
    assert_eq!(refresh(&replica, &first).await, Err(OauthErrorCode::InvalidGrant));
    assert_eq!(replica.refusal(&third.access_token).await.reason, "revoked");
}

on_each_database!(a_browser_session_and_a_link_end_on_time);
async fn a_browser_session_and_a_link_end_on_time(database: TestDatabase) {
    let replica = Replica::on(database).await;
    replica.add_person(EDITOR, Role::Editor, "").await;
    let mut pages = SignInServiceClient::new(replica.channel().for_browser(&replica.sign_in(EDITOR).await));
    let lifetime = prost_types::Duration { seconds: 12 * 3_600, nanos: 0 };
    let link = request!(CreateSignInLinkRequest { user: EDITOR, lifetime: lifetime });
    let link = DescribeLinkRequest { code: ok(replica.directory().create_sign_in_link(link).await).code };

    replica.clock.advance(Duration::from_hours(11));
    assert!(ok(pages.visit(VisitRequest::default()).await).actor.is_some());
    assert_eq!(ok(pages.describe_link(link.clone()).await).email, EDITOR);

    replica.clock.advance(Duration::from_hours(1));
    assert!(ok(pages.visit(VisitRequest::default()).await).actor.is_none());
    assert_fails(pages.describe_link(link).await, Code::InvalidArgument, "dead link");
}

on_each_database!(attempts_under_a_clock_that_was_ahead_lock_nobody_out_for_longer);
async fn attempts_under_a_clock_that_was_ahead_lock_nobody_out_for_longer(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let page = ok(SignInServiceClient::new(replica.channel()).visit(VisitRequest::default()).await);
    let credentials = doorward_channel::browser::UserCredentials {
        cookie: page.cookie,
        csrf_token: page.csrf_token,
        ..Default::default()
    };
    let guess = async || {
        let mut pages = SignInServiceClient::new(replica.channel().for_browser(&credentials));
        let form = request!(SignInWithPasswordRequest { email: EDITOR, password: "a guess" });
        SignInError::of(&pages.sign_in_with_password(form).await.unwrap_err())
    };
    replica.clock.advance(Duration::from_hours(1));
    for _ in 0..10 {
        guess().await;
    }
    assert_eq!(guess().await, Some(SignInError::TooManyAttempts));
    replica.clock.rewind(Duration::from_hours(1));
    assert_eq!(guess().await, Some(SignInError::WrongPassword));
}
