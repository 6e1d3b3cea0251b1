//! What the tokens service removes once it is of no more use.

use doorward_support::{
    housekeeping::{Job, Settings, one_batch},
    time::micros,
};
use sea_orm::{
    ColumnTrait, DbErr,
    sea_query::{Expr, ExprTrait, Query},
};

use crate::{
    Tokens,
    entity::{personal_token, revocation, revocation_counter, session},
    oauth, sessions,
};

impl Tokens {
    pub fn housekeeping(&self, settings: &Settings) -> Vec<Job> {
        let (tokens, db, hourly) = (self.clone(), &self.db, settings.expired_every);
        let (grace, idle) = (micros(settings.keep_expired), micros(settings.keep_idle_sessions));
        let kept = settings.keep_revocations.get().into();
        let mut jobs = vec![
            Job::delete::<personal_token::Entity>("personal_tokens", hourly, db, move |now| {
                personal_token::Column::ExpiresAt.lt(now - grace)
            }),
            Job::delete::<revocation::Entity>("revocations", hourly, db, move |_| before_the_last(kept)),
            Job::new("sessions", settings.sessions_every, move |size| end_idle(tokens.clone(), idle, size)),
        ];
        jobs.extend(oauth::housekeeping::jobs(self, settings));
        jobs.extend(crate::sign_in::housekeeping(db, hourly));
        jobs.push(crate::upstream::housekeeping(db, hourly));
        jobs
    }
}

fn before_the_last(kept: i64) -> Expr {
    let oldest = Expr::col(revocation_counter::Column::Revision.as_column_ref()).sub(kept);
    let oldest = Query::select().expr(oldest).from(revocation_counter::Entity).take();
    Expr::col(revocation::Column::Revision).lte(oldest)
}

async fn end_idle(tokens: Tokens, idle: i64, size: u64) -> Result<u64, DbErr> {
    let batch = one_batch::<session::Entity>(session::Column::LastUsedAt.lt(tokens.clock.now() - idle), size);
    sessions::end_all(&tokens, "housekeeping", batch).await
}
