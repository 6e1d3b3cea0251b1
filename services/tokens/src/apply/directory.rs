//! Applies one workspace, or one person with their memberships.

use doorward_proto::tokens::v1::{ApplyAction, DesiredPerson, DesiredWorkspace, Membership};
use sea_orm::EntityTrait;
use tonic::Status;

use super::plan::{Plan, compare, joined};
use crate::{
    directory::{accounts, members, people, workspaces},
    entity::{applied, person, workspace},
    error::Result,
    text,
};

pub async fn workspace(plan: &mut Plan<'_>, desired: &DesiredWorkspace) -> Result<()> {
    let (id, name) = (&desired.id, desired.name.as_deref());
    let found = workspace::Entity::find_by_id(id.replace('\0', " ")).one(&plan.change.db).await?;
    let is_new = found.is_none();
    let old = match found {
        Some(workspace) => workspace,
        None => workspaces::insert(&plan.change, id, name.unwrap_or(id)).await?,
    };
    plan.list(applied::Model::workspace(id), is_new).await?;
    let new = workspaces::modify(&mut plan.change, &old, name, desired.disabled).await?;
    let detail =
        joined([compare("name", &old.name, &new.name), compare("disabled", &old.disabled, &new.disabled)]);
    plan.report(if is_new { ApplyAction::Add } else { ApplyAction::Change }, "workspace", id, detail);
    Ok(())
}

pub async fn person(plan: &mut Plan<'_>, desired: &DesiredPerson, may_add: bool) -> Result<()> {
    let found = accounts::lookup(&plan.change.db, &desired.user).await?;
    let is_new = found.is_none();
    let mut memberships = Vec::new();
    for Membership { workspace_id, role } in &desired.memberships {
        let role =
            people::role(*role)?.ok_or_else(|| Status::invalid_argument("a membership needs a role"))?;
        memberships.push((workspaces::find_or_default(&plan.change, workspace_id).await?, role));
    }
    let with_flags = |person: &person::Model| person::Model {
        operator: desired.operator,
        disabled: desired.disabled.unwrap_or(person.disabled),
        ..person.clone()
    };
    let person = match found {
        Some(old) => {
            accounts::require_identified(&old, &desired.user)?;
            let new = with_flags(&old);
            accounts::update(&mut plan.change, &old, &new).await?;
            let changes = [
                compare("operator", &old.operator, &new.operator),
                compare("disabled", &old.disabled, &new.disabled),
            ];
            plan.report(ApplyAction::Change, "person", &new.email, joined(changes));
            new
        }
        None if may_add => {
            let new = with_flags(&accounts::built_in(text::email(&desired.user)?, plan.change.now));
            let flags =
                [new.operator.then(|| "operator".to_owned()), new.disabled.then(|| "disabled".to_owned())];
            plan.report(ApplyAction::Add, "person", &new.email, joined(flags));
            let workspace_id = memberships.first().map_or("", |(workspace, _)| &workspace.id);
            people::create(&plan.change, new, workspace_id).await?
        }
        None => {
            let reason = "they have not signed in yet, and passwords are off".to_owned();
            plan.report(ApplyAction::Skip, "person", text::email(&desired.user)?, reason);
            return Ok(());
        }
    };
    plan.list(applied::Model::person(&person.id), is_new).await?;

    for (workspace, role) in memberships {
        let old = members::membership(&plan.change.db, &person, &workspace).await?.map(|old| old.role());
        if old != Some(role) {
            members::put(&mut plan.change, &person, &workspace, Some(role)).await?;
            let (action, detail) = match old {
                Some(old) => (ApplyAction::Change, format!("role: {old} -> {role}")),
                None => (ApplyAction::Add, role.to_string()),
            };
            plan.report(action, "membership", &format!("{} in {}", person.email, workspace.id), detail);
        }
        plan.list(applied::Model::membership(&person.id, &workspace.id), old.is_none()).await?;
    }
    Ok(())
}
