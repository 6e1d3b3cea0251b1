//! The connections and personal tokens that have access, and taking it away.

use std::collections::HashMap;

use axum::response::Response;
use doorward_proto::tokens::v1::{disconnect_request::Target, *};

use super::{
    action::Action,
    context::AdminContext,
    people,
    table::{Cell, Row, Table},
};
use crate::pages::{error::PageError, form::FormData, format::seconds_since};

/// The people whose credentials are listed, by id.
struct Owners(HashMap<String, Person>);

impl Owners {
    async fn load(admin: &AdminContext) -> Result<Self, PageError> {
        Ok(Self(
            people::list(admin, &admin.workspace).await?.into_iter().map(|it| (it.id.clone(), it)).collect(),
        ))
    }

    /// What a credential may do, within its owner's role.
    fn access(&self, admin: &AdminContext, person_id: &str, workspace_id: &str, scopes: &[String]) -> Cell {
        let mut memberships = self.0.get(person_id).into_iter().flat_map(|person| &person.memberships);
        let role = memberships.find(|it| it.workspace_id == workspace_id).map(Membership::role);
        Cell::new(admin.view().access(scopes, role))
    }

    /// The line that says why their credentials do not work just now.
    fn suspension(&self, admin: &AdminContext, person_id: &str, workspace_id: &str) -> Option<&'static str> {
        let is_disabled = self.0.get(person_id).is_some_and(|person| person.disabled);
        is_disabled
            .then_some("admin-person-disabled")
            .or(admin.is_disabled(workspace_id).then_some("workspace-disabled"))
    }
}

pub fn name(admin: &AdminContext, name: &str) -> String {
    if name.is_empty() { admin.t("admin-unnamed") } else { name.to_owned() }
}

pub async fn list_connections(admin: &AdminContext, workspace: &str) -> Result<Vec<Connection>, PageError> {
    let request = ListConnectionsRequest { workspace: workspace.to_owned(), ..Default::default() };
    Ok(admin.page.tokens(None).connections().list_connections(request).await?.into_inner().connections)
}

pub async fn connections(admin: AdminContext) -> Result<Response, PageError> {
    let (mut connections, owners) =
        (list_connections(&admin, &admin.workspace).await?, Owners::load(&admin).await?);
    connections
        .retain(|it| admin.matches_search(&[&it.email, &it.client_name, &it.assistant, &it.client_id]));
    let row = |it: Connection| {
        let calls = admin.link(super::LOG, &[("user", &it.person_id), ("client", &it.client_id)]);
        let client = admin.view().client(&it);
        let actions = vec![Action::new(&admin, "disconnect", &it.id, &format!("{client} ({})", it.email))];
        let cells = [
            Cell::new(client).note(admin.view().destination(&it.destination)).link(calls),
            Cell::new(&it.email).note(admin.workspace_name(&it.workspace_id)),
            owners.access(&admin, &it.person_id, &it.workspace_id, &it.scopes).note(it.resources.join(" ")),
            Cell::state(&admin, owners.suspension(&admin, &it.person_id, &it.workspace_id)),
            Cell::time(it.last_use_time),
        ];
        Row { actions, ..Row::new(cells) }
    };
    let headings = ["admin-client", "admin-person", "admin-access", "admin-state", "admin-last-used"];
    Ok(Table::paged(&admin, &headings, connections, row).show(&admin, None))
}

pub async fn disconnect(admin: AdminContext, form: FormData) -> Result<Response, PageError> {
    let request = DisconnectRequest { target: Some(Target::Id(form.field("id"))) };
    admin.finish(&form, "disconnect", admin.page.tokens(Some(&form)).connections().disconnect(request).await)
}

pub async fn tokens(admin: AdminContext) -> Result<Response, PageError> {
    let request = ListPersonalTokensRequest { workspace: admin.workspace.clone(), ..Default::default() };
    let listed = admin.page.tokens(None).personal_tokens().list_personal_tokens(request).await?;
    let (mut tokens, owners) = (listed.into_inner().personal_tokens, Owners::load(&admin).await?);
    tokens.retain(|it| admin.matches_search(&[&it.email, &it.name, &it.id]));
    let row = |it: PersonalToken| {
        let name = name(&admin, &it.name);
        let expired = it.expire_time.filter(|time| seconds_since(time) >= 0).map(|_| "tokens-expired");
        let cells = [
            Cell::new(&name).note(&it.id),
            Cell::new(&it.email).note(admin.workspace_name(&it.workspace_id)),
            owners.access(&admin, &it.person_id, &it.workspace_id, &it.scopes).note(it.resource),
            Cell::state(&admin, expired.or(owners.suspension(&admin, &it.person_id, &it.workspace_id))),
            Cell::time(it.last_use_time),
            Cell::time(it.expire_time),
        ];
        Row {
            actions: vec![Action::new(&admin, "revoke", &it.id, &format!("“{name}” ({})", it.email))],
            ..Row::new(cells)
        }
    };
    let headings =
        ["admin-token", "admin-person", "admin-access", "admin-state", "admin-last-used", "admin-expires"];
    Ok(Table::paged(&admin, &headings, tokens, row).show(&admin, None))
}

pub async fn revoke_token(admin: AdminContext, form: FormData) -> Result<Response, PageError> {
    let request = RevokePersonalTokenRequest { id: form.field("id") };
    admin.finish(
        &form,
        "revoke",
        admin.page.tokens(Some(&form)).personal_tokens().revoke_personal_token(request).await,
    )
}
