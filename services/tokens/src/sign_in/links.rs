//! One-time links, with which a person sets their password: invitations and resets.

use std::time::Duration;

use doorward_proto::tokens::v1::*;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};
use tonic::Status;

use super::browser::Browser;
use crate::{
    Tokens,
    authority::Authority,
    change::Change,
    directory::{accounts, password},
    entity::{
        self, person,
        sign_in_link::{Column, Entity, Model},
    },
    error::Result,
    keys,
    outbox::Event,
};

const MAX_LIFETIME: Duration = Duration::from_hours(30 * 24);

pub async fn create(
    tokens: &Tokens,
    authority: &Authority,
    request: CreateSignInLinkRequest,
) -> Result<CreateSignInLinkResponse> {
    authority.require_operator()?;
    let lifetime = request.lifetime.and_then(|lifetime| Duration::try_from(lifetime).ok());
    let lifetime = lifetime
        .filter(|lifetime| !lifetime.is_zero() && *lifetime <= MAX_LIFETIME)
        .ok_or_else(|| Status::invalid_argument("a link lasts for more than no time, and at most 30 days"))?;

    let change = Change::begin(tokens, authority.name()).await?;
    let person = accounts::find(&change.db, &request.user).await?;
    accounts::require_built_in(&person)?;
    if person.disabled {
        return Err(
            Status::failed_precondition(format!("{} is disabled; enable them first", person.email)).into()
        );
    }
    void(&change.db, &person.id).await?;
    let code = keys::new_secret("");
    let link = Model {
        hash: keys::hash(&code),
        person_id: person.id.clone(),
        expires_at: super::after(change.now, lifetime),
    };
    entity::insert(&change.db, link).await?;
    change.record(Event::new("user.link_created").about(&person)).await?;
    change.commit().await?;
    Ok(CreateSignInLinkResponse { code })
}

pub async fn void(db: &impl ConnectionTrait, person_id: &str) -> Result<()> {
    Entity::delete_many().filter(Column::PersonId.eq(person_id)).exec(db).await?;
    Ok(())
}

pub async fn owner(db: &impl ConnectionTrait, now: i64, code: &str) -> Result<person::Model> {
    let link = Entity::find_by_id(keys::hash(code)).filter(Column::ExpiresAt.gt(now));
    let link = link.one(db).await?.ok_or(SignInError::DeadLink)?;
    let person = person::Entity::find_by_id(link.person_id).one(db).await?;
    Ok(person.filter(|person| !person.disabled).ok_or(SignInError::DeadLink)?)
}

pub async fn redeem(tokens: &Tokens, browser: Browser, request: UseLinkRequest) -> Result<Browser> {
    tokens.sign_in.require_passwords()?;
    let actor = owner(&tokens.db, tokens.clock.now(), &request.code).await?.id;
    password::check(&request.password).map_err(|_| SignInError::UnfitPassword)?;
    let password_hash = Some(password::hash(request.password).await?);

    // Changes happen one at a time, and a new password voids its person's links: only one racer gets past here.
    let mut change = Change::begin(tokens, &actor).await?;
    let old = owner(&change.db, change.now, &request.code).await?;
    let person = person::Model { password_hash, ..old.clone() };
    accounts::update(&mut change, &old, &person).await?;
    let browser = tokens.sign_in.start_session(&change.db, change.now, &browser, &person, "link").await?;
    change.commit().await?;
    Ok(browser)
}
