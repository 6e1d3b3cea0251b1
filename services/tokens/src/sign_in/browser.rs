//! Browsers: their cookies, the tokens of their forms, and who is signed in where.

use std::time::Duration;

use aws_lc_rs::{constant_time, hmac};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_channel::browser::{Intent, Proof};
use doorward_proto::tokens::v1::{Actor, Seat, SignInError};
use doorward_support::time;
use sea_orm::{ColumnTrait, ConnectionTrait, DbErr, EntityTrait, QueryFilter, QueryOrder, sea_query::Expr};

use crate::{
    Tokens,
    change::Change,
    entity::{
        self,
        browser_session::{Column, Entity, Model},
        membership, person, workspace,
    },
    error::Result,
    keys::{hash, new_secret},
};

/// How long after its session a browser still counts as its person's own.
pub const REMEMBERED: Duration = Duration::from_hours(90 * 24);

const SECRET_BYTES: usize = 32;

/// A browser, known by the secret in its cookie. Nothing is stored about it until someone signs in.
pub struct Browser {
    cookie: String,
}

impl Browser {
    fn new() -> Self {
        Self { cookie: new_secret("") }
    }

    /// The browser behind a call. One without a cookie of ours is given one.
    pub fn of(proof: &Proof) -> Self {
        match BASE64_URL_SAFE_NO_PAD.decode(&proof.cookie) {
            Ok(secret) if secret.len() == SECRET_BYTES => Self { cookie: proof.cookie.clone() },
            _ => Self::new(),
        }
    }

    /// The browser behind a call, if the call comes from a form that was served to it.
    pub fn of_form(proof: &Proof) -> Result<Self> {
        let browser = Self::of(proof);
        constant_time::verify_slices_are_equal(browser.csrf_token().as_bytes(), proof.csrf_token.as_bytes())
            .map_err(|_| SignInError::StaleForm)?;
        Ok(browser)
    }

    pub fn into_cookie(self) -> String {
        self.cookie
    }

    pub fn csrf_token(&self) -> String {
        self.derive("csrf", "")
    }

    /// A value that only the holder of the cookie can know, and that tells nothing about the cookie.
    pub fn derive(&self, purpose: &str, input: &str) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.cookie.as_bytes());
        BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(&key, format!("{purpose} {input}").as_bytes()))
    }

    /// The last session in this browser, even if it is over.
    pub async fn session(&self, db: &impl ConnectionTrait) -> Result<Option<Model>> {
        Ok(Entity::find_by_id(hash(&self.cookie)).one(db).await?)
    }

    /// Who is signed in.
    pub async fn person(&self, db: &impl ConnectionTrait, now: i64) -> Result<Option<person::Model>> {
        let Some(session) = self.session(db).await?.filter(|session| session.expires_at > now) else {
            return Ok(None);
        };
        let person = person::Entity::find_by_id(session.person_id).one(db).await?;
        Ok(person.filter(|person| !person.disabled && !person.has_lapsed(now)))
    }

    /// Starts a session under a new cookie, so that one planted beforehand is worth nothing.
    pub async fn sign_in(
        &self,
        db: &impl ConnectionTrait,
        now: i64,
        person: &person::Model,
        lifetime: Duration,
    ) -> Result<Self> {
        Entity::delete_by_id(hash(&self.cookie)).exec(db).await?;
        let next = Self::new();
        let expires_at = super::after(now, lifetime);
        entity::insert(db, Model { hash: hash(&next.cookie), person_id: person.id.clone(), expires_at })
            .await?;
        Ok(next)
    }

    pub async fn sign_out(&self, tokens: &Tokens) -> Result<()> {
        Ok(end(&tokens.db, tokens.clock.now(), Column::Hash.eq(hash(&self.cookie))).await?)
    }
}

pub async fn sign_out_everywhere(change: &Change<'_>, person_id: &str) -> Result<()> {
    Ok(end(&change.db, change.now, Column::PersonId.eq(person_id)).await?)
}

async fn end(db: &impl ConnectionTrait, now: i64, which: Expr) -> std::result::Result<(), DbErr> {
    let open = Entity::update_many().filter(which).filter(Column::ExpiresAt.gt(now));
    // A minute early, so that the session is over on a replica whose clock is behind, too.
    let ended = now - time::micros(Duration::from_mins(1));
    open.col_expr(Column::ExpiresAt, Expr::value(ended)).exec(db).await.map(drop)
}

/// The person for whom a call is made. Every call for a page starts here.
pub async fn acting(tokens: &Tokens, proof: &Proof, intent: Intent) -> Result<Actor> {
    let person =
        Browser::of(proof).person(&tokens.db, tokens.clock.now()).await?.ok_or(SignInError::SignedOut)?;
    if intent == Intent::Change {
        Browser::of_form(proof)?;
    }
    describe(&tokens.db, person).await
}

pub async fn describe(db: &impl ConnectionTrait, person: person::Model) -> Result<Actor> {
    let rows = membership::Entity::find()
        .find_also_related(workspace::Entity)
        .filter(membership::Column::PersonId.eq(&person.id))
        .filter(workspace::Column::Disabled.eq(false))
        .order_by_asc(workspace::Column::FoldedName);
    let memberships = rows.all(db).await?.into_iter().filter_map(|(row, workspace)| {
        Some(Seat {
            role: row.role().into(),
            workspace_id: row.workspace_id,
            workspace_name: workspace?.name,
        })
    });
    Ok(Actor {
        groups: person.profile().groups,
        id: person.id,
        email: person.email,
        operator: person.operator,
        seats: memberships.collect(),
    })
}
