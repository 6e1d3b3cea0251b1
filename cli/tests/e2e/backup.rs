//! Backing up and restoring SQLite.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
};

use nix::sys::signal::Signal;
use sea_orm::ConnectionTrait;
use serde_json::json;

use crate::harness::{Client, Site, Stack};

const DATABASE: &str = ".doorward/doorward.db";

/// A running server with one call in its backup, and since then another call and a revocation.
async fn backed_up() -> Stack {
    let stack = Stack::start(Site::new(), "").await;
    stack.get("before").await;
    stack.site.ok(&["backup", "backup.db"]).await;
    stack.get("after").await;
    stack.site.ok(&["token", "revoke", &stack.client.token]).await;
    stack
}

async fn assert_restored(Stack { site, client, .. }: &Stack) {
    assert_eq!(site.calls().await.len(), 1);
    let server = site.serve().await;
    let result = Client::new(&server.url, &client.token).call("get_thing", json!({ "id": "a" })).await;
    assert_eq!(result["structuredContent"], json!({ "ok": true }));
}

#[tokio::test]
async fn a_stopped_server_leaves_one_file_which_a_copy_can_replace() {
    let mut stack = backed_up().await;
    assert!(stack.server.stop(Signal::SIGTERM).await.success());
    assert!(!stack.site.path(&format!("{DATABASE}-wal")).exists());
    assert_eq!(stack.site.path("backup.db").metadata().unwrap().permissions().mode() & 0o077, 0);
    fs::copy(stack.site.path("backup.db"), stack.site.path(DATABASE)).unwrap();
    assert_restored(&stack).await;
}

#[tokio::test]
async fn a_restore_waits_for_the_server_to_stop_and_says_what_it_undoes() {
    let mut stack = backed_up().await;
    assert!(stack.site.fails(1, &["restore", "backup.db"]).await.contains("stop Doorward"));
    assert_eq!(stack.site.calls().await.len(), 2);

    stack.server.stop(Signal::SIGKILL).await;
    assert!(stack.site.path(&format!("{DATABASE}-wal")).exists());
    let said = stack.site.ok(&["restore", "backup.db"]).await;
    assert!(
        said.contains("1 tool.call") && said.contains("token.revoked  editor@example.com  tok_"),
        "{said}"
    );
    assert_restored(&stack).await;
}

#[tokio::test]
async fn a_damaged_database_can_be_replaced_and_a_damaged_backup_replaces_nothing() {
    let mut stack = backed_up().await;
    stack.server.stop(Signal::SIGKILL).await;
    let (site, good) = (&stack.site, fs::read(stack.site.path("backup.db")).unwrap());
    let mut scribbled = good.clone();
    scribbled[good.len() / 2..].fill(7);
    for bad in [&good[..good.len() / 2], &scribbled, b"text", b""] {
        site.write("bad.db", bad);
        assert!(site.fails(1, &["restore", "bad.db"]).await.contains("nothing was restored"));
    }
    assert!(site.fails(1, &["backup", "bad.db"]).await.contains("exists already"));
    assert_eq!(site.calls().await.len(), 2);

    site.write(DATABASE, [7; 8192]);
    assert!(
        site.fails(1, &["backup", "other.db"]).await.contains("cannot copy")
            && !site.path("other.db").exists()
    );
    assert!(site.ok(&["restore", "backup.db"]).await.contains("repeat any revocations"));
    assert_restored(&stack).await;
}

#[tokio::test]
async fn a_restore_lists_ended_sessions_and_leaves_the_file_with_its_owner() {
    let site = Site::new();
    site.person("editor", "mcp:read").await;
    site.ok(&["backup", "backup.db"]).await;
    site.token("editor@example.com", "mcp:read").await;
    // As the account page would record it.
    let (db, end) = (site.database().await, "UPDATE audit_records SET event = 'user.sessions_ended'");
    db.execute_unprepared(end).await.unwrap();
    db.close().await;
    // Only root can give a file away. For anyone else it stays their own.
    _ = chown(site.path(DATABASE), Some(65_532), Some(65_532));
    let owner = || site.path(DATABASE).metadata().unwrap().uid();
    let before = owner();
    let said = site.ok(&["restore", "backup.db"]).await;
    assert!(said.contains("user.sessions_ended  editor@example.com"), "{said}");
    assert_eq!(owner(), before);
}
