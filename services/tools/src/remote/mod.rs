//! Definitions that come from a server. A catalogue is built from copies of them, so that no build waits for a
//! server that is down, and no source loses its tools by going down.

mod fetch;
mod notices;
mod polls;

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use doorward_catalog::{Catalog, Document, Location};
use futures_util::future::join_all;
use tokio::runtime::Handle;
use url::Url;

pub use self::{fetch::fetch, polls::Polls};
use crate::{Settings, SetupError, credential::Credential, origin::Origin};

/// How long the other sources wait for a slow one, which is then read in the background.
const PATIENCE: Duration = Duration::from_secs(5);

/// What each URL of one source answered.
type Answers = BTreeMap<Url, Result<Bytes, String>>;

/// By source.
#[derive(Default)]
pub struct Copies(BTreeMap<String, Answers>);

/// Definitions of one source that differ from those being served.
pub struct Version {
    pub source: String,
    answers: Answers,
}

impl Copies {
    pub fn of(catalog: &Catalog) -> Self {
        let mut copies = Self::default();
        for Document { source_name, location, copy, .. } in catalog.documents() {
            if let (Location::Url(url), Some(copy)) = (location, copy) {
                copies.0.entry(source_name.clone()).or_default().insert(url.clone(), copy.clone());
            }
        }
        copies
    }

    pub fn with(mut self, version: &Version) -> Self {
        self.0.insert(version.source.clone(), version.answers.clone());
        self
    }

    /// Asks all sources at once. It blocks, on a multi-threaded runtime, and fails only on a fault in `settings`.
    pub fn refreshed(mut self, settings: &Settings) -> Result<Self, SetupError> {
        let patience = if settings.sources.len() > 1 { PATIENCE } else { fetch::TIMEOUT };
        let mut asked = Vec::new();
        for (name, source) in &settings.sources {
            let mut answers = self.0.remove(name).unwrap_or_default();
            if let Location::Url(url) = Origin::of(name, source, settings)?.document {
                Credential::for_document(name, source, &url, settings.dir_of(source))?;
                if !answers.contains_key(&url) {
                    answers = Answers::from([(url, Err(String::new()))]);
                }
            }
            asked.push(async move { (name.clone(), ask_again(name, answers, settings, patience).await.0) });
        }
        let answers = tokio::task::block_in_place(|| Handle::current().block_on(join_all(asked)));
        Ok(Self(answers.into_iter().collect()))
    }

    pub(crate) fn get(&self, source: &str, url: &Url) -> Option<Result<Bytes, String>> {
        self.0.get(source)?.get(url).cloned()
    }
}

/// Keeps the earlier answer of a URL that now fails. Also returns the first failure.
async fn ask_again(
    source: &str,
    mut answers: Answers,
    settings: &Settings,
    patience: Duration,
) -> (Answers, Option<String>) {
    let (deadline, mut failure) = (tokio::time::Instant::now() + patience, None);
    for (url, answer) in &mut answers {
        let fresh = tokio::time::timeout_at(deadline, fetch(source, url, settings)).await;
        let fresh = fresh.unwrap_or_else(|_| Err(format!("no answer within {patience:?}")));
        if let Err(cause) = &fresh {
            failure.get_or_insert_with(|| format!("{}: {cause}", Location::Url(url.clone())));
        }
        if fresh.is_ok() || answer.is_err() {
            *answer = fresh;
        }
    }
    (answers, failure)
}
