//! The provider of vectors for semantic search.

use doorward_support::{PrivateUrl, Secret};
use schemars::JsonSchema;
use serde::Deserialize;

/// The `[surface.embeddings]` table.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EmbeddingSettings {
    /// The base URL of an OpenAI-compatible API, such as `http://127.0.0.1:11434/v1`.
    pub url: PrivateUrl,
    /// The embedding model.
    pub model: String,
    /// Sent as a bearer token.
    pub key: Option<Secret>,
    /// The `[budgets.NAME]` from which each search is paid. By default, a person has 600 an hour.
    pub budget: Option<String>,
}
