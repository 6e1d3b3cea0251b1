//! The demo prints its operator's credentials for anyone to see, so that account and a real server never share a
//! database: a real server removes it, and the demo does not make it again where a server has run.

use doorward_support::{db::Database, housekeeping};
use sea_orm::ConnectionTrait;
use tonic::Status;

use crate::{Tokens, change::Change, directory::accounts, entity::person, error::Result};

pub const DEMO_PERSON: &str = "demo@localhost";

impl Tokens {
    pub async fn is_free_for_demo(&self) -> std::result::Result<bool, Status> {
        Ok(is_free(&self.db).await?)
    }

    /// For a real server, before it answers. A demo that was killed has left its credentials working.
    pub async fn remove_demo(&self) -> std::result::Result<(), Status> {
        Ok(remove(self).await?)
    }
}

async fn account(db: &impl ConnectionTrait) -> Result<Option<person::Model>> {
    Ok(accounts::with_email(DEMO_PERSON).one(db).await?)
}

async fn is_free(db: &Database) -> Result<bool> {
    Ok(account(db).await?.is_some() || !housekeeping::has_ever_run(db).await?)
}

async fn remove(tokens: &Tokens) -> Result<()> {
    let mut change = Change::begin(tokens, "serve").await?;
    if let Some(person) = account(&change.db).await? {
        accounts::delete(&mut change, &person).await?;
    }
    Ok(change.commit().await?)
}
