//! People: an operator disables an account, and an admin takes it out of their workspace.

use axum::response::Response;
use doorward_proto::tokens::v1::{ListPeopleRequest, Person, RemovePersonRequest, UpdatePersonRequest};
use http::StatusCode;

use super::{
    context::AdminContext,
    table::{Action, Cell, Row, Table},
};
use crate::pages::{context::FormData, error::PageError};

pub async fn show(admin: AdminContext) -> Result<Response, PageError> {
    let request = ListPeopleRequest { workspace: admin.workspace.clone() };
    let mut people = admin.page.tokens(None).directory().list_people(request).await?.into_inner().people;
    people.retain(|person| admin.matches_search(&[&person.email, &person.id]));
    let headings = ["admin-person", "role", "admin-state", "admin-added"];
    let table = Table::paged(&admin, &headings, people, |person| row(&admin, person));
    table.show(&admin, None).await
}

fn row(admin: &AdminContext, person: Person) -> Row {
    let roles = person.memberships.iter().map(|membership| match admin.view().role(membership.role()) {
        role if admin.workspace.is_empty() => format!("{role} ({})", membership.workspace_id),
        role => role,
    });
    let operator = if person.operator { admin.t("role-operator") } else { String::new() };
    let (state, tone, switch) = match person.disabled {
        true => ("admin-disabled", "danger", "enable"),
        false => ("admin-active", "success", "disable"),
    };
    let mut row = Row::new([
        Cell::new(&person.email).link(admin.link(super::LOG, &[("user", &person.id)])),
        Cell::new(roles.collect::<Vec<_>>().join(", ")).note(operator),
        Cell::new(admin.t(state)).badge(tone),
        Cell::time(person.create_time),
    ]);
    // Nobody is offered a way to lock themselves out.
    if person.id != admin.actor.id {
        row.actions.extend(admin.actor.operator.then(|| Action::new(switch, &person.id)));
        let remove =
            Action { workspace: admin.workspace.clone(), ..Action::new("remove-member", &person.id) };
        row.actions.extend((!admin.workspace.is_empty()).then_some(remove));
    }
    row
}

pub async fn change(admin: AdminContext, form: FormData) -> Result<Response, PageError> {
    let mut directory = admin.page.tokens(Some(&form)).directory();
    let (action, user, workspace) = (form.field("action"), form.field("id"), form.field("workspace"));
    match action.as_str() {
        "disable" | "enable" => {
            let disabled = Some(action == "disable");
            directory.update_person(UpdatePersonRequest { user, disabled, ..Default::default() }).await?;
        }
        // With no workspace, the call would delete the account.
        "remove-member" if !workspace.is_empty() => {
            directory.remove_person(RemovePersonRequest { user, workspace }).await?;
        }
        _ => return Err(PageError::new(StatusCode::BAD_REQUEST, "problem-bad-form")),
    }
    Ok(admin.done(&action))
}
