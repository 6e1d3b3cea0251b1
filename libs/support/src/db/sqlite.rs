//! A SQLite file that a server and admin commands can use at the same time, and that stays no larger than its data.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use sea_orm::{
    DbErr,
    sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
};
use sqlx::{ConnectOptions, Connection, Executor};
use tokio::time::sleep;

use super::{
    Database, WAIT_TIMEOUT,
    pool::{Pool, connection_error, has_code},
    trace::traced,
};

const SQLITE_BUSY: &str = "5";
/// SQLite itself starts the log again at 4 MiB, unless readers overlap without a gap.
const MAX_WAL_BYTES: u64 = 16 << 20;
/// Fewer free pages than this are left for new rows.
const SPARE_PAGES: i64 = 2_048;
/// For audit rows, revocations and the log. On a small disk it is a quarter of it.
#[cfg(unix)]
const RESERVE_BYTES: i64 = 96 << 20;
pub const FREE_BYTES: &str = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
const COMPACT_EVERY: Duration = Duration::from_secs(1);
/// Truncating the log keeps writers out while it waits for readers, so it soon gives up. Also the pause between steps.
const COMPACT_TIMEOUT: Duration = Duration::from_millis(50);

pub struct File {
    path: PathBuf,
    options: SqliteConnectOptions,
    pub writer: Database,
}

pub async fn connect_sqlite(path: &Path, pool_size: u32) -> Result<Database, DbErr> {
    let options = SqliteConnectOptions::new()
        .filename(path)
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .pragma("journal_size_limit", MAX_WAL_BYTES.to_string())
        .busy_timeout(WAIT_TIMEOUT)
        .disable_statement_logging();
    // When two processes switch a new file to WAL at once, SQLite refuses one without waiting.
    let started = Instant::now();
    let pool = loop {
        match Pool::options(pool_size).connect_with(options.clone()).await {
            Err(error) if has_code(&error, SQLITE_BUSY) && started.elapsed() < WAIT_TIMEOUT => {
                sleep(Duration::from_millis(10)).await;
            }
            outcome => break outcome.map_err(connection_error)?,
        }
    };
    let writer = Pool::options::<sea_orm::sqlx::Sqlite>(1).connect_lazy_with(options.clone());
    let writer = Database::fixed(traced(writer.into()));
    let file = Arc::new(File { path: path.to_owned(), options: options.create_if_missing(false), writer });
    tokio::spawn(compact_regularly(Arc::downgrade(&file), pool.clone()));
    Ok(Database { file: Some(file), ..Database::fixed(traced(pool.into())) })
}

async fn compact_regularly(file: Weak<File>, pool: sea_orm::sqlx::SqlitePool) {
    loop {
        sleep(COMPACT_EVERY).await;
        let Some(file) = file.upgrade().filter(|_| !pool.is_closed()) else { return };
        if let Err(cause) = file.compact(&pool).await {
            tracing::debug!(%cause, "could not give space back to the disk; trying again");
        }
    }
}

impl File {
    /// Gives free pages and an overgrown log back to the disk.
    async fn compact(&self, pool: &sea_orm::sqlx::SqlitePool) -> Result<(), sqlx::Error> {
        let free_pages =
            "SELECT freelist_count FROM pragma_freelist_count, pragma_auto_vacuum WHERE auto_vacuum = 2";
        let mut has_shrunk = false;
        while sqlx::query_scalar::<_, i64>(free_pages).fetch_optional(pool).await? > Some(SPARE_PAGES) {
            pool.execute("PRAGMA incremental_vacuum(1024)").await?;
            has_shrunk = true;
            sleep(COMPACT_TIMEOUT).await;
        }
        let wal = std::fs::metadata(self.path.with_file_name(self.wal_name()));
        if has_shrunk || wal.is_ok_and(|wal| wal.len() > MAX_WAL_BYTES) {
            let mut connection = self.options.clone().busy_timeout(COMPACT_TIMEOUT).connect().await?;
            connection.execute("PRAGMA wal_checkpoint(PASSIVE); PRAGMA wal_checkpoint(TRUNCATE)").await?;
            connection.close().await?;
        }
        Ok(())
    }

    fn wal_name(&self) -> String {
        format!("{}-wal", self.path.file_name().unwrap_or_default().display())
    }

    pub fn spare_bytes(&self) -> Option<i64> {
        #[cfg(unix)]
        return rustix::fs::statvfs(&self.path).ok().map(|disk| {
            let bytes = |blocks: u64| i64::try_from(blocks.saturating_mul(disk.f_frsize)).unwrap_or(i64::MAX);
            bytes(disk.f_bavail) - RESERVE_BYTES.min(bytes(disk.f_blocks) / 4)
        });
        #[cfg(not(unix))]
        None
    }

    pub async fn close(&self) {
        _ = self.writer.pool().connection.close_by_ref().await;
        // Connections that close at the same moment each leave the log to the other.
        if let Ok(last) = self.options.connect().await {
            _ = last.close().await;
        }
    }
}
