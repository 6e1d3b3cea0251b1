//! A caller, as policy sees it.

use doorward_catalog as catalog;
use doorward_proto::{
    identity::v1::{Caller, Role},
    scope,
};

/// A visitor without a token is shown what a viewer would be, of whom nothing else is known.
pub fn visitor(resource: String) -> Caller {
    Caller { role: Role::Viewer.into(), scopes: vec![scope::READ.to_owned()], resource, ..Default::default() }
}

/// The caller, as policy sees it. One whose resource is not under `main_endpoint` has no role, and so no tools.
pub fn facts<'a>(caller: &'a Caller, main_endpoint: &str) -> catalog::Caller<'a> {
    let under = caller.resource.strip_prefix(main_endpoint);
    let endpoint = under.and_then(|rest| rest.strip_prefix('/').or(rest.is_empty().then_some("")));
    catalog::Caller {
        subject: &caller.subject,
        email: &caller.email,
        workspace: &caller.workspace_id,
        workspace_name: &caller.workspace_name,
        client: &caller.client_id,
        endpoint: endpoint.unwrap_or_default(),
        role: endpoint.and(role(caller.role())),
        scopes: &caller.scopes,
        groups: &caller.groups,
        groups_unknown: caller.groups_unknown,
        claims: Some(&caller.claims),
    }
}

pub fn role(role: Role) -> Option<catalog::Role> {
    match role {
        Role::Unspecified => None,
        Role::Viewer => Some(catalog::Role::Viewer),
        Role::Editor => Some(catalog::Role::Editor),
        Role::Admin => Some(catalog::Role::Admin),
    }
}
