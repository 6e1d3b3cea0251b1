//! Makes workspaces, people, memberships and clients match a request. A dry run does the same, and rolls it back.

mod clients;
mod directory;
mod plan;
mod prune;

use doorward_proto::tokens::v1::{ApplyRequest, ApplyResponse};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use tonic::Status;

use self::plan::Plan;
use crate::{
    Tokens,
    authority::Authority,
    change::Change,
    entity::person,
    error::{Result, ServiceError},
};

/// Other changes wait for the transaction, and on SQLite so do calls.
const MAX_ENTRIES: usize = 10_000;

pub async fn apply(tokens: &Tokens, authority: &Authority, request: ApplyRequest) -> Result<ApplyResponse> {
    authority.require_operator()?;
    let ApplyRequest { workspaces, people, clients, dry_run, prune, existing_people_only } = request;
    let memberships: usize = people.iter().map(|person| person.memberships.len()).sum();
    if workspaces.len() + people.len() + memberships + clients.len() > MAX_ENTRIES {
        let advice =
            format!("at most {MAX_ENTRIES} workspaces, people, memberships and clients can be applied");
        return Err(Status::invalid_argument(advice).into());
    }
    let adds_people = tokens.sign_in.uses_passwords() && !existing_people_only;

    let mut plan = Plan::new(authority.begin(tokens).await?);
    let had_operator = has_operator(&plan.change).await?;
    for workspace in &workspaces {
        directory::workspace(&mut plan, workspace).await.map_err(at("workspace", &workspace.id))?;
    }
    for person in &people {
        directory::person(&mut plan, person, adds_people).await.map_err(at("person", &person.user))?;
    }
    for client in &clients {
        clients::client(tokens, &mut plan, client).await.map_err(at("client", &client.id))?;
    }
    prune::unlisted(&mut plan, prune).await?;
    if had_operator && !has_operator(&plan.change).await? {
        let advice =
            "this would take away the last operator, so nothing was changed; list one with `operator = true`";
        return Err(Status::failed_precondition(advice).into());
    }

    let Plan { change, mut differences, .. } = plan;
    if dry_run {
        differences.iter_mut().for_each(|difference| difference.secret.clear());
    } else {
        change.commit().await?;
    }
    Ok(ApplyResponse { differences })
}

async fn has_operator(change: &Change<'_>) -> Result<bool> {
    let operators = person::Entity::find().filter(person::Column::Operator.eq(true));
    Ok(operators.filter(person::Column::Disabled.eq(false)).one(&change.db).await?.is_some())
}

/// Says which entry a mistake is in.
fn at(kind: &str, name: &str) -> impl Fn(ServiceError) -> ServiceError {
    move |error| match error {
        ServiceError::Status(status) => {
            Status::new(status.code(), format!("{kind} {:?}: {}", crate::text::clip(name), status.message()))
                .into()
        }
        other => other,
    }
}
