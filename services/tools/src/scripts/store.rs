//! Keeps the journals of scripts that wait, sealed for their callers. Of any number of resumes, one claims a journal.

use std::time::Duration;

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use doorward_proto::identity::v1::Caller;
use doorward_support::{Clock, Keyring, db::Database, housekeeping::Job, time};
use prost::Message;
use sea_orm::{IntoActiveModel, QueryOrder, QuerySelect, UpdateMany, entity::prelude::*};

use super::{
    entity::{Column, ENDED, Entity, Model},
    journal::Journal,
    rights::identity,
};

/// For each person. Past it, the oldest expire. One script may wait in as many tools as a person can have approvals.
const MAX_JOURNALS: usize = 64;
/// Likewise, for all of a person's journals together.
const MAX_STORED_BYTES: i64 = 64 << 20;
/// How long a tool's row outlives its expiry. Once it is gone, the same call starts the script afresh.
const KEPT_EXPIRED: Duration = Duration::from_hours(24);

#[derive(Debug, thiserror::Error)]
pub enum ResumeError {
    /// One answer for both, so that nobody learns of another's scripts.
    #[error(
        "that handle has expired, or is not yours. If the script had made changes, check them before you run \
         anything like it again"
    )]
    Unknown,
    #[error(
        "this script was resumed already. It is still running, or was interrupted, and may have made more changes. \
         Check them before you run anything like it again"
    )]
    Claimed,
    #[error("this script was resumed already, and has ended. Do not repeat its changes")]
    Ended,
    #[error(
        "this same call stopped for a person earlier, and can no longer go on. Check the changes that it had made: \
         calling it again starts from the beginning, and repeats them"
    )]
    Expired,
    #[error("stored scripts are unavailable. Retry in a few seconds")]
    Store(#[from] DbErr),
}

/// Names one stop of one script.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    pub handle: Uuid,
    turn: i64,
}

pub struct Store {
    db: Database,
    keyring: Keyring,
    clock: Clock,
}

impl Store {
    pub fn new(db: Database, keyring: Keyring, clock: Clock) -> Self {
        Self { db, keyring, clock }
    }

    fn own(&self, caller: &Caller) -> Select<Entity> {
        Entity::find().filter(Column::Subject.eq(&caller.subject))
    }

