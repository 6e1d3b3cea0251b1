//! Doorward's people, workspaces, tokens and sessions.

mod activity;
mod administration;
mod authority;
mod change;
mod directory;
mod entity;
mod fault;
mod keys;
mod outbox;
mod personal;
mod resolve;
mod revocations;
mod sessions;
mod text;

use std::sync::Arc;

use doorward_proto::{
    Channel,
    tokens::v1::{
        directory_service_server::DirectoryServiceServer,
        personal_token_service_server::PersonalTokenServiceServer,
        session_service_server::SessionServiceServer, token_service_server::TokenServiceServer,
    },
};
use sea_orm::DatabaseConnection;
use secrecy::SecretString;
use tokio_util::sync::CancellationToken;
use tonic::{Status, service::Routes};

use crate::{keys::Keys, outbox::Outbox, revocations::Feed};

/// The services of the `tokens` role. Any number of them may share one database.
#[derive(Clone)]
pub struct Tokens {
    db: DatabaseConnection,
    keys: Arc<Keys>,
    outbox: Arc<Outbox>,
    feed: Arc<Feed>,
}

impl Tokens {
    pub fn new(db: DatabaseConnection, key: &SecretString, audit: Channel) -> Self {
        Self {
            keys: Arc::new(Keys::derive(key)),
            outbox: Arc::new(Outbox::new(db.clone(), audit)),
            feed: Arc::new(Feed::new(db.clone())),
            db,
        }
    }

    pub fn routes(&self) -> Routes {
        Routes::new(TokenServiceServer::new(self.clone()))
            .add_service(SessionServiceServer::new(self.clone()))
            .add_service(DirectoryServiceServer::new(self.clone()))
            .add_service(PersonalTokenServiceServer::new(self.clone()))
    }

    /// A server's background work: relays security events until `shutdown`, then ends open watch streams and
    /// relays what is left.
    pub async fn run(&self, shutdown: CancellationToken) {
        shutdown.run_until_cancelled(self.outbox.relay()).await;
        self.feed.close();
        if let Err(status) = self.flush_events().await {
            tracing::warn!(cause = status.message(), "security events stay queued for the next start");
        }
    }

    /// Delivers every queued security event to the audit service. What fails stays queued.
    pub async fn flush_events(&self) -> Result<(), Status> {
        Ok(self.outbox.flush().await?)
    }
}
