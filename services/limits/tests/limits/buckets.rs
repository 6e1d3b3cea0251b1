use doorward_proto::limits::v1::{ReconcileRequest, TakeRequest};
use doorward_support::testing::TestDatabase;
use futures_util::future::join_all;
use tonic::Code;

use crate::replica;

const HOUR: u64 = 3_600_000_000;

fn spent(buckets: impl IntoIterator<Item = (String, u64)>) -> ReconcileRequest {
    ReconcileRequest { spent_micros: buckets.into_iter().collect() }
}

/// One of ten a day.
fn one(bucket: &str, key: &str) -> TakeRequest {
    TakeRequest {
        bucket: bucket.into(),
        key: key.into(),
        count: 1,
        rate: 10,
        period_seconds: 86_400,
        burst: 10,
    }
}

#[tokio::test]
async fn racing_replicas_lose_no_charge() {
    for database in TestDatabase::each().await {
        let replicas = [replica(&database).await, replica(&database).await];
        let charge = |n: usize, cost| {
            let (mut replica, request) =
                (replicas[n % 2].clone(), spent((0..100).map(|n| (n.to_string(), cost))));
            async move { replica.reconcile(request).await.unwrap().into_inner().backlog_micros }
        };
        join_all((0..8).map(|n| charge(n, HOUR))).await;
        let backlogs = charge(0, 0).await;
        assert_eq!(backlogs.len(), 100);
        assert!(backlogs.values().all(|backlog| backlog.div_ceil(HOUR) == 8), "{backlogs:?}");
    }
}

#[tokio::test]
async fn a_charge_is_dated_back_and_cannot_overflow() {
    for database in TestDatabase::each().await {
        let request = spent([("small".into(), 900_000), ("huge".into(), u64::MAX)]);
        let backlogs = replica(&database).await.reconcile(request).await.unwrap().into_inner().backlog_micros;
        assert_eq!(backlogs["small"], 0);
        assert!(backlogs["huge"] > 1_000 * HOUR);
    }
}

#[tokio::test]
async fn racing_replicas_take_exactly_what_a_bucket_holds() {
    for database in TestDatabase::each().await {
        let mut replicas = [replica(&database).await, replica(&database).await];
        let take = |n: usize| {
            let mut replica = replicas[n % 2].clone();
            async move { replica.take(one("a:b", "c")).await.unwrap().into_inner() }
        };
        let (taken, refused): (Vec<_>, Vec<_>) =
            join_all((0..24).map(take)).await.into_iter().partition(|reply| reply.taken);
        let mut remaining: Vec<_> = taken.iter().map(|reply| reply.remaining).collect();
        remaining.sort_unstable();
        assert_eq!(remaining, Vec::from_iter(0..10));
        // A refusal takes nothing, so each is told to wait for just one refill.
        assert!(
            refused.iter().all(|reply| (8_500..=8_640).contains(&reply.retry_after_seconds)),
            "{refused:?}"
        );

        let other =
            replicas[0].take(TakeRequest { count: 10, ..one("a", "b:c") }).await.unwrap().into_inner();
        assert!(other.taken && other.remaining == 0);
    }
}

#[tokio::test]
async fn senseless_requests_are_refused() {
    let database = TestDatabase::sqlite();
    let mut replica = replica(&database).await;
    for request in [
        TakeRequest { count: 0, ..one("a", "b") },
        TakeRequest { count: 11, ..one("a", "b") },
        TakeRequest { rate: 0, ..one("a", "b") },
        TakeRequest { period_seconds: 0, ..one("a", "b") },
        one("a", "\0"),
        one("a", &"b".repeat(600)),
    ] {
        assert_eq!(replica.take(request).await.unwrap_err().code(), Code::InvalidArgument);
    }
    let too_many = spent((0..1_001).map(|n| (n.to_string(), 1)));
    assert_eq!(replica.reconcile(too_many).await.unwrap_err().code(), Code::InvalidArgument);
}
