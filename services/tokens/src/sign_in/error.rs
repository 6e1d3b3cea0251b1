//! Why an identity provider, an authorization server or the team's app gave nothing usable.

use doorward_proto::tokens::v1::SignInError;

use crate::error::ServiceError;

/// The text is for the operator's log.
#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    /// A clear no about this person or grant.
    #[error("{0}")]
    Refused(String),
    /// A claim that would decide is unknown. Nobody gets in on it, and nothing is revoked because of it.
    #[error("{0}")]
    Inconclusive(String),
    /// The server does not accept Doorward's own credentials or request. Trying again will not help.
    #[error("{0}")]
    Misconfigured(String),
    /// No usable answer, which says nothing about the person.
    #[error("{0}")]
    Failed(String),
}

impl From<ProviderError> for ServiceError {
    fn from(cause: ProviderError) -> Self {
        tracing::warn!(%cause, "a person could not be signed in");
        match cause {
            ProviderError::Refused(_) | ProviderError::Inconclusive(_) => SignInError::NotAdmitted.into(),
            ProviderError::Misconfigured(_) | ProviderError::Failed(_) => SignInError::ProviderFailed.into(),
        }
    }
}
