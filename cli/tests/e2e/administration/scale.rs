//! How the pages and the export fare as the trail grows. `DOORWARD_TEST_AUDIT_ROWS` sets the larger size.

use std::time::{Duration, Instant};

use doorward_support::time;
use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};

use super::signed_in;
use crate::harness::{Browser, Site, Stack};

const SMALL: u64 = 50_000;
const MONTH: i64 = 29 * 86_400_000_000;
const PAGES: [&str; 16] = [
    "?days=1",
    "?days=7",
    "?days=30",
    "?days=30&workspace=w3",
    "/audit",
    "/audit?workspace=w3",
    "/audit?user=p7@example.com",
    "/audit?tool=t5",
    "/audit?tool=t5&until=MIDDLE",
    "/audit?tool=never",
    "/audit?client=c2",
    "/audit?event=token.revoked",
    "/audit?outcome=error",
    "/audit?outcome=ok&event=tool.call",
    "/audit?user=p7@example.com&tool=t5&outcome=denied",
    "/audit?workspace=w3&client=c2",
];

/// Adds `count` rows over a month, by 200 people to 47 tools. Workspace `w3` never uses client `c2`.
async fn seed(db: &DatabaseConnection, count: u64) {
    let id = match db.get_database_backend() {
        DbBackend::Postgres => {
            format!("CAST(lpad(to_hex({count}) || lpad(to_hex(n), 12, '0'), 32, '0') AS uuid)")
        }
        _ => format!("unhex(printf('%020x%012x', {count}, n))"),
    };
    let (start, step) = (time::now() - MONTH, MONTH / count as i64);
    // In short transactions, because the server writes too.
    for first in (0..count).step_by(10_000) {
        let last = count.min(first + 10_000) - 1;
        let insert = format!(
            "WITH RECURSIVE numbers(n) AS (SELECT CAST({first} AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {last})
             INSERT INTO audit_records (id, time, event, workspace_id, resource, subject, email, client_id,
               credential_id, tool, outcome, duration_micros, upstream_status, trace_id, detail)
             SELECT {id}, {start} + n * {step}, CASE WHEN n % 997 = 0 THEN 'token.revoked' ELSE 'tool.call' END,
               'w' || (n % 10), '/mcp', 'usr_' || (n % 200), 'p' || (n % 200) || '@example.com', 'c' || (n % 5),
               'grant', 't' || (n % 47), CASE n % 31 WHEN 0 THEN 'error' WHEN 1 THEN 'denied' ELSE 'ok' END,
               1000 + n * 7919 % 200000, 200, '4bf92f3577b34da6a3ce929d0e0e4736', '' FROM numbers"
        );
        db.execute_unprepared(&insert).await.unwrap();
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    let uncounted =
        "SELECT 1 FROM audit_records WHERE position > (SELECT position FROM audit_tallied) LIMIT 1";
    while db
        .query_one_raw(Statement::from_string(db.get_database_backend(), uncounted))
        .await
        .unwrap()
        .is_some()
    {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// Each page's least time, which is the one that other work on the machine disturbs least.
async fn measure(browser: &mut Browser) -> Vec<Duration> {
    let mut least = vec![Duration::MAX; PAGES.len()];
    let middle = time::to_timestamp(time::now() - MONTH / 2).to_string();
    for _ in 0..20 {
        for (page, least) in PAGES.iter().zip(&mut least) {
            let (path, started) = (format!("/admin{page}").replace("MIDDLE", &middle), Instant::now());
            assert_eq!(browser.get(&path).await.status, 200);
            *least = started.elapsed().min(*least);
        }
    }
    least
}

/// The lines of a whole export, and the most memory, in KiB, that the server had meanwhile.
async fn export(stack: &Stack, browser: &Browser) -> (u64, u64) {
    let request = browser.http.get(format!("{}/admin/audit/export?format=csv", browser.base));
    let request = request.header("cookie", format!("doorward={}", browser.cookies["doorward"]));
    let mut response = request.timeout(Duration::from_hours(2)).send().await.unwrap();
    let (mut lines, mut most) = (0, 0);
    while let Some(chunk) = response.chunk().await.unwrap() {
        lines += chunk.iter().filter(|byte| **byte == b'\n').count() as u64;
        let status = std::fs::read_to_string(format!("/proc/{}/status", stack.server.id())).unwrap();
        let resident = status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap();
        most = most.max(resident.parse::<u64>().unwrap());
    }
    (lines, most)
}

#[tokio::test]
#[ignore = "it writes millions of rows"]
async fn a_long_trail_slows_no_page_threefold_and_exports_in_flat_memory() {
    let large: u64 =
        std::env::var("DOORWARD_TEST_AUDIT_ROWS").map_or(5_000_000, |rows| rows.parse().unwrap());
    let mut failures = Vec::new();
    for site in Site::on_each_database().await {
        let stack = Stack::start(site, "").await;
        let mut browser = signed_in(&stack, "operator", &["--operator"]).await;
        let db = stack.site.database().await;
        seed(&db, SMALL).await;
        let (before, (_, small_memory)) = (measure(&mut browser).await, export(&stack, &browser).await);
        seed(&db, large - SMALL).await;
        let (after, (lines, large_memory)) = (measure(&mut browser).await, export(&stack, &browser).await);
        db.execute_unprepared("DROP TABLE audit_records").await.unwrap();

        let backend = db.get_database_backend();
        println!(
            "{backend:?}: {SMALL} rows, then {large}; export in {small_memory} KiB, then {large_memory} KiB"
        );
        for ((page, before), after) in PAGES.iter().zip(before).zip(after) {
            println!("{before:>9.1?} {after:>9.1?}  /admin{page}");
            failures.extend((after > before * 3).then(|| format!("{backend:?} /admin{page}")));
        }
        assert!(lines > large);
        failures.extend((large_memory > small_memory + (64 << 10)).then(|| format!("{backend:?} export")));
    }
    assert!(failures.is_empty(), "{failures:?}");
}
