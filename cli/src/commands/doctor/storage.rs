//! The checks of the key and the database.

use sea_orm::DbErr;

use super::Report;
use crate::{config::Config, output::explain, storage};

/// Opening it would create it.
pub fn is_sqlite_missing(config: &Config) -> bool {
    config.database.url.is_none() && !storage::sqlite_file(config).exists()
}

pub fn key(config: &Config, report: &mut Report) {
    if config.secrets.key.is_none() && is_sqlite_missing(config) {
        return report.ok("key", "the first start will generate it");
    }
    match storage::keyring(config) {
        Ok(_) => report.ok("key", "it can be read, and is long enough"),
        Err(error) => report.error("key", error),
    }
}

pub async fn database(config: &Config, is_split: bool, report: &mut Report) {
    if is_split && config.database.url.is_none() {
        return report.fail("database", "split roles share one PostgreSQL database", "Set database.url.");
    }
    if is_sqlite_missing(config) {
        return report.ok("database", "the first start will create it, in SQLite");
    }
    let pending =
        async { anyhow::Ok(doorward_migrations::count_pending(&storage::connect(config).await?).await?) };
    match pending.await {
        Ok(0) => report.ok("database", "it answers, and is up to date"),
        Ok(count) => report.warn(
            "database",
            format_args!("it answers; migrations still to apply: {count}"),
            "Run `doorward migrate`, or let the next start do it.",
        ),
        Err(error) if error.is::<DbErr>() => report.fail(
            "database",
            explain(&error),
            "Check that it is running, and the host, port, name and password in database.url. \
             PgBouncer in transaction mode needs version 1.21 or later, with max_prepared_statements above 0.",
        ),
        Err(error) => report.error("database", error),
    }
}
