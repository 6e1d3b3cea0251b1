//! OAuth clients: those that register, those that publish a document, and those that an operator adds.

pub mod administration;
mod authentication;
pub mod copies;
pub mod documents;
pub mod list;
mod metadata;
mod registration;

use sea_orm::{
    ColumnTrait, ConnectionTrait, DbErr, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    sea_query::{Expr, ExprTrait},
};

pub use self::{
    authentication::{Authenticated, authenticate},
    registration::register,
};
use super::redirect::Redirect;
pub use crate::entity::client::{Kind, Model as Client};
use crate::{Tokens, entity::client, text};

const SECRET_PREFIX: &str = "dw_cs_";
const MAX_REDIRECTS: usize = 32;

impl Client {
    /// The host that vouches for the client's name by serving its document.
    pub fn verified_host(&self) -> Option<String> {
        let url = url::Url::parse(&self.id).ok().filter(|_| self.kind == Kind::Document)?;
        url.host_str().map(String::from)
    }

    pub fn redirects(&self) -> impl Iterator<Item = Redirect> {
        self.redirect_uris.split(' ').filter_map(|uri| Redirect::parse(uri).ok())
    }

    fn has_keys(&self) -> bool {
        self.jwks.is_some() || self.jwks_uri.is_some()
    }
}

/// The client as it is stored, unless it is disabled. Nothing is fetched.
pub async fn stored(tokens: &Tokens, id: &str) -> Result<Option<Client>, DbErr> {
    let client = client::Entity::find_by_id(text::searchable(id)).one(&tokens.db).await?;
    Ok(client.filter(|client| client.id == id && !client.disabled))
}

/// From here on the client is never pruned: some keep presenting a dead id for ever.
pub async fn mark_used(db: &impl ConnectionTrait, id: &str, now: i64) -> Result<(), DbErr> {
    let unused = client::Entity::update_many()
        .filter(client::Column::Id.eq(id))
        .filter(client::Column::FirstUsedAt.is_null());
    unused.col_expr(client::Column::FirstUsedAt, Expr::value(now)).exec(db).await.map(drop)
}

/// As they are stored.
fn redirect_uris(uris: &[String]) -> Result<String, String> {
    if uris.len() > MAX_REDIRECTS {
        return Err(format!("a client has at most {MAX_REDIRECTS} redirect URIs"));
    }
    for uri in uris {
        Redirect::parse(uri).map_err(|rule| format!("the redirect URI {:?} {rule}", text::clip(uri)))?;
    }
    Ok(uris.join(" "))
}

/// Drops the oldest clients that nobody has approved, so that one more stays within the cap. Refusing the newest
/// would let anyone close the door on everyone.
async fn make_room(tokens: &Tokens, db: &impl ConnectionTrait) -> Result<(), DbErr> {
    let unused = client::Column::FirstUsedAt.is_null();
    let newest_to_go = client::Entity::find()
        .select_only()
        .column(client::Column::CreatedAt)
        .filter(unused.clone())
        .order_by_desc(client::Column::CreatedAt)
        .offset(u64::from(tokens.oauth.settings.registration.max_unused.get()) - 1)
        .limit(1);
    let is_older = Expr::col(client::Column::CreatedAt).lte(newest_to_go.into_query());
    client::Entity::delete_many().filter(unused).filter(is_older).exec(db).await.map(drop)
}
