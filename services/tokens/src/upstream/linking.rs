//! `LinkedAccountService`: a person links, replaces and removes their own accounts.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_channel::browser::{Intent, UserCredentials};
use doorward_proto::tokens::v1::{
    linked_account_service_server::LinkedAccountService, upstream_terms::Kind, *,
};
use doorward_protocol::oauth_client::callback_url;
use doorward_support::{db::begin_write, time};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, Select, sea_query::Expr};
use tonic::{Request, Response, Status};
use url::Url;

use super::{
    account::{Account, event},
    discovery::{self, Attempt, Authorization},
    required,
};
use crate::{
    Tokens,
    entity::linked_account::{Column, Entity},
    error::Result,
    keys,
    sign_in::{
        ProviderError,
        browser::{self, Browser},
        token_endpoint::TokenSet,
    },
    text,
};

const ATTEMPT_LIFETIME: Duration = Duration::from_mins(15);
const MAX_KEY_BYTES: usize = 8 << 10;

fn theirs(actor: &Actor) -> Select<Entity> {
    Entity::find().filter(Column::PersonId.eq(&actor.id))
}

fn unknown() -> Status {
    Status::not_found("you have no such account")
}

async fn find(tokens: &Tokens, actor: &Actor, which: Expr) -> Result<Account> {
    let row = theirs(actor).filter(which).one(&tokens.db).await?;
    Ok(row.and_then(|row| Account::open(tokens, row)).ok_or_else(unknown)?)
}

fn with_id(id: &str) -> Expr {
    Column::Id.eq(text::searchable(id))
}

async fn list(
    tokens: &Tokens,
    credentials: &UserCredentials,
    _: ListLinkedAccountsRequest,
) -> Result<ListLinkedAccountsResponse> {
    let actor = browser::acting(tokens, credentials, Intent::Read).await?;
    let rows = theirs(&actor).order_by_asc(Column::Source).order_by_asc(Column::WorkspaceId);
    let accounts = rows.all(&tokens.db).await?.into_iter().filter_map(|row| Account::open(tokens, row));
    let describe = |account: Account| {
        let link_time = account.row.linked_at.filter(|_| account.works(tokens)).map(time::to_timestamp);
        let Account { row, terms } = account;
        let membership = actor.seats.iter().find(|membership| membership.workspace_id == row.workspace_id);
        let help_url = if let Some(Kind::UserKey(key)) = terms.kind { Some(key.help_url) } else { None };
        LinkedAccount {
            id: row.id,
            workspace_id: row.workspace_id.clone(),
            rejected: row.rejected_at.is_some(),
            source: row.source,
            workspace_name: membership
                .map_or(row.workspace_id, |membership| membership.workspace_name.clone()),
            origin: terms.origin,
            takes_key: help_url.is_some(),
            help_url: help_url.unwrap_or_default(),
            link_time,
        }
    };
    Ok(ListLinkedAccountsResponse { accounts: accounts.map(describe).collect() })
}

fn callback(tokens: &Tokens, source: &str) -> String {
    callback_url(tokens.site.public(), source)
}

/// What names the attempt, and its PKCE verifier. Both come from the cookie, so no other browser can finish it.
fn binding(credentials: &UserCredentials, state: &str) -> (Vec<u8>, String) {
    let browser = Browser::of(credentials);
    (keys::hash(browser.derive("link", state)), browser.derive("link pkce", state))
}

