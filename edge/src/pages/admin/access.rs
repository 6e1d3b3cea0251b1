//! The clients, connections and personal tokens that have access, and taking it away.

use axum::response::Response;
use doorward_proto::tokens::v1::{
    Client, Connection, DisconnectRequest, ListClientsRequest, ListConnectionsRequest,
    ListPersonalTokensRequest, PersonalToken, RemoveClientRequest, RevokePersonalTokenRequest,
    disconnect_request::Target,
};

use super::{
    context::AdminContext,
    table::{Action, Cell, Row, Table},
};
use crate::pages::{context::FormData, error::PageError};

fn name(admin: &AdminContext, name: &str) -> Cell {
    Cell::new(if name.is_empty() { admin.t("admin-unnamed") } else { name.to_owned() })
}

pub async fn clients(admin: AdminContext) -> Result<Response, PageError> {
    let listed = admin.page.tokens(None).clients().list_clients(ListClientsRequest {}).await?;
    let mut clients = listed.into_inner().clients;
    let elsewhere = |client: &Client| {
        !admin.workspace.is_empty()
            && client.machine.as_ref().is_some_and(|it| it.workspace != admin.workspace)
    };
    clients.retain(|client| !elsewhere(client) && admin.matches_search(&[&client.name, &client.id]));
    let row = |client: Client| {
        let acts_as = match &client.machine {
            Some(machine) => format!("{} ({})", admin.view().role(machine.role()), machine.workspace),
            None => admin.t("admin-acts-for-people"),
        };
        let cells = [
            name(&admin, &client.name)
                .note(&client.id)
                .link(admin.link(super::LOG, &[("client", &client.id)])),
            Cell::new(admin.t(&format!("admin-origin-{}", client.origin()))),
            Cell::new(acts_as).note(client.redirect_uris.join(" ")),
            Cell::time(client.create_time),
        ];
        Row { actions: vec![Action::new("remove-client", &client.id)], ..Row::new(cells) }
    };
    let table =
        Table::paged(&admin, &["admin-client", "admin-origin", "admin-acts-as", "admin-added"], clients, row);
    table.show(&admin, None).await
}

pub async fn remove_client(admin: AdminContext, form: FormData) -> Result<Response, PageError> {
    let request = RemoveClientRequest { client: form.field("id") };
    admin.page.tokens(Some(&form)).clients().remove_client(request).await?;
    Ok(admin.done("remove-client"))
}

pub async fn connections(admin: AdminContext) -> Result<Response, PageError> {
    let request = ListConnectionsRequest { workspace: admin.workspace.clone(), ..Default::default() };
    let listed = admin.page.tokens(None).connections().list_connections(request).await?;
    let mut connections = listed.into_inner().connections;
    connections
        .retain(|it| admin.matches_search(&[&it.email, &it.client_name, &it.assistant, &it.client_id]));
    let row = |it: Connection| {
        let calls = admin.link(super::LOG, &[("user", &it.person_id), ("client", &it.client_id)]);
        let cells = [
            Cell::new(admin.view().client(&it)).note(admin.view().destination(&it.destination)).link(calls),
            Cell::new(it.email).note(it.workspace_id),
            Cell::new(admin.view().access(&it.scopes)).note(it.resources.join(" ")),
            Cell::time(it.last_use_time),
        ];
        Row { actions: vec![Action::new("disconnect", &it.id)], ..Row::new(cells) }
    };
    let table = Table::paged(
        &admin,
        &["admin-client", "admin-person", "admin-access", "admin-last-used"],
        connections,
        row,
    );
    table.show(&admin, None).await
}

pub async fn disconnect(admin: AdminContext, form: FormData) -> Result<Response, PageError> {
    let request = DisconnectRequest { target: Some(Target::Id(form.field("id"))) };
    admin.page.tokens(Some(&form)).connections().disconnect(request).await?;
    Ok(admin.done("disconnect"))
}

pub async fn tokens(admin: AdminContext) -> Result<Response, PageError> {
    let request = ListPersonalTokensRequest { workspace: admin.workspace.clone(), ..Default::default() };
    let listed = admin.page.tokens(None).personal_tokens().list_personal_tokens(request).await?;
    let mut tokens = listed.into_inner().personal_tokens;
    tokens.retain(|it| admin.matches_search(&[&it.email, &it.name, &it.id]));
    let row = |it: PersonalToken| {
        let cells = [
            name(&admin, &it.name).note(&it.id),
            Cell::new(it.email).note(it.workspace_id),
            Cell::new(admin.view().access(&it.scopes)).note(it.resource),
            Cell::time(it.last_use_time),
            Cell::time(it.expire_time),
        ];
        Row { actions: vec![Action::new("revoke", &it.id)], ..Row::new(cells) }
    };
    let headings = ["admin-token", "admin-person", "admin-access", "admin-last-used", "admin-expires"];
    let table = Table::paged(&admin, &headings, tokens, row);
    table.show(&admin, None).await
}

pub async fn revoke_token(admin: AdminContext, form: FormData) -> Result<Response, PageError> {
    let request = RevokePersonalTokenRequest { id: form.field("id") };
    admin.page.tokens(Some(&form)).personal_tokens().revoke_personal_token(request).await?;
    Ok(admin.done("revoke"))
}
