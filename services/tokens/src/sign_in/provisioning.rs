//! Brings the directory into line with what a provider or the team's app says about a person.

use std::{collections::BTreeMap, time::Duration};

use doorward_proto::identity::v1::Role;
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, Set,
};
use serde_json::Value;

use super::{ProviderError, SignIn, browser, claims};
use crate::{
    change::Change,
    directory::{accounts, members, workspaces},
    entity::{
        self,
        person::{self, Profile},
        provider_login,
    },
    error::Result,
    outbox::Event,
    text,
};

/// OpenID Connect Core, section 2.
const MAX_SUBJECT_BYTES: usize = 255;

/// What an outside party says about a person.
#[derive(Debug)]
pub struct ExternalIdentity {
    pub issuer: String,
    pub subject: String,
    pub email: String,
    pub profile: Profile,
    /// Absent where operators are named here.
    pub operator: Option<bool>,
    pub memberships: Memberships,
    /// False if some of this is carried over from an earlier answer. It then stands only for the rest of `max_age`.
    pub is_current: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Memberships {
    /// Memberships are managed here. A newcomer gets this role in the default workspace.
    Local(Role),
    /// These, by workspace id, and no others.
    Exactly(BTreeMap<String, Assignment>),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Assignment {
    pub name: Option<String>,
    pub role: Role,
}

pub fn read_subject(claim: &Value) -> std::result::Result<String, ProviderError> {
    let is_fit = |it: &String| (1..=MAX_SUBJECT_BYTES).contains(&it.len()) && !it.contains(char::is_control);
    let unfit = || ProviderError::Failed(format!("a subject is one line of 1 to {MAX_SUBJECT_BYTES} bytes"));
    claims::text(claim).filter(is_fit).ok_or_else(unfit)
}

pub fn read_email(text: &str) -> std::result::Result<String, ProviderError> {
    text::email(text).map(String::from).map_err(|status| ProviderError::Failed(status.message().to_owned()))
}

pub async fn find(db: &impl ConnectionTrait, issuer: &str, subject: &str) -> Result<Option<person::Model>> {
    let of_issuer = person::Entity::find().filter(person::Column::Issuer.eq(issuer));
    Ok(of_issuer.filter(person::Column::Subject.eq(subject)).one(db).await?)
}

/// Creates or updates the person, whose access then lasts until `max_age` after `asserted_at`.
pub async fn accept(
    change: &mut Change<'_>,
    sign_in: &SignIn,
    identity: ExternalIdentity,
    asserted_at: i64,
) -> Result<person::Model> {
    let ExternalIdentity { issuer, subject, email, profile, operator, memberships, is_current } = identity;
    let known = find(&change.db, &issuer, &subject).await?;
    let is_new = known.is_none();
    let old =
        known.unwrap_or_else(|| person::Model { issuer, subject, ..accounts::built_in(&email, change.now) });
    let person = person::Model {
        folded_email: text::fold(&email),
        email,
        profile: serde_json::to_string(&profile).ok(),
        operator: operator.unwrap_or(old.operator),
        ..old.clone()
    };
    if is_new {
        entity::insert(&change.db, person.clone()).await?;
        let added = Event::new("user.added").about(&person).with("issuer", person.issuer.as_str());
        change.record(added.with("operator", person.operator)).await?;
    } else {
        accounts::update(change, &old, &person).await?;
    }
    match memberships {
        Memberships::Local(role) if is_new => {
            let workspace = workspaces::find_or_default(change, "").await?;
            members::put(change, &person, &workspace, Some(role)).await?;
        }
        Memberships::Local(_) => {}
        Memberships::Exactly(memberships) => sync_memberships(change, &person, memberships).await?,
    }
    if person.has_lapsed(change.now) {
        change.invalidate(&person.id);
    }
    let renewed = super::after(asserted_at, sign_in.settings.max_age);
    let until = person.vouched_until.filter(|_| !is_current).unwrap_or(renewed);
    set_times(&change.db, person, Some(asserted_at), until).await
}

async fn sync_memberships(
    change: &mut Change<'_>,
    person: &person::Model,
    memberships: BTreeMap<String, Assignment>,
) -> Result<()> {
    for held in members::memberships(&change.db, person).await? {
        if !memberships.contains_key(&held.workspace_id) {
            let workspace = workspaces::find_or_create(change, &held.workspace_id, None).await?;
            members::remove(change, person, &workspace).await?;
        }
    }
    for (id, Assignment { name, role }) in memberships {
        if workspaces::is_id(&id) {
            let workspace = workspaces::find_or_create(change, &id, name.as_deref()).await?;
            members::put(change, person, &workspace, Some(role)).await?;
        } else {
            tracing::warn!(
                id = text::clip(&id),
                "left out a workspace whose id has unfit characters or length"
            );
        }
    }
    Ok(())
}

/// Suspends the person's credentials until they sign in again. `refused_at` is when their issuer said no, if it did.
pub async fn lapse(
    change: &mut Change<'_>,
    person: person::Model,
    reason: &str,
    refused_at: Option<i64>,
) -> Result<()> {
    change.invalidate(&person.id);
    change.record(Event::new("user.lapsed").about(&person).with("reason", reason)).await?;
    browser::sign_out_everywhere(change, &person.id).await?;
    provider_login::Entity::delete_by_id(&person.id).exec(&change.db).await?;
    // Tokens are dated in whole seconds, and one of this very second may be from before the refusal.
    let asserted_at =
        refused_at.map(|time| super::after(time, Duration::from_secs(1))).or(person.asserted_at);
    set_times(&change.db, person, asserted_at, person::LAPSED).await.map(drop)
}

async fn set_times(
    db: &impl ConnectionTrait,
    person: person::Model,
    asserted_at: Option<i64>,
    until: i64,
) -> Result<person::Model> {
    let mut row = person.into_active_model();
    row.asserted_at = Set(asserted_at);
    row.vouched_until = Set(Some(until));
    Ok(row.update(db).await?)
}

/// Replaces what is kept from the person's last sign-in.
pub async fn store_login(change: &Change<'_>, login: provider_login::Model) -> Result<()> {
    provider_login::Entity::delete_by_id(&login.person_id).exec(&change.db).await?;
    Ok(entity::insert(&change.db, login).await?)
}
