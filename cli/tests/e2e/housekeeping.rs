//! What a running server removes by itself.

use doorward_support::db::Database;
use sea_orm::{ConnectionTrait, Statement};
use serde_json::json;

use crate::harness::{Site, Stack, eventually};

const OFTEN: &str = "[housekeeping]\nbatch_size = 2\nkeep_revocations = 1\n\
                     expired_every = '200ms'\naudit_every = '200ms'\nsessions_every = '200ms'";
const HOUR: i64 = 3_600_000_000;

async fn until_rows(db: &Database, rows: &str, expected: i64) {
    let count = Statement::from_string(db.get_database_backend(), format!("SELECT COUNT(*) FROM {rows}"));
    eventually(&format!("{rows} has {expected} rows"), async || {
        let row = db.query_one_raw(count.clone()).await.unwrap().unwrap();
        (row.try_get_by_index::<i64>(0).unwrap() == expected).then_some(())
    })
    .await;
}

on_each_database!(old_rows_go_and_recent_ones_stay);
async fn old_rows_go_and_recent_ones_stay(site: Site) {
    let stack = Stack::start(site, OFTEN).await;
    let db = stack.site.database().await;
    let run = async |sql: String| db.execute_unprepared(&sql).await.unwrap();
    let now = doorward_support::Clock::default().now();

    for _ in 0..5 {
        stack.get("a").await;
    }
    stack.put("a").await;
    run(format!("UPDATE audit_records SET time = time - {} WHERE tool = 'put_thing'", 719 * HOUR)).await;
    run(format!("UPDATE audit_records SET time = time - {} WHERE tool = 'get_thing'", 721 * HOUR)).await;
    until_rows(&db, "audit_records WHERE tool = 'get_thing'", 0).await;
    until_rows(&db, "audit_records WHERE tool = 'put_thing'", 1).await;

    stack.site.token("editor@example.com", "mcp:read").await;
    run(format!("UPDATE personal_tokens SET expires_at = {}", now - 23 * HOUR)).await;
    run(format!("UPDATE personal_tokens SET expires_at = {} WHERE scopes = 'mcp:read'", now - 25 * HOUR))
        .await;
    until_rows(&db, "personal_tokens", 1).await;

    run("UPDATE revocation_counter SET revision = 1003".into()).await;
    run("INSERT INTO revocations VALUES (1001, 'a'), (1002, 'b'), (1003, 'c')".into()).await;
    until_rows(&db, "revocations WHERE revision < 1003", 0).await;
    until_rows(&db, "revocations", 1).await;
}

on_each_database!(an_expired_result_goes_with_its_pages);
async fn an_expired_result_goes_with_its_pages(site: Site) {
    let stack = Stack::start(site, "[surface]\nmax_result_bytes = 1000").await;
    let db = stack.site.database().await;
    stack.api.reply("a", "x".repeat(1400));
    stack.get("a").await;
    stack.put("a").await;
    let with_pages = "(SELECT DISTINCT result_id FROM stored_pages) AS results";
    until_rows(&db, with_pages, 2).await;
    until_rows(&db, "leases WHERE job = 'stored results' AND finished_at > 0", 1).await;
    db.execute_unprepared("UPDATE stored_results SET expires_at = 1 WHERE tool = 'get_thing'").await.unwrap();
    db.execute_unprepared("UPDATE leases SET finished_at = 0").await.unwrap();
    let _replica = stack.site.serve().await;
    until_rows(&db, with_pages, 1).await;
    until_rows(&db, "stored_results WHERE tool = 'put_thing'", 1).await;
}

on_each_database!(an_idle_session_ends_even_where_it_is_cached);
async fn an_idle_session_ends_even_where_it_is_cached(site: Site) {
    let stack = Stack::start(site, OFTEN).await;
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let post = |method| {
        let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}});
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        http.post(&stack.server.url).bearer_auth(&stack.client.token).json(&message)
    };
    let open = async || {
        let reply = post("initialize").send().await.unwrap();
        reply.headers()["mcp-session-id"].to_str().unwrap().to_owned()
    };
    let ping = async |id: &str| post("ping").header("mcp-session-id", id).send().await.unwrap().status();
    let (idle, busy) = (open().await, open().await);
    assert_eq!(ping(&idle).await, 200);

    let db = stack.site.database().await;
    // Each time, because the pings are recorded as use.
    let age = format!("UPDATE sessions SET last_used_at = 0 WHERE id = '{idle}'");
    eventually("the session has ended", async || {
        db.execute_unprepared(&age).await.unwrap();
        (ping(&idle).await == 404).then_some(())
    })
    .await;
    assert_eq!(ping(&busy).await, 200);
}

#[tokio::test]
async fn keeping_for_no_time_is_refused() {
    let site = Site::new();
    site.write("doorward.toml", "[housekeeping]\nkeep_audit = '0s'");
    assert!(site.fails(1, &["migrate"]).await.contains(r#"from "1ms" to "100years""#));
}
