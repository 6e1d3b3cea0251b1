//! Client authentication (OAuth 2.1, section 2.4): nothing, a secret, or a signed assertion (RFC 7523).

use std::time::Duration;

use aws_lc_rs::constant_time;
use doorward_proto::tokens::v1::{
    ClientProof,
    OauthErrorCode::{InvalidClient, TemporarilyUnavailable},
};
use doorward_protocol::oauth::{ASSERTION_ALGORITHMS, path};
use doorward_support::time;
use jsonwebtoken::{Validation, dangerous::insecure_decode_claims};
use sea_orm::{
    ColumnTrait, EntityTrait, QueryFilter, Set,
    sea_query::{Expr, OnConflict},
};
use serde::Deserialize;

use super::{Client, Kind, documents, metadata};
use crate::{
    Tokens,
    entity::{assertion, client},
    error::ServiceError,
    keys,
    oauth::{
        error::{EndpointError, Result, refuse},
        fetch::FetchError,
    },
    sign_in::throttle::{self, Budget},
};

/// Allows for clocks that differ.
const LEEWAY: Duration = Duration::from_mins(1);
const MAX_ASSERTION_LIFETIME: Duration = Duration::from_hours(1);
const KEYS_MAX_AGE: Duration = Duration::from_hours(1);
/// Keeps made-up assertions from causing a fetch each.
const KEYS_MIN_AGE: Duration = Duration::from_secs(10);

pub struct Authenticated {
    pub client: Client,
    /// False for a public client that only gave its id.
    pub proved: bool,
}

#[derive(Deserialize)]
struct Assertion {
    sub: String,
    exp: i64,
    jti: Option<String>,
}

fn unknown() -> EndpointError {
    refuse(InvalidClient, "The client is unknown, or its credentials are wrong.")
}

/// `likely` saves a read if it is the client that the proof names.
pub async fn authenticate(
    tokens: &Tokens,
    proof: Option<&ClientProof>,
    likely: Option<Client>,
) -> Result<Authenticated> {
    let ClientProof { client_id, secret, assertion } = proof.ok_or_else(unknown)?;
    let id = match client_id.as_str() {
        "" => insecure_decode_claims::<Assertion>(assertion).map_err(|_| unknown())?.sub,
        id => id.to_owned(),
    };
    let mut client = match likely.filter(|client| client.id == id) {
        Some(client) => client,
        None => super::stored(tokens, &id).await?.ok_or_else(unknown)?,
    };
    let is_approved = client.first_used_at.is_some();
    if client.kind == Kind::Document {
        let url = documents::locate(tokens, &id).ok_or_else(unknown)?;
        client = documents::current(tokens, &url, Some(client)).await??;
    }
    let proved = if assertion.is_empty() {
        let is_right =
            |hash: &Vec<u8>| constant_time::verify_slices_are_equal(hash, &keys::hash(secret)).is_ok();
        client.secret_hash.as_ref().is_some_and(is_right)
    } else {
        if !is_approved {
            throttle_unapproved(tokens, &id).await?;
        }
        accept(tokens, &client, assertion).await.map(|()| true)?
    };
    if proved || client.public { Ok(Authenticated { client, proved }) } else { Err(unknown()) }
}

/// Each assertion is a row, anyone can register a client, and introspection has no rate limit. A client that nobody
/// has approved holds no code or token, so this keeps it from nothing.
async fn throttle_unapproved(tokens: &Tokens, client_id: &str) -> Result<()> {
    let spent = throttle::spend(tokens, &[Budget::new(50, &["assertions", client_id])]).await;
    spent.map_err(|error| match error {
        ServiceError::Database(cause) => cause.into(),
        ServiceError::Status(_) => refuse(InvalidClient, "Nobody has approved this client. Authorize first."),
    })
}

