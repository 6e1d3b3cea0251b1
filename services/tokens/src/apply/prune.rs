//! Removes what an earlier run added and this one does not list.

use doorward_proto::tokens::v1::ApplyAction;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};

use super::plan::Plan;
use crate::{
    directory::{accounts, members, workspaces},
    entity::{applied, client, membership, workspace},
    error::Result,
    oauth::clients::administration,
    outbox::Event,
};

/// Unless `removes`, it only says what is not listed.
pub async fn unlisted(plan: &mut Plan<'_>, removes: bool) -> Result<()> {
    // Which is clients, memberships, people and workspaces: each before what it refers to.
    let added = applied::Entity::find().order_by_asc(applied::Column::Id).all(&plan.change.db).await?;
    for entry in added {
        if plan.is_listed(&entry) {
            continue;
        }
        let change = &mut plan.change;
        let (kind, name) = match (entry.person_id, entry.workspace_id, entry.client_id) {
            (Some(person_id), Some(workspace_id), _) => {
                let person = accounts::find(&change.db, &person_id).await?;
                if removes {
                    members::remove(change, &person, &workspaces::find(&change.db, &workspace_id).await?)
                        .await?;
                }
                ("membership", format!("{} in {workspace_id}", person.email))
            }
            (Some(id), ..) => {
                let person = accounts::find(&change.db, &id).await?;
                if removes {
                    accounts::delete(change, &person).await?;
                }
                ("person", person.email)
            }
            (_, Some(id), _) => {
                if removes && !remove_workspace(plan, &id).await? {
                    plan.report(
                        ApplyAction::Skip,
                        "workspace",
                        &id,
                        "it still has members or clients".to_owned(),
                    );
                    continue;
                }
                ("workspace", id)
            }
            (.., Some(id)) => {
                if removes && let Some(client) = client::Entity::find_by_id(&id).one(&change.db).await? {
                    administration::delete(change, &client).await?;
                }
                ("client", id)
            }
            // A later release added it.
            (None, None, None) => continue,
        };
        match removes {
            true => plan.report(ApplyAction::Remove, kind, &name, String::new()),
            false => {
                plan.report(ApplyAction::Skip, kind, &name, "no longer listed; pruning removes it".to_owned())
            }
        }
    }
    Ok(())
}

/// False if anyone is still in it, who would go with it.
async fn remove_workspace(plan: &mut Plan<'_>, id: &str) -> Result<bool> {
    let change = &mut plan.change;
    let member =
        membership::Entity::find().filter(membership::Column::WorkspaceId.eq(id)).one(&change.db).await?;
    let machine = client::Entity::find().filter(client::Column::WorkspaceId.eq(id)).one(&change.db).await?;
    if member.is_some() || machine.is_some() {
        return Ok(false);
    }
    workspace::Entity::delete_by_id(id).exec(&change.db).await?;
    change.invalidate(id);
    change.record(Event::new("workspace.removed").in_workspace(id)).await?;
    Ok(true)
}
