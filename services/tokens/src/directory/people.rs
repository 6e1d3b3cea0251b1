//! The methods that administer people.

use doorward_proto::{identity::v1::Role, tokens::v1::*};
use doorward_support::time;
use tonic::Status;

use super::{accounts, members, password, workspaces};
use crate::{
    Tokens,
    authority::Authority,
    change::Change,
    entity::{self, membership, person},
    error::Result,
    outbox::Event,
    text,
};

pub async fn add(
    tokens: &Tokens,
    authority: &Authority,
    request: AddPersonRequest,
) -> Result<AddPersonResponse> {
    let email = text::email(&request.email)?;
    let role = role(request.role)?;
    let sets_account = request.operator || request.password.is_some();
    if sets_account {
        authority.require_operator()?;
    }
    let password_hash = hash_password(authority, request.password).await?;

    let mut change = authority.begin(tokens).await?;
    let workspace = workspaces::find_or_default(&change, &request.workspace).await?;
    authority.require_admin(&workspace.id)?;
    let person = match accounts::lookup(&change.db, email).await? {
        None => {
            let person = person::Model {
                password_hash,
                operator: request.operator,
                ..accounts::built_in(email, change.now)
            };
            create(&change, person, &workspace.id).await?
        }
        Some(person) => {
            let is_member = members::membership(&change.db, &person, &workspace).await?.is_some();
            if is_member || sets_account || request.workspace.is_empty() {
                let advice = format!("{email} already exists; change them with `doorward user set {email}`");
                return Err(Status::already_exists(advice).into());
            }
            accounts::require_identified(&person, email)?;
            person
        }
    };
    members::put(&mut change, &person, &workspace, role).await?;
    Ok(AddPersonResponse { person: Some(commit(change, authority, person).await?) })
}

async fn hash_password(authority: &Authority, password: Option<String>) -> Result<Option<String>> {
    let Some(password) = password else { return Ok(None) };
    authority.refuse_token("set a password")?;
    Ok(Some(password::hash(password).await?))
}

pub async fn create(change: &Change<'_>, person: person::Model, workspace_id: &str) -> Result<person::Model> {
    entity::insert(&change.db, person.clone()).await?;
    let added = Event::new("user.added").about(&person).in_workspace(workspace_id);
    change.record(added.with("operator", person.operator)).await?;
    Ok(person)
}

pub async fn update(
    tokens: &Tokens,
    authority: &Authority,
    request: UpdatePersonRequest,
) -> Result<UpdatePersonResponse> {
    let UpdatePersonRequest { operator, disabled, password, email, .. } = request;
    let sets_account = operator.is_some() || disabled.is_some() || password.is_some() || email.is_some();
    if sets_account || request.workspace.is_empty() {
        authority.require_operator()?;
    }
    let role = role(request.role)?;
    let email = email.as_deref().map(text::email).transpose()?;
    let password_hash = hash_password(authority, password).await?;

    let mut change = authority.begin(tokens).await?;
    let old = accounts::find(&change.db, &request.user).await?;
    if operator == Some(true) || role > Some(Role::Viewer) || !request.workspace.is_empty() {
        accounts::require_identified(&old, &request.user)?;
    }
    let email = email.unwrap_or(&old.email);
    let person = person::Model {
        email: email.to_owned(),
        folded_email: text::fold(email),
        invited_by: old.invited_by.clone().filter(|_| password_hash.is_none()),
        invited_by_token: old.invited_by_token && password_hash.is_none(),
        password_hash: password_hash.or_else(|| old.password_hash.clone()),
        operator: operator.unwrap_or(old.operator),
        disabled: disabled.unwrap_or(old.disabled),
        ..old.clone()
    };
    accounts::update(&mut change, &old, &person).await?;
    if role.is_some() || !request.workspace.is_empty() {
        let workspace = members::implied_workspace(&change.db, &person, &request.workspace).await?;
        let workspace = workspaces::find_or_default(&change, &workspace).await?;
        authority.require_admin(&workspace.id)?;
        members::put(&mut change, &person, &workspace, role).await?;
    }
    Ok(UpdatePersonResponse { person: Some(commit(change, authority, person).await?) })
}

pub async fn remove(
    tokens: &Tokens,
    authority: &Authority,
    request: RemovePersonRequest,
) -> Result<RemovePersonResponse> {
    let mut change = authority.begin(tokens).await?;
    let person = accounts::find(&change.db, &request.user).await?;
    if request.workspace.is_empty() {
        authority.require_operator()?;
        accounts::delete(&mut change, &person).await?;
    } else {
        let workspace = workspaces::find(&change.db, &request.workspace).await?;
        authority.require_admin(&workspace.id)?;
        members::remove(&mut change, &person, &workspace).await?;
    }
    change.commit().await?;
    Ok(RemovePersonResponse {})
}

/// prost's own accessor would take an unknown number for "unspecified", and so for the default role.
pub fn role(number: i32) -> Result<Option<Role>> {
    let role =
        Role::try_from(number).map_err(|_| Status::invalid_argument("a role is viewer, editor or admin"))?;
    Ok((role != Role::Unspecified).then_some(role))
}

/// Commits, and answers with as much of the person as the actor may see.
pub async fn commit(change: Change<'_>, authority: &Authority, person: person::Model) -> Result<Person> {
    let mut memberships = members::memberships(&change.db, &person).await?;
    memberships.retain(|membership| authority.administers(&membership.workspace_id));
    change.commit().await?;
    Ok(describe(person, memberships))
}

pub fn describe(person: person::Model, memberships: Vec<membership::Model>) -> Person {
    let describe =
        |row: membership::Model| Membership { role: row.role().into(), workspace_id: row.workspace_id };
    Person {
        id: person.id,
        email: person.email,
        issuer: person.issuer,
        operator: person.operator,
        disabled: person.disabled,
        has_password: person.password_hash.is_some(),
        memberships: memberships.into_iter().map(describe).collect(),
        create_time: Some(time::to_timestamp(person.created_at)),
        link_expire_time: None,
        invited_by_admin: person.invited_by.is_some(),
        invited_by_token: person.invited_by_token,
    }
}
