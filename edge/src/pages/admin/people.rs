//! The list of people, and what each row offers.

use std::collections::HashSet;

use axum::response::Response;
use doorward_proto::{identity::v1::Role, tokens::v1::*};

use super::{
    action::{Action, Input},
    context::AdminContext,
    table::{Cell, PAGE_SIZE, Row, Table, skipped},
};
use crate::pages::error::PageError;

const BUILT_IN: &str = "doorward";
/// Each row offers the workspaces, so past this many one is typed and not chosen.
const MAX_WORKSPACE_CHOICES: usize = 100;

pub async fn list(admin: &AdminContext, request: ListPeopleRequest) -> Result<ListPeopleResponse, PageError> {
    let request = ListPeopleRequest { workspace: admin.workspace.clone(), ..request };
    Ok(admin.page.tokens(None).directory().list_people(request).await?.into_inner())
}

pub async fn show(admin: AdminContext) -> Result<Response, PageError> {
    let request = ListPeopleRequest {
        query: admin.parameter("q").to_owned(),
        // So that nobody is offered a workspace that they are in.
        all_memberships: true,
        page_size: PAGE_SIZE,
        skip: skipped(&admin),
        ..Default::default()
    };
    let ListPeopleResponse { people, next_page_token } = list(&admin, request).await?;
    let invite = Action::new(&admin, "invite", "", "")
        .with(Input::text("email", "email", ""))
        .with(Input::role(&admin, Role::Editor))
        .with(Input::target_workspace(&admin));
    let headings = ["admin-person", "role", "admin-state", "admin-added"];
    let rows = people.iter().map(|person| row(&admin, person)).collect();
    Ok(Table::new(&admin, &headings, rows).continued(&admin, &next_page_token).show(&admin, Some(invite)))
}

fn shown_memberships<'a>(admin: &AdminContext, person: &'a Person) -> Vec<&'a Membership> {
    person
        .memberships
        .iter()
        .filter(|it| admin.workspace.is_empty() || it.workspace_id == admin.workspace)
        .collect()
}

fn uses_password(admin: &AdminContext, person: &Person) -> bool {
    person.issuer == BUILT_IN && admin.view().browser.ways.as_ref().is_some_and(|ways| ways.passwords)
}

fn row(admin: &AdminContext, person: &Person) -> Row {
    let view = admin.view();
    let roles = shown_memberships(admin, person).into_iter().map(|it| match view.role(it.role()) {
        role if admin.workspace.is_empty() => format!("{role} ({})", admin.workspace_label(&it.workspace_id)),
        role => role,
    });
    let operator = if person.operator { admin.t("role-operator") } else { String::new() };
    let state = match person.link_expire_time {
        _ if person.disabled => Cell::new(admin.t("admin-disabled")).badge("danger"),
        _ if person.has_password || !uses_password(admin, person) => {
            Cell::new(admin.t("admin-active")).badge("success")
        }
        Some(time) => {
            let expiry = format!("{}: {}", admin.t("expires"), view.when(Some(&time)));
            Cell::new(admin.t("admin-invited")).badge("warning").note(expiry)
        }
        None => Cell::new(admin.t("admin-no-password")).badge("").note(admin.t("admin-no-link")),
    };
    let cells = [
        Cell::new(&person.email).link(admin.link(super::LOG, &[("user", &person.id)])),
        Cell::new(roles.collect::<Vec<_>>().join(", ")).note(operator),
        state,
        Cell::time(person.create_time),
    ];
    Row { actions: actions(admin, person), ..Row::new(cells) }
}

fn actions(admin: &AdminContext, person: &Person) -> Vec<Action> {
    let action = |name| Action::new(admin, name, &person.id, &person.email);
    let (is_operator, shown) = (admin.actor.operator, shown_memberships(admin, person));
    let among_shown = || Input::workspace(admin, shown.iter().map(|it| it.workspace_id.as_str()));
    // Nobody is offered a way to lock themselves out.
    let is_other = person.id != admin.actor.id;
    let mut actions = Vec::new();
    if let Some(first) = shown.first().filter(|_| is_other || is_operator) {
        let workspace = Input { value: first.workspace_id.clone(), ..among_shown() };
        actions.push(action("set-role").with(workspace).with(Input::role(admin, first.role())));
    }
    let others = admin.workspaces.iter().map(|workspace| workspace.id.as_str());
    let joined: HashSet<&str> = person.memberships.iter().map(|it| it.workspace_id.as_str()).collect();
    let others = Vec::from_iter(others.filter(|id| !joined.contains(id)).take(MAX_WORKSPACE_CHOICES + 1));
    if !others.is_empty() {
        let only = others.first().filter(|_| others.len() == 1).map(|id| admin.workspace_label(id));
        let workspace = match others.len() {
            ..=MAX_WORKSPACE_CHOICES => Input::workspace(admin, others),
            _ => Input::text("workspace", "workspace", ""),
        };
        let add = action("add-member").with(workspace).with(Input::role(admin, Role::Editor));
        let subject = only.map_or(add.subject.clone(), |name| format!("{} → {name}", person.email));
        let caution = (is_operator && person.invited_by_admin).then(|| admin.t("admin-invited-by-admin"));
        actions.push(Action { subject, ..add.warn(caution) });
    }
    if uses_password(admin, person) && !person.disabled && is_other {
        match shown.first() {
            _ if person.has_password => actions.extend(is_operator.then(|| action("reset-password"))),
            Some(first) => actions.push(
                action("reinvite")
                    .with(Input::workspace(admin, [first.workspace_id.as_str()]))
                    .with(Input::hidden("email", &person.email)),
            ),
            None => {}
        }
    }
    if is_other {
        actions.extend(is_operator.then(|| action(if person.disabled { "enable" } else { "disable" })));
        actions.extend((!admin.workspace.is_empty()).then(|| action("remove-member").with(among_shown())));
    }
    actions
}
