//! Keeps approvals. Each change of state is an update that names the state it leaves, so of any number of
//! replicas only one makes it.

use std::time::Duration;

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use doorward_proto::tools::v1::{Approval, ApprovalState};
use doorward_support::{Clock, Keyring, db::Database, housekeeping::Job, time};
use prost::Message;
use sea_orm::{
    Condition, IntoActiveModel, Iterable, QueryOrder, QuerySelect, UpdateMany, entity::prelude::*,
    sea_query::OnConflict,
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
        self.expire().filter(Column::Id.eq(stale.id)).exec(&self.db).await.map(|_| None)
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
        let (ApprovalRequest { caller, tool, arguments, destination }, id, now) =
            (request, Uuid::now_v7(), self.clock.now());
        let expired = Column::Fingerprint.eq(fingerprint);
        make_way().filter(expired).filter(Column::ExpiresAt.lte(now)).exec(&self.db).await?;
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
            created_at: now,
            expires_at: now.saturating_add(time::micros(lifetime)),
        };
        let unless_asked = OnConflict::column(Column::Fingerprint).do_nothing().to_owned();
        let insert = Entity::insert(row.into_active_model()).on_conflict(unless_asked);
        insert.exec_without_returning(&self.db).await.map(drop)
    }

    /// Whether this decision is the one that stands.
    pub async fn decide(&self, id: Uuid, verdict: ApprovalState, by: &str) -> Result<bool, DbErr> {
        let update = Entity::update_many().col_expr(Column::DecidedBy, Expr::value(by));
        self.advance(update, id, ApprovalState::Pending, verdict).await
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

    /// Those that wait, then the latest others, each newest first.
    pub async fn list(&self, visible: Condition) -> Result<Vec<Model>, DbErr> {
        let newest_first = without_arguments().filter(visible).order_by_desc(Column::CreatedAt);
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

fn make_way() -> UpdateMany<Entity> {
    Entity::update_many().col_expr(Column::Fingerprint, Expr::value(None::<String>))
}

fn without_arguments() -> Select<Entity> {
    let others = Column::iter().filter(|column| !matches!(column, Column::Sealed));
    Entity::find().select_only().columns(others).column_as(Expr::value(Vec::<u8>::new()), "sealed")
}
