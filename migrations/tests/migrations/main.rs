//! Migrating, on each kind of database.
#![cfg(test)]

use doorward_migrations::migrate;
use doorward_support::{
    db::{Database, begin_write},
    on_each_database,
    testing::TestDatabase,
};
use futures_util::future::join_all;
use sea_orm_migration::{
    prelude::*,
    sea_orm::{DbBackend, EntityTrait},
    seaql_migrations,
};

async fn applied(db: &Database) -> Vec<seaql_migrations::Model> {
    seaql_migrations::Entity::find().all(db).await.expect("a history")
}

async fn start_together(database: &TestDatabase) {
    let start = || async { migrate(&database.connect().await?).await };
    for outcome in join_all((0..8).map(|_| start())).await {
        outcome.expect("every process starts");
    }
}

on_each_database!(many_processes_can_start_at_once_on_a_new_database);
async fn many_processes_can_start_at_once_on_a_new_database(database: TestDatabase) {
    start_together(&database).await;
    let db = database.connect().await.unwrap();
    assert!(applied(&db).await.iter().any(|row| row.version == "m0001_directory"));
}

#[tokio::test]
async fn racing_to_create_the_sqlite_file_fails_nobody() {
    for _ in 0..15 {
        start_together(&TestDatabase::sqlite()).await;
    }
}

on_each_database!(a_current_schema_needs_no_lock);
async fn a_current_schema_needs_no_lock(database: TestDatabase) {
    let db = database.connect().await.unwrap();
    migrate(&db).await.unwrap();

    let writer = begin_write(&db).await.unwrap();
    if db.get_database_backend() == DbBackend::Postgres {
        let lock = format!("SELECT pg_advisory_xact_lock({})", i64::from_be_bytes(*b"doorward"));
        writer.execute_unprepared(&lock).await.unwrap();
    }
    let other = database.connect().await.unwrap();
    tokio::time::timeout(std::time::Duration::from_secs(30), migrate(&other)).await.unwrap().unwrap();
}

on_each_database!(a_newer_releases_migrations_are_left_alone);
async fn a_newer_releases_migrations_are_left_alone(database: TestDatabase) {
    let db = database.connect().await.unwrap();
    migrate(&db).await.unwrap();
    db.execute_unprepared("INSERT INTO seaql_migrations VALUES ('m9999_future', 0)").await.unwrap();
    let before = applied(&db).await;

    migrate(&db).await.unwrap();
    assert_eq!(applied(&db).await, before);
}

on_each_database!(a_failed_migration_leaves_nothing_behind);
async fn a_failed_migration_leaves_nothing_behind(database: TestDatabase) {
    let db = database.connect().await.unwrap();
    db.execute_unprepared("CREATE TABLE sessions (theirs text)").await.unwrap();

    assert!(migrate(&db).await.unwrap_err().to_string().contains("sessions"));
    assert!(!SchemaManager::new(&db.without_deadlines()).has_table("people").await.unwrap());

    db.execute_unprepared("DROP TABLE sessions").await.unwrap();
    migrate(&db).await.unwrap();
}
