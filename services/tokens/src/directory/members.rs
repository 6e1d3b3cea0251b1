//! A person in a workspace.

use std::collections::BTreeSet;

use doorward_proto::{
    identity::v1::{Caller, CallerKind, Role},
    scope,
    tokens::v1::{FindCallerRequest, FindCallerResponse},
};
use doorward_support::db::padded;
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, DbErr, EntityTrait, IntoActiveModel, QueryFilter,
    QueryOrder,
};
use tonic::Status;

use super::{accounts, invitations, workspaces};
use crate::{
    Tokens,
    authority::Authority,
    change::Change,
    entity::{self, membership, person, workspace},
    error,
    oauth::grants,
    outbox::Event,
    personal,
    resolve::TokenError,
    upstream,
};

/// Someone who may act in a workspace right now.
pub struct Member {
    pub person: person::Model,
    pub workspace: workspace::Model,
    pub role: Role,
}

/// Some memberships, read with one statement.
pub struct Members(Vec<(membership::Model, Option<person::Model>, Option<workspace::Model>)>);

impl Members {
    /// Each pair is a person's id and a workspace's.
    pub async fn load(db: &impl ConnectionTrait, ids: &[(&str, &str)]) -> Result<Self, DbErr> {
        if ids.is_empty() {
            return Ok(Self(Vec::new()));
        }
        let (people, workspaces): (BTreeSet<_>, BTreeSet<_>) = ids.iter().copied().unzip();
        let rows = membership::Entity::find()
            .filter(membership::Column::PersonId.is_in(padded(people)))
            .filter(membership::Column::WorkspaceId.is_in(padded(workspaces)))
            .find_also_related(person::Entity)
            .find_also_related(workspace::Entity);
        rows.all(db).await.map(Self)
    }

    pub fn get(&self, now: i64, person_id: &str, workspace_id: &str) -> Result<Member, TokenError> {
        let mut rows = self.0.iter();
        match rows.find(|(row, ..)| row.person_id == person_id && row.workspace_id == workspace_id) {
            Some((_, Some(person), _)) if person.disabled => Err(TokenError::AccountDisabled),
            Some((_, Some(person), _)) if person.has_lapsed(now) => Err(TokenError::SignInLapsed),
            Some((_, _, Some(workspace))) if workspace.disabled => Err(TokenError::WorkspaceDisabled),
            Some((row, Some(person), Some(workspace))) => {
                Ok(Member { person: person.clone(), workspace: workspace.clone(), role: row.role() })
            }
            _ => Err(TokenError::NotAMember),
        }
    }
}

impl Member {
    pub async fn load(
        db: &impl ConnectionTrait,
        now: i64,
        person_id: &str,
        workspace_id: &str,
    ) -> Result<Result<Self, TokenError>, DbErr> {
        Ok(Members::load(db, &[(person_id, workspace_id)]).await?.get(now, person_id, workspace_id))
    }

    /// For someone who cannot be asked: the default workspace, or else their first that is not disabled.
    pub async fn load_usual(
        db: &impl ConnectionTrait,
        now: i64,
        person: &person::Model,
    ) -> Result<Result<Self, TokenError>, DbErr> {
        let mut held = memberships(db, person).await?;
        held.sort_by_key(|membership| membership.workspace_id != workspaces::DEFAULT);
        let mut outcome = Err(TokenError::NotAMember);
        for membership in held {
            outcome = Self::load(db, now, &person.id, &membership.workspace_id).await?;
            if !matches!(outcome, Err(TokenError::WorkspaceDisabled)) {
                break;
            }
        }
        Ok(outcome)
    }

    /// The member that a request names, if the actor may act for them.
    pub async fn find(
        db: &impl ConnectionTrait,
        now: i64,
        authority: &Authority,
        user: &str,
        workspace: &str,
    ) -> error::Result<Self> {
        let person = accounts::find(db, user).await?;
        if workspace.is_empty() {
            authority.require_owner(&person.id)?;
        }
        let workspace = workspaces::find(db, &implied_workspace(db, &person, workspace).await?).await?;
        authority.require_owner_or_admin(&person.id, &workspace.id)?;

        let (email, id) = (&person.email, &workspace.id);
        let explain = |error| match error {
            TokenError::AccountDisabled => Status::failed_precondition(format!(
                "{email} is disabled; enable them with `doorward user enable {email}`"
            )),
            TokenError::SignInLapsed => {
                Status::failed_precondition(format!("{email} must sign in again first"))
            }
            TokenError::WorkspaceDisabled => Status::failed_precondition(format!(
                "the workspace {id} is disabled; enable it with `doorward workspace enable {id}`"
            )),
            _ => Status::not_found(format!(
                "{email} is not in the workspace {id}; add them with `doorward user set {email} --workspace {id}`"
            )),
        };
        Ok(Self::load(db, now, &person.id, id).await?.map_err(explain)?)
    }

