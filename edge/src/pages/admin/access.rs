//! The clients, connections and personal tokens that have access, and taking it away.

use axum::response::Response;
use doorward_proto::tokens::v1::{
    Client, Connection, DisconnectRequest, ListClientsRequest, ListConnectionsRequest,
    ListPersonalTokensRequest, PersonalToken, RemoveClientRequest, RevokePersonalTokenRequest,
    disconnect_request::Target,
};

use super::{
    desk::Desk,
    table::{Action, Cell, Row, Table},
};
use crate::pages::{problem::Problem, visit::Submission};

fn name(desk: &Desk, name: &str) -> Cell {
    Cell::new(if name.is_empty() { desk.say("admin-unnamed") } else { name.to_owned() })
}

pub async fn clients(desk: Desk) -> Result<Response, Problem> {
    let listed = desk.visitor.tokens(None).clients().list_clients(ListClientsRequest {}).await?;
    let mut clients = listed.into_inner().clients;
    let elsewhere = |client: &Client| {
        !desk.workspace.is_empty() && client.machine.as_ref().is_some_and(|it| it.workspace != desk.workspace)
    };
    clients.retain(|client| !elsewhere(client) && desk.finds(&[&client.name, &client.id]));
    let row = |client: Client| {
        let acts_as = match &client.machine {
            Some(machine) => format!("{} ({})", desk.frame().role(machine.role()), machine.workspace),
            None => desk.say("admin-acts-for-people"),
        };
        let cells = [
            name(&desk, &client.name).note(&client.id).link(desk.link(super::LOG, &[("client", &client.id)])),
            Cell::new(desk.say(&format!("admin-origin-{}", client.origin()))),
            Cell::new(acts_as).note(client.redirect_uris.join(" ")),
            Cell::time(client.create_time),
        ];
        Row { actions: vec![Action::new("remove-client", &client.id)], ..Row::new(cells) }
    };
    let table =
        Table::paged(&desk, &["admin-client", "admin-origin", "admin-acts-as", "admin-added"], clients, row);
    table.show(&desk, None).await
}

pub async fn remove_client(desk: Desk, form: Submission) -> Result<Response, Problem> {
    let request = RemoveClientRequest { client: form.field("id") };
    desk.visitor.tokens(Some(&form)).clients().remove_client(request).await?;
    Ok(desk.done("remove-client"))
}

pub async fn connections(desk: Desk) -> Result<Response, Problem> {
    let request = ListConnectionsRequest { workspace: desk.workspace.clone(), ..Default::default() };
    let listed = desk.visitor.tokens(None).connections().list_connections(request).await?;
    let mut connections = listed.into_inner().connections;
    connections.retain(|it| desk.finds(&[&it.email, &it.client_name, &it.assistant, &it.client_id]));
    let row = |it: Connection| {
        let calls = desk.link(super::LOG, &[("user", &it.person_id), ("client", &it.client_id)]);
        let cells = [
            Cell::new(desk.frame().client(&it)).note(desk.frame().destination(&it.destination)).link(calls),
            Cell::new(it.email).note(it.workspace_id),
            Cell::new(desk.frame().access(&it.scopes)).note(it.resources.join(" ")),
            Cell::time(it.last_use_time),
        ];
        Row { actions: vec![Action::new("disconnect", &it.id)], ..Row::new(cells) }
    };
    let table = Table::paged(
        &desk,
        &["admin-client", "admin-person", "admin-access", "admin-last-used"],
        connections,
        row,
    );
    table.show(&desk, None).await
}

pub async fn disconnect(desk: Desk, form: Submission) -> Result<Response, Problem> {
    let request = DisconnectRequest { target: Some(Target::Id(form.field("id"))) };
    desk.visitor.tokens(Some(&form)).connections().disconnect(request).await?;
    Ok(desk.done("disconnect"))
}

pub async fn tokens(desk: Desk) -> Result<Response, Problem> {
    let request = ListPersonalTokensRequest { workspace: desk.workspace.clone(), ..Default::default() };
    let listed = desk.visitor.tokens(None).personal_tokens().list_personal_tokens(request).await?;
    let mut tokens = listed.into_inner().personal_tokens;
    tokens.retain(|it| desk.finds(&[&it.email, &it.name, &it.id]));
    let row = |it: PersonalToken| {
        let cells = [
            name(&desk, &it.name).note(&it.id),
            Cell::new(it.email).note(it.workspace_id),
            Cell::new(desk.frame().access(&it.scopes)).note(it.resource),
            Cell::time(it.last_use_time),
            Cell::time(it.expire_time),
        ];
        Row { actions: vec![Action::new("revoke", &it.id)], ..Row::new(cells) }
    };
    let headings = ["admin-token", "admin-person", "admin-access", "admin-last-used", "admin-expires"];
    let table = Table::paged(&desk, &headings, tokens, row);
    table.show(&desk, None).await
}

pub async fn revoke_token(desk: Desk, form: Submission) -> Result<Response, Problem> {
    let request = RevokePersonalTokenRequest { id: form.field("id") };
    desk.visitor.tokens(Some(&form)).personal_tokens().revoke_personal_token(request).await?;
    Ok(desk.done("revoke"))
}
