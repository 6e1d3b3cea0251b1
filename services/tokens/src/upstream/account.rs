//! Linked accounts: what is stored about one, and the token that it gives for a call.

use doorward_proto::tokens::v1::{
    ObtainCredentialResponse, UpstreamTerms,
    upstream_terms::{Client, Discovery, Kind},
};
use doorward_protocol::oauth::path;
use doorward_support::db::begin_write;
use prost::Message;
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbErr, EntityTrait, IntoActiveModel, QueryFilter, Select, UpdateMany,
    sea_query::{Expr, OnConflict},
};
use tonic::Status;

use super::{
    CredentialRequest,
    discovery::{self, Authorization},
    personal,
};
use crate::{
    Tokens,
    entity::{
        self,
        linked_account::{Column, Entity, Model},
        person,
    },
    error::Result,
    outbox::Event,
    renewal,
    sign_in::{
        ProviderError,
        token_endpoint::{TokenEndpoint, TokenSet},
    },
};

pub struct Account {
    pub row: Model,
    pub terms: UpstreamTerms,
}

impl Account {
    /// `None` if the key that sealed it is gone.
    pub fn open(tokens: &Tokens, row: Model) -> Option<Self> {
        let terms = tokens.keys.ring.open(&terms_context(&row), &row.sealed_terms)?;
        Some(Self { terms: UpstreamTerms::decode(terms.as_slice()).ok()?, row })
    }

    /// Absent for a key.
    pub fn client(&self) -> Option<&Client> {
        match &self.terms.kind {
            Some(Kind::Oauth(oauth)) => oauth.client.as_ref(),
            _ => None,
        }
    }

    /// Present if the server names its own authorization server.
    pub fn discovery(&self) -> Option<&Discovery> {
        match &self.terms.kind {
            Some(Kind::Oauth(oauth)) => oauth.discovery.as_ref(),
            _ => None,
        }
    }

    /// The configured one, or that of `authorization`.
    pub async fn token_endpoint<'a>(
        &'a self,
        tokens: &'a Tokens,
        authorization: Option<&'a Authorization>,
    ) -> Result<TokenEndpoint<'a>> {
        match (authorization.zip(self.discovery()), self.client()) {
            (Some((found, terms)), _) => Ok(found
                .token_endpoint(tokens, terms)
                .await
                .map_err(|it| Status::failed_precondition(it.to_string()))?),
            (None, Some(client)) => tokens.upstream.token_endpoint(&tokens.clock, client).await,
            (None, None) => Err(Status::internal("a key has no token endpoint").into()),
        }
    }

    /// Names whose the tokens are and who may receive them, so that they do not open once a source leads elsewhere.
    fn tokens_context(&self) -> String {
        let (url, id) = self.client().map_or(("", ""), |it| (it.token_url.as_str(), it.id.as_str()));
        let url = self.discovery().map_or(url, |it| &it.server_url);
        format!("{} for {} from {url} as {id}", terms_context(&self.row), self.terms.origin)
    }

    pub fn held(&self, tokens: &Tokens) -> Option<TokenSet> {
        TokenSet::open_for(&tokens.keys.ring, &self.tokens_context(), self.row.sealed_tokens.as_ref()?)
    }

    /// Whether there is nothing for its person to do.
    pub fn works(&self, tokens: &Tokens) -> bool {
        self.row.wanted_scope.is_none()
            && self.held(tokens).is_some_and(|held| held.is_usable(tokens.clock.now()))
    }

    pub fn update(&self) -> UpdateMany<Entity> {
        Entity::update_many().filter(Column::Id.eq(&self.row.id))
    }

    pub fn store(&self, tokens: &Tokens, issued: Option<&TokenSet>) -> UpdateMany<Entity> {
        let sealed = issued.map(|issued| issued.seal_for(&tokens.keys.ring, &self.tokens_context()));
        self.update()
            .col_expr(Column::SealedTokens, Expr::value(sealed))
            .col_expr(Column::RejectedAt, Expr::value(None::<i64>))
    }

    /// For its page to say so. The credential is still tried, since the API may have been wrong.
    async fn mark_rejected(&self, tokens: &Tokens) -> Result<()> {
        let unchanged = self.update().filter(Column::SealedTokens.eq(self.row.sealed_tokens.clone()));
        unchanged.col_expr(Column::RejectedAt, Expr::value(tokens.clock.now())).exec(&tokens.db).await?;
        Ok(())
    }

    /// Stores `issued` unless the person has removed or replaced the account since it was read.
    async fn replace_tokens(
        &self,
        tokens: &Tokens,
        db: &impl ConnectionTrait,
        issued: Option<&TokenSet>,
    ) -> Result<bool> {
        let unchanged = Column::SealedTokens.eq(self.row.sealed_tokens.clone());
        Ok(self.store(tokens, issued).filter(unchanged).exec(db).await?.rows_affected == 1)
    }
}

