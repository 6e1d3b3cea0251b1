//! The connections and personal tokens that have access, and taking it away.

use std::collections::HashMap;

use axum::response::Response;
use doorward_proto::tokens::v1::{disconnect_request::Target, *};

use super::{
    action::Action,
    context::AdminContext,
    people,
    table::{Cell, PAGE_SIZE, Row, Table, skipped},
};
use crate::pages::{error::PageError, form::FormData, format::seconds_since};

/// The people whose credentials are listed, by id.
struct Owners(HashMap<String, Person>);

impl Owners {
    async fn load(admin: &AdminContext, users: Vec<String>) -> Result<Self, PageError> {
        let request = ListPeopleRequest { users, page_size: PAGE_SIZE, ..Default::default() };
        let people = people::list(admin, request).await?.people;
        Ok(Self(people.into_iter().map(|it| (it.id.clone(), it)).collect()))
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

pub async fn list_connections(
    admin: &AdminContext,
    request: ListConnectionsRequest,
) -> Result<ListConnectionsResponse, PageError> {
    let request = ListConnectionsRequest { workspace: admin.workspace.clone(), ..request };
    Ok(admin.page.tokens(None).connections().list_connections(request).await?.into_inner())
}

pub async fn connections(admin: AdminContext) -> Result<Response, PageError> {
    let request = ListConnectionsRequest {
        query: admin.parameter("q").to_owned(),
        page_size: PAGE_SIZE,
        skip: skipped(&admin),
        ..Default::default()
    };
    let ListConnectionsResponse { connections, next_page_token } = list_connections(&admin, request).await?;
    let owners = Owners::load(&admin, connections.iter().map(|it| it.person_id.clone()).collect()).await?;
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
    let rows = connections.into_iter().map(row).collect();
    Ok(Table::new(&admin, &headings, rows).continued(&admin, &next_page_token).show(&admin, None))
}

pub async fn disconnect(admin: AdminContext, form: FormData) -> Result<Response, PageError> {
    let request = DisconnectRequest { target: Some(Target::Id(form.field("id"))) };
    admin.finish(&form, "disconnect", admin.page.tokens(Some(&form)).connections().disconnect(request).await)
}

pub async fn tokens(admin: AdminContext) -> Result<Response, PageError> {
    let request = ListPersonalTokensRequest {
        workspace: admin.workspace.clone(),
        query: admin.parameter("q").to_owned(),
        page_size: PAGE_SIZE,
        skip: skipped(&admin),
        ..Default::default()
    };
    let listed = admin.page.tokens(None).personal_tokens().list_personal_tokens(request).await?;
    let ListPersonalTokensResponse { personal_tokens: tokens, next_page_token } = listed.into_inner();
    let owners = Owners::load(&admin, tokens.iter().map(|it| it.person_id.clone()).collect()).await?;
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
    let rows = tokens.into_iter().map(row).collect();
    Ok(Table::new(&admin, &headings, rows).continued(&admin, &next_page_token).show(&admin, None))
}

pub async fn revoke_token(admin: AdminContext, form: FormData) -> Result<Response, PageError> {
    let request = RevokePersonalTokenRequest { id: form.field("id") };
    admin.finish(
        &form,
        "revoke",
        admin.page.tokens(Some(&form)).personal_tokens().revoke_personal_token(request).await,
    )
}
