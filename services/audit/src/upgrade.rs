//! Keeps processes of 0.1.0 right while they share PostgreSQL with this release.
//!
//! They assume that rows are committed in the order of their positions. So a process appends out of turn only while
//! it has lately barred them from the tallies, and has seen none of them following the trail.

use std::{convert::Infallible, sync::Arc, time::Duration};

use doorward_support::db::Database;
use parking_lot::Mutex;
use sea_orm::{ConnectionTrait, DbBackend, DbErr, Statement};
use tokio::time::{Instant, sleep};

const CHECK_EVERY: Duration = Duration::from_secs(1);
/// How long a check holds. It is well within the guard that the check renews.
const VALID_FOR: Duration = Duration::from_secs(10);
/// A follower's statement is not always the last on its connection.
const QUIET_FOR: Duration = Duration::from_secs(5);

const CHECK: &str = r#"UPDATE audit_tallied SET guarded_until = now() + interval '30 seconds'
    RETURNING EXISTS (SELECT FROM pg_stat_activity
      WHERE datname = current_database() AND state_change > now() - interval '5 seconds'
        AND query LIKE 'SELECT "audit_records".%ORDER BY "audit_records"."position"%')"#;

#[derive(Clone, Default)]
pub struct UpgradeGuard {
    concurrent_until: Arc<Mutex<Option<Instant>>>,
}

impl UpgradeGuard {
    pub fn allows_concurrent_appends(&self) -> bool {
        self.concurrent_until.lock().is_some_and(|until| Instant::now() < until)
    }

    pub async fn run(&self, db: &Database) -> Infallible {
        if db.get_database_backend() != DbBackend::Postgres {
            return std::future::pending().await;
        }
        let mut last_seen = None;
        loop {
            let asked = Instant::now();
            // The roll-up logs an outage.
            if let Ok(has_old_reader) = check(db).await {
                last_seen = if has_old_reader { Some(asked) } else { last_seen };
                let is_quiet = last_seen.is_none_or(|seen| asked - seen > QUIET_FOR);
                *self.concurrent_until.lock() = is_quiet.then(|| asked + VALID_FOR);
            }
            sleep(CHECK_EVERY).await;
        }
    }
}

async fn check(db: &Database) -> Result<bool, DbErr> {
    let row = db.query_one_raw(Statement::from_string(DbBackend::Postgres, CHECK)).await?;
    row.map_or(Ok(true), |row| row.try_get_by_index(0))
}
