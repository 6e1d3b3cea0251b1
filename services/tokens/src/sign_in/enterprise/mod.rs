//! Tokens that a client brings from the company's identity provider, with no browser in between.

pub mod access_token;
pub mod id_jag;

use doorward_json::Json;
use jsonwebtoken::dangerous::insecure_decode;
use sea_orm::DbErr;
use serde_json::Value;
use tonic::Status;

use super::{
    OidcSettings, ProviderError, claims,
    oidc::{ClaimSet, LEEWAY, Provider, Record},
    provisioning,
    throttle::{self, Budget},
};
use crate::{
    Tokens, change::Change, entity::person, error::ServiceError, outbox::Event, resolve::TokenError, text,
};

const MICROS_PER_SECOND: i64 = 1_000_000;

pub enum AssertionError {
    Token(TokenError),
    /// No answer can be given now, which says nothing about the token.
    Service(ServiceError),
}

impl From<TokenError> for AssertionError {
    fn from(error: TokenError) -> Self {
        Self::Token(error)
    }
}

impl From<ServiceError> for AssertionError {
    fn from(error: ServiceError) -> Self {
        Self::Service(error)
    }
}

impl From<DbErr> for AssertionError {
    fn from(cause: DbErr) -> Self {
        Self::Service(cause.into())
    }
}

type Result<T> = std::result::Result<T, AssertionError>;

/// A JWT that names a trusted provider as its issuer. Nothing in it has been checked.
pub struct Unverified<'a> {
    jwt: &'a str,
    provider_id: &'a str,
    provider: &'a Provider,
    /// Its `typ`, in lower case and without `application/` (RFC 7515, section 4.1.9).
    kind: String,
}

/// A JWT that the provider has signed, and that is in force.
struct Assertion<'a> {
    token: Unverified<'a>,
    claims: Value,
    issued_at: i64,
    expires_at: i64,
}

impl<'a> Unverified<'a> {
    fn new(tokens: &'a Tokens, jwt: &'a str, is_trusted: fn(&OidcSettings) -> bool) -> Option<Self> {
        let mut trusted =
            tokens.sign_in.providers.iter().filter(|(_, it)| is_trusted(&it.settings)).peekable();
        trusted.peek()?;
        let token = insecure_decode::<Json>(jwt).ok()?;
        let issuer = token.claims.0["iss"].as_str()?;
        let (provider_id, provider) =
            trusted.find(|(_, provider)| provider.settings.matches_issuer(issuer))?;
        let kind = token.header.typ.unwrap_or_default().to_ascii_lowercase();
        Some(Self { jwt, provider_id, provider, kind: kind.trim_start_matches("application/").to_owned() })
    }

    async fn verify(self, tokens: &Tokens) -> Result<Assertion<'a>> {
        let settings = &self.provider.settings;
        let verified = self.provider.discovery.verify(settings, self.jwt).await;
        let verified =
            verified.map_err(|cause| ServiceError::from(Status::unavailable(cause.to_string())))?;
        let (metadata, claims) = verified.ok_or(TokenError::Invalid)?;
        let dates = claims::time(&claims["iat"]).zip(claims::time(&claims["exp"]));
        let (issued_at, expires_at) = dates.ok_or(TokenError::Invalid)?;
        let now = tokens.clock.now();
        let is_early = claims::time(&claims["nbf"]).max(Some(issued_at)) > Some(super::after(now, LEEWAY));
        // `cnf` binds a token to a key, whose proof Doorward cannot check.
        if is_early || claims.get("cnf").is_some() {
            return Err(TokenError::Invalid.into());
        }
        if expires_at <= now {
            return Err(TokenError::NeedsRefresh.into());
        }
        let issuer = metadata.check_issuer(settings, &claims);
        let assertion = Assertion { token: self, claims, issued_at: issued_at.min(now), expires_at };
        match issuer {
            Ok(()) => Ok(assertion),
            Err(error @ ProviderError::Refused(_)) => Err(assertion.refuse(tokens, &error, None).await),
            Err(_) => Err(TokenError::Invalid.into()),
        }
    }
}

impl Assertion<'_> {
    /// As the audit trail names it.
    fn way(&self) -> String {
        format!("oidc.{}", self.token.provider_id)
    }

    /// The person whom the claims admit. Unless the provider has spoken of them since, the directory follows.
    async fn provision(&self, tokens: &Tokens, set: &ClaimSet) -> Result<person::Model> {
        // Most tokens change nothing, and need not wait for the lock.
        let (max_age, way) = (tokens.sign_in.settings.max_age, self.way());
        let record = Record::load(&tokens.db, tokens.clock.now(), set).await?;
        if let Err(error) = self.token.provider.settings.identity(set, &record) {
            return Err(self.refuse(tokens, &error, Some(set)).await);
        }
        if !self.is_news(&record) || super::after(self.issued_at, max_age) <= tokens.clock.now() {
            return Ok(record.person.ok_or(TokenError::SignInLapsed)?);
        }

        let mut change = Change::begin(tokens, &way).await?;
        let record = Record::load(&change.db, change.now, set).await?;
        if !self.is_news(&record) {
            return Ok(record.person.ok_or(TokenError::SignInLapsed)?);
        }
        let identity =
            self.token.provider.settings.identity(set, &record).map_err(|_| TokenError::NotAdmitted)?;
        let person = provisioning::accept(&mut change, &tokens.sign_in, identity, self.issued_at).await?;
        if record.person.and_then(|person| person.asserted_at) != Some(self.issued_at) {
            change.record(Event::new("user.signed_in").about(&person).with("way", way.as_str())).await?;
        }
        change.commit().await?;
        Ok(person)
    }

    /// Whether the directory should follow it. Tokens are dated in whole seconds.
    fn is_news(&self, record: &Record) -> bool {
        let is_latest = |last: i64| self.issued_at >= last - last % MICROS_PER_SECOND;
        record
            .person
            .as_ref()
            .is_none_or(|person| !person.disabled && person.asserted_at.is_none_or(is_latest))
    }

    /// Records why, once for a client that keeps sending the same token.
    async fn refuse(&self, tokens: &Tokens, error: &ProviderError, set: Option<&ClaimSet>) -> AssertionError {
        let signed = self.token.jwt.rsplit_once('.').unwrap_or_default().0;
        if throttle::spend(tokens, &[Budget::new(1, &["refused token", signed])]).await.is_ok() {
            let event = Event::new("user.sign_in_refused").refused().with("way", self.way());
            let email = set.and_then(|set| self.token.provider.settings.claimed_email(set));
            let event = event
                .with("reason", text::clip(&error.to_string()))
                .about_stranger(email.unwrap_or_default());
            if let Err(cause) = event.commit(tokens).await {
                return cause.into();
            }
        }
        TokenError::NotAdmitted.into()
    }
}
