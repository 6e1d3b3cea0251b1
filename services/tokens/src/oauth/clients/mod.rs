//! OAuth clients: those that register, those that publish a document, and those that an operator adds.

use sea_orm::{DbErr, EntityTrait};

use super::redirect::Redirect;
pub use crate::entity::client::{Kind, Model as Client};
use crate::{Tokens, entity::client, text};

impl Client {
    /// The host that vouches for the client's name by serving its document.
    pub fn verified_host(&self) -> Option<String> {
        let url = url::Url::parse(&self.id).ok().filter(|_| self.kind == Kind::Document)?;
        url.host_str().map(String::from)
    }

    pub fn redirects(&self) -> impl Iterator<Item = Redirect> {
        self.redirect_uris.split(' ').filter_map(|uri| Redirect::parse(uri).ok())
    }

    /// Any program on the person's machine could pass for such a client.
    pub fn is_local_only(&self) -> bool {
        self.redirects().all(|redirect| redirect.is_loopback())
    }
}

/// The client as it is stored. Nothing is fetched.
pub async fn stored(tokens: &Tokens, id: &str) -> Result<Option<Client>, DbErr> {
    let client = client::Entity::find_by_id(text::searchable(id)).one(&tokens.db).await?;
    Ok(client.filter(|client| client.id == id))
}
