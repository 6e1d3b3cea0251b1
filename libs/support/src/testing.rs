//! Throwaway databases for tests.

use sea_orm::DbErr;
use sqlx::{AssertSqlSafe, Executor};
use tempfile::TempDir;
use url::Url;
use uuid::Uuid;

use crate::db;

/// Names a PostgreSQL server on which tests may create databases.
const POSTGRES: &str = "DOORWARD_TEST_POSTGRES";

/// Makes two tests of an async function that takes a [`TestDatabase`], or something that is made from one:
/// `NAME::sqlite`, and `NAME::postgres`, which runs only with `--include-ignored`.
#[macro_export]
macro_rules! on_each_database {
    ($test:ident) => {
        mod $test {
            use $crate::testing::TestDatabase;

            #[tokio::test]
            async fn sqlite() {
                super::$test(TestDatabase::sqlite().into()).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn postgres() {
                super::$test(TestDatabase::postgres().await.into()).await;
            }
        }
    };
}

/// A new, empty database.
pub enum TestDatabase {
    Sqlite(TempDir),
    Postgres(Url),
}

impl TestDatabase {
    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().expect("a temporary directory"))
    }

    /// For a test that is marked `#[ignore = "needs PostgreSQL"]`.
    pub async fn postgres() -> Self {
        let url = std::env::var(POSTGRES).unwrap_or_else(|_| panic!("set {POSTGRES}, or run scripts/test"));
        let mut url: Url = url.parse().expect("a PostgreSQL URL");
        let name = format!("doorward_test_{}", Uuid::new_v4().simple());
        let server = connect_postgres(&url).await.expect("a running PostgreSQL");
        let mut server =
            server.without_deadlines().get_postgres_connection_pool().acquire().await.expect("a connection");
        // Under another name, so that no deadline applies while many tests do this at once.
        server.execute("SET application_name = 'doorward tests'").await.expect("a name");
        server.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await.expect("a new database");
        url.set_path(&name);
        Self::Postgres(url)
    }

    /// A pool of its own, as another replica would have.
    pub async fn connect(&self) -> Result<db::Database, DbErr> {
        match self {
            Self::Sqlite(dir) => db::connect_sqlite(&dir.path().join("doorward.db"), 4).await,
            Self::Postgres(url) => connect_postgres(url).await,
        }
    }
}

async fn connect_postgres(url: &Url) -> Result<db::Database, DbErr> {
    db::connect_postgres(&url.as_str().parse().expect("a PostgreSQL URL"), 5).await
}
