//! Who is at a browser: built-in accounts, OpenID Connect providers, or the team's own app.

mod app;
pub mod browser;
mod browser_sessions;
mod claims;
pub mod enterprise;
mod error;
pub mod http;
pub mod links;
pub mod login_tokens;
mod oidc;
mod passwords;
pub mod provisioning;
pub mod recheck;
mod service;
mod settings;
pub mod throttle;
pub mod token_endpoint;
mod token_response;

use std::{collections::BTreeMap, path::Path, time::Duration};

use doorward_proto::tokens::v1::{Provider, Ways};
use doorward_support::{
    db::{Database, Transaction},
    housekeeping::Job,
    outbound, time,
};
pub use error::ProviderError;
use futures_util::future::join_all;
use sea_orm::ColumnTrait;
pub use settings::{OidcSettings, SignInSettings};
use tonic::Status;

use self::{app::App, browser::Browser};
use crate::{
    entity::{browser_session, person, provider_request, sign_in_attempt, sign_in_link},
    error::Result,
    outbox::Event,
};

/// The ways to sign in, ready for use. The default is built-in accounts alone.
#[derive(Default)]
pub struct SignIn {
    settings: SignInSettings,
    providers: BTreeMap<String, oidc::Provider>,
    app: Option<App>,
}

impl SignIn {
    /// Reads secrets, relative to `dir`. The error names the key that is wrong.
    pub fn new(
        settings: &SignInSettings,
        outbound: &outbound::Settings,
        dir: &Path,
    ) -> std::result::Result<Self, String> {
        settings.check()?;
        let http = || http::client(outbound, dir);
        let mut providers = BTreeMap::new();
        for (id, provider) in &settings.oidc {
            let provider = oidc::Provider::new(provider, dir, http()?);
            providers.insert(id.clone(), provider.map_err(|problem| format!("sign_in.oidc.{id}.{problem}"))?);
        }
        let app = settings.app.as_ref().map(|app| App::new(app, dir, http()?)).transpose()?;
        Ok(Self { settings: settings.clone(), providers, app })
    }

    pub(crate) fn has_provider(&self, id: &str) -> bool {
        self.providers.contains_key(id)
    }

    pub(crate) fn takes_id_jags(&self) -> bool {
        self.settings.takes_id_jags()
    }

    /// The id of the provider that issues tokens under this name.
    pub(crate) fn provider_of(&self, issuer: &str) -> Option<&str> {
        self.providers
            .iter()
            .find(|(_, provider)| provider.settings.matches_issuer(issuer))
            .map(|(id, _)| &**id)
    }

    /// Fetches each provider's metadata and keys, and says by its id how that went.
    pub async fn ask_providers(&self) -> Vec<(&str, std::result::Result<(), String>)> {
        let answers = self.providers.iter().map(|(id, provider)| async move {
            let answer = provider.metadata().await.map(drop);
            (id.as_str(), answer.map_err(|cause| cause.to_string()))
        });
        join_all(answers).await
    }

    fn ways(&self) -> Ways {
        let providers = self.providers.iter().map(|(id, provider)| Provider {
            id: id.clone(),
            name: provider.settings.name.as_ref().unwrap_or(id).clone(),
        });
        Ways {
            passwords: self.settings.uses_passwords(),
            providers: providers.collect(),
            app: self.app.is_some(),
        }
    }

    pub(crate) fn uses_passwords(&self) -> bool {
        self.settings.uses_passwords()
    }

    fn require_passwords(&self) -> Result<()> {
        if self.settings.uses_passwords() {
            Ok(())
        } else {
            Err(Status::not_found("passwords are off").into())
        }
    }

    fn next_recheck(&self, now: i64) -> i64 {
        after(now, self.settings.recheck_interval)
    }

    /// Signs the person in, and records in which `way`.
    async fn start_session(
        &self,
        db: &Transaction,
        now: i64,
        browser: &Browser,
        person: &person::Model,
        way: &str,
    ) -> Result<Browser> {
        Event::new("user.signed_in").about(person).with("way", way).enqueue(db, now).await?;
        browser.sign_in(db, now, person, self.settings.session_lifetime).await
    }
}

fn after(now: i64, duration: Duration) -> i64 {
    now.saturating_add(time::micros(duration))
}

pub fn housekeeping(db: &Database, every: Duration) -> [Job; 4] {
    [
        Job::delete::<browser_session::Entity>("browser_sessions", every, db, |now| {
            browser_session::Column::ExpiresAt.lt(now - time::micros(browser::REMEMBERED))
        }),
        Job::delete::<sign_in_link::Entity>("sign_in_links", every, db, |now| {
            sign_in_link::Column::ExpiresAt.lt(now)
        }),
        Job::delete::<sign_in_attempt::Entity>("sign_in_attempts", every, db, |now| {
            sign_in_attempt::Column::ExpiresAt.lt(now)
        }),
        Job::delete::<provider_request::Entity>("provider_requests", every, db, |now| {
            provider_request::Column::ExpiresAt.lt(now)
        }),
    ]
}
