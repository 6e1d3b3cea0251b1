//! `doorward restore`.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, bail, ensure};
use doorward_support::time;
use sea_orm::sqlx::{self, ConnectOptions, Connection, sqlite::SqliteLockingMode};

use crate::{
    config::Config,
    output::{self, print, printable},
    storage::{self, snapshot},
};

const SQLITE_BUSY: &str = "5";

const LOST_EVENTS: &str = "SELECT event, count(*) FROM main.audit_records
    WHERE id NOT IN (SELECT id FROM backup.audit_records) GROUP BY event ORDER BY event";
/// The events that took access away, or may have.
const LOST_REVOCATIONS: &str = "SELECT time, event, email, credential_id, client_id, workspace_id FROM main.audit_records
    WHERE id NOT IN (SELECT id FROM backup.audit_records) AND outcome = 'ok' AND event <> 'tool.call'
      AND (event GLOB '*.revoked' OR event GLOB '*.removed' OR event GLOB '*.disabled' OR event GLOB '*.unlinked'
        OR event GLOB '*.lapsed' OR event GLOB '*.rotated' OR event GLOB '*changed'
        OR event GLOB '*.narrowed' OR event GLOB '*_ended')
    ORDER BY time";

#[derive(clap::Args)]
pub struct Command {
    /// A file that `doorward backup` wrote
    file: PathBuf,
}

impl Command {
    pub async fn run(self, config: &Config) -> anyhow::Result<()> {
        ensure!(
            config.database.url.is_none(),
            "this command is for SQLite; restore PostgreSQL with pg_restore"
        );
        ensure!(self.file.is_file(), "there is no file {}", self.file.display());
        let (dir, database) = (storage::data_dir(config)?, storage::sqlite_file(config));
        let copy = snapshot::take(&self.file, &dir).await.context("nothing was restored")?;
        #[cfg(unix)]
        keep_owner(&copy, if database.exists() { &database } else { &dir });

        let mut report = vec![format!("Restored {} from {}.", database.display(), self.file.display())];
        let seconds = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let names = (seconds..).map(|number| with_suffix(&database, &format!(".replaced-{number}")));
        let kept = names.into_iter().find(|name| !name.exists()).context("there is no free name")?;
        if database.exists() {
            match undone(&database, &copy).await {
                Ok(lines) => report.extend(lines),
                Err(error) if is_busy(&error) => {
                    bail!("the database is in use: stop Doorward, and try again")
                }
                Err(error) => report.push(format!(
                    "Every change since the backup is undone, so repeat any revocations. \
                     They cannot be listed, because the replaced database cannot be read: {error}"
                )),
            }
            // A link, so that there is never a moment without a database.
            fs::hard_link(&database, &kept).or_else(|_| fs::copy(&database, &kept).map(drop))?;
            report.push(format!("The replaced database is kept as {}.", kept.display()));
        }
        // SQLite would apply the old database's log to the new one.
        for suffix in ["-wal", "-shm", "-journal"] {
            match fs::rename(with_suffix(&database, suffix), with_suffix(&kept, suffix)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        copy.persist(&database)?;
        snapshot::sync_dir(&dir)?;

        if config.secrets.key.is_none() && !dir.join(storage::KEY_FILE).exists() {
            let key = dir.join(storage::KEY_FILE);
            report.push(format!(
                "Put {} back before you start Doorward, or no token will work.",
                key.display()
            ));
        }
        print(report.join("\n"))
    }
}

/// What the trail of `database` has and that of `backup` lacks. Fails if another process has `database` open.
async fn undone(database: &Path, backup: &Path) -> Result<Vec<String>, sqlx::Error> {
    let options = snapshot::options(database).locking_mode(SqliteLockingMode::Exclusive);
    let mut connection = options.busy_timeout(Duration::from_secs(1)).connect().await?;
    let lost = async {
        sqlx::raw_sql("BEGIN EXCLUSIVE; COMMIT").execute(&mut connection).await?;
        sqlx::query("ATTACH $1 AS backup").bind(backup.to_string_lossy()).execute(&mut connection).await?;
        let events: Vec<(String, i64)> = sqlx::query_as(LOST_EVENTS).fetch_all(&mut connection).await?;
        let revocations: Vec<(i64, String, String, String, String, String)> =
            sqlx::query_as(LOST_REVOCATIONS).fetch_all(&mut connection).await?;
        Ok::<_, sqlx::Error>((events, revocations))
    };
    let lost = lost.await;
    connection.close().await?;
    let (events, revocations) = lost?;

    if events.is_empty() {
        return Ok(vec!["The audit trail shows no change since the backup.".to_owned()]);
    }
    let mut lines =
        vec!["This undoes every change since the backup, and removes these audit rows:".to_owned()];
    lines.extend(events.iter().map(|(event, count)| format!("  {count} {}", printable(event))));
    if !revocations.is_empty() {
        lines.push("Access that was revoked or changed is back as it was. Repeat these:".to_owned());
    }
    lines.extend(revocations.into_iter().map(|(at, event, email, credential, client, workspace)| {
        let at = output::time(Some(time::to_timestamp(at))).unwrap_or_default();
        let cells = [at, event, email, credential, client, workspace];
        cells.iter().filter(|cell| !cell.is_empty()).map(|cell| format!("  {}", printable(cell))).collect()
    }));
    Ok(lines)
}

/// After `sudo doorward restore`, the server's user must still be able to open the file. Only root may do this.
#[cfg(unix)]
fn keep_owner(file: &Path, like: &Path) {
    use std::os::unix::fs::{MetadataExt, chown};

    _ = like.metadata().and_then(|old| chown(file, Some(old.uid()), Some(old.gid())));
}

fn is_busy(error: &sqlx::Error) -> bool {
    error.as_database_error().and_then(|cause| cause.code()).is_some_and(|code| code == SQLITE_BUSY)
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