    /// The part of a caller that does not depend on their credential.
    pub fn into_caller(self) -> Caller {
        let person::Profile { groups, claims, groups_unknown, email_unverified, is_workload, .. } =
            self.person.profile();
        Caller {
            kind: if is_workload { CallerKind::Machine } else { CallerKind::Person }.into(),
            groups_unknown,
            groups,
            claims,
            subject: self.person.id,
            email: if email_unverified { String::new() } else { self.person.email },
            workspace_id: self.workspace.id,
            workspace_name: self.workspace.name,
            role: self.role.into(),
            ..Default::default()
        }
    }
}

pub async fn find_caller(
    tokens: &Tokens,
    authority: &Authority,
    request: FindCallerRequest,
) -> error::Result<FindCallerResponse> {
    let member =
        Member::find(&tokens.db, tokens.clock.now(), authority, &request.user, &request.workspace).await?;
    let scopes = vec![scope::READ.to_owned(), scope::WRITE.to_owned()];
    let caller =
        Caller { scopes, resource: tokens.site.default_resource().to_owned(), ..member.into_caller() };
    Ok(FindCallerResponse { caller: Some(caller) })
}

pub async fn membership(
    db: &impl ConnectionTrait,
    person: &person::Model,
    workspace: &workspace::Model,
) -> Result<Option<membership::Model>, DbErr> {
    membership::Entity::find_by_id((person.id.clone(), workspace.id.clone())).one(db).await
}

pub async fn memberships(
    db: &impl ConnectionTrait,
    person: &person::Model,
) -> Result<Vec<membership::Model>, DbErr> {
    let theirs = membership::Entity::find().filter(membership::Column::PersonId.eq(&person.id));
    theirs.order_by_asc(membership::Column::WorkspaceId).all(db).await
}

/// The workspace that was named, or else the person's only one, or else the default.
pub async fn implied_workspace(
    db: &impl ConnectionTrait,
    person: &person::Model,
    named: &str,
) -> error::Result<String> {
    if !named.is_empty() {
        return Ok(named.to_owned());
    }
    let ids: Vec<_> = memberships(db, person).await?.into_iter().map(|row| row.workspace_id).collect();
    match ids.as_slice() {
        [only] => Ok(only.clone()),
        _ if ids.is_empty() || ids.iter().any(|id| id == workspaces::DEFAULT) => {
            Ok(workspaces::DEFAULT.to_owned())
        }
        _ => Err(Status::invalid_argument(format!(
            "{} is in several workspaces ({}); choose one with --workspace",
            person.email,
            ids.join(", ")
        ))
        .into()),
    }
}

/// Makes the person a member. Without a `role`, a member keeps theirs and a newcomer is an editor.
pub async fn put(
    change: &mut Change<'_>,
    person: &person::Model,
    workspace: &workspace::Model,
    role: Option<Role>,
) -> error::Result<()> {
    let row = membership::Model {
        person_id: person.id.clone(),
        workspace_id: workspace.id.clone(),
        role: role.unwrap_or(Role::Editor).to_string(),
    };
    let event =
        |name| Event::new(name).about(person).in_workspace(&workspace.id).with("role", row.role.as_str());
    let old = membership(&change.db, person, workspace).await?;
    if old.as_ref().is_none_or(|old| role == Some(Role::Admin) && old.role() != Role::Admin) {
        invitations::require_within_inviters_scope(&change.db, person, Some(&workspace.id)).await?;
    }
    match old {
        None => {
            change.record(event("member.added")).await?;
            entity::insert(&change.db, row).await?;
        }
        Some(old) if role.is_some() && old != row => {
            change.record(event("member.role_changed").with("previous", old.role)).await?;
            row.into_active_model().reset_all().update(&change.db).await?;
        }
        Some(_) => return Ok(()),
    }
    change.invalidate(&person.id);
    Ok(())
}

/// Also revokes their tokens there, so that adding them again does not bring those back.
pub async fn remove(
    change: &mut Change<'_>,
    person: &person::Model,
    workspace: &workspace::Model,
) -> error::Result<()> {
    let row = membership::Entity::delete_by_id((person.id.clone(), workspace.id.clone()));
    if row.exec(&change.db).await?.rows_affected == 0 {
        return Err(
            Status::not_found(format!("{} is not in the workspace {}", person.email, workspace.id)).into()
        );
    }
    revoke_credentials(change, person, &workspace.id, "member_removed").await?;
    change.invalidate(&person.id);
    Ok(change.record(Event::new("member.removed").about(person).in_workspace(&workspace.id)).await?)
}

/// Ends the person's tokens, connections and linked accounts in one workspace.
pub async fn revoke_credentials(
    change: &mut Change<'_>,
    person: &person::Model,
    workspace_id: &str,
    reason: &str,
) -> Result<(), DbErr> {
    personal::revoke_all(change, person, workspace_id).await?;
    grants::withdraw(change, &person.id, workspace_id, None, reason).await?;
    upstream::account::remove_all(&change.db, &person.id, workspace_id).await
}
