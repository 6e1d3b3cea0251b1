//! Signing in at an OpenID Connect provider: there and back.

mod allow;
mod claim_set;
mod discovery;
mod mapping;
mod metadata;
mod provider;
mod validation;

use std::time::Duration;

use doorward_proto::tokens::v1::{refused_account::Reason, *};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use tonic::Status;

use self::provider::Binding;
pub use self::{
    claim_set::ClaimSet,
    mapping::Record,
    provider::{LEEWAY, Provider},
};
use super::{
    ProviderError,
    browser::Browser,
    provisioning,
    throttle::{self, Budget},
    token_endpoint::TokenSet,
};
use crate::{
    Tokens,
    change::Change,
    entity::{
        self, provider_login,
        provider_request::{Column, Entity, Model},
    },
    error::{Result, ServiceError},
    keys,
    outbox::Event,
    text,
};

const REQUEST_LIFETIME: Duration = Duration::from_mins(15);
/// Holds an authorization request with a `state` of 2 KiB.
const USUAL_NEXT_BYTES: usize = 4 << 10;

/// Derived from the cookie, so that no other browser can use the answer and the table holds no secret.
fn binding(browser: &Browser, state: String) -> (Vec<u8>, Binding) {
    let hash = keys::hash(browser.derive_for_device("request", &state));
    (
        hash,
        Binding {
            nonce: browser.derive_for_device("nonce", &state),
            verifier: browser.derive_for_device("pkce", &state),
            state,
        },
    )
}

pub async fn begin(tokens: &Tokens, browser: Browser, request: BeginSignInRequest) -> Result<String> {
    let BeginSignInRequest { provider, callback, next, address, choose_account } = request;
    let client =
        tokens.sign_in.providers.get(&provider).ok_or_else(|| Status::not_found("no such provider"))?;
    // Each request is a row, and anyone can make one.
    let budget = if next.len() <= USUAL_NEXT_BYTES {
        Budget::new(1_000, &["provider requests", &address])
    } else {
        Budget::new(50, &["long provider requests", &address])
    };
    throttle::spend(tokens, &[budget]).await?;
    let (hash, binding) = binding(&browser, keys::new_secret(""));
    let url = client.authorization_url(&callback, &binding, choose_account).await?;
    let expires_at = super::after(tokens.clock.now(), REQUEST_LIFETIME);
    entity::insert(&tokens.db, Model { hash, provider, callback, next, expires_at }).await?;
    Ok(url)
}

pub async fn finish(
    tokens: &Tokens,
    browser: Browser,
    answer: FinishSignInRequest,
) -> Result<FinishSignInResponse> {
    let sign_in = &tokens.sign_in;
    let (hash, binding) = binding(&browser, answer.state);
    let pending =
        Entity::delete_many().filter(Column::Hash.eq(hash)).filter(Column::ExpiresAt.gt(tokens.clock.now()));
    let request = pending.exec_with_returning(&tokens.db).await?.pop().ok_or(SignInError::StaleSignIn)?;
    // RFC 9700, section 4.4.2.2: one provider must not get a code that another has issued.
    let provider = sign_in.providers.get(&request.provider).filter(|_| request.provider == answer.provider);
    let provider = provider.ok_or(SignInError::StaleSignIn)?;
    let way = format!("oidc.{}", request.provider);
    let refusal = |reason: &str| {
        Event::new("user.sign_in_refused").refused().with("way", way.as_str()).with("reason", reason)
    };
    let turned_away = |email: &str, reason: Reason| {
        Status::from(RefusedAccount {
            email: email.to_owned(),
            reason: reason.into(),
            next: request.next.clone(),
        })
    };
    match answer.error.as_str() {
        "" => {}
        "access_denied" => {
            return refuse(
                tokens,
                refusal("the provider answered access_denied"),
                SignInError::ProviderDeclined,
            )
            .await;
        }
        error => {
            return Err(ProviderError::Failed(format!("the provider answered {}", text::clip(error))).into());
        }
    }
    if !provider.metadata().await?.sent(&answer.iss) {
        return Err(ProviderError::Failed("the answer names another issuer, or none".to_owned()).into());
    }
    let (claims, issued) =
        match provider.redeem(&tokens.clock, &answer.code, &request.callback, &binding).await {
            Err(ProviderError::Refused(reason)) => {
                tracing::warn!(cause = reason, "a person could not be signed in");
                return refuse(tokens, refusal(&text::clip(&reason)), turned_away("", Reason::NotAllowed))
                    .await;
            }
            outcome => outcome?,
        };

    let mut change = Change::begin(tokens, &way).await?;
    let record = Record::load(&change.db, change.now, &claims).await?;
    let identity = match provider.settings.identity(&claims, &record) {
        Err(error @ (ProviderError::Refused(_) | ProviderError::Inconclusive(_))) => {
            change.db.rollback().await?;
            tracing::warn!(cause = %error, "a person could not be signed in");
            let email = provider.settings.claimed_email(&claims).unwrap_or_default();
            let is_clear = matches!(error, ProviderError::Refused(_));
            let answer =
                turned_away(&email, if is_clear { Reason::NotAllowed } else { Reason::ClaimMissing });
            return refuse(tokens, refusal(&text::clip(&error.to_string())).about_stranger(email), answer)
                .await;
        }
        outcome => outcome?,
    };
    let person = provisioning::accept(&mut change, sign_in, identity, tokens.clock.now()).await?;
    if person.disabled {
        change.db.rollback().await?;
        let answer = turned_away(&person.email, Reason::Disabled);
        return refuse(tokens, refusal("the person is disabled").about(&person), answer).await;
    }
    // Google sends a refresh token only the first time.
    let earlier = provider_login::Entity::find_by_id(&person.id).one(&change.db).await?;
    let earlier = earlier.filter(|login| login.provider == request.provider);
    let earlier = earlier.and_then(|login| TokenSet::open(tokens, &login)?.refresh_token);
    let issued = TokenSet { refresh_token: issued.refresh_token.or(earlier), ..issued };
    if issued.refresh_token.is_none() {
        tracing::warn!(way, "the provider sent no refresh token, so access ends after sign_in.max_age");
    }
    let login = provider_login::Model {
        sealed_tokens: issued.seal(tokens, &person.id),
        recheck_at: issued.refresh_token.as_ref().map(|_| sign_in.next_recheck(change.now)),
        person_id: person.id.clone(),
        provider: request.provider,
    };
    provisioning::store_login(&change, login).await?;
    let browser = sign_in.start_session(&change.db, change.now, &browser, &person, &way).await?;
    change.commit().await?;
    Ok(FinishSignInResponse { cookie: browser.into_cookie(), next: request.next })
}

async fn refuse<T>(tokens: &Tokens, event: Event, answer: impl Into<ServiceError>) -> Result<T> {
    event.commit(tokens).await?;
    Err(answer.into())
}

impl TokenSet {
    pub fn seal(&self, tokens: &Tokens, person_id: &str) -> Option<Vec<u8>> {
        Some(self.seal_for(&tokens.keys.ring, &context(person_id)))
    }

    pub fn open(tokens: &Tokens, login: &provider_login::Model) -> Option<Self> {
        Self::open_for(&tokens.keys.ring, &context(&login.person_id), login.sealed_tokens.as_ref()?)
    }
}

fn context(person_id: &str) -> String {
    format!("provider tokens of {person_id}")
}
