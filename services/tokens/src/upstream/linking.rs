//! `LinkedAccountService`: a person links, replaces and removes their own accounts.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_channel::browser::{Intent, Proof};
use doorward_proto::tokens::v1::{
    linked_account_service_server::LinkedAccountService, upstream_terms::Kind, *,
};
use doorward_protocol::oauth::path;
use doorward_support::{db::begin_write, time};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, Select, sea_query::Expr};
use tonic::{Request, Response, Status};
use url::Url;

use super::{
    account::{Account, event},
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
    proof: &Proof,
    _: ListLinkedAccountsRequest,
) -> Result<ListLinkedAccountsResponse> {
    let actor = browser::acting(tokens, proof, Intent::Read).await?;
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

/// Each source has its own, so that one server cannot be given a code that another has issued (RFC 9700,
/// section 4.4.2.2).
fn callback(tokens: &Tokens, source: &str) -> String {
    let source: String = url::form_urlencoded::byte_serialize(source.as_bytes()).collect();
    tokens.site.public().url(&format!("{}/{}", path::LINK_CALLBACK, source.replace('+', "%20")))
}

/// What names the attempt, and its PKCE verifier. Both come from the cookie, so no other browser can finish it.
fn binding(proof: &Proof, state: &str) -> (Vec<u8>, String) {
    let browser = Browser::of(proof);
    (keys::hash(browser.derive("link", state)), browser.derive("link pkce", state))
}

async fn begin(tokens: &Tokens, proof: &Proof, request: BeginLinkRequest) -> Result<BeginLinkResponse> {
    let actor = browser::acting(tokens, proof, Intent::Read).await?;
    let account = find(tokens, &actor, with_id(&request.id)).await?;
    if account.works(tokens) {
        Browser::of_form(proof)?;
    }
    let Some(Kind::Oauth(oauth)) = &account.terms.kind else { return Err(unknown().into()) };
    let (client, state) = (required(&oauth.client)?, keys::new_secret(""));
    let (attempt, verifier) = binding(proof, &state);
    let update = account.update().col_expr(Column::Attempt, Expr::value(attempt));
    let expires_at = tokens.clock.now() + time::micros(ATTEMPT_LIFETIME);
    update.col_expr(Column::AttemptExpiresAt, Expr::value(expires_at)).exec(&tokens.db).await?;

    let mut url =
        Url::parse(&oauth.authorize_url).map_err(|_| Status::internal("authorize_url is no URL"))?;
    let mut parameters = client.parameters.clone();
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
        ("client_id", &client.id),
        ("redirect_uri", &callback(tokens, &account.row.source)),
        ("state", &state),
        ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(keys::hash(verifier))),
        ("code_challenge_method", "S256"),
    ]);
    Ok(BeginLinkResponse { url: url.into() })
}

async fn finish(tokens: &Tokens, proof: &Proof, answer: FinishLinkRequest) -> Result<FinishLinkResponse> {
    let actor = browser::acting(tokens, proof, Intent::Read).await?;
    let (attempt, verifier) = binding(proof, &answer.state);
    let account = find(tokens, &actor, Column::Attempt.eq(attempt.clone())).await?;
    let pending = account
        .update()
        .filter(Column::Attempt.eq(attempt))
        .filter(Column::Source.eq(text::searchable(&answer.source)))
        .filter(Column::AttemptExpiresAt.gt(tokens.clock.now()));
    let spent = pending.col_expr(Column::Attempt, Expr::value(None::<Vec<u8>>)).exec(&tokens.db).await?;
    let client = account.client().filter(|_| spent.rows_affected == 1).ok_or_else(unknown)?;
    let redeemed = match answer.error.as_str() {
        "" => {
            let endpoint = tokens.upstream.token_endpoint(&tokens.clock, client).await?;
            endpoint.redeem(&answer.code, &callback(tokens, &account.row.source), &verifier).await
        }
        "access_denied" => return Err(Status::aborted("the person declined").into()),
        error => {
            Err(ProviderError::Failed(format!("the authorization server answered {}", text::clip(error))))
        }
    };
    let issued = redeemed.map_err(|cause| {
        tracing::warn!(source = account.row.source, %cause, "an account could not be linked");
        Status::failed_precondition("the authorization server gave no token")
    })?;
    link(tokens, &actor, &account, TokenSet { id_token: None, ..issued }).await?;
    Ok(FinishLinkResponse { id: account.row.id })
}

async fn save_key(
    tokens: &Tokens,
    proof: &Proof,
    request: SaveUserKeyRequest,
) -> Result<SaveUserKeyResponse> {
    let actor = browser::acting(tokens, proof, Intent::Change).await?;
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
    if store.exec(&db).await?.rows_affected == 0 {
        return Err(unknown().into());
    }
    event("account.linked", &account.row).by(actor).enqueue(&db, tokens.clock.now()).await?;
    Ok(db.commit().await?)
}

async fn remove(
    tokens: &Tokens,
    proof: &Proof,
    request: RemoveLinkedAccountRequest,
) -> Result<RemoveLinkedAccountResponse> {
    let actor = browser::acting(tokens, proof, Intent::Change).await?;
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
                let proof = Proof::of(request.metadata());
                Ok(Response::new($handler(self, &proof, request.into_inner()).await?))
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
