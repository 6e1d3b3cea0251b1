//! Doorward's people, workspaces, tokens and sessions.

mod acme;
mod activity;
mod administration;
mod apply;
mod authority;
mod change;
mod consent;
mod current_caller;
mod demo;
mod directory;
mod entity;
mod error;
mod housekeeping;
mod keys;
mod listing;
mod oauth;
mod outbox;
mod personal;
mod progress;
mod renewal;
mod resolve;
mod revocations;
mod sessions;
mod settings;
mod sign_in;
mod text;
mod upstream;
mod validation;

use std::sync::Arc;

use doorward_channel::Channel;
use doorward_proto::identity::v1::Role;
use doorward_proto::tokens::v1::{
    apply_service_server::ApplyServiceServer, client_service_server::ClientServiceServer,
    connection_service_server::ConnectionServiceServer, consent_service_server::ConsentServiceServer,
    directory_service_server::DirectoryServiceServer, key_service_server::KeyServiceServer,
    linked_account_service_server::LinkedAccountServiceServer, oauth_service_server::OauthServiceServer,
    personal_token_service_server::PersonalTokenServiceServer,
    progress_service_server::ProgressServiceServer, session_service_server::SessionServiceServer,
    sign_in_service_server::SignInServiceServer, token_service_server::TokenServiceServer,
    upstream_service_server::UpstreamServiceServer,
};
use doorward_protocol::Site;
use doorward_support::{Clock, db::Database};
use tokio_util::sync::CancellationToken;
use tonic::{Status, service::Routes};

pub use crate::{
    acme::{Acme, AcmeSettings},
    demo::DEMO_PERSON,
    oauth::{OauthSettings, clients::documents::parse as parse_client_document},
    settings::{Settings, SetupError},
    sign_in::{OidcSettings, SignIn, SignInSettings},
};
use crate::{
    keys::Keys, oauth::Oauth, outbox::Outbox, resolve::TokenResolver, revocations::Feed, upstream::Upstream,
};

/// The services of the `tokens` role. Any number of them may share one database.
#[derive(Clone)]
pub struct Tokens {
    db: Database,
    clock: Clock,
    site: Site,
    approver: Option<Role>,
    keys: Arc<Keys>,
    oauth: Arc<Oauth>,
    sign_in: Arc<SignIn>,
    upstream: Arc<Upstream>,
    outbox: Arc<Outbox>,
    feed: Arc<Feed>,
}

impl Tokens {
    pub fn new(db: Database, settings: Settings, audit: Channel, clock: Clock) -> Result<Self, SetupError> {
        Ok(Self {
            oauth: Arc::new(Oauth::new(&settings)?),
            upstream: Arc::new(Upstream::new(&settings)),
            site: settings.site,
            approver: settings.approver,
            keys: Arc::new(Keys::new(settings.keyring)),
            sign_in: Arc::default(),
            outbox: Arc::new(Outbox::new(db.clone(), audit)),
            feed: Arc::new(Feed::new(db.clone())),
            db,
            clock,
        })
    }

    /// For a server. Commands sign nobody in, so they need not be able to read a provider's secret.
    pub fn with_sign_in(self, sign_in: SignIn) -> Self {
        Self { sign_in: Arc::new(sign_in), ..self }
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    pub fn routes(&self) -> Routes {
        Routes::new(TokenServiceServer::new(TokenResolver::start(self.clone())))
            .add_service(SessionServiceServer::new(self.clone()))
            .add_service(OauthServiceServer::new(self.clone()))
            .add_service(ClientServiceServer::new(self.clone()))
            .add_service(ConnectionServiceServer::new(self.clone()))
            .add_service(KeyServiceServer::new(self.clone()))
            .add_service(SignInServiceServer::new(self.clone()))
            .add_service(ConsentServiceServer::new(self.clone()))
            .add_service(UpstreamServiceServer::new(self.clone()))
            .add_service(LinkedAccountServiceServer::new(self.clone()))
            .add_service(ProgressServiceServer::new(self.clone()))
            .add_service(ApplyServiceServer::new(self.clone()))
            .add_service(DirectoryServiceServer::new(self.clone()))
            .add_service(PersonalTokenServiceServer::new(self.clone()))
    }

    /// A server's background work: relays security events until `shutdown`, then ends open watch streams and
    /// relays what is left.
    pub async fn run(&self, shutdown: CancellationToken) {
        if let Err(cause) = oauth::signing::rotation::reseal(self).await {
            tracing::warn!(%cause, "signing keys may still need secrets.previous_keys");
        }
        let work = async { tokio::join!(self.outbox.relay(), sign_in::recheck::run(self)) };
        shutdown.run_until_cancelled(work).await;
        self.feed.close();
        self.upstream.drain().await;
        if let Err(status) = self.flush_events().await {
            tracing::warn!(cause = status.message(), "security events stay queued for the next start");
        }
    }

    /// Delivers every queued security event to the audit service. What fails stays queued.
    pub async fn flush_events(&self) -> Result<(), Status> {
        Ok(self.outbox.flush().await?)
    }
}
