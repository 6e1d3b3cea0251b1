//! Throwaway databases for tests.

use sea_orm::{ConnectionTrait, DatabaseConnection, DbErr};
use tempfile::TempDir;
use url::Url;
use uuid::Uuid;

use crate::db;

/// Names a PostgreSQL server on which tests may create databases. Without it they use SQLite alone.
const POSTGRES: &str = "DOORWARD_TEST_POSTGRES";

/// A new, empty database.
pub enum TestDatabase {
    Sqlite(TempDir),
    Postgres(Url),
}

impl TestDatabase {
    /// One of each kind that is available.
    pub async fn each() -> Vec<Self> {
        std::iter::once(Self::sqlite()).chain(Self::postgres().await).collect()
    }

    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().expect("a temporary directory"))
    }

    pub async fn postgres() -> Option<Self> {
        let mut url: Url = std::env::var(POSTGRES).ok()?.parse().expect("a PostgreSQL URL");
        let name = format!("doorward_test_{}", Uuid::new_v4().simple());
        let server = db::connect_postgres(url.as_str(), 1).await.expect("a running PostgreSQL");
        server.execute_unprepared(&format!("CREATE DATABASE {name}")).await.expect("a new database");
        url.set_path(&name);
        Some(Self::Postgres(url))
    }

    /// A pool of its own, as another replica would have.
    pub async fn connect(&self) -> Result<DatabaseConnection, DbErr> {
        match self {
            Self::Sqlite(dir) => db::connect_sqlite(&dir.path().join("doorward.db"), 4).await,
            Self::Postgres(url) => db::connect_postgres(url.as_str(), 4).await,
        }
    }
}
