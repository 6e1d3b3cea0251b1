//! How near each tool of a catalogue is to a query.

use std::{collections::HashMap, sync::Arc, time::Duration};

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_catalog::{Catalog, CatalogError, embedding_text};
use doorward_channel::Channel;
use doorward_proto::identity::v1::Caller;
use doorward_quota::Rate;
use futures_util::future::OptionFuture;
use tokio::{sync::OnceCell, time::timeout};

use super::{
    provider::{EmbeddingError, Provider},
    store::Store,
};
use crate::{
    budget::{Budget, Charge},
    settings::{Settings, SetupError},
};

/// Some providers take no more at once.
const BATCH: usize = 32;
const BATCH_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a search waits for its query's vector, and for those of the tools.
const MAX_WAIT: Duration = Duration::from_secs(5);

/// Why a search goes by keywords alone.
#[derive(Debug, thiserror::Error)]
pub enum SemanticError {
    #[error("your budget for semantic search is spent")]
    OverBudget,
    #[error("the tools are still being indexed for semantic search")]
    NotReady,
    #[error("semantic search is unavailable")]
    Unavailable,
}

impl From<EmbeddingError> for SemanticError {
    fn from(cause: EmbeddingError) -> Self {
        tracing::warn!(%cause, "a search goes without embeddings");
        Self::Unavailable
    }
}

pub struct SemanticIndex {
    provider: Provider,
    budget: Budget,
    catalog: Arc<Catalog>,
    /// In the order of the tools.
    vectors: OnceCell<Vec<Vec<f32>>>,
}

impl SemanticIndex {
    /// `None` unless `surface.embeddings` is set.
    pub fn new(settings: &Settings, catalog: &Arc<Catalog>) -> Result<Option<Arc<Self>>, SetupError> {
        let Some(embeddings) = &settings.surface.embeddings else { return Ok(None) };
        let budget = match &embeddings.budget {
            None => Budget::new("semantic search", Rate::per_hour(600, 600)),
            Some(name) => {
                settings.budgets.get(name).map(|rate| Budget::new(name, *rate)).ok_or_else(|| {
                    CatalogError::config(
                        "surface.embeddings.budget".to_owned(),
                        format!("there is no `[budgets.{name}]`"),
                    )
                })?
            }
        };
        let (provider, catalog) = (Provider::new(embeddings, settings)?, Arc::clone(catalog));
        Ok(Some(Arc::new(Self { provider, budget, catalog, vectors: OnceCell::new() })))
    }

    /// The cosine of each tool with `query`. The query comes first, so a provider that is down costs one request.
    pub async fn similarities(
        self: &Arc<Self>,
        query: &str,
        caller: &Caller,
        store: &Store,
        limits: &Channel,
    ) -> Result<Vec<f32>, SemanticError> {
        let charge = self.budget.charge(limits, caller).await.map_err(|_| SemanticError::OverBudget)?;
        let query = match self.provider.embed(&[query], MAX_WAIT).await {
            Ok(vectors) => vectors.concat(),
            Err(error) => {
                OptionFuture::from(charge.map(Charge::release)).await;
                return Err(error.into());
            }
        };
        if !self.vectors.initialized() {
            // It goes on after the search has stopped waiting.
            let (index, store) = (Arc::clone(self), store.clone());
            let loading = tokio::spawn(async move {
                index
                    .vectors
                    .get_or_try_init(|| index.load(&store))
                    .await
                    .map(drop)
                    .map_err(SemanticError::from)
            });
            timeout(MAX_WAIT, loading).await.map_err(|_| SemanticError::NotReady)?.unwrap_or(Ok(()))?;
        }
        let vectors = self.vectors.get().filter(|all| all.iter().all(|vector| vector.len() == query.len()));
        let cosine = |vector: &Vec<f32>| vector.iter().zip(&query).map(|(a, b)| a * b).sum();
        Ok(vectors.ok_or(EmbeddingError::Reply)?.iter().map(cosine).collect())
    }

    /// Each batch is stored as it comes, so that a failure loses none.
    async fn load(&self, store: &Store) -> Result<Vec<Vec<f32>>, EmbeddingError> {
        let mut vectors = Vec::new();
        for tools in self.catalog.tools().chunks(BATCH) {
            let texts =
                Vec::from_iter(tools.iter().map(embedding_text).map(|text| (self.digest(&text), text)));
            let mut known =
                store.get(&Vec::from_iter(texts.iter().map(|(digest, _)| digest.as_str()))).await?;
            let missing = texts.iter().filter(|(digest, _)| !known.contains_key(digest));
            let (digests, missing): (Vec<_>, Vec<_>) =
                missing.map(|(digest, text)| (digest.clone(), text.as_str())).unzip();
            if !missing.is_empty() {
                let new = HashMap::from_iter(
                    digests.into_iter().zip(self.provider.embed(&missing, BATCH_TIMEOUT).await?),
                );
                store.put(&new).await?;
                known.extend(new);
            }
            vectors.extend(texts.iter().map(|(digest, _)| known.get(digest).cloned().unwrap_or_default()));
        }
        Ok(vectors)
    }

    fn digest(&self, text: &str) -> String {
        let (url, model) = (&self.provider.url, &self.provider.model);
        BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, format!("{url}\0{model}\0{text}").as_bytes()))
    }
}