async fn begin(
    tokens: &Tokens,
    credentials: &UserCredentials,
    request: BeginLinkRequest,
) -> Result<BeginLinkResponse> {
    let actor = browser::acting(tokens, credentials, Intent::Read).await?;
    let account = find(tokens, &actor, with_id(&request.id)).await?;
    if account.works(tokens) {
        Browser::of_form(credentials)?;
    }
    let Some(Kind::Oauth(oauth)) = &account.terms.kind else { return Err(unknown().into()) };
    let (client, state) = (required(&oauth.client)?, keys::new_secret(""));
    let (attempt, verifier) = binding(credentials, &state);
    let (mut client_id, mut parameters, mut discovered) =
        (client.id.clone(), client.parameters.clone(), None);
    let mut url = match &oauth.discovery {
        None => Url::parse(&oauth.authorize_url).map_err(|_| Status::internal("authorize_url is no URL"))?,
        Some(terms) => {
            let known = Attempt {
                source: &account.row.source,
                terms,
                configured: client,
                earlier: account.held(tokens).and_then(|held| Some(*held.authorization?)),
                wanted_scope: account.row.wanted_scope.as_deref().unwrap_or_default(),
                is_repeated: account.row.attempt.is_some(),
            };
            let (found, url) =
                Authorization::discover(tokens, known).await.map_err(|it| failed(&account, &it))?;
            client_id.clone_from(&found.client.id);
            parameters.insert("resource".to_owned(), found.resource.clone());
            parameters.extend((!found.scope.is_empty()).then(|| ("scope".to_owned(), found.scope.clone())));
            let json = serde_json::to_vec(&found).unwrap_or_default();
            discovered = Some(tokens.keys.ring.seal(&attempt_context(&account), &json));
            url
        }
    };
    let update = account.update().col_expr(Column::Attempt, Expr::value(attempt));
    let update = update.col_expr(Column::SealedAttempt, Expr::value(discovered));
    let expires_at = tokens.clock.now() + time::micros(ATTEMPT_LIFETIME);
    update.col_expr(Column::AttemptExpiresAt, Expr::value(expires_at)).exec(&tokens.db).await?;

    // At Slack, `scope` is for the app's bot, and a person's own token needs `user_scope`.
    if matches!(url.host_str(), Some("slack.com" | "slack-gov.com"))
        && url.path() == "/oauth/v2/authorize"
        && !oauth.authorize_params.contains_key("user_scope")
        && let Some(scope) = parameters.remove("scope")
    {
        parameters.insert("user_scope".to_owned(), scope.replace(' ', ","));
    }
    url.query_pairs_mut().extend_pairs(&oauth.authorize_params).extend_pairs(&parameters).extend_pairs([
        ("response_type", "code"),
        ("client_id", &client_id),
        ("redirect_uri", &callback(tokens, &account.row.source)),
        ("state", &state),
        ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(keys::hash(verifier))),
        ("code_challenge_method", "S256"),
    ]);
    Ok(BeginLinkResponse { url: url.into() })
}

fn attempt_context(account: &Account) -> String {
    format!("attempt of {} at {}", account.row.id, account.discovery().map_or("", |it| &it.server_url))
}

fn failed(account: &Account, cause: &ProviderError) -> Status {
    tracing::warn!(source = account.row.source, %cause, "an account could not be linked");
    Status::failed_precondition("the authorization server gave no token")
}

async fn finish(
    tokens: &Tokens,
    credentials: &UserCredentials,
    answer: FinishLinkRequest,
) -> Result<FinishLinkResponse> {
    let actor = browser::acting(tokens, credentials, Intent::Read).await?;
    let (attempt, verifier) = binding(credentials, &answer.state);
    let account = find(tokens, &actor, Column::Attempt.eq(attempt.clone())).await?;
    let pending = account
        .update()
        .filter(Column::Attempt.eq(attempt))
        .filter(Column::Source.eq(text::searchable(&answer.source)))
        .filter(Column::AttemptExpiresAt.gt(tokens.clock.now()));
    let spent = pending.col_expr(Column::Attempt, Expr::value(None::<Vec<u8>>)).exec(&tokens.db).await?;
    account.client().filter(|_| spent.rows_affected == 1).ok_or_else(unknown)?;
    let discovered = || {
        let json = tokens.keys.ring.open(&attempt_context(&account), account.row.sealed_attempt.as_ref()?)?;
        serde_json::from_slice::<Box<Authorization>>(&json).ok()
    };
    let authorization = account.discovery().map(|_| discovered().ok_or_else(unknown)).transpose()?;
    if let Some(found) = &authorization {
        found.check_issuer(answer.iss.as_deref()).map_err(|cause| failed(&account, &cause))?;
    }
    let redeemed = match answer.error.as_str() {
        "" => {
            let endpoint = account.token_endpoint(tokens, authorization.as_deref()).await?;
            endpoint.redeem(&answer.code, &callback(tokens, &account.row.source), &verifier).await
        }
        "access_denied" => return Err(Status::aborted("the person declined").into()),
        error => {
            Err(ProviderError::Failed(format!("the authorization server answered {}", text::clip(error))))
        }
    };
    if let (Err(ProviderError::Misconfigured(_)), Some(found)) = (&redeemed, &authorization) {
        discovery::forget(tokens, &account.row.source, &found.client).await?;
    }
    let issued = redeemed.map_err(|cause| failed(&account, &cause))?;
    link(tokens, &actor, &account, TokenSet { id_token: None, authorization, ..issued }).await?;
    Ok(FinishLinkResponse { id: account.row.id })
}

