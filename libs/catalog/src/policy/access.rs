//! The one decision that listing and calling share, so that what is hidden cannot be called.

use super::{Caller, CallerAttribute, Exposure, MAIN_ENDPOINT};
use crate::{ArgumentsError, CatalogError};

const READ_SCOPE: &str = "mcp:read";
const WRITE_SCOPE: &str = "mcp:write";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Allowed,
    /// A token with all of [`Exposure::scopes`] would be allowed.
    NeedsScope,
    /// To this caller the tool does not exist.
    Hidden,
}

/// Why a call to a tool that the caller may use is not made.
#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error(transparent)]
    Invalid(#[from] ArgumentsError),
    #[error("Nothing was sent: this tool needs `{0}`, which {1} for this connection. Its operator can help.")]
    Attribute(CallerAttribute, &'static str),
    #[error("Nothing was sent: {message}")]
    Rule { rule: String, message: String },
}

/// RFC 6749 section 3.3, less the comma, which lists scopes on the command line.
pub(crate) fn check_scopes(key: String, scopes: &[String]) -> Result<(), CatalogError> {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !b"\"\\,".contains(&byte);
    match scopes.iter().find(|scope| scope.is_empty() || !scope.bytes().all(is_allowed)) {
        Some(scope) => {
            Err(CatalogError::config(key, format!("{scope:?} is not one scope, such as `billing:write`")))
        }
        None => Ok(()),
    }
}

impl Exposure {
    /// The scopes of a tool for which the operator asks for `more`.
    pub(crate) fn scopes_for<'a>(read_only: bool, more: impl Iterator<Item = &'a String>) -> Vec<String> {
        let mut scopes = Vec::from_iter(more.cloned());
        scopes.push(if read_only { READ_SCOPE } else { WRITE_SCOPE }.to_owned());
        scopes.sort();
        scopes.dedup();
        scopes
    }

    /// `endpoint` is a name, or empty for the main one.
    pub fn is_served_at(&self, endpoint: &str) -> bool {
        let mut names = self.endpoints.iter().filter_map(|path| path.strip_prefix(MAIN_ENDPOINT));
        names.any(|name| name.trim_start_matches('/') == endpoint)
    }

    /// Whether the endpoint that `caller` came to serves the tool, and serves them.
    pub fn is_served_to(&self, caller: &Caller<'_>) -> bool {
        self.is_served_at(caller.endpoint)
            && self.audiences.get(caller.endpoint).is_none_or(|it| it.includes(caller))
    }

    pub(crate) fn access(&self, caller: &Caller<'_>) -> Access {
        if self.is_served_to(caller) { self.access_anywhere(caller) } else { Access::Hidden }
    }

    pub(crate) fn access_anywhere(&self, caller: &Caller<'_>) -> Access {
        if caller.role < Some(self.role) {
            Access::Hidden
        } else if self.scopes.iter().all(|scope| caller.has_scope(scope)) {
            Access::Allowed
        } else {
            Access::NeedsScope
        }
    }
}

impl Caller<'_> {
    /// Whether `wanted` was granted, or a broader scope that implies it.
    pub fn has_scope(&self, wanted: &str) -> bool {
        self.scopes.iter().any(|held| held == wanted || (held == WRITE_SCOPE && wanted == READ_SCOPE))
    }
}
