//! The database and the secret key, and the data directory that holds both when nothing else is configured.

pub mod snapshot;

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_support::{
    Keyring, Secret,
    db::{self, Database},
};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use crate::config::Config;

pub const KEY_FILE: &str = "secret.key";

/// Everything that this process has opened, for [`close`].
static OPEN: Mutex<Vec<Database>> = Mutex::new(Vec::new());

pub fn sqlite_file(config: &Config) -> PathBuf {
    config.dir.join(&config.server.data_dir).join("doorward.db")
}

/// At the end of the process, so that SQLite leaves one file and no write-ahead log.
pub async fn close() {
    let open = std::mem::take(&mut *OPEN.lock());
    for db in open {
        db.close().await;
    }
}

/// Connects, and applies any migrations that are due.
pub async fn database(config: &Config) -> anyhow::Result<Database> {
    let db = connect(config).await?;
    if let Err(error) = doorward_migrations::migrate(&db).await {
        // A role tries again and again, and must not pile up connections.
        close().await;
        return Err(error).context("cannot migrate the database");
    }
    Ok(db)
}

pub async fn connect(config: &Config) -> anyhow::Result<Database> {
    let pool_size = config.database.pool_size.get();
    let db = match &config.database.url {
        Some(url) => {
            let url = url.read(&config.dir).context("database.url")?;
            let url = url.expose_secret().parse().context("database.url")?;
            db::connect_postgres(&url, pool_size).await.context("cannot connect to database.url")?
        }
        None => {
            data_dir(config)?;
            let file = sqlite_file(config);
            // SQLite gives its other files the permissions of this one.
            create_private(&file, "")?;
            db::connect_sqlite(&file, pool_size)
                .await
                .with_context(|| format!("cannot open {}", file.display()))?
        }
    };
    OPEN.lock().push(db.clone());
    Ok(db)
}

pub fn keyring(config: &Config) -> anyhow::Result<Keyring> {
    let previous = config.secrets.previous_keys.iter().map(|key| key.read(&config.dir));
    let previous = previous.collect::<Result<Vec<_>, _>>().context("secrets.previous_keys")?;
    Ok(Keyring::new(&key(config)?, &previous))
}

fn key(config: &Config) -> anyhow::Result<SecretString> {
    let key = match &config.secrets.key {
        Some(key) => key.read(&config.dir),
        None if config.database.url.is_some() => bail!(
            "secrets.key is required with PostgreSQL, so that every replica has the same one; \
             make one with `openssl rand -base64 32`"
        ),
        None => {
            let mut random = [0; 32];
            aws_lc_rs::rand::fill(&mut random)?;
            let file = data_dir(config)?.join(KEY_FILE);
            create_private(&file, &BASE64_URL_SAFE_NO_PAD.encode(random))?;
            Secret::File(file).read(Path::new(""))
        }
    };
    let key = key.context("secrets.key")?;
    ensure!(key.expose_secret().chars().count() >= 32, "secrets.key must have at least 32 characters");
    Ok(key)
}

/// Creates it if need be.
pub fn data_dir(config: &Config) -> anyhow::Result<PathBuf> {
    let dir = config.dir.join(&config.server.data_dir);
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    create_private(&dir.join(".gitignore"), "/.gitignore\n/doorward.db*\n/secret.key\n")?;
    Ok(dir)
}

/// Writes a file that only its owner can read, unless it exists. Of processes that race, one wins whole.
fn create_private(path: &Path, contents: &str) -> anyhow::Result<()> {
    let create = || {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        draft.write_all(contents.as_bytes())?;
        draft.as_file().sync_all()?;
        match draft.persist_noclobber(path) {
            Err(refused) if refused.error.kind() != io::ErrorKind::AlreadyExists => Err(refused.error),
            _ => Ok(()),
        }
    };
    if path.exists() { Ok(()) } else { create().with_context(|| format!("cannot create {}", path.display())) }
}
