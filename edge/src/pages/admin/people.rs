//! People: an operator disables an account, and an admin takes it out of their workspace.

use axum::response::Response;
use doorward_proto::tokens::v1::{ListPeopleRequest, Person, RemovePersonRequest, UpdatePersonRequest};
use http::StatusCode;

use super::{
    desk::Desk,
    table::{Action, Cell, Row, Table},
};
use crate::pages::{problem::Problem, visit::Submission};

pub async fn show(desk: Desk) -> Result<Response, Problem> {
    let request = ListPeopleRequest { workspace: desk.workspace.clone() };
    let mut people = desk.visitor.tokens(None).directory().list_people(request).await?.into_inner().people;
    people.retain(|person| desk.finds(&[&person.email, &person.id]));
    let headings = ["admin-person", "role", "admin-state", "admin-added"];
    let table = Table::paged(&desk, &headings, people, |person| row(&desk, person));
    table.show(&desk, None).await
}

fn row(desk: &Desk, person: Person) -> Row {
    let roles = person.memberships.iter().map(|membership| match desk.frame().role(membership.role()) {
        role if desk.workspace.is_empty() => format!("{role} ({})", membership.workspace_id),
        role => role,
    });
    let operator = if person.operator { desk.say("role-operator") } else { String::new() };
    let (state, tone, switch) = match person.disabled {
        true => ("admin-disabled", "danger", "enable"),
        false => ("admin-active", "success", "disable"),
    };
    let mut row = Row::new([
        Cell::new(&person.email).link(desk.link(super::LOG, &[("user", &person.id)])),
        Cell::new(roles.collect::<Vec<_>>().join(", ")).note(operator),
        Cell::new(desk.say(state)).badge(tone),
        Cell::time(person.create_time),
    ]);
    // Nobody is offered a way to lock themselves out.
    if person.id != desk.actor.id {
        row.actions.extend(desk.actor.operator.then(|| Action::new(switch, &person.id)));
        let remove = Action { workspace: desk.workspace.clone(), ..Action::new("remove-member", &person.id) };
        row.actions.extend((!desk.workspace.is_empty()).then_some(remove));
    }
    row
}

pub async fn change(desk: Desk, form: Submission) -> Result<Response, Problem> {
    let mut directory = desk.visitor.tokens(Some(&form)).directory();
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
        _ => return Err(Problem::new(StatusCode::BAD_REQUEST, "problem-bad-form")),
    }
    Ok(desk.done(&action))
}