async fn save_key(
    tokens: &Tokens,
    credentials: &UserCredentials,
    request: SaveUserKeyRequest,
) -> Result<SaveUserKeyResponse> {
    let actor = browser::acting(tokens, credentials, Intent::Change).await?;
    let account = find(tokens, &actor, with_id(&request.id)).await?;
    if account.client().is_some() {
        return Err(unknown().into());
    }
    let key = request.key.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    // A semicolon would start another cookie.
    let fits = |byte: u8| byte.is_ascii_graphic() && byte != b';';
    if key.is_empty() || key.len() > MAX_KEY_BYTES || !key.bytes().all(fits) {
        return Err(Status::invalid_argument("a key is one word of visible ASCII characters").into());
    }
    link(tokens, &actor, &account, TokenSet { access_token: key.to_owned(), ..TokenSet::default() }).await?;
    Ok(SaveUserKeyResponse {})
}

async fn link(tokens: &Tokens, actor: &Actor, account: &Account, issued: TokenSet) -> Result<()> {
    let db = begin_write(&tokens.db).await?;
    let store =
        account.store(tokens, Some(&issued)).col_expr(Column::LinkedAt, Expr::value(tokens.clock.now()));
    let store = store.col_expr(Column::WantedScope, Expr::value(None::<String>));
    if store.exec(&db).await?.rows_affected == 0 {
        return Err(unknown().into());
    }
    event("account.linked", &account.row).by(actor).enqueue(&db, tokens.clock.now()).await?;
    Ok(db.commit().await?)
}

async fn remove(
    tokens: &Tokens,
    credentials: &UserCredentials,
    request: RemoveLinkedAccountRequest,
) -> Result<RemoveLinkedAccountResponse> {
    let actor = browser::acting(tokens, credentials, Intent::Change).await?;
    let db = begin_write(&tokens.db).await?;
    let chosen = Entity::delete_many().filter(Column::PersonId.eq(&actor.id)).filter(with_id(&request.id));
    let row = chosen.exec_with_returning(&db).await?.pop().ok_or_else(unknown)?;
    if row.sealed_tokens.is_some() {
        event("account.unlinked", &row)
            .by(&actor)
            .with("reason", "removed")
            .enqueue(&db, tokens.clock.now())
            .await?;
    }
    db.commit().await?;
    Ok(RemoveLinkedAccountResponse {})
}

macro_rules! serve {
    ($($method:ident($request:ty) -> $response:ty = $handler:path;)*) => {
        #[tonic::async_trait]
        impl LinkedAccountService for Tokens {$(
            async fn $method(
                &self,
                request: Request<$request>,
            ) -> std::result::Result<Response<$response>, Status> {
                let credentials = UserCredentials::of(request.metadata());
                Ok(Response::new($handler(self, &credentials, request.into_inner()).await?))
            }
        )*}
    };
}

serve! {
    list_linked_accounts(ListLinkedAccountsRequest) -> ListLinkedAccountsResponse = list;
    begin_link(BeginLinkRequest) -> BeginLinkResponse = begin;
    finish_link(FinishLinkRequest) -> FinishLinkResponse = finish;
    save_user_key(SaveUserKeyRequest) -> SaveUserKeyResponse = save_key;
    remove_linked_account(RemoveLinkedAccountRequest) -> RemoveLinkedAccountResponse = remove;
}
