//! Keeps approvals. Each change of state is an update that names the state it leaves, so of any number of
//! replicas only one makes it.

use std::time::Duration;

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use doorward_proto::{
    audit::v1::Record,
    tokens::v1::Actor,
    tools::v1::{Approval, ApprovalState},
};
use doorward_protocol::call_detail::{CallDetail, Reason};
use doorward_support::{Clock, Keyring, db::Database, housekeeping::Job, time};
use prost::Message;
use sea_orm::{
    Condition, IntoActiveModel, Iterable, QueryOrder, QuerySelect, UpdateMany,
    entity::prelude::*,
    sea_query::{ExprTrait, Func, OnConflict},
};
use serde_json::json;

use super::{
    entity::{Column, Entity, Model},
    request::ApprovalRequest,
};

/// For each caller, so that an agent cannot bury a person in requests.
const MAX_PENDING: u64 = 50;
const MAX_LISTED_WAITING: u64 = 1_000;
const MAX_LISTED_OTHERS: u64 = 100;
/// Larger arguments are not read for a list.
const MAX_LISTED_BYTES: i32 = 16 << 10;
/// How long after its end an approval can still be looked at.
const KEPT: Duration = Duration::from_hours(24);

pub struct Store {
    db: Database,
    keyring: Keyring,
    pub clock: Clock,
}

impl Store {
    pub fn new(db: Database, keyring: Keyring, clock: Clock) -> Self {
        Self { db, keyring, clock }
    }

    /// The unexpired, unused approval of this call. `None` if there is none, and too many others are waiting.
    /// `round` is the call's `requestState`, which is empty unless it replies to a question of its source.
    pub async fn open_or_ask(
        &self,
        request: &ApprovalRequest<'_>,
        round: &str,
        lifetime: Duration,
    ) -> Result<Option<Model>, DbErr> {
        let same_call =
            Column::Subject.eq(&request.caller.subject).and(Column::CallDigest.eq(self.call_digest(request)));
        if let Some(denial) =
            without_arguments().filter(self.live(ApprovalState::Denied).add(same_call)).one(&self.db).await?
        {
            return Ok(Some(denial));
        }
        if !round.is_empty()
            && let Some(passed_on) = self.open(&self.fingerprint(request, round), request).await?
        {
            return Ok(Some(passed_on));
        }
        let fingerprint = self.fingerprint(request, "");
        if let Some(approval) = self.open(&fingerprint, request).await? {
            return Ok(Some(approval));
        }
        if self.count_pending(&request.caller.subject).await? < MAX_PENDING {
            self.ask(request, &fingerprint, lifetime).await?;
        }
        self.open(&fingerprint, request).await
    }

    fn fingerprint(
        &self,
        ApprovalRequest { caller, tool, arguments, .. }: &ApprovalRequest<'_>,
        round: &str,
    ) -> String {
        let who = [&caller.subject, &caller.workspace_id, &caller.credential_id, &caller.resource];
        self.digest(&json!([who, tool.version(), arguments, round]).to_string())
    }

    fn call_digest(&self, ApprovalRequest { caller, tool, arguments, .. }: &ApprovalRequest<'_>) -> String {
        self.digest(&json!([caller.subject, caller.workspace_id, tool.name(), arguments]).to_string())
    }

