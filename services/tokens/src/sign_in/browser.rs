//! Browsers: their cookies, the tokens of their forms, and who is signed in where.

use std::time::Duration;

use aws_lc_rs::{constant_time, hmac};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_channel::browser::{Intent, UserCredentials};
use doorward_proto::tokens::v1::{Actor, Seat, SignInError};
use doorward_support::time;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, sea_query::Expr};

use crate::{
    Tokens,
    change::Change,
    entity::{
        self,
        browser_session::{Column, Entity, Model},
        membership, person, workspace,
    },
    error::Result,
    keys::{hash, random},
};

/// How long after its session a browser still counts as its person's own.
pub const REMEMBERED: Duration = Duration::from_hours(90 * 24);

const SECRET_BYTES: usize = 32;
const DEVICE_BYTES: usize = SECRET_BYTES / 2;

/// A browser, known by the secret in its cookie. Nothing is stored about it until someone signs in.
///
/// The secret's first half names the device, and binds what leads up to a sign-in, so that several tabs can be
/// signing in at once. Its second half is replaced by each new session.
pub struct Browser {
    cookie: String,
    secret: [u8; SECRET_BYTES],
}

impl Browser {
    fn new(secret: [u8; SECRET_BYTES]) -> Self {
        Self { cookie: BASE64_URL_SAFE_NO_PAD.encode(secret), secret }
    }

    /// The browser behind a call. One without a cookie of ours is given one.
    pub fn of(credentials: &UserCredentials) -> Self {
        let secret =
            BASE64_URL_SAFE_NO_PAD.decode(&credentials.cookie).ok().and_then(|secret| secret.try_into().ok());
        Self::new(secret.unwrap_or_else(random))
    }

    /// The browser behind a call, if the call comes from a form that was served to it.
    pub fn of_form(credentials: &UserCredentials) -> Result<Self> {
        let browser = Self::of(credentials);
        require_token(credentials, &browser.csrf_token())?;
        Ok(browser)
    }

    /// Like [`Self::of_form`], for a form that signs in and may be older than the cookie.
    pub fn of_sign_in_form(credentials: &UserCredentials) -> Result<Self> {
        let browser = Self::of(credentials);
        require_token(credentials, &browser.sign_in_token())
            .or_else(|_| require_token(credentials, &browser.csrf_token()))?;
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
        mac(self.cookie.as_bytes(), purpose, input)
    }

    /// Like [`Self::derive`], and the same after a sign-in as before it. So it must not guard a session.
    pub fn derive_for_device(&self, purpose: &str, input: &str) -> String {
        mac(&self.secret[..DEVICE_BYTES], purpose, input)
    }

    pub fn sign_in_token(&self) -> String {
        self.derive_for_device("csrf", "")
    }

    /// The key of its session's row.
    pub fn hash(&self) -> Vec<u8> {
        hash(&self.cookie)
    }

    /// The last session in this browser, even if it is over.
    pub async fn session(&self, db: &impl ConnectionTrait) -> Result<Option<Model>> {
        Ok(Entity::find_by_id(self.hash()).one(db).await?)
    }

    /// Who is signed in.
    pub async fn person(&self, db: &impl ConnectionTrait, now: i64) -> Result<Option<person::Model>> {
        let Some(session) = self.session(db).await?.filter(|session| session.expires_at > now) else {
            return Ok(None);
        };
        let person = person::Entity::find_by_id(session.person_id).one(db).await?;
        Ok(person.filter(|person| !person.disabled && !person.has_lapsed(now)))
    }

    /// Starts a session under a new cookie, so that one planted beforehand is worth nothing. A person who
    /// is already signed in here keeps their cookie, and so the forms in their other tabs.
    pub async fn sign_in(
        &self,
        db: &impl ConnectionTrait,
        now: i64,
        person: &person::Model,
        lifetime: Duration,
    ) -> Result<Self> {
        let expires_at = super::after(now, lifetime);
        let theirs = Entity::update_many()
            .filter(Column::Hash.eq(self.hash()))
            .filter(Column::PersonId.eq(&person.id));
        let extend =
            theirs.filter(Column::ExpiresAt.gt(now)).col_expr(Column::ExpiresAt, Expr::value(expires_at));
        if extend.exec(db).await?.rows_affected == 1 {
            return Ok(Self::new(self.secret));
        }
        Entity::delete_by_id(self.hash()).exec(db).await?;
        let mut secret: [u8; SECRET_BYTES] = random();
        secret[..DEVICE_BYTES].copy_from_slice(&self.secret[..DEVICE_BYTES]);
        let next = Self::new(secret);
        let session =
            Model { hash: next.hash(), person_id: person.id.clone(), expires_at, ..Default::default() };
        entity::insert(db, session).await?;
        Ok(next)
    }

    pub async fn sign_out(&self, tokens: &Tokens) -> Result<()> {
        end(&tokens.db, tokens.clock.now(), Column::Hash.eq(self.hash())).await.map(drop)
    }
}

fn mac(key: &[u8], purpose: &str, input: &str) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, key);
    BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(&key, format!("{purpose} {input}").as_bytes()))
}

fn require_token(credentials: &UserCredentials, expected: &str) -> Result<()> {
    let compared =
        constant_time::verify_slices_are_equal(expected.as_bytes(), credentials.csrf_token.as_bytes());
    Ok(compared.map_err(|_| SignInError::StaleForm)?)
}

pub async fn sign_out_everywhere(change: &Change<'_>, person_id: &str) -> Result<()> {
    end(&change.db, change.now, Column::PersonId.eq(person_id)).await.map(drop)
}

/// How many sessions it ended.
pub async fn end(db: &impl ConnectionTrait, now: i64, which: Expr) -> Result<u64> {
    let open = Entity::update_many().filter(which).filter(Column::ExpiresAt.gt(now));
    // A minute early, so that the session is over on a replica whose clock is behind, too.
    let ended = now - time::micros(Duration::from_mins(1));
    Ok(open.col_expr(Column::ExpiresAt, Expr::value(ended)).exec(db).await?.rows_affected)
}

/// The person for whom a call is made. Every call for a page starts here.
pub async fn acting(tokens: &Tokens, credentials: &UserCredentials, intent: Intent) -> Result<Actor> {
    let person = Browser::of(credentials)
        .person(&tokens.db, tokens.clock.now())
        .await?
        .ok_or(SignInError::SignedOut)?;
    if intent == Intent::Change {
        Browser::of_form(credentials)?;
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
        has_password: person.password_hash.is_some(),
        via_token: person.invited_by_token,
        token_id: String::new(),
        id: person.id,
        email: person.email,
        operator: person.operator,
        seats: memberships.collect(),
    })
}
