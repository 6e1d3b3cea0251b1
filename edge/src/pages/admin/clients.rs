//! The apps and machines that may ask for access.

use std::collections::{BTreeMap, BTreeSet};

use axum::response::Response;
use doorward_proto::{identity::v1::Role, tokens::v1::*};
use doorward_protocol::oauth;
use http::StatusCode;
use tonic::Code;

use super::{
    access,
    action::{self, Action, Input},
    context::AdminContext,
    table::{Cell, PAGE_SIZE, Row, Table, skipped},
};
use crate::pages::{error::PageError, form::FormData, notice::Notice};

const MISTAKES: [(Code, &str); 1] = [(Code::InvalidArgument, "admin-bad-name")];

pub async fn list(
    admin: &AdminContext,
    request: ListClientsRequest,
) -> Result<ListClientsResponse, PageError> {
    let request = ListClientsRequest { workspace: admin.workspace.clone(), ..request };
    Ok(admin.page.tokens(None).clients().list_clients(request).await?.into_inner())
}

pub async fn show(admin: AdminContext) -> Result<Response, PageError> {
    let request = ListClientsRequest {
        query: admin.parameter("q").to_owned(),
        page_size: PAGE_SIZE,
        skip: skipped(&admin),
        ..Default::default()
    };
    let ListClientsResponse { clients, next_page_token } = list(&admin, request).await?;
    // An app belongs to no workspace, so removing it reaches beyond the one that is being looked at.
    let mut users = ListClientUsersResponse::default();
    if admin.actor.operator {
        let request = ListClientUsersRequest { ids: clients.iter().map(|it| it.id.clone()).collect() };
        users = admin.page.tokens(None).clients().list_client_users(request).await?.into_inner();
    }
    let add = admin.actor.operator.then(|| {
        Action::new(&admin, "add-client", "", "")
            .with(Input::text("name", "tokens-name", ""))
            .with(Input::role(&admin, Role::Viewer))
            .with(Input::target_workspace(&admin))
    });
    let headings = ["admin-client", "admin-origin", "admin-acts-as", "admin-state", "admin-added"];
    let rows = clients.iter().map(|client| row(&admin, client, &users)).collect();
    Ok(Table::new(&admin, &headings, rows).continued(&admin, &next_page_token).show(&admin, add))
}

fn row(admin: &AdminContext, client: &Client, users: &ListClientUsersResponse) -> Row {
    let name = access::name(admin, &client.name);
    let acts_as = match &client.machine {
        Some(it) => format!("{} ({})", admin.view().role(it.role()), admin.workspace_name(&it.workspace)),
        None => admin.t("admin-acts-for-people"),
    };
    let is_suspended = client.machine.as_ref().is_some_and(|machine| admin.is_disabled(&machine.workspace));
    let cells = [
        Cell::new(&name).note(&client.id).link(admin.link(super::LOG, &[("client", &client.id)])),
        Cell::new(admin.t(&format!("admin-origin-{}", client.origin()))),
        Cell::new(acts_as).note(client.redirect_uris.join(" ")),
        Cell::state(
            admin,
            client.disabled.then_some("admin-switched-off").or(is_suspended.then_some("workspace-disabled")),
        ),
        Cell::time(client.create_time),
    ];
    let action = |action| Action::new(admin, action, &client.id, &name);
    let mut actions = Vec::new();
    if admin.actor.operator && client.origin() == ClientOrigin::Added {
        actions.push(action("rename-client").with(Input::text("name", "admin-new-name", &client.name)));
        let switch = if client.disabled { "enable-client" } else { "disable-client" };
        actions.extend(client.machine.as_ref().map(|_| action(switch)));
    }
    actions.push(action("remove-client").warn(cut_off(admin, client, users)));
    Row { actions, ..Row::new(cells) }
}

/// Names the workspaces that use an app, and the first few of its people in each.
fn cut_off(admin: &AdminContext, client: &Client, users: &ListClientUsersResponse) -> Option<String> {
    const NAMED: usize = 3;
    let mut people = BTreeMap::<_, BTreeSet<_>>::new();
    for user in users.users.iter().filter(|user| user.client_id == client.id) {
        people.entry(admin.workspace_name(&user.workspace_id)).or_default().insert(user.email.as_str());
    }
    let describe = |(workspace, emails): (String, BTreeSet<&str>)| {
        let more = emails.len().checked_sub(NAMED).filter(|more| *more > 0).map(|more| format!("+{more}"));
        let named = Vec::from_iter(emails.into_iter().take(NAMED).chain(more.as_deref()));
        format!("{workspace} ({})", named.join(", "))
    };
    let who = Vec::from_iter(people.into_iter().map(describe)).join("; ");
    let line = if users.incomplete.contains(&client.id) { "admin-cut-off-many" } else { "admin-cut-off" };
    (!who.is_empty()).then(|| admin.view().t_with(line, &[("who", &who)]))
}

pub async fn change(admin: AdminContext, form: FormData) -> Result<Response, PageError> {
    match apply(&admin, &form).await {
        Ok(response) => Ok(response),
        Err(error) => show(admin.with_mistake(error, form)?).await,
    }
}

async fn apply(admin: &AdminContext, form: &FormData) -> Result<Response, PageError> {
    let (mut clients, name, id) =
        (admin.page.tokens(Some(form)).clients(), form.field("action"), form.field("id"));
    let explain = |status| PageError::explained(status, &MISTAKES);
    match name.as_str() {
        "add-client" => {
            admin.page.claim(form).await?;
            let machine = Machine { workspace: form.field("workspace"), role: action::role(form) };
            let request =
                AddClientRequest { name: form.field("name"), machine: Some(machine), ..Default::default() };
            let AddClientResponse { client, secret } =
                clients.add_client(request).await.map_err(explain)?.into_inner();
            let (client, token_url) = (client.unwrap_or_default(), admin.view().base.url(oauth::path::TOKEN));
            let values = [
                ("admin-client-id", client.id.as_str()),
                ("admin-secret", &secret),
                ("admin-token-url", &token_url),
            ];
            Ok(action::show_once(admin, "admin-client-secret", &client.name, &values))
        }
        "rename-client" => {
            let request = UpdateClientRequest { id, name: Some(form.field("name")), disabled: None };
            let client = clients.update_client(request).await.map_err(explain)?.into_inner().client;
            Ok(admin.back(&Notice::new("admin-done-rename-client", &client.unwrap_or_default().name)))
        }
        "disable-client" | "enable-client" => {
            let request = UpdateClientRequest { id, name: None, disabled: Some(name == "disable-client") };
            admin.finish(form, &name, clients.update_client(request).await)
        }
        "remove-client" | "" => admin.finish(
            form,
            "remove-client",
            clients.remove_client(RemoveClientRequest { client: id }).await,
        ),
        _ => Err(PageError::new(StatusCode::BAD_REQUEST, "problem-bad-form")),
    }
}