async fn accept(tokens: &Tokens, client: &Client, assertion: &str) -> Result<()> {
    let check = |jwks: Option<&str>| verify(tokens, client, jwks?, assertion);
    let mut claims = check(client.jwks.as_deref());
    let age = tokens.clock.now() - client.jwks_fetched_at;
    if client.jwks_uri.is_some() && (claims.is_none() || age > time::micros(KEYS_MAX_AGE)) {
        claims = check(fetch_keys(tokens, client).await?.as_deref());
    }
    let claims = claims
        .ok_or_else(|| refuse(InvalidClient, "The assertion's signature, iss, sub, aud or exp is wrong."))?;
    let expires_at = claims.exp.saturating_mul(1_000_000).saturating_add(time::micros(LEEWAY));
    if expires_at > tokens.clock.now() + time::micros(MAX_ASSERTION_LIFETIME + 2 * LEEWAY) {
        return Err(refuse(InvalidClient, "The assertion must expire within an hour."));
    }

    // A signature can be rewritten without the key, so it is no part of what identifies an assertion.
    let signed = assertion.rsplit_once('.').unwrap_or_default().0;
    let hash = keys::hash([&client.id, claims.jti.as_deref().unwrap_or(signed)].join(" "));
    let spend =
        assertion::Entity::insert(assertion::ActiveModel { hash: Set(hash), expires_at: Set(expires_at) })
            .on_conflict(OnConflict::column(assertion::Column::Hash).do_nothing().to_owned());
    match spend.exec_without_returning(&tokens.db).await? {
        0 => Err(refuse(InvalidClient, "The assertion has been used before.")),
        _ => Ok(()),
    }
}

/// RFC 7523, section 3.
fn verify(tokens: &Tokens, client: &Client, jwks: &str, assertion: &str) -> Option<Assertion> {
    let header = jsonwebtoken::decode_header(assertion).ok()?;
    ASSERTION_ALGORITHMS.iter().find(|name| name.parse().ok() == Some(header.alg))?;
    let audiences =
        tokens.site.bases().iter().flat_map(|base| {
            ["", "/", path::TOKEN, path::REVOKE, path::INTROSPECT].map(|path| base.url(path))
        });
    let mut validation = Validation::new(header.alg);
    validation.set_required_spec_claims(&["iss", "sub", "aud", "exp"]);
    validation.set_issuer(&[&client.id]);
    validation.sub = Some(client.id.clone());
    validation.aud = Some(audiences.collect());
    validation.validate_nbf = true;
    validation.leeway = LEEWAY.as_secs();
    metadata::public_keys(jwks)
        .into_iter()
        .filter(|(id, _)| id.is_none() || header.kid.is_none() || *id == header.kid)
        .find_map(|(_, key)| Some(jsonwebtoken::decode(assertion, &key, &validation).ok()?.claims))
}

/// The client's keys as they are now published, or else the last good copy.
async fn fetch_keys(tokens: &Tokens, client: &Client) -> Result<Option<String>> {
    let Some(url) = client.jwks_uri.as_deref().and_then(metadata::fetchable) else { return Ok(None) };
    // `invalid_client` would make the client throw its tokens away.
    let later =
        || refuse(TemporarilyUnavailable, "The client's keys could not be fetched. Try again shortly.");
    let copy = || client.jwks.clone().map(Some).ok_or_else(later);
    let now = tokens.clock.now();
    let this = || client::Entity::update_many().filter(client::Column::Id.eq(&client.id));
    let claim = this()
        .col_expr(client::Column::JwksFetchedAt, Expr::value(now))
        .filter(client::Column::JwksFetchedAt.lte(now - time::micros(KEYS_MIN_AGE)));
    if claim.exec(&tokens.db).await?.rows_affected == 0 {
        return copy();
    }
    let fetched = tokens.oauth.fetcher.get(&url).await.and_then(|fetched| {
        let set = doorward_json::parse(&fetched.body).ok();
        set.filter(|set| set["keys"].is_array()).ok_or(FetchError::Failed("it is not a JWK Set".to_owned()))
    });
    let jwks = match fetched {
        Ok(set) => set.to_string(),
        Err(FetchError::Gone) => r#"{"keys":[]}"#.to_owned(),
        Err(cause) => {
            tracing::warn!(client_id = client.id, %cause, "could not fetch a client's keys");
            return copy();
        }
    };
    this().col_expr(client::Column::Jwks, Expr::value(&jwks)).exec(&tokens.db).await?;
    Ok(Some(jwks))
}
