//! Appends that overtake each other on PostgreSQL, beside processes of this release and of 0.1.0.

use std::time::{Duration, Instant};

use doorward_audit::{Audit, EventPattern, Subscription};
use doorward_proto::audit::v1::{Outcome, Record};
use doorward_support::{Clock, db::Database, testing::TestDatabase};
use sea_orm::{ConnectionTrait, DatabaseTransaction, TransactionTrait};
use tokio::time::{sleep, timeout};

use crate::{Trail, reports::call};

const OLD_FOLLOWER: &str =
    r#"SELECT "audit_records"."position" FROM "audit_records" ORDER BY "audit_records"."position" DESC"#;

fn a_call() -> Record {
    call("a", "get", Outcome::Ok, 1)
}

/// With its background work running.
async fn replica(database: &TestDatabase) -> (Trail, Database) {
    let db = database.connect().await.unwrap();
    doorward_migrations::migrate(&db).await.unwrap();
    let audit = Audit::new(db.clone(), Clock::default());
    let trail = Trail::of(&audit);
    tokio::spawn(async move { audit.run().await });
    while db
        .execute_unprepared("SELECT FROM audit_tallied WHERE guarded_until > now()")
        .await
        .unwrap()
        .rows_affected()
        == 0
    {
        sleep(Duration::from_millis(10)).await;
    }
    sleep(Duration::from_millis(100)).await;
    (trail, db)
}

/// As 0.1.0 appends: in turn. It has drawn its position, and has not committed.
async fn stalled_append(db: &Database) -> DatabaseTransaction {
    let transaction = db.without_deadlines().begin().await.unwrap();
    let insert = "INSERT INTO audit_records (id, time, duration_micros, upstream_status, event, workspace_id, resource,
          subject, email, client_id, credential_id, tool, outcome, trace_id, detail)
        VALUES (gen_random_uuid(), extract(epoch FROM now()) * 1e6, 0, 0, 'tool.call', '', '', '', '', '', '', 'stalled', 'ok', '', '')";
    transaction.execute_unprepared(insert).await.unwrap();
    transaction
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_append_overtakes_a_stalled_one_and_no_reader_passes_the_gap() {
    let (mut trail, db) = replica(&TestDatabase::postgres().await).await;
    let start = trail.changes(None).await.1;
    let stalled = stalled_append(&db).await;
    trail.append([a_call()]).await;

    assert_eq!(trail.changes(Some(start)).await, (Vec::new(), start));
    let as_the_release_counts =
        "UPDATE audit_tallied SET position = (SELECT max(position) FROM audit_records)";
    assert_eq!(db.execute_unprepared(as_the_release_counts).await.unwrap().rows_affected(), 0);
    assert_eq!(trail.counts("").await.0, 0);

    stalled.commit().await.unwrap();
    let tools = Vec::from_iter(trail.changes(Some(start)).await.0.into_iter().map(|record| record.tool));
    assert_eq!((tools, trail.counts("").await.0), (vec!["stalled".to_owned(), "get".to_owned()], 2));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn appends_take_turns_while_the_release_follows_the_trail() {
    let database = TestDatabase::postgres().await;
    let (mut trail, db) = replica(&database).await;
    let follower = database.connect().await.unwrap();
    tokio::spawn(async move {
        while follower.execute_unprepared(OLD_FOLLOWER).await.is_ok() {
            sleep(Duration::from_millis(250)).await;
        }
    });
    let _stalled = stalled_append(&db).await;
    let waiting =
        "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
    let started = Instant::now();
    while db.execute_unprepared(waiting).await.unwrap().rows_affected() == 0 {
        assert!(started.elapsed() < Duration::from_secs(60), "appends never took turns");
        _ = timeout(Duration::from_millis(500), trail.append([a_call()])).await;
        sleep(Duration::from_millis(100)).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn neither_a_webhook_nor_a_command_makes_an_append_take_turns() {
    let database = TestDatabase::postgres().await;
    let (_server, db) = replica(&database).await;
    let webhook = Subscription { name: "all".to_owned(), events: vec![EventPattern::all()] };
    let command = Audit::new(database.connect().await.unwrap(), Clock::default());
    let command = command.with_subscriptions(vec![webhook]);
    command.prepare().await.unwrap();
    for _ in 0..10 {
        command.webhooks().await.unwrap();
        sleep(Duration::from_millis(250)).await;
    }

    let _stalled = stalled_append(&db).await;
    command.prepare().await.unwrap();
    Trail::of(&command).append([a_call()]).await;
}

mod slow {
    use futures_util::future::join_all;

    use super::*;

    const SLOW_COMMITS: &str = "
        CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.005); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER pause AFTER INSERT ON audit_records INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION pause()";

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL, and an idle machine"]
    async fn with_slow_commits_four_replicas_make_three_times_the_commits_of_one() {
        let database = TestDatabase::postgres().await;
        let mut replicas = join_all((0..4).map(|_| replica(&database))).await;
        replicas[0].1.execute_unprepared(SLOW_COMMITS).await.unwrap();
        let commits = async |(trail, _): &mut (Trail, Database)| {
            let (started, mut count) = (Instant::now(), 0_u64);
            while started.elapsed() < Duration::from_secs(3) {
                trail.append([a_call()]).await;
                count += 1;
            }
            count
        };
        let one = commits(&mut replicas[0]).await;
        let four: u64 = join_all(replicas.iter_mut().map(commits)).await.iter().sum();
        println!("in three seconds, one replica made {one} commits and four made {four}");
        assert!(four >= 3 * one);
        assert_eq!(replicas[0].0.counts("").await.0, one + four);
    }
}
