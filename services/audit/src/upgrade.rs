//! Keeps processes of 0.1.0 right while they share PostgreSQL with this release.
//!
//! They assume that rows are committed in the order of their positions. So a process appends out of turn only while
//! it has lately barred them from the tallies, and has seen none of them following the trail.

use std::{convert::Infallible, sync::Arc, time::Duration};

use doorward_support::db::Database;
use parking_lot::Mutex;
use sea_orm::{ConnectionTrait, DbBackend, Statement};
use tokio::time::{Instant, sleep};

const CHECK_EVERY: Duration = Duration::from_secs(1);
/// How long a check holds. It is well within the guard that the check renews.
const VALID_FOR: Duration = Duration::from_secs(10);

/// A follower's statement is not always the last on its connection, so a sighting counts for five seconds. No
/// statement of this release may match the pattern.
const CHECK: &str = r#"UPDATE audit_tallied SET guarded_until = now() + interval '30 seconds',
      old_reader_seen_at = CASE WHEN EXISTS (SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND state_change > now() - interval '5 seconds'
          AND query LIKE 'SELECT "audit_records".%ORDER BY "audit_records"."position"%')
        THEN now() ELSE old_reader_seen_at END
    RETURNING old_reader_seen_at < now() - interval '5 seconds'"#;
/// What a server's check found, if that was in the last three seconds.
const LAST_CHECK: &str = "SELECT guarded_until > now() + interval '27 seconds'
    AND old_reader_seen_at < now() - interval '5 seconds' FROM audit_tallied";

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
        loop {
            self.ask(db, CHECK).await;
            sleep(CHECK_EVERY).await;
        }
    }

    /// For a process that has only just started, and has had no time to look for followers itself.
    pub async fn adopt_last_check(&self, db: &Database) {
        if db.get_database_backend() == DbBackend::Postgres {
            self.ask(db, LAST_CHECK).await;
        }
    }

    async fn ask(&self, db: &Database, sql: &str) {
        let asked = Instant::now();
        // The roll-up logs an outage.
        if let Ok(Some(row)) = db.query_one_raw(Statement::from_string(DbBackend::Postgres, sql)).await {
            let is_safe = matches!(row.try_get_by_index::<Option<bool>>(0), Ok(Some(true)));
            *self.concurrent_until.lock() = is_safe.then(|| asked + VALID_FOR);
        }
    }
}
