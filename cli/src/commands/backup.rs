//! `doorward backup`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::{
    config::Config,
    storage::{self, snapshot},
};

#[derive(clap::Args)]
pub struct Command {
    /// The file to write, which must not exist
    file: PathBuf,
}

impl Command {
    pub async fn run(self, config: &Config) -> anyhow::Result<()> {
        ensure!(config.database.url.is_none(), "this command is for SQLite; back up PostgreSQL with pg_dump");
        let (database, name) = (storage::sqlite_file(config), self.file.display());
        ensure!(database.exists(), "there is no database at {}", database.display());
        ensure!(!self.file.exists(), "{name} exists already; remove it, or choose another name");

        let dir = self.file.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let copy = snapshot::take(&database, dir).await?;
        copy.persist_noclobber(&self.file).with_context(|| format!("cannot write {name}"))?;
        snapshot::sync_dir(dir)?;

        let key = match config.secrets.key {
            Some(_) => "secrets.key".to_owned(),
            None => database.with_file_name(storage::KEY_FILE).display().to_string(),
        };
        eprintln!(
            "Wrote and checked {name}. It is of no use without {key}: keep a copy of that somewhere else."
        );
        Ok(())
    }
}