fn terms_context(row: &Model) -> String {
    format!("account of {} in {} at {}", row.person_id, row.workspace_id, row.source)
}

pub fn event(name: &str, row: &Model) -> Event {
    Event::new(name).in_workspace(&row.workspace_id).with("source", row.source.as_str())
}

fn of_caller(request: CredentialRequest<'_>) -> Select<Entity> {
    Entity::find()
        .filter(Column::PersonId.eq(&request.caller.subject))
        .filter(Column::WorkspaceId.eq(&request.caller.workspace_id))
        .filter(Column::Source.eq(&request.terms.source))
}

/// The caller's account, with today's terms. The first call makes it, so that there is something to link.
async fn find_or_create(request: CredentialRequest<'_>) -> Result<Account> {
    let CredentialRequest { tokens, caller, terms, .. } = request;
    let known = of_caller(request).one(&tokens.db).await?.and_then(|row| Account::open(tokens, row));
    let is_current = |it: &Account| it.terms == *terms && tokens.keys.ring.is_current(&it.row.sealed_terms);
    if let Some(account) = known.filter(is_current) {
        return Ok(account);
    }
    if caller.is_machine() {
        let problem = "this API needs a person's own account, which a machine client cannot link";
        return Err(Status::failed_precondition(problem).into());
    }
    let mut row = Model {
        id: entity::new_id("acc"),
        person_id: caller.subject.clone(),
        workspace_id: caller.workspace_id.clone(),
        source: terms.source.clone(),
        sealed_terms: Vec::new(),
        sealed_tokens: None,
        linked_at: None,
        rejected_at: None,
        attempt: None,
        attempt_expires_at: None,
        sealed_attempt: None,
        wanted_scope: None,
    };
    row.sealed_terms = tokens.keys.ring.seal(&terms_context(&row), &terms.encode_to_vec());
    let mut new_terms = OnConflict::columns([Column::PersonId, Column::WorkspaceId, Column::Source]);
    new_terms.update_column(Column::SealedTerms);
    Entity::insert(row.into_active_model()).on_conflict(new_terms).exec_without_returning(&tokens.db).await?;
    let row = of_caller(request).one(&tokens.db).await?;
    Ok(Account {
        row: row.ok_or_else(|| Status::unavailable("the account has just been removed"))?,
        terms: terms.clone(),
    })
}

pub(super) async fn obtain(request: CredentialRequest<'_>) -> Result<ObtainCredentialResponse> {
    let tokens = request.tokens;
    let account = find_or_create(request).await?;
    let id = &account.row.id;
    let has_old_seal = account.row.sealed_tokens.as_ref().is_some_and(|it| !tokens.keys.ring.is_current(it));
    let issued = match account.held(tokens) {
        Some(held) if has_old_seal || (!request.accepts(&held) && held.refresh_token.is_some()) => {
            renewal::with_lease(tokens, id, renew(request)).await?
        }
        // It cannot be renewed, and the server may have moved to another issuer.
        Some(held) if held.authorization.is_some() && held.access_token == request.rejected => {
            unlink(request, &account, "the server refused its token".to_owned()).await.map(|()| None)?
        }
        Some(held) if held.access_token == request.rejected => {
            account.mark_rejected(tokens).await?;
            Some(held)
        }
        held => held,
    };
    Ok(personal(issued, request.now(), page(tokens, id)))
}

