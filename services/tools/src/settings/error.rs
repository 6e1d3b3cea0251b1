//! Why the service cannot start with its settings.

use doorward_support::outbound;

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("sources.{name}.{key}: {problem}")]
    Source { name: String, key: String, problem: String },
    #[error("{key}: {problem}")]
    SecondPerson { key: String, problem: &'static str },
    #[error(transparent)]
    Catalog(#[from] doorward_catalog::CatalogError),
    #[error(transparent)]
    Outbound(#[from] outbound::SetupError),
    #[error("cannot set up outbound HTTP: {}", outbound::describe(.0))]
    Client(#[from] reqwest::Error),
}

impl SetupError {
    /// The dotted key of the setting at fault, if one is.
    pub fn key(&self) -> Option<String> {
        match self {
            Self::Source { name, key, .. } => Some(format!("sources.{name}.{key}")),
            Self::SecondPerson { key, .. } => Some(key.clone()),
            Self::Catalog(doorward_catalog::CatalogError::Config { key, .. }) => Some(key.clone()),
            _ => None,
        }
    }

    pub(crate) fn at(name: &str, key: &str, problem: impl ToString) -> Self {
        Self::Source { name: name.to_owned(), key: key.to_owned(), problem: problem.to_string() }
    }
}
