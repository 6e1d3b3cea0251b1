//! The one decision that listing and calling share, so that what is hidden cannot be called.

use doorward_catalog::Tool;
use doorward_proto::{
    identity::v1::{Caller, Role},
    scope,
};

pub enum Access {
    Allowed,
    /// The caller's role would allow it, with a token that has this scope.
    NeedsScope(&'static str),
    Forbidden,
}

/// Everything about a caller that decides which tools they have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Permissions {
    role: Role,
    read_scope: bool,
    write_scope: bool,
}

impl Permissions {
    /// A visitor without a token is shown what a viewer would be.
    pub fn of(caller: Option<&Caller>) -> Self {
        Self {
            role: caller.map_or(Role::Viewer, Caller::role),
            read_scope: caller.is_none_or(|caller| caller.has_scope(scope::READ)),
            write_scope: caller.is_some_and(|caller| caller.has_scope(scope::WRITE)),
        }
    }

    pub fn to(self, tool: &Tool) -> Access {
        let (role, scope, held) = if tool.is_read_only() {
            (Role::Viewer, scope::READ, self.read_scope)
        } else {
            (Role::Editor, scope::WRITE, self.write_scope)
        };
        match (self.role >= role, held) {
            (false, _) => Access::Forbidden,
            (true, false) => Access::NeedsScope(scope),
            (true, true) => Access::Allowed,
        }
    }

    /// Tells these permissions from all others.
    pub fn tag(self) -> String {
        format!("{}.{}.{}", self.role, self.read_scope, self.write_scope)
    }
}
