//! A SQLite file that a server and admin commands can use at the same time, and that stays no larger than its data.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use sea_orm::{
    DbErr,
    sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
};
use sqlx::{ConnectOptions, Connection, Executor, Row};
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
    /// Someone's long read keeps an overgrown log from being cut back.
    is_log_held: AtomicBool,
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
    let (path, options) = (path.to_owned(), options.create_if_missing(false));
    let file = Arc::new(File { path, options, is_log_held: AtomicBool::new(false), writer });
    tokio::spawn(compact_regularly(Arc::downgrade(&file), pool.clone()));
    Ok(Database { file: Some(file), ..Database::fixed(traced(pool.into())) })
}

async fn compact_regularly(file: Weak<File>, pool: sea_orm::sqlx::SqlitePool) {
    let mut stopped_at = None;
    loop {
        sleep(COMPACT_EVERY).await;
        let Some(file) = file.upgrade().filter(|_| !pool.is_closed()) else { return };
        if let Err(cause) = file.compact(&pool, &mut stopped_at).await {
            tracing::debug!(%cause, "could not give space back to the disk; trying again");
        }
    }
}

/// Copies what it can of the log into the database. Returns the frame at which a reader stopped it, if one did.
async fn checkpoint(pool: &sea_orm::sqlx::SqlitePool) -> Result<Option<i64>, sqlx::Error> {
    let row = pool.fetch_one("PRAGMA wal_checkpoint(PASSIVE)").await?;
    let (frames, copied): (i64, i64) = (row.try_get(1)?, row.try_get(2)?);
    Ok((copied < frames).then_some(copied))
}

impl File {
    /// Gives free pages and an overgrown log back to the disk. `stopped_at` is where the last checkpoint was stopped.
    async fn compact(
        &self,
        pool: &sea_orm::sqlx::SqlitePool,
        stopped_at: &mut Option<i64>,
    ) -> Result<(), sqlx::Error> {
        let is_overgrown = self.wal_bytes() > MAX_WAL_BYTES;
        let stopped = if is_overgrown { checkpoint(pool).await? } else { None };
        let is_held = std::mem::replace(stopped_at, stopped) == stopped && stopped.is_some();
        if !self.is_log_held.swap(is_held, Relaxed) && is_held {
            tracing::warn!("a long read of the database keeps its write-ahead log from being cut back");
        }
        // Either step would only add to the log, or keep writers waiting.
        if is_held {
            return Ok(());
        }
        let free_pages =
            "SELECT freelist_count FROM pragma_freelist_count, pragma_auto_vacuum WHERE auto_vacuum = 2";
        let mut has_shrunk = false;
        while sqlx::query_scalar::<_, i64>(free_pages).fetch_optional(pool).await? > Some(SPARE_PAGES) {
            pool.execute("PRAGMA incremental_vacuum(1024)").await?;
            has_shrunk = true;
            sleep(COMPACT_TIMEOUT).await;
            if self.wal_bytes() > 2 * MAX_WAL_BYTES {
                break;
            }
        }
        if has_shrunk || is_overgrown {
            let mut connection = self.options.clone().busy_timeout(COMPACT_TIMEOUT).connect().await?;
            connection.execute("PRAGMA wal_checkpoint(PASSIVE); PRAGMA wal_checkpoint(TRUNCATE)").await?;
            connection.close().await?;
        }
        Ok(())
    }

    fn wal_bytes(&self) -> u64 {
        let mut name = self.path.clone().into_os_string();
        name.push("-wal");
        std::fs::metadata(name).map_or(0, |wal| wal.len())
    }

    pub fn has_log_room(&self) -> bool {
        !self.is_log_held.load(Relaxed)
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
