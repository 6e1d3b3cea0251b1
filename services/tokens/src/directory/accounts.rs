//! A person's own record, apart from any workspace.

use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, Select,
    sea_query::ExprTrait,
};
use tonic::Status;

use super::{invitations, members};
use crate::{
    change::Change,
    entity::{self, person, session},
    error::Result,
    outbox::Event,
    sign_in::{browser, links},
    text,
};

/// The issuer of accounts that no identity provider stands behind.
pub const BUILT_IN: &str = "doorward";

/// Finds the person with this email or id, if there is one.
pub async fn lookup(db: &impl ConnectionTrait, user: &str) -> Result<Option<person::Model>> {
    let folded = text::fold(user);
    let matches = person::Column::Id.eq(&folded).or(person::Column::FoldedEmail.eq(&folded));
    let mut people = person::Entity::find().filter(matches).all(db).await?;
    // Anyone can claim an unverified address, so it does not stand in the way of its owner.
    if people.iter().any(|person| !person.profile().email_unverified) {
        people.retain(|person| !person.profile().email_unverified);
    }
    // Different issuers may vouch for different people under one email.
    if people.len() > 1 {
        let advice = format!("several people have the email {user:?}; use an id from `doorward user list`");
        return Err(Status::failed_precondition(advice).into());
    }
    Ok(people.pop())
}

pub async fn find(db: &impl ConnectionTrait, user: &str) -> Result<person::Model> {
    let unknown = || match text::email(user) {
        Ok(email) => format!("nobody has the email {email}; add them with `doorward user add {email}`"),
        Err(_) => format!("nobody has the email or id {user:?}; see `doorward user list`"),
    };
    Ok(lookup(db, user).await?.ok_or_else(|| Status::not_found(unknown()))?)
}

/// For giving rights to whoever `user` names. An unverified address may be anyone's.
pub fn require_identified(person: &person::Model, user: &str) -> Result<()> {
    let profile = person.profile();
    if !profile.email_unverified || profile.is_workload || text::fold(user) == person.id {
        return Ok(());
    }
    let advice = format!("{} is not a verified address; if you know who this is, use their id", person.email);
    Err(Status::failed_precondition(advice).into())
}

/// The query for the built-in account with this email.
pub fn with_email(folded: &str) -> Select<person::Entity> {
    person::Entity::find()
        .filter(person::Column::Issuer.eq(BUILT_IN))
        .filter(person::Column::FoldedEmail.eq(folded))
}

/// A built-in account that is not yet stored.
pub fn built_in(email: &str, now: i64) -> person::Model {
    let id = entity::new_id("usr");
    person::Model {
        issuer: BUILT_IN.to_owned(),
        subject: id.clone(),
        id,
        email: email.to_owned(),
        folded_email: text::fold(email),
        password_hash: None,
        operator: false,
        disabled: false,
        created_at: now,
        asserted_at: None,
        profile: None,
        vouched_until: None,
        invited_by: None,
        invited_by_token: false,
    }
}

pub fn require_built_in(person: &person::Model) -> Result<()> {
    if person.issuer == BUILT_IN {
        return Ok(());
    }
    let advice = format!("{} signs in at {}; change the password there", person.email, person.issuer);
    Err(Status::failed_precondition(advice).into())
}

/// Stores and records whatever differs between the two.
pub async fn update(change: &mut Change<'_>, old: &person::Model, new: &person::Model) -> Result<()> {
    if new == old {
        return Ok(());
    }
    let needs_own_email = new.issuer == BUILT_IN && new.folded_email != old.folded_email;
    if needs_own_email && lookup(&change.db, &new.email).await?.is_some() {
        return Err(
            Status::already_exists(format!("someone else already has the email {}", new.email)).into()
        );
    }
    let event = |name| Event::new(name).about(new);
    if new.password_hash != old.password_hash {
        require_built_in(new)?;
        change.record(event("user.password_changed")).await?;
    }
    if new.password_hash != old.password_hash || (new.disabled && !old.disabled) {
        browser::sign_out_everywhere(change, &new.id).await?;
        links::void(&change.db, &new.id).await?;
    }
    if old.invited_by.is_some() && new.invited_by.is_none() {
        // Whoever invited them may have made these, and would go on acting in their name.
        for membership in members::memberships(&change.db, new).await? {
            members::revoke_credentials(change, new, &membership.workspace_id, "account_reset").await?;
        }
        invitations::pass_to_inviter(&change.db, old).await?;
    }
    if new.operator && !old.operator {
        invitations::require_within_inviters_scope(&change.db, new, None).await?;
    }
    if new.email != old.email {
        // A link that went to the old address may be in a stranger's hands.
        links::void(&change.db, &new.id).await?;
        change.record(event("user.email_changed").with("previous", old.email.as_str())).await?;
    }
    if new.operator != old.operator {
        change.record(event("user.operator_changed").with("operator", new.operator)).await?;
    }
    if new.disabled != old.disabled {
        announce(change, if new.disabled { "user.disabled" } else { "user.enabled" }, new).await?;
    }
    new.clone().into_active_model().reset_all().update(&change.db).await?;
    change.invalidate(&new.id);
    Ok(())
}

/// Their memberships, personal tokens and grants go with them.
pub async fn delete(change: &mut Change<'_>, person: &person::Model) -> Result<()> {
    announce(change, "user.removed", person).await?;
    session::Entity::delete_many().filter(session::Column::Subject.eq(&person.id)).exec(&change.db).await?;
    person::Entity::delete_by_id(&person.id).exec(&change.db).await?;
    change.invalidate(&person.id);
    Ok(())
}

/// Records the event in each of the person's workspaces, so that their admins see it.
async fn announce(change: &Change<'_>, event: &str, person: &person::Model) -> Result<()> {
    let memberships = members::memberships(&change.db, person).await?;
    let workspaces = memberships.iter().map(|membership| membership.workspace_id.as_str());
    for workspace_id in Vec::from_iter(workspaces.chain(memberships.is_empty().then_some(""))) {
        change.record(Event::new(event).about(person).in_workspace(workspace_id)).await?;
    }
    Ok(())
}
