//! Tokens that Doorward can fetch with nobody's help: its own, and those for which it exchanges a caller's.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_proto::tokens::v1::{
    ObtainCredentialResponse,
    upstream_terms::{Client, Exchange, exchange::Subject},
};
use doorward_support::{housekeeping::Job, time};
use prost::Message;
use sea_orm::{ColumnTrait, DatabaseConnection, EntityTrait, IntoActiveModel, sea_query::OnConflict};

use super::{Need, hand_out, identity, login, required};
use crate::{
    entity::upstream_token::{Column, Entity, Model},
    fault::Result,
    keys, renewal,
    sign_in::token_endpoint::Issued,
};

/// Also how long a token is taken to live if its issuer does not say.
const LONGEST_REUSE: Duration = Duration::from_mins(5);

const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";
const JWT: &str = "urn:ietf:params:oauth:token-type:jwt";

/// RFC 6749, section 4.4.
pub(super) async fn for_doorward(need: Need<'_>, client: &Client) -> Result<ObtainCredentialResponse> {
    let id = name(need, Vec::new());
    match stored(need, &id).await? {
        Some(held) if held.is_fresh(need.rejected) => Ok(hand_out(held, LONGEST_REUSE)),
        _ => fetch(need, &id, client, &[("grant_type", "client_credentials")]).await,
    }
}

/// RFC 8693, section 2.1.
pub(super) async fn by_exchange(need: Need<'_>, exchange: &Exchange) -> Result<ObtainCredentialResponse> {
    let id = name(need, need.caller.encode_to_vec());
    if let Some(held) = stored(need, &id).await?.filter(|held| held.is_fresh(need.rejected)) {
        return Ok(hand_out(held, LONGEST_REUSE));
    }
    let (subject, subject_type) = match required(&exchange.subject)? {
        Subject::Identity(terms) => (identity::mint(need, terms).await?, JWT),
        Subject::Login(terms) => (login::obtain(need, terms).await?, ACCESS_TOKEN),
    };
    if subject.token.is_empty() {
        return Ok(subject);
    }
    let grant = [
        ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
        ("subject_token", subject.token.as_str()),
        ("subject_token_type", subject_type),
        ("requested_token_type", ACCESS_TOKEN),
    ];
    fetch(need, &id, required(&exchange.client)?, &grant).await
}

/// Any change to the terms, or to whom the token is for, makes it another token.
fn name(need: Need<'_>, caller: Vec<u8>) -> String {
    let key = need.tokens.keys.ring.current().derive("upstream token names");
    let whole = [key.to_vec(), need.terms.encode_length_delimited_to_vec(), caller].concat();
    BASE64_URL_SAFE_NO_PAD.encode(keys::hash(whole))
}

fn context(id: &str) -> String {
    format!("upstream token {id}")
}

async fn stored(need: Need<'_>, id: &str) -> Result<Option<Issued>> {
    let row = Entity::find_by_id(id).one(&need.tokens.db).await?;
    Ok(row.and_then(|row| Issued::open_for(&need.tokens.keys.ring, &context(id), &row.sealed)))
}

async fn fetch(
    need: Need<'_>,
    id: &str,
    client: &Client,
    grant: &[(&str, &str)],
) -> Result<ObtainCredentialResponse> {
    let issued = renewal::in_turn(&need.tokens.db, id, fetch_in_turn(need, id, client, grant)).await?;
    Ok(hand_out(issued, LONGEST_REUSE))
}

async fn fetch_in_turn(need: Need<'_>, id: &str, client: &Client, grant: &[(&str, &str)]) -> Result<Issued> {
    let tokens = need.tokens;
    let held = match stored(need, id).await? {
        Some(held) if held.is_fresh(need.rejected) => return Ok(held),
        held => held,
    };
    let mut form = grant.to_vec();
    for name in ["scope", "audience"] {
        form.extend(client.parameters.get(name).map(|value| (name, value.as_str())));
    }
    let issued = match (tokens.upstream.token_endpoint(client).await?.ask(&form).await, held) {
        (Ok(issued), _) => issued,
        (Err(doubt), Some(held)) => return need.make_do(held, doubt),
        (Err(doubt), None) => return Err(need.failed(doubt)),
    };
    let expires_at = issued.expires_at.unwrap_or_else(|| time::now() + time::micros(LONGEST_REUSE));
    let issued = Issued {
        access_token: issued.access_token,
        expires_at: Some(expires_at),
        renew_at: issued.renew_at.or(Some(expires_at)),
        ..Issued::default()
    };
    let row =
        Model { id: id.to_owned(), sealed: issued.seal_for(&tokens.keys.ring, &context(id)), expires_at };
    let mut replace = OnConflict::column(Column::Id);
    replace.update_columns([Column::Sealed, Column::ExpiresAt]);
    Entity::insert(row.into_active_model()).on_conflict(replace).exec_without_returning(&tokens.db).await?;
    Ok(issued)
}

pub fn housekeeping(db: &DatabaseConnection, every: Duration) -> Job {
    Job::delete::<Entity>("upstream_tokens", every, db, |now| Column::ExpiresAt.lt(now))
}
