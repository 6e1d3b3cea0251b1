//! Asks an OpenAI-compatible API for vectors.

use std::time::Duration;

use doorward_catalog::CatalogError;
use doorward_support::outbound;
use reqwest::{Client, StatusCode, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::settings::{EmbeddingSettings, Settings, SetupError};

const MAX_REPLY_BYTES: usize = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum EmbeddingError {
    #[error("the provider could not be reached: {}", outbound::describe(.0))]
    Request(#[from] reqwest::Error),
    #[error("the provider answered {0}")]
    Status(StatusCode),
    #[error("the provider's reply is not one vector for each text")]
    Reply,
    #[error("the vectors could not be stored: {0}")]
    Store(#[from] sea_orm::DbErr),
}

pub struct Provider {
    client: Client,
    pub url: Url,
    pub model: String,
    key: Option<SecretString>,
}

impl Provider {
    pub fn new(embeddings: &EmbeddingSettings, settings: &Settings) -> Result<Self, SetupError> {
        let error = |cause| CatalogError::config("surface.embeddings.key".to_owned(), cause);
        let key = embeddings.key.as_ref().map(|key| key.read(&settings.dir)).transpose();
        let mut url = embeddings.url.0.clone();
        url.set_path(&format!(
            "{}/embeddings",
            url.path().trim_end_matches('/').trim_end_matches("/embeddings")
        ));
        Ok(Self {
            client: settings.outbound.client(&settings.dir)?.redirect(redirect::Policy::none()).build()?,
            url,
            model: embeddings.model.clone(),
            key: key.map_err(|cause| error(cause.to_string()))?,
        })
    }

    /// A vector of length 1 for each text, in order.
    pub async fn embed(&self, texts: &[&str], timeout: Duration) -> Result<Vec<Vec<f32>>, EmbeddingError> {
        #[derive(Deserialize)]
        struct Reply {
            data: Vec<Embedding>,
        }
        #[derive(Deserialize)]
        struct Embedding {
            #[serde(default)]
            index: usize,
            embedding: Vec<f32>,
        }

        let mut request = self.client.post(self.url.clone()).timeout(timeout);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key.expose_secret());
        }
        let response = request.json(&json!({ "model": self.model, "input": texts })).send().await;
        let response = response.map_err(reqwest::Error::without_url)?;
        if !response.status().is_success() {
            return Err(EmbeddingError::Status(response.status()));
        }
        let body = outbound::read_body(response, MAX_REPLY_BYTES).await.map_err(|_| EmbeddingError::Reply)?;
        let Reply { mut data } = serde_json::from_slice(&body).map_err(|_| EmbeddingError::Reply)?;
        data.sort_by_key(|it| it.index);
        let vectors = data.into_iter().map(|it| normalized(it.embedding)).collect::<Option<Vec<_>>>();
        vectors.filter(|vectors| vectors.len() == texts.len()).ok_or(EmbeddingError::Reply)
    }
}

fn normalized(vector: Vec<f32>) -> Option<Vec<f32>> {
    let length = vector.iter().map(|it| it * it).sum::<f32>().sqrt();
    (length.is_finite() && !vector.is_empty())
        .then(|| vector.iter().map(|it| it / length.max(f32::EPSILON)).collect())
}