    /// Keyed, so that the database alone cannot confirm a guess at the arguments.
    fn digest(&self, text: &str) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &self.keyring.current().derive("approval"));
        BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(&key, text.as_bytes()))
    }

    /// One for another destination ends here, unless it is a denial.
    async fn open(&self, fingerprint: &str, request: &ApprovalRequest<'_>) -> Result<Option<Model>, DbErr> {
        let rows = without_arguments().filter(Column::Fingerprint.eq(fingerprint));
        let found = rows.filter(Column::ExpiresAt.gt(self.clock.now())).one(&self.db).await?;
        let is_for_elsewhere = |row: &&Model| {
            row.state != i32::from(ApprovalState::Denied)
                && row.destination.as_ref().is_some_and(|it| *it != self.digest(&request.destination))
        };
        let Some(stale) = found.as_ref().filter(is_for_elsewhere) else { return Ok(found) };
        self.end(stale.id).await.map(|()| None)
    }

    pub async fn end(&self, id: Uuid) -> Result<(), DbErr> {
        self.expire().filter(Column::Id.eq(id)).exec(&self.db).await.map(drop)
    }

    fn expire(&self) -> UpdateMany<Entity> {
        make_way().col_expr(Column::ExpiresAt, Expr::value(self.clock.now()))
    }

    async fn count_pending(&self, subject: &str) -> Result<u64, DbErr> {
        let pending = self.live(ApprovalState::Pending).add(Column::Subject.eq(subject));
        Entity::find().filter(pending).count(&self.db).await
    }

    /// Does nothing if a racing repeat of the call has asked first.
    async fn ask(
        &self,
        request: &ApprovalRequest<'_>,
        fingerprint: &str,
        lifetime: Duration,
    ) -> Result<(), DbErr> {
        let (ApprovalRequest { caller, tool, arguments, masked, destination, second_person }, id, now) =
            (request, Uuid::now_v7(), self.clock.now());
        let arguments = masked.as_ref().unwrap_or(arguments);
        let expired = Column::Fingerprint.eq(fingerprint);
        make_way().filter(expired).filter(Column::ExpiresAt.lte(now)).exec(&self.db).await?;
        if arguments.len() > MAX_LISTED_BYTES as usize {
            self.remove_large_undecided(&caller.subject).await?;
            self.db.require_room(arguments.len()).await?;
        }
        let arguments = Bytes::copy_from_slice(arguments.as_bytes());
        let contents = Approval {
            description: tool.description(),
            arguments,
            credential_kind: caller.credential_kind,
            ..Default::default()
        };
        let row = Model {
            id,
            fingerprint: Some(fingerprint.to_owned()),
            destination: Some(self.digest(destination)),
            call_digest: Some(self.call_digest(request)),
            second_person: *second_person,
            ending: None,
            state: ApprovalState::Pending.into(),
            subject: caller.subject.clone(),
            email: caller.email.clone(),
            workspace_id: caller.workspace_id.clone(),
            resource: caller.resource.clone(),
            client_id: caller.client_id.clone(),
            credential_id: caller.credential_id.clone(),
            tool: tool.name().to_owned(),
            title: tool.title().replace('\0', ""),
            sealed: self.keyring.seal(&sealed_as(id), &contents.encode_to_vec()),
            decided_by: String::new(),
            decider_id: None,
            created_at: now,
            expires_at: now.saturating_add(time::micros(lifetime)),
        };
        let unless_asked = OnConflict::column(Column::Fingerprint).do_nothing().to_owned();
        let insert = Entity::insert(row.into_active_model()).on_conflict(unless_asked);
        insert.exec_without_returning(&self.db).await.map(drop)
    }

    /// Those that have expired. Kept for a day, they would let one caller store gigabytes with nobody's consent.
    async fn remove_large_undecided(&self, subject: &str) -> Result<(), DbErr> {
        let undecided = Column::Subject.eq(subject).and(Column::State.eq(i32::from(ApprovalState::Pending)));
        let is_large = Func::cust("length").arg(Expr::col(Column::Sealed)).gt(MAX_LISTED_BYTES);
        let expired = Entity::delete_many().filter(Column::ExpiresAt.lte(self.clock.now()));
        expired.filter(undecided).filter(is_large).exec(&self.db).await.map(drop)
    }

    /// Whether it was still waiting.
    pub async fn allow(&self, id: Uuid, by: &Actor) -> Result<bool, DbErr> {
        self.advance(decided(by), id, ApprovalState::Pending, ApprovalState::Allowed).await
    }

    /// Whether it came before the call was sent. It also denies the same call with the person's other credentials.
    pub async fn deny(&self, approval: &Model, by: &Actor) -> Result<bool, DbErr> {
        let unused =
            Condition::any().add(self.live(ApprovalState::Pending)).add(self.live(ApprovalState::Allowed));
        let deny =
            decided(by).col_expr(Column::State, Expr::value(i32::from(ApprovalState::Denied))).filter(unused);
        let this = Column::Id.eq(approval.id);
        if deny.clone().filter(this.clone()).exec(&self.db).await?.rows_affected == 0 {
            // A call that has taken it may yet give it back or pass it on, and that needs it to be live.
            self.expire().filter(self.live(ApprovalState::Used).add(this.clone())).exec(&self.db).await?;
            return Ok(deny.filter(this).exec(&self.db).await?.rows_affected == 1);
        }
        if let Some(digest) = &approval.call_digest {
            let same_call = Column::Subject.eq(&approval.subject).and(Column::CallDigest.eq(digest));
            deny.filter(same_call).exec(&self.db).await?;
        }
        Ok(true)
    }

    /// Keeps how the call that used the approval ended, for people who may not read its audit row.
    pub fn note_ending(
        &self,
        id: Uuid,
        row: &Record,
        reason: Option<Reason>,
    ) -> impl Future<Output = ()> + use<> {
        let ending = Record {
            event: row.event.clone(),
            outcome: row.outcome,
            upstream_status: row.upstream_status,
            detail: CallDetail { reason, ..Default::default() }.encode(),
            ..Default::default()
        };
        let update = Entity::update_many().col_expr(Column::Ending, Expr::value(ending.encode_to_vec()));
        let db = self.db.clone();
        async move {
            if let Err(cause) = update.filter(Column::Id.eq(id)).exec(&db).await {
                tracing::warn!(%cause, "an approval's page will not say how its call ended");
            }
        }
    }

    /// Whether this repeat of the call is the one that may run.
    pub async fn spend(&self, approval: &Model) -> Result<bool, DbErr> {
        // A slow repeat must not find it allowed again after it was passed on.
        let update = make_way().filter(Column::Fingerprint.eq(approval.fingerprint.clone()));
        self.advance(update, approval.id, ApprovalState::Allowed, ApprovalState::Used).await
    }

    /// Undoes [`spend`](Self::spend). A racing repeat of the call may have asked anew meanwhile; its request gives way,
    /// unless it has been decided.
    pub async fn restore(&self, approval: &Model) -> Result<bool, DbErr> {
        let newer = Column::Fingerprint.eq(approval.fingerprint.clone());
        self.expire().filter(self.live(ApprovalState::Pending).add(newer)).exec(&self.db).await?;
        let update =
            Entity::update_many().col_expr(Column::Fingerprint, Expr::value(approval.fingerprint.clone()));
        self.advance(update, approval.id, ApprovalState::Used, ApprovalState::Allowed).await
    }

    /// Makes a spent approval good again, for the call that comes with `round` alone.
    pub async fn pass_on(&self, id: Uuid, request: &ApprovalRequest<'_>, round: &str) -> Result<bool, DbErr> {
        let fingerprint = Expr::value(self.fingerprint(request, round));
        let update = Entity::update_many().col_expr(Column::Fingerprint, fingerprint);
        self.advance(update, id, ApprovalState::Used, ApprovalState::Allowed).await
    }

    async fn advance(
        &self,
        update: UpdateMany<Entity>,
        id: Uuid,
        from: ApprovalState,
        to: ApprovalState,
    ) -> Result<bool, DbErr> {
        let update = update.col_expr(Column::State, Expr::value(i32::from(to)));
        Ok(update.filter(self.live(from).add(Column::Id.eq(id))).exec(&self.db).await?.rows_affected == 1)
    }

    fn live(&self, state: ApprovalState) -> Condition {
        Condition::all().add(Column::State.eq(i32::from(state))).add(Column::ExpiresAt.gt(self.clock.now()))
    }

    pub async fn find(&self, id: Uuid, visible: Condition) -> Result<Option<Model>, DbErr> {
        Entity::find_by_id(id).filter(visible).one(&self.db).await
    }

    pub async fn count_waiting(&self, among: Condition) -> Result<u64, DbErr> {
        Entity::find().filter(self.live(ApprovalState::Pending).add(among)).count(&self.db).await
    }

    /// Those that wait, then the latest others, each newest first. Large arguments are left out.
    pub async fn list(&self, visible: Condition) -> Result<Vec<Model>, DbErr> {
        let is_small = Func::cust("length").arg(Expr::col(Column::Sealed)).lte(MAX_LISTED_BYTES);
        let small = Expr::case(is_small, Expr::col(Column::Sealed)).finally(Expr::value(Vec::<u8>::new()));
        let newest_first = with_sealed(small.into()).filter(visible).order_by_desc(Column::CreatedAt);
        let waits = self.live(ApprovalState::Pending);
        let mut rows =
            newest_first.clone().filter(waits.clone()).limit(MAX_LISTED_WAITING).all(&self.db).await?;
        rows.extend(newest_first.filter(waits.not()).limit(MAX_LISTED_OTHERS).all(&self.db).await?);
        Ok(rows)
    }

    /// The description and arguments, unless their key is gone.
    pub fn unseal(&self, row: &Model) -> Option<Approval> {
        Approval::decode(Bytes::from(self.keyring.open(&sealed_as(row.id), &row.sealed)?)).ok()
    }

    pub fn housekeeping(&self) -> Job {
        Job::delete::<Entity>("approvals", Duration::from_hours(1), &self.db, |now| {
            Column::ExpiresAt.lt(now - time::micros(KEPT))
        })
    }
}

fn sealed_as(id: Uuid) -> String {
    format!("approval {id}")
}

fn decided(by: &Actor) -> UpdateMany<Entity> {
    Entity::update_many()
        .col_expr(Column::DecidedBy, Expr::value(by.email.as_str()))
        .col_expr(Column::DeciderId, Expr::value(by.id.as_str()))
}

fn make_way() -> UpdateMany<Entity> {
    Entity::update_many().col_expr(Column::Fingerprint, Expr::value(None::<String>))
}

fn without_arguments() -> Select<Entity> {
    with_sealed(Expr::value(Vec::<u8>::new()))
}

fn with_sealed(sealed: Expr) -> Select<Entity> {
    let others = Column::iter().filter(|column| !matches!(column, Column::Sealed));
    Entity::find().select_only().columns(others).column_as(sealed, "sealed")
}
