//! A client of an OpenAI-compatible embeddings endpoint, which remembers the passages that it has embedded.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

const BATCH: usize = 64;
/// Past this many passages, those of other workspaces and of old versions are forgotten.
const MAX_KNOWN: usize = 10_000;
/// A search that has waited this long matches keywords. What was embedded until then is kept for the next.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Embeddings {
    http: reqwest::Client,
    url: String,
    model: String,
    key: Option<String>,
    known: Mutex<HashMap<String, Vec<f32>>>,
}

impl Embeddings {
    /// `base_url` is such as `https://api.openai.com/v1`.
    pub fn new(base_url: &str, model: &str, key: Option<String>) -> reqwest::Result<Self> {
        let url = format!("{}/embeddings", base_url.trim_end_matches('/').trim_end_matches("/embeddings"));
        let host = reqwest::Url::parse(&url).ok().and_then(|url| url.host_str().map(str::to_owned));
        let is_local = matches!(host.as_deref(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let http = if is_local { reqwest::Client::builder().no_proxy() } else { reqwest::Client::builder() }
            .build()?;
        Ok(Self { http, url, model: model.to_owned(), key, known: Mutex::default() })
    }

    /// From `NOTES_EMBEDDINGS_URL`, if it is set, with `NOTES_EMBEDDINGS_MODEL` and `NOTES_EMBEDDINGS_KEY`.
    pub fn from_env() -> reqwest::Result<Option<Self>> {
        let var = |name| std::env::var(format!("NOTES_EMBEDDINGS_{name}")).ok().filter(|it| !it.is_empty());
        let model = var("MODEL").unwrap_or_else(|| "text-embedding-3-small".to_owned());
        var("URL").map(|url| Self::new(&url, &model, var("KEY"))).transpose()
    }

    /// How alike each passage is to `query`, from -1 to 1. `None` if the provider fails.
    pub(crate) async fn similarities(&self, query: &str, passages: &[&str]) -> Option<Vec<f32>> {
        let outcome = tokio::time::timeout(PATIENCE, self.compare(query, passages)).await;
        let outcome = outcome.unwrap_or_else(|_| Err("it took too long".to_owned()));
        outcome.inspect_err(|cause| eprintln!("The embeddings endpoint failed: {cause}")).ok()
    }

    async fn compare(&self, query: &str, passages: &[&str]) -> Result<Vec<f32>, String> {
        let query = self.embed(&[query]).await?.concat();
        let mut known = self.known.lock().await;
        let current: HashSet<_> = passages.iter().copied().collect();
        let has_room = known.len() < MAX_KNOWN;
        known.retain(|passage, vector| {
            vector.len() == query.len() && (has_room || current.contains(passage.as_str()))
        });
        let missing: Vec<_> = current.into_iter().filter(|passage| !known.contains_key(*passage)).collect();
        for batch in missing.chunks(BATCH) {
            let vectors = self.embed(batch).await?;
            known.extend(batch.iter().map(|passage| String::from(*passage)).zip(vectors));
        }
        let similarity = |passage: &&str| {
            let vector = known.get(*passage).filter(|vector| vector.len() == query.len());
            vector.map(|vector| dot(vector, &query)).ok_or_else(|| "its vectors differ in length".to_owned())
        };
        passages.iter().map(similarity).collect()
    }

    /// Vectors of length 1, in the order of `texts`.
    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, String> {
        #[derive(Deserialize)]
        struct Reply {
            data: Vec<Item>,
        }
        #[derive(Deserialize)]
        struct Item {
            #[serde(default)]
            index: usize,
            embedding: Vec<f32>,
        }

        let mut request = self.http.post(&self.url).json(&json!({ "model": self.model, "input": texts }));
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let reply = async { request.send().await?.error_for_status()?.json().await };
        let Reply { mut data } = reply.await.map_err(|error| error.without_url().to_string())?;
        data.sort_by_key(|item| item.index);
        let vectors: Vec<_> = data.iter().filter_map(|item| normalized(&item.embedding)).collect();
        if vectors.len() == texts.len() { Ok(vectors) } else { Err("it left out a vector".to_owned()) }
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn normalized(vector: &[f32]) -> Option<Vec<f32>> {
    let length = dot(vector, vector).sqrt();
    length.is_normal().then(|| vector.iter().map(|part| part / length).collect())
}
