//! One-time links, with which a person sets their password: invitations and resets.

use std::{collections::HashMap, time::Duration};

use doorward_proto::tokens::v1::*;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};
use tonic::Status;

use super::browser::Browser;
use crate::{
    Tokens,
    authority::Authority,
    change::Change,
    directory::{accounts, invitations, password},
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
    authority.refuse_token("get a link that resets a password")?;
    let lifetime = lifetime(request.lifetime.and_then(|lifetime| lifetime.try_into().ok()))?;

    let change = authority.begin(tokens).await?;
    let person = accounts::find(&change.db, &request.user).await?;
    accounts::require_built_in(&person)?;
    if person.disabled {
        return Err(
            Status::failed_precondition(format!("{} is disabled; enable them first", person.email)).into()
        );
    }
    let code = issue(&change, &person, lifetime, authority).await?;
    change.commit().await?;
    Ok(CreateSignInLinkResponse { code })
}

pub fn lifetime(asked: Option<Duration>) -> Result<Duration> {
    let lifetime = asked.filter(|lifetime| !lifetime.is_zero() && *lifetime <= MAX_LIFETIME);
    Ok(lifetime
        .ok_or_else(|| Status::invalid_argument("a link lasts for more than no time, and at most 30 days"))?)
}

/// The code of a new link, which takes the place of any earlier one.
pub async fn issue(
    change: &Change<'_>,
    person: &person::Model,
    lifetime: Duration,
    authority: &Authority,
) -> Result<String> {
    void(&change.db, &person.id).await?;
    let (code, expires_at) = (keys::new_secret(""), super::after(change.now, lifetime));
    let link = Model {
        hash: keys::hash(&code),
        person_id: person.id.clone(),
        expires_at,
        invited_by: invitations::inviter(authority),
        invited_by_token: authority.via_token,
    };
    entity::insert(&change.db, link).await?;
    change.record(Event::new("user.link_created").about(person)).await?;
    Ok(code)
}

/// When the unused link of each of these people expires, by their id.
pub async fn expiries(
    db: &impl ConnectionTrait,
    now: i64,
    people: Vec<String>,
) -> Result<HashMap<String, i64>> {
    let links = Entity::find()
        .filter(doorward_support::db::has_id(db, Column::PersonId, people))
        .filter(Column::ExpiresAt.gt(now))
        .all(db)
        .await?;
    Ok(links.into_iter().map(|link| (link.person_id, link.expires_at)).collect())
}

pub async fn void(db: &impl ConnectionTrait, person_id: &str) -> Result<()> {
    Entity::delete_many().filter(Column::PersonId.eq(person_id)).exec(db).await?;
    Ok(())
}

/// The link with this code and its person, if it still works.
pub async fn open(db: &impl ConnectionTrait, now: i64, code: &str) -> Result<(Model, person::Model)> {
    let link = Entity::find_by_id(keys::hash(code)).filter(Column::ExpiresAt.gt(now));
    let link = link.one(db).await?.ok_or(SignInError::DeadLink)?;
    let person = person::Entity::find_by_id(&link.person_id).one(db).await?;
    let person = person.filter(|person| !person.disabled).ok_or(SignInError::DeadLink)?;
    if !invitations::may_hold_link(db, link.invited_by.as_deref(), &person).await? {
        return Err(SignInError::DeadLink.into());
    }
    Ok((link, person))
}

pub async fn redeem(tokens: &Tokens, browser: Browser, request: UseLinkRequest) -> Result<Browser> {
    tokens.sign_in.require_passwords()?;
    let actor = open(&tokens.db, tokens.clock.now(), &request.code).await?.0.person_id;
    password::check(&request.password).map_err(|_| SignInError::UnfitPassword)?;
    let password_hash = Some(password::hash(request.password).await?);

    // Changes happen one at a time, and a new password voids its person's links: only one racer gets past here.
    let mut change = Change::begin(tokens, &actor).await?;
    let (link, old) = open(&change.db, change.now, &request.code).await?;
    let person = person::Model {
        password_hash,
        invited_by: link.invited_by,
        invited_by_token: link.invited_by_token,
        ..old.clone()
    };
    accounts::update(&mut change, &old, &person).await?;
    let browser = tokens.sign_in.start_session(&change.db, change.now, &browser, &person, "link").await?;
    change.commit().await?;
    Ok(browser)
}