fn page(tokens: &Tokens, id: &str) -> String {
    tokens.site.public().url(&format!("{}/{id}", path::LINKED_ACCOUNTS))
}

/// Has the account's page ask for more scopes. Those that were asked for already are not, or it would never end.
pub(super) async fn step_up(request: CredentialRequest<'_>) -> Result<ObtainCredentialResponse> {
    let (tokens, account) = (request.tokens, find_or_create(request).await?);
    let asked =
        account.held(tokens).and_then(|held| held.authorization).map(|it| it.scope).unwrap_or_default();
    let missing = discovery::union(&[request.missing_scope]);
    if account.discovery().is_none() || discovery::union(&[&asked, &missing]) == asked {
        let problem =
            format!("the server wants the scope `{missing:.200}`, which this account has not been granted");
        return Err(Status::failed_precondition(problem).into());
    }
    let wanted = discovery::union(&[account.row.wanted_scope.as_deref().unwrap_or_default(), &missing]);
    account.update().col_expr(Column::WantedScope, Expr::value(wanted)).exec(&tokens.db).await?;
    Ok(personal(None, request.now(), page(tokens, &account.row.id)))
}

/// Refreshes the tokens if they are due, and leaves them sealed with the current key.
async fn renew(request: CredentialRequest<'_>) -> Result<Option<TokenSet>> {
    let tokens = request.tokens;
    let account = find_or_create(request).await?;
    let Some(held) = account.held(tokens) else { return Ok(None) };
    let due = held.refresh_token.clone().filter(|_| !request.accepts(&held));
    let authorization = held.authorization.clone();
    let issued = match due {
        None => held,
        Some(token) => {
            let refreshed =
                account.token_endpoint(tokens, authorization.as_deref()).await?.refresh(&token).await;
            match refreshed {
                Ok(issued) => TokenSet { id_token: None, authorization, ..issued },
                // No operator could correct a client that Doorward has registered. The next link registers another.
                Err(ProviderError::Misconfigured(reason))
                    if let Some(found) = &authorization
                        && account.client().is_some_and(|configured| configured.id.is_empty()) =>
                {
                    discovery::forget(tokens, &account.row.source, &found.client).await?;
                    return unlink(request, &account, reason).await.map(|()| None);
                }
                Err(ProviderError::Refused(reason)) => {
                    return unlink(request, &account, reason).await.map(|()| None);
                }
                Err(error) => return request.fall_back(held, error).map(Some),
            }
        }
    };
    if account.replace_tokens(tokens, &tokens.db, Some(&issued)).await? {
        return Ok(Some(issued));
    }
    Ok(find_or_create(request).await?.held(tokens))
}

/// The person has withdrawn the grant at the authorization server, or it has run out.
async fn unlink(request: CredentialRequest<'_>, account: &Account, reason: String) -> Result<()> {
    let db = begin_write(&request.tokens.db).await?;
    if account.replace_tokens(request.tokens, &db, None).await?
        && let Some(person) = person::Entity::find_by_id(&account.row.person_id).one(&db).await?
    {
        event("account.unlinked", &account.row)
            .about(&person)
            .with("reason", reason)
            .enqueue(&db, request.now())
            .await?;
    }
    Ok(db.commit().await?)
}

/// For someone who leaves a workspace.
pub async fn remove_all(
    db: &impl ConnectionTrait,
    person_id: &str,
    workspace_id: &str,
) -> std::result::Result<(), DbErr> {
    let theirs = Entity::delete_many().filter(Column::PersonId.eq(person_id));
    theirs.filter(Column::WorkspaceId.eq(workspace_id)).exec(db).await.map(drop)
}
