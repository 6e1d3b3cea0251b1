//! Checked copies of a SQLite database.

use std::path::Path;

use anyhow::{Context, ensure};
use sea_orm::sqlx::{
    self, ConnectOptions, Connection,
    sqlite::{SqliteConnectOptions, SqliteConnection},
};
use tempfile::{NamedTempFile, TempPath};

pub fn options(file: &Path) -> SqliteConnectOptions {
    SqliteConnectOptions::new().filename(file).disable_statement_logging()
}

/// Copies one moment of `source`, with what its write-ahead log holds, to a new owner-only file in `dir`.
pub async fn take(source: &Path, dir: &Path) -> anyhow::Result<TempPath> {
    let copy = NamedTempFile::new_in(dir).with_context(|| format!("cannot write to {}", dir.display()))?;
    let copied = async {
        // Opened for writing if it can be, since a reader cannot remove the log files that it makes.
        let mut connection = options(source).connect().await?;
        let copied = copy_from(&mut connection, copy.path()).await;
        connection.close().await?;
        copied
    };
    copied.await.with_context(|| format!("cannot copy {}", source.display()))?;
    let mut connection = options(copy.path()).connect().await?;
    check(&mut connection).await.with_context(|| format!("the copy of {} is damaged", source.display()))?;
    connection.close().await?;
    copy.as_file().sync_all()?;
    Ok(copy.into_temp_path())
}

async fn copy_from(connection: &mut SqliteConnection, to: &Path) -> anyhow::Result<()> {
    check(connection).await?;
    let to = std::path::absolute(to)?;
    sqlx::query("VACUUM INTO $1")
        .bind(to.to_str().context("a path is not UTF-8")?)
        .execute(connection)
        .await?;
    Ok(())
}

async fn check(connection: &mut SqliteConnection) -> anyhow::Result<()> {
    let verdict: String = sqlx::query_scalar("PRAGMA integrity_check(1)").fetch_one(&mut *connection).await?;
    ensure!(verdict == "ok", "it is damaged: {}", verdict.replace('\n', " "));
    let tables =
        "SELECT count(*) FROM sqlite_schema WHERE name IN ('seaql_migrations', 'people', 'audit_records')";
    ensure!(
        sqlx::query_scalar::<_, i64>(tables).fetch_one(connection).await? == 3,
        "it is not a Doorward database"
    );
    Ok(())
}

/// Makes a new name in `dir` outlast a power cut.
pub fn sync_dir(dir: &Path) -> std::io::Result<()> {
    if cfg!(unix) { std::fs::File::open(dir)?.sync_all() } else { Ok(()) }
}
