//! What a caller's kind and scopes mean.

use crate::identity::v1::{Caller, CallerKind};

/// The scopes that Doorward itself gives meaning to.
pub mod scope {
    pub const READ: &str = "mcp:read";
    pub const WRITE: &str = "mcp:write";
    /// Only a personal token can have it, and then it has no other.
    pub const ADMIN: &str = "admin";
}

impl Caller {
    pub fn is_machine(&self) -> bool {
        self.kind() == CallerKind::Machine
    }

    /// Whether `wanted` was granted, or a broader scope that implies it.
    pub fn has_scope(&self, wanted: &str) -> bool {
        self.scopes.iter().any(|held| held == wanted || (held == scope::WRITE && wanted == scope::READ))
    }
}
