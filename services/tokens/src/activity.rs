//! When each credential and session was last used, to the minute.

use std::time::Duration;

use doorward_proto::tokens::v1::RecordActivityRequest;
use doorward_support::{
    db::{Database, has_id},
    time,
};
use futures_util::future::{self, BoxFuture, FutureExt as _, Shared};
use opentelemetry::context::FutureExt as _;
use sea_orm::{
    ColumnTrait, DbErr, EntityTrait, QueryFilter, QuerySelect, QueryTrait,
    sea_query::{Expr, ExprTrait, LockBehavior, LockType},
};

use crate::{
    Tokens,
    entity::{grant, personal_token, session},
    text,
};

const RESOLUTION: Duration = Duration::from_secs(60);

/// So that no statement holds its locks for long.
const IDS_PER_STATEMENT: usize = 1_024;

/// How long a request waits for its token's first use to be written.
const FIRST_USE_TIMEOUT: Duration = Duration::from_millis(100);

pub type Recording = Shared<BoxFuture<'static, ()>>;

pub async fn record(db: &Database, now: i64, request: &RecordActivityRequest) -> Result<(), DbErr> {
    use grant::Column as Grant;
    use personal_token::Column as Token;
    use session::Column as Session;
    touch::<personal_token::Entity>(db, now, Token::Id, Token::LastUsedAt, &request.credential_ids).await?;
    touch::<grant::Entity>(db, now, Grant::Id, Grant::LastUsedAt, &request.credential_ids).await?;
    touch::<session::Entity>(db, now, Session::Id, Session::LastUsedAt, &request.session_ids).await
}

pub fn is_due(last_used_at: Option<i64>, now: i64) -> bool {
    last_used_at.is_none_or(|last| last <= now - time::micros(RESOLUTION))
}

/// Lets whoever has just set a token up see that it works. A slow or failed write does not fail the request.
/// The write begins at once, and any number of requests may wait for it.
pub fn record_use(tokens: &Tokens, credential_ids: Vec<String>) -> Recording {
    if credential_ids.is_empty() {
        return future::ready(()).boxed().shared();
    }
    let (db, now) = (tokens.db.for_busy_writer(), tokens.clock.now());
    let request = RecordActivityRequest { credential_ids, ..Default::default() };
    let write = async move {
        if let Err(cause) = record(&db, now, &request).await {
            tracing::warn!(%cause, "could not record the use of a token");
        }
    };
    tokio::time::timeout(FIRST_USE_TIMEOUT, tokio::spawn(write.with_current_context()))
        .map(drop)
        .boxed()
        .shared()
}

async fn touch<E: EntityTrait>(
    db: &Database,
    now: i64,
    id: E::Column,
    last_used_at: E::Column,
    ids: &[String],
) -> Result<(), DbErr> {
    for ids in ids.chunks(IDS_PER_STATEMENT) {
        let due = E::find()
            .select_only()
            .column(id)
            .filter(has_id(db, id, ids.iter().map(|id| text::searchable(id))))
            .filter(last_used_at.is_null().or(last_used_at.lte(now - time::micros(RESOLUTION))))
            // Replicas report overlapping sets; waiting for each other's rows could deadlock.
            .lock_with_behavior(LockType::Update, LockBehavior::SkipLocked)
            .into_query();
        E::update_many()
            .col_expr(last_used_at, Expr::value(now))
            .filter(id.in_subquery(due))
            .exec(db)
            .await?;
    }
    Ok(())
}
