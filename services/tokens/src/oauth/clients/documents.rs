//! Clients whose id is the URL of their metadata (Client ID Metadata Documents). The last good copy of a document is
//! the client's row, so all replicas share it.

use std::time::Duration;

use doorward_proto::tokens::v1::OauthErrorCode;
use doorward_support::time;
use futures_util::future::join_all;
use sea_orm::{
    ActiveModelTrait, ColumnTrait, DbErr, EntityTrait, IntoActiveModel, QueryFilter,
    sea_query::{Expr, OnConflict},
};
use url::Url;

use super::{
    Client, Kind, copies,
    metadata::{self, Metadata},
};
use crate::{
    Tokens,
    entity::client::{Column, Entity},
    oauth::{
        error::{EndpointError, refuse},
        fetch::FetchError,
        redirect::Redirect,
    },
};

/// Also how soon a failed fetch is tried again.
const MIN_AGE: Duration = Duration::from_mins(1);
const USUAL_AGE: Duration = Duration::from_hours(1);
const MAX_AGE: Duration = Duration::from_hours(24);

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    /// This server's network is the likely cause, and not the client.
    #[error("its host cannot be reached: {0}")]
    Unreachable(String),
    #[error("{0}")]
    Invalid(String),
}

impl From<FetchError> for DocumentError {
    fn from(error: FetchError) -> Self {
        match error {
            FetchError::Unreachable(cause) => Self::Unreachable(cause),
            error => Self::Invalid(error.to_string()),
        }
    }
}

impl From<DocumentError> for EndpointError {
    fn from(error: DocumentError) -> Self {
        refuse(
            OauthErrorCode::InvalidClient,
            format!("The client's metadata document cannot be used: {error}."),
        )
    }
}

impl Tokens {
    /// Tries to fetch the documents of the best-known clients, and says for each URL how that went.
    pub async fn check_client_documents(&self) -> Vec<(&'static str, Result<(), String>)> {
        let accepted = copies::BUILT_IN.iter().filter(|_| self.oauth.settings.enabled);
        let fetches =
            accepted.filter_map(|(id, ..)| Some((*id, locate(self, id)?))).map(|(id, url)| async move {
                (id, self.oauth.fetcher.get(&url).await.map(drop).map_err(|error| error.to_string()))
            });
        join_all(fetches).await
    }
}

/// Where the document of a client id is, if this server takes such clients from there.
pub fn locate(tokens: &Tokens, id: &str) -> Option<Url> {
    let enabled = tokens.oauth.settings.metadata_documents.enabled;
    metadata::fetchable(id).filter(|url| enabled && url.path() != "/" && tokens.oauth.fetcher.allows(url))
}

/// The client, fetched again if that is due, or else what is wrong with its document.
pub async fn current(
    tokens: &Tokens,
    url: &Url,
    stored: Option<Client>,
) -> Result<Result<Client, DocumentError>, DbErr> {
    let usable = |client: Client| if client.withdrawn { Err(FetchError::Gone.into()) } else { Ok(client) };
    let now = tokens.clock.now();
    let this = || Entity::update_many().filter(Column::Id.eq(url.as_str()));
    if let Some(stored) = &stored {
        // Of all requests on all replicas, the one that moves the time on does the fetch.
        let claim = this()
            .col_expr(Column::DocumentDueAt, Expr::value(now + time::micros(MIN_AGE)))
            .filter(Column::DocumentDueAt.lte(now));
        if stored.document_due_at > now || claim.exec(&tokens.db).await?.rows_affected == 0 {
            return Ok(usable(stored.clone()));
        }
    }

    let fetched = tokens.oauth.fetcher.get(url).await.and_then(|fetched| {
        Ok((Metadata::parse(&fetched.body).map_err(FetchError::Failed)?, fetched.max_age))
    });
    let described = match fetched {
        Ok((metadata, age)) => read(url.as_str(), &metadata).map(|client| (client, age.unwrap_or(USUAL_AGE))),
        Err(gone @ FetchError::Gone) => Err(gone.to_string()),
        // Some hosts answer data centres with a challenge for bots.
        Err(cause) => {
            tracing::warn!(client_id = url.as_str(), %cause, "could not fetch a client's metadata document");
            match (&stored, tokens.oauth.copies.get(url.as_str())) {
                (Some(stored), _) => return Ok(usable(stored.clone())),
                (None, Some(copy)) => Ok((copy, MIN_AGE)),
                (None, None) => return Ok(Err(cause.into())),
            }
        }
    };
    match described {
        Ok((client, age)) => {
            let document_due_at = now + time::micros(age.clamp(MIN_AGE, MAX_AGE));
            let client = Client { created_at: now, document_due_at, ..client };
            if stored.is_none() {
                super::make_room(tokens, &tokens.db).await?;
            }
            store(tokens, client.clone()).await?;
            Ok(Ok(client))
        }
        Err(problem) => {
            this().col_expr(Column::Withdrawn, Expr::value(true)).exec(&tokens.db).await?;
            Ok(Err(DocumentError::Invalid(problem)))
        }
    }
}

async fn store(tokens: &Tokens, client: Client) -> Result<(), DbErr> {
    use Column::*;
    let described = [Name, RedirectUris, Public, Jwks, JwksUri, JwksFetchedAt, DocumentDueAt, Withdrawn];
    Entity::insert(client.into_active_model().reset_all())
        .on_conflict(OnConflict::column(Id).update_columns(described).to_owned())
        .exec_without_returning(&tokens.db)
        .await
        .map(drop)
}

/// The client that the document at the URL `id` describes, or what is wrong with the document.
pub fn parse(id: &str, json: &[u8]) -> Result<Client, String> {
    read(id, &Metadata::parse(json)?)
}

fn read(id: &str, metadata: &Metadata) -> Result<Client, String> {
    if metadata.client_id.as_deref() != Some(id) {
        return Err("its client_id is not its own URL".to_owned());
    }
    if metadata.client_name.is_none() {
        return Err("it has no client_name".to_owned());
    }
    // The document serves every server, so a URI that this one will not use does not spoil the others.
    let uris = metadata.redirect_uris.iter().flatten().filter(|uri| Redirect::parse(uri).is_ok());
    let uris: Vec<_> = uris.cloned().collect();
    if uris.is_empty() {
        return Err("it has no redirect_uris that can be used".to_owned());
    }
    let preferred = metadata.token_endpoint_auth_method.as_deref().unwrap_or("none");
    let listed = metadata.token_endpoint_auth_methods_supported.as_deref().unwrap_or_default();
    let offers = |method| preferred == method || listed.iter().any(|listed| listed == method);
    let client = Client {
        id: id.to_owned(),
        kind: Kind::Document,
        redirect_uris: super::redirect_uris(&uris)?,
        public: offers("none"),
        ..metadata.client()?
    };
    if client.public || (offers("private_key_jwt") && client.has_keys()) {
        Ok(client)
    } else {
        Err("its token_endpoint_auth_method must be none, or private_key_jwt with jwks or jwks_uri"
            .to_owned())
    }
}
