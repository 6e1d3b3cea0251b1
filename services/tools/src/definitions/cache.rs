//! Definitions that come from a server. A catalogue is built from copies of them, so that no build waits for a
//! server that is down, and no source loses its tools by going down.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use bytes::Bytes;
use doorward_catalog::{Catalog, Document, Location};
use futures_util::{StreamExt, stream};
use tokio::runtime::Handle;
use url::Url;

use super::fetch::{self, Fetcher, fetch};
use crate::{
    credential::Credential,
    settings::{KindSettings, Settings, SetupError, SourceSettings},
};

/// How long the other sources wait for a slow one, which is then read in the background.
const SLOW_SOURCE_TIMEOUT: Duration = Duration::from_secs(5);
/// Each needs a file descriptor, of which a command may have only 256.
const MAX_CONCURRENT_SOURCES: usize = 128;

/// What each URL of one source answered.
pub type Responses = BTreeMap<Url, Result<Bytes, String>>;

/// By source.
#[derive(Default)]
pub struct DocumentCache(BTreeMap<String, Responses>);

/// Definitions of one source that differ from those being served.
pub struct Update {
    pub source: String,
    pub(super) responses: Responses,
}

impl DocumentCache {
    pub fn of(catalog: &Catalog) -> Self {
        let mut cache = Self::default();
        for Document { source_name, location, copy, .. } in catalog.documents() {
            if let (Location::Url(url), Some(copy)) = (location, copy) {
                cache.0.entry(source_name.clone()).or_default().insert(url.clone(), copy.clone());
            }
        }
        cache
    }

    pub(super) fn take(&mut self, source: &str) -> Option<Responses> {
        self.0.remove(source)
    }

    pub fn with(mut self, updates: &[Update]) -> Self {
        self.0.extend(updates.iter().map(|update| (update.source.clone(), update.responses.clone())));
        self
    }

    /// Asks many sources at once. It blocks, on a multi-threaded runtime, and fails only on a fault in `settings`.
    pub fn refreshed(self, settings: &Settings) -> Result<Self, SetupError> {
        self.fetch_all(settings, |_| usual_timeout(settings))
    }

    /// Like [`Self::refreshed`], but waits for programs to start, since a command cannot add their tools later.
    pub fn for_command(settings: &Settings) -> Result<Self, SetupError> {
        Self::default().fetch_all(settings, |source| match source.kind {
            KindSettings::Stdio(_) => fetch::patience(source),
            _ => usual_timeout(settings),
        })
    }

    fn fetch_all(
        mut self,
        settings: &Settings,
        timeout_of: impl Fn(&SourceSettings) -> Duration,
    ) -> Result<Self, SetupError> {
        let (fetcher, mut asked) = (&Fetcher::new(settings), Vec::new());
        for (name, source) in &settings.sources {
            let mut responses = self.0.remove(name).unwrap_or_default();
            if let Location::Url(url) = source.document() {
                Credential::for_document(source, &url)?;
                if !responses.contains_key(&url) {
                    responses = Responses::from([(url, Err(String::new()))]);
                }
            }
            let timeout = timeout_of(source);
            asked.push(async move { (name.clone(), refetch(source, responses, fetcher, timeout).await.0) });
        }
        let responses =
            stream::iter(asked).buffer_unordered(MAX_CONCURRENT_SOURCES).collect::<BTreeMap<_, _>>();
        Ok(Self(tokio::task::block_in_place(|| Handle::current().block_on(responses))))
    }

    pub(crate) fn get(&self, source: &str, url: &Url) -> Option<Result<Bytes, String>> {
        self.0.get(source)?.get(url).cloned()
    }
}

fn usual_timeout(settings: &Settings) -> Duration {
    if settings.sources.len() > 1 { SLOW_SOURCE_TIMEOUT } else { fetch::TIMEOUT }
}

/// Keeps the earlier response of a URL that now fails. Also returns the first failure.
pub async fn refetch(
    source: &SourceSettings,
    mut responses: Responses,
    fetcher: &Fetcher,
    timeout: Duration,
) -> (Responses, Option<String>) {
    let (deadline, mut failure) = (Instant::now() + timeout, None);
    for (url, response) in &mut responses {
        let left = deadline.saturating_duration_since(Instant::now()).as_secs_f64().ceil();
        let fresh = fetch(source, url, fetcher, Duration::from_secs_f64(left)).await;
        if let Err(cause) = &fresh {
            failure.get_or_insert_with(|| format!("{}: {cause}", Location::Url(url.clone())));
        }
        if fresh.is_ok() || response.is_err() {
            *response = fresh;
        }
    }
    (responses, failure)
}
