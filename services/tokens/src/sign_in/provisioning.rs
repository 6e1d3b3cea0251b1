//! Brings the directory into line with what a provider or the team's app says about a person.

use std::collections::BTreeMap;

use doorward_proto::{identity::v1::Role, tokens::v1::SignInError};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, Set,
};

use super::{SignIn, browser};
use crate::{
    change::Change,
    directory::{accounts, members, workspaces},
    entity::{
        self,
        person::{self, Profile},
        provider_login,
    },
    error::{Result, ServiceError},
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

/// Why there is no [`ExternalIdentity`]. The text is for the operator's log.
#[derive(Debug)]
pub enum ProviderError {
    /// A clear no.
    Refused(String),
    /// No usable answer, which says nothing about the person.
    Failed(String),
}

impl From<ProviderError> for ServiceError {
    fn from(error: ProviderError) -> Self {
        let (error, cause) = match error {
            ProviderError::Refused(cause) => (SignInError::NotAdmitted, cause),
            ProviderError::Failed(cause) => (SignInError::ProviderFailed, cause),
        };
        tracing::warn!(cause, "a person could not be signed in");
        error.into()
    }
}

impl ExternalIdentity {
    pub fn checked(self) -> std::result::Result<Self, ProviderError> {
        let subject = &self.subject;
        if subject.is_empty() || subject.len() > MAX_SUBJECT_BYTES || subject.contains(char::is_control) {
            return Err(ProviderError::Failed(format!(
                "a subject is one line of 1 to {MAX_SUBJECT_BYTES} bytes"
            )));
        }
        let email =
            text::email(&self.email).map_err(|status| ProviderError::Failed(status.message().to_owned()))?;
        Ok(Self { email: email.to_owned(), ..self })
    }
}

/// Creates or updates the person, and extends their access by `max_age`.
pub async fn accept(
    change: &mut Change<'_>,
    sign_in: &SignIn,
    identity: ExternalIdentity,
) -> Result<person::Model> {
    let ExternalIdentity { issuer, subject, email, profile, operator, memberships } = identity;
    let known = person::Entity::find()
        .filter(person::Column::Issuer.eq(&issuer))
        .filter(person::Column::Subject.eq(&subject));
    let known = known.one(&change.db).await?;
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
    set_valid_until(&change.db, person, super::after(change.now, sign_in.settings.max_age)).await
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

/// Suspends the person's credentials until they sign in again.
pub async fn lapse(change: &mut Change<'_>, person: person::Model, reason: &str) -> Result<()> {
    change.invalidate(&person.id);
    change.record(Event::new("user.lapsed").about(&person).with("reason", reason)).await?;
    browser::sign_out_everywhere(change, &person.id).await?;
    provider_login::Entity::delete_by_id(&person.id).exec(&change.db).await?;
    set_valid_until(&change.db, person, person::LAPSED).await.map(drop)
}

async fn set_valid_until(
    db: &impl ConnectionTrait,
    person: person::Model,
    until: i64,
) -> Result<person::Model> {
    let mut row = person.into_active_model();
    row.vouched_until = Set(Some(until));
    Ok(row.update(db).await?)
}

/// Replaces what is kept from the person's last sign-in.
pub async fn store_login(change: &Change<'_>, login: provider_login::Model) -> Result<()> {
    provider_login::Entity::delete_by_id(&login.person_id).exec(&change.db).await?;
    Ok(entity::insert(&change.db, login).await?)
}
