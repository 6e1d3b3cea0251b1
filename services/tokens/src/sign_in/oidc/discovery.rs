//! Keeps a provider's metadata and keys at hand.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwapOption;
use reqwest::Client;
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};

use super::metadata::Metadata;
use crate::sign_in::{ProviderError, settings::OidcSettings};

const MAX_AGE: Duration = Duration::from_mins(10);
/// How long the last copy checks clients' tokens while the provider cannot be reached.
const MAX_STALE: Duration = Duration::from_hours(24);
/// Anyone can send a token, so tokens cause at most one more fetch in this time.
const PAUSE: Duration = Duration::from_secs(5);

pub struct Discovery {
    http: Client,
    copy: ArcSwapOption<(Instant, Arc<Metadata>)>,
    /// The last fetch that a client's token caused. It is locked meanwhile, so that others share the fetch.
    last_attempt: Mutex<Option<Attempt>>,
}

struct Attempt {
    pause_ends: Instant,
    succeeded: bool,
}

impl Discovery {
    pub fn new(http: Client) -> Self {
        Self { http, copy: ArcSwapOption::empty(), last_attempt: Mutex::default() }
    }

    pub async fn get(&self, settings: &OidcSettings) -> Result<Arc<Metadata>, ProviderError> {
        match self.younger_than(MAX_AGE) {
            Some(metadata) => Ok(metadata),
            None => self.fetch(settings).await,
        }
    }

    pub async fn fetch(&self, settings: &OidcSettings) -> Result<Arc<Metadata>, ProviderError> {
        let metadata = Arc::new(Metadata::fetch(&self.http, settings).await?);
        self.copy.store(Some(Arc::new((Instant::now(), metadata.clone()))));
        Ok(metadata)
    }

    /// The claims of a JWT that a client sent, or `None` if the provider did not sign it.
    pub async fn verify(
        &self,
        settings: &OidcSettings,
        jwt: &str,
    ) -> Result<Option<(Arc<Metadata>, Value)>, ProviderError> {
        let verify = |age| self.younger_than(age).and_then(|copy| Some((copy.clone(), copy.verify(jwt)?)));
        if let Some(verified) = verify(MAX_AGE) {
            return Ok(Some(verified));
        }
        // The copy is old, or the provider may have changed its keys.
        let mut last = self.last_attempt.lock().await;
        if last.as_ref().is_none_or(|attempt| attempt.pause_ends <= Instant::now()) {
            let is_first = self.copy.load().is_none();
            // If the caller's deadline cancels the fetch, others must not wait for the provider in their turn.
            *last = Some(Attempt { pause_ends: Instant::now() + 3 * PAUSE, succeeded: false });
            *last = match self.fetch(settings).await {
                Ok(_) if is_first && verify(MAX_AGE).is_some() => None,
                Ok(_) => Some(Attempt { pause_ends: Instant::now() + PAUSE, succeeded: true }),
                Err(cause) => {
                    tracing::warn!(%cause, "could not fetch an identity provider's keys");
                    Some(Attempt { pause_ends: Instant::now() + PAUSE, succeeded: false })
                }
            };
        }
        match verify(MAX_STALE) {
            None if last.as_ref().is_some_and(|attempt| !attempt.succeeded) => {
                Err(ProviderError::Failed("the provider's keys cannot be fetched".to_owned()))
            }
            verified => Ok(verified),
        }
    }

    fn younger_than(&self, age: Duration) -> Option<Arc<Metadata>> {
        let copy = self.copy.load_full()?;
        (copy.0.elapsed() < age).then(|| copy.1.clone())
    }
}
