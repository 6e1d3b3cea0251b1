//! Who Doorward is to an authorization server: the configured client, its own metadata document, or a client that it
//! registers (RFC 7591). A client is only ever shown to the issuer that it belongs to.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_proto::tokens::v1::upstream_terms::Client;
use doorward_protocol::oauth_client::{callback_url, client_metadata, document_url};
use doorward_support::time;
use sea_orm::{DbErr, EntityTrait, IntoActiveModel, sea_query::OnConflict};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{guard::Guard, metadata::IssuerMetadata};
use crate::{
    Tokens,
    entity::upstream_registration::{Column, Entity, Model},
    keys,
    sign_in::{ProviderError, http},
};

/// A server that has forgotten a client shows the person an error, and never tells Doorward. So after an attempt from
/// which somebody did not come back, a registration of this age is made afresh.
const DOUBT_AFTER: Duration = Duration::from_hours(1);

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Registration {
    pub issuer: String,
    pub id: String,
    /// Empty for a public client.
    pub secret: String,
    pub secret_in_form: bool,
    expires_at: Option<i64>,
}

pub struct Registrar<'a> {
    pub tokens: &'a Tokens,
    pub guard: Guard<'a>,
    pub source: &'a str,
    pub issuer: &'a IssuerMetadata,
}

#[derive(Deserialize)]
struct Registered {
    client_id: String,
    client_secret: Option<String>,
    #[serde(default)]
    client_secret_expires_at: Value,
    token_endpoint_auth_method: Option<String>,
}

impl Registrar<'_> {
    /// `is_in_doubt` if this person's last attempt never came back.
    pub async fn identify(
        &self,
        configured: &Client,
        is_in_doubt: bool,
    ) -> Result<Registration, ProviderError> {
        let Self { tokens, source, issuer, .. } = *self;
        let own = Registration { issuer: issuer.issuer.clone(), ..Registration::default() };
        if !configured.id.is_empty() {
            let secret_in_form = configured.secret_in_form
                || (issuer.takes("client_secret_post") && !issuer.takes("client_secret_basic"));
            let (id, secret) = (configured.id.clone(), configured.secret.clone());
            return self.pin(Registration { id, secret, secret_in_form, ..own }).await;
        }
        let document = document_url(tokens.site.public(), source);
        let takes_documents = issuer.client_id_metadata_document_supported == Some(true);
        if takes_documents && document.starts_with("https:") && !self.guard.terms.register {
            return Ok(Registration { id: document, ..own });
        }
        let (key, now) = (key(tokens, source, &issuer.issuer), tokens.clock.now());
        match load(tokens, &key).await.map_err(stored)? {
            Some((known, created_at))
                if known.expires_at.is_none_or(|end| now < end)
                    && !(is_in_doubt && now - created_at > time::micros(DOUBT_AFTER)) =>
            {
                Ok(known)
            }
            _ => save(tokens, &key, self.register(own).await?).await.map_err(stored),
        }
    }

    /// A configured secret stays with the first issuer that it was used with, whatever the server names later.
    async fn pin(&self, client: Registration) -> Result<Registration, ProviderError> {
        if client.secret.is_empty() {
            return Ok(client);
        }
        let key = key(self.tokens, self.source, &format!("{} {}", client.id, client.secret));
        match load(self.tokens, &key).await.map_err(stored)? {
            Some((first, _)) if first.issuer != client.issuer => Err(ProviderError::Failed(format!(
                "the server now names the issuer `{:.200}`, and `client_id` belongs to `{}`",
                client.issuer, first.issuer
            ))),
            _ => save(self.tokens, &key, client).await.map_err(stored),
        }
    }

    async fn register(&self, own: Registration) -> Result<Registration, ProviderError> {
        let url = self.issuer.registration_endpoint.as_deref().ok_or_else(|| {
            let callback = callback_url(self.tokens.site.public(), self.source);
            ProviderError::Failed(format!(
                "the authorization server registers no clients; make one there with the redirect URI {callback}, and \
                 give its `client_id` in `auth`"
            ))
        })?;
        let methods = ["none", "client_secret_basic", "client_secret_post"];
        let asked = methods.into_iter().find(|method| self.issuer.takes(method)).unwrap_or("none");
        let mut metadata = client_metadata(self.tokens.site.public(), self.source);
        metadata["token_endpoint_auth_method"] = asked.into();
        let request = self.guard.client_for(url).await?.post(url).json(&metadata);
        let registered: Registered = http::ask("the registration endpoint", request).await?.json()?;
        let method = registered.token_endpoint_auth_method.as_deref().unwrap_or(asked);
        let expiry = registered.client_secret_expires_at.as_i64().filter(|seconds| *seconds > 0);
        Ok(Registration {
            id: registered.client_id,
            secret: registered.client_secret.filter(|_| method != "none").unwrap_or_default(),
            secret_in_form: method == "client_secret_post",
            expires_at: expiry.map(|seconds| seconds.saturating_mul(1_000_000)),
            ..own
        })
    }
}

/// For a client that its issuer no longer knows. One that has replaced it stays.
pub async fn forget(tokens: &Tokens, source: &str, client: &Registration) -> Result<(), DbErr> {
    let key = key(tokens, source, &client.issuer);
    if load(tokens, &key).await?.is_some_and(|(known, _)| known.id == client.id) {
        Entity::delete_by_id(key).exec(&tokens.db).await?;
    }
    Ok(())
}

fn key(tokens: &Tokens, source: &str, subject: &str) -> String {
    BASE64_URL_SAFE_NO_PAD
        .encode(keys::hash(format!("{} {subject}", callback_url(tokens.site.public(), source))))
}

async fn load(tokens: &Tokens, key: &str) -> Result<Option<(Registration, i64)>, DbErr> {
    let open = |row: Model| {
        let json = tokens.keys.ring.open(&context(key), &row.sealed)?;
        Some((serde_json::from_slice(&json).ok()?, row.created_at))
    };
    Ok(Entity::find_by_id(key).one(&tokens.db).await?.and_then(open))
}

async fn save(tokens: &Tokens, key: &str, client: Registration) -> Result<Registration, DbErr> {
    let sealed = tokens.keys.ring.seal(&context(key), &serde_json::to_vec(&client).unwrap_or_default());
    let row = Model { id: key.to_owned(), sealed, created_at: tokens.clock.now() }.into_active_model();
    let mut replace = OnConflict::column(Column::Id);
    replace.update_columns([Column::Sealed, Column::CreatedAt]);
    Entity::insert(row).on_conflict(replace).exec_without_returning(&tokens.db).await?;
    Ok(client)
}

fn context(key: &str) -> String {
    format!("upstream registration {key}")
}

fn stored(cause: DbErr) -> ProviderError {
    ProviderError::Failed(format!("cannot keep the registration: {cause}"))
}
