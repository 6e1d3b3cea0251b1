//! Tokens that Doorward can fetch with nobody's help: its own, and those for which it exchanges a caller's.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_proto::tokens::v1::{
    ObtainCredentialResponse,
    upstream_terms::{Client, Exchange, exchange::Subject},
};
use doorward_protocol::oauth::JWT_BEARER;
use doorward_support::{db::Database, housekeeping::Job, time};
use prost::Message;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, sea_query::OnConflict};

use super::{CredentialRequest, identity, login, required, to_response};
use crate::{
    entity::upstream_token::{Column, Entity, Model},
    error::Result,
    keys, renewal,
    sign_in::token_endpoint::TokenSet,
};

/// Also how long a token is taken to live if its issuer does not say.
const LONGEST_REUSE: Duration = Duration::from_mins(5);

const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";
const JWT: &str = "urn:ietf:params:oauth:token-type:jwt";

/// RFC 6749, section 4.4.
pub(super) async fn for_doorward(
    request: CredentialRequest<'_>,
    client: &Client,
) -> Result<ObtainCredentialResponse> {
    let id = name(request, Vec::new());
    match stored(request, &id).await? {
        Some(held) if request.accepts(&held) => Ok(to_response(held, request.now(), LONGEST_REUSE)),
        _ => fetch(request, &id, client, &[("grant_type", "client_credentials")]).await,
    }
}

/// RFC 8693, section 2.1, or Entra's on-behalf-of flow.
pub(super) async fn by_exchange(
    request: CredentialRequest<'_>,
    exchange: &Exchange,
) -> Result<ObtainCredentialResponse> {
    let id = name(request, request.caller.encode_to_vec());
    if let Some(held) = stored(request, &id).await?.filter(|held| request.accepts(held)) {
        return Ok(to_response(held, request.now(), LONGEST_REUSE));
    }
    let (subject, subject_type) = match required(&exchange.subject)? {
        Subject::Identity(terms) => (identity::mint(request, terms).await?, JWT),
        Subject::Login(terms) => (login::obtain(request, terms).await?, ACCESS_TOKEN),
    };
    if subject.token.is_empty() {
        return Ok(subject);
    }
    let grant: &[_] = if exchange.on_behalf_of {
        &[("grant_type", JWT_BEARER), ("assertion", &*subject.token), ("requested_token_use", "on_behalf_of")]
    } else {
        &[
            ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
            ("subject_token", &*subject.token),
            ("subject_token_type", subject_type),
            ("requested_token_type", ACCESS_TOKEN),
        ]
    };
    fetch(request, &id, required(&exchange.client)?, grant).await
}

/// Any change to the terms, or to whom the token is for, makes it another token.
fn name(request: CredentialRequest<'_>, caller: Vec<u8>) -> String {
    let key = request.tokens.keys.ring.current().derive("upstream token names");
    let whole = [key.to_vec(), request.terms.encode_length_delimited_to_vec(), caller].concat();
    BASE64_URL_SAFE_NO_PAD.encode(keys::hash(whole))
}

fn context(id: &str) -> String {
    format!("upstream token {id}")
}

async fn stored(request: CredentialRequest<'_>, id: &str) -> Result<Option<TokenSet>> {
    let row = Entity::find_by_id(id).one(&request.tokens.db).await?;
    Ok(row.and_then(|row| TokenSet::open_for(&request.tokens.keys.ring, &context(id), &row.sealed)))
}

async fn fetch(
    request: CredentialRequest<'_>,
    id: &str,
    client: &Client,
    grant: &[(&str, &str)],
) -> Result<ObtainCredentialResponse> {
    let issued =
        renewal::with_lease(request.tokens, id, fetch_under_lease(request, id, client, grant)).await?;
    Ok(to_response(issued, request.now(), LONGEST_REUSE))
}

async fn fetch_under_lease(
    request: CredentialRequest<'_>,
    id: &str,
    client: &Client,
    grant: &[(&str, &str)],
) -> Result<TokenSet> {
    let tokens = request.tokens;
    let held = match stored(request, id).await? {
        Some(held) if request.accepts(&held) => return Ok(held),
        held => held,
    };
    let mut form = grant.to_vec();
    for name in ["scope", "audience"] {
        form.extend(client.parameters.get(name).map(|value| (name, value.as_str())));
    }
    let issued = match (tokens.upstream.token_endpoint(&tokens.clock, client).await?.ask(&form).await, held) {
        (Ok(issued), _) => issued,
        (Err(error), Some(held)) => return request.fall_back(held, error),
        (Err(error), None) => return Err(request.failed(error)),
    };
    let expires_at = issued.expires_at.unwrap_or_else(|| request.now() + time::micros(LONGEST_REUSE));
    let issued = TokenSet {
        access_token: issued.access_token,
        expires_at: Some(expires_at),
        renew_at: issued.renew_at.or(Some(expires_at)),
        ..TokenSet::default()
    };
    let row =
        Model { id: id.to_owned(), sealed: issued.seal_for(&tokens.keys.ring, &context(id)), expires_at };
    let mut replace = OnConflict::column(Column::Id);
    replace.update_columns([Column::Sealed, Column::ExpiresAt]);
    Entity::insert(row.into_active_model()).on_conflict(replace).exec_without_returning(&tokens.db).await?;
    Ok(issued)
}

pub fn housekeeping(db: &Database, every: Duration) -> Job {
    Job::delete::<Entity>("upstream_tokens", every, db, |now| Column::ExpiresAt.lt(now))
}
