//! Workspaces, which only operators add, rename and disable.

use axum::response::Response;
use doorward_proto::tokens::v1::{AddWorkspaceRequest, UpdateWorkspaceRequest, Workspace};
use http::StatusCode;
use tonic::Code;

use super::{
    action::{Action, Input},
    context::AdminContext,
    table::{Cell, Row, Table},
};
use crate::pages::{error::PageError, form::FormData, notice::Notice};

const MISTAKES: [(Code, &str); 2] =
    [(Code::InvalidArgument, "admin-bad-name"), (Code::AlreadyExists, "admin-name-taken")];

pub async fn show(admin: AdminContext) -> Result<Response, PageError> {
    if !admin.actor.operator {
        return Err(PageError::new(StatusCode::FORBIDDEN, "problem-forbidden"));
    }
    let workspaces = admin.workspaces.iter().filter(|it| admin.matches_search(&[&it.name, &it.id])).collect();
    let row = |workspace: &Workspace| {
        let action = |name| Action::new(&admin, name, &workspace.id, &workspace.name);
        let people = admin.link(super::PEOPLE, &[("workspace", &workspace.id)]);
        let cells = [
            Cell::new(&workspace.name).note(&workspace.id).link(people),
            Cell::state(&admin, workspace.disabled.then_some("admin-switched-off")),
            Cell::time(workspace.create_time),
        ];
        let actions = vec![
            action("rename-workspace").with(Input::text("name", "admin-new-name", &workspace.name)),
            action(if workspace.disabled { "enable-workspace" } else { "disable-workspace" }),
        ];
        Row { actions, ..Row::new(cells) }
    };
    let add = Action::new(&admin, "add-workspace", "", "").with(Input::text("name", "tokens-name", ""));
    Ok(Table::paged(&admin, &["workspace", "admin-state", "admin-added"], workspaces, row)
        .show(&admin, Some(add)))
}

pub async fn change(admin: AdminContext, form: FormData) -> Result<Response, PageError> {
    let (mut directory, action) = (admin.page.tokens(Some(&form)).directory(), form.field("action"));
    let update = |name, disabled| UpdateWorkspaceRequest { workspace: form.field("id"), name, disabled };
    let update = match action.as_str() {
        "add-workspace" => None,
        "rename-workspace" => Some(update(Some(form.field("name")), None)),
        "disable-workspace" | "enable-workspace" => Some(update(None, Some(action == "disable-workspace"))),
        _ => return Err(PageError::new(StatusCode::BAD_REQUEST, "problem-bad-form")),
    };
    let changed = match update {
        Some(update) => directory.update_workspace(update).await.map(|reply| reply.into_inner().workspace),
        None => {
            let request = AddWorkspaceRequest { name: form.field("name"), id: String::new() };
            directory.add_workspace(request).await.map(|reply| reply.into_inner().workspace)
        }
    };
    match changed {
        Ok(workspace) => {
            Ok(admin.back(&Notice::new(&format!("admin-done-{action}"), &workspace.unwrap_or_default().name)))
        }
        Err(status) => show(admin.with_mistake(PageError::explained(status, &MISTAKES), form)?).await,
    }
}