    /// Keyed, so that the database alone cannot confirm a guess at the arguments.
    fn fingerprint(&self, caller: &Caller, tool: &str, arguments: &str) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &self.keyring.current().derive("script call"));
        let call = format!("{} {tool} {arguments}", identity(caller));
        BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(&key, call.as_bytes()))
    }

    /// If the script has expired after a write, it fails once, since the caller means to resume it and not repeat it.
    pub async fn find(
        &self,
        caller: &Caller,
        tool: &str,
        arguments: &str,
    ) -> Result<Option<Uuid>, ResumeError> {
        let same = self.own(caller).filter(Column::Fingerprint.eq(self.fingerprint(caller, tool, arguments)));
        let Some(row) = same.order_by_asc(Column::Id).one(&self.db).await? else { return Ok(None) };
        if row.expires_at > self.clock.now() {
            return Ok(Some(row.id));
        }
        Entity::delete_by_id(row.id).exec(&self.db).await?;
        match self.unseal(Checkpoint { handle: row.id, turn: row.turn }, &row.sealed, caller) {
            Some(journal) if journal.writes.is_empty() => Ok(None),
            _ => Err(ResumeError::Expired),
        }
    }

    fn unseal(&self, checkpoint: Checkpoint, sealed: &[u8], caller: &Caller) -> Option<Journal> {
        let bytes = self.keyring.open(&sealed_as(checkpoint, caller), sealed)?;
        Journal::decode(Bytes::from(bytes)).ok()
    }

    pub async fn open(&self, handle: Uuid, caller: &Caller) -> Result<(Checkpoint, Journal), ResumeError> {
        let row = self.own(caller).filter(Column::Id.eq(handle)).one(&self.db).await?;
        match row.filter(|row| row.expires_at > self.clock.now()).ok_or(ResumeError::Unknown)? {
            Model { turn: ENDED, .. } => Err(ResumeError::Ended),
            Model { turn, .. } if turn % 2 == 1 => Err(ResumeError::Claimed),
            Model { turn, sealed, .. } => {
                let checkpoint = Checkpoint { handle, turn };
                Ok((checkpoint, self.unseal(checkpoint, &sealed, caller).ok_or(ResumeError::Unknown)?))
            }
        }
    }

    /// Makes this the one run that goes on from `checkpoint`. Returns what [`save`](Self::save) and
    /// [`end`](Self::end) take.
    pub async fn claim(&self, checkpoint: Checkpoint, lifetime: Duration) -> Result<Checkpoint, ResumeError> {
        let claim = advance(checkpoint).col_expr(Column::ExpiresAt, Expr::value(self.expiry(lifetime)));
        let is_ours = claim.exec(&self.db).await?.rows_affected == 1;
        is_ours.then_some(checkpoint.next()).ok_or(ResumeError::Claimed)
    }

    /// Returns the handle, which stays the same however often a script stops.
    pub async fn save(
        &self,
        claimed: Option<Checkpoint>,
        journal: &Journal,
        caller: &Caller,
        lifetime: Duration,
    ) -> Result<Uuid, DbErr> {
        let saved = claimed.map_or_else(|| Checkpoint { handle: Uuid::now_v7(), turn: 0 }, Checkpoint::next);
        let sealed = self.keyring.seal(&sealed_as(saved, caller), &journal.encode_to_vec());
        let expires_at = self.expiry(lifetime);
        self.make_room(caller, saved.handle, sealed.len()).await?;
        if let Some(claimed) = claimed {
            let update = advance(claimed).col_expr(Column::Sealed, Expr::value(sealed));
            let updated = update.col_expr(Column::ExpiresAt, Expr::value(expires_at)).exec(&self.db).await?;
            return (updated.rows_affected == 1).then_some(saved.handle).ok_or(DbErr::RecordNotUpdated);
        }
        let call = journal.tool.as_ref().zip(journal.arguments.as_ref());
        let fingerprint = call.map(|(tool, arguments)| self.fingerprint(caller, tool, arguments));
        let row = Model {
            id: saved.handle,
            subject: caller.subject.clone(),
            fingerprint,
            turn: 0,
            sealed,
            expires_at,
        };
        Entity::insert(row.into_active_model()).exec_without_returning(&self.db).await?;
        Ok(saved.handle)
    }

    /// Expires the person's oldest other journals, until that of `handle` fits.
    async fn make_room(&self, caller: &Caller, handle: Uuid, bytes: usize) -> Result<(), DbErr> {
        self.db.require_room(bytes).await?;
        let others = self.own(caller).filter(Column::Id.ne(handle)).filter(Expr::cust("length(sealed) > 0"));
        let sizes =
            others.select_only().column(Column::Id).expr(Expr::cust("CAST(length(sealed) AS BIGINT)"));
        let newest_first: Vec<(Uuid, i64)> =
            sizes.order_by_desc(Column::Id).into_tuple().all(&self.db).await?;
        let mut total = bytes as i64;
        for (count, (id, bytes)) in (1..).zip(newest_first) {
            total += bytes;
            if count >= MAX_JOURNALS || total > MAX_STORED_BYTES {
                let expired = Entity::update_many()
                    .col_expr(Column::Sealed, Expr::value(Vec::<u8>::new()))
                    .col_expr(Column::ExpiresAt, Expr::value(self.clock.now()));
                expired.filter(Column::Id.eq(id)).exec(&self.db).await?;
            }
        }
        Ok(())
    }

    /// The row stays, to tell a late resume that the script has ended.
    pub async fn end(&self, claimed: Checkpoint) {
        let emptied = Entity::update_many()
            .col_expr(Column::Turn, Expr::value(ENDED))
            .col_expr(Column::Sealed, Expr::value(Vec::<u8>::new()))
            .col_expr(Column::Fingerprint, Expr::value(None::<String>));
        if let Err(cause) = emptied.filter(Column::Id.eq(claimed.handle)).exec(&self.db).await {
            tracing::warn!(%cause, "a script that has ended will look interrupted");
        }
    }

    fn expiry(&self, lifetime: Duration) -> i64 {
        self.clock.now().saturating_add(time::micros(lifetime))
    }

    pub fn housekeeping(&self) -> Job {
        Job::delete::<Entity>("script journals", Duration::from_mins(1), &self.db, |now| {
            let is_old = Column::ExpiresAt.lt(now - time::micros(KEPT_EXPIRED));
            let is_unneeded = sea_orm::ExprTrait::or(Column::Fingerprint.is_null(), is_old);
            sea_orm::ExprTrait::and(Column::ExpiresAt.lt(now), is_unneeded)
        })
    }
}

impl Checkpoint {
    fn next(self) -> Self {
        Self { turn: self.turn + 1, ..self }
    }
}

fn advance(from: Checkpoint) -> UpdateMany<Entity> {
    let row = Entity::update_many().filter(Column::Id.eq(from.handle)).filter(Column::Turn.eq(from.turn));
    row.col_expr(Column::Turn, Expr::value(from.next().turn))
}

fn sealed_as(Checkpoint { handle, turn }: Checkpoint, caller: &Caller) -> String {
    format!("script journal {handle} {turn} {}", identity(caller))
}
