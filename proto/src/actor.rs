//! Who administers which workspace. Every service and page takes the answer from here.

use crate::{identity::v1::Role, tokens::v1::Actor};

/// The workspaces that someone administers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AdminScope {
    /// All of them, as an operator does.
    Deployment,
    /// Those with these ids, in the order of their names.
    Workspaces(Vec<String>),
}

impl AdminScope {
    pub fn includes(&self, workspace_id: &str) -> bool {
        match self {
            Self::Deployment => true,
            Self::Workspaces(ids) => ids.iter().any(|id| id == workspace_id),
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Workspaces(ids) if ids.is_empty())
    }
}

impl Actor {
    pub fn admin_scope(&self) -> AdminScope {
        if self.operator {
            return AdminScope::Deployment;
        }
        let administered = self.seats.iter().filter(|membership| membership.role() == Role::Admin);
        AdminScope::Workspaces(administered.map(|membership| membership.workspace_id.clone()).collect())
    }
}
