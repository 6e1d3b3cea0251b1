use std::time::Duration;

use doorward_proto::limits::v1::{BucketRate, ReconcileRequest, ReleaseRequest, TakeRequest};
use doorward_support::{Clock, testing::TestDatabase};
use futures_util::future::join_all;
use tonic::Code;

use crate::{replica, replica_with};

const HOUR: u64 = 3_600_000_000;

fn spent(buckets: impl IntoIterator<Item = (String, u64)>) -> ReconcileRequest {
    ReconcileRequest { spent_micros: buckets.into_iter().collect(), ..Default::default() }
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

on_each_database!(racing_replicas_lose_no_charge);
async fn racing_replicas_lose_no_charge(database: TestDatabase) {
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

on_each_database!(a_charge_is_dated_back_and_cannot_overflow);
async fn a_charge_is_dated_back_and_cannot_overflow(database: TestDatabase) {
    let request = spent([("small".into(), 900_000), ("huge".into(), u64::MAX)]);
    let backlogs = replica(&database).await.reconcile(request).await.unwrap().into_inner().backlog_micros;
    assert_eq!(backlogs["small"], 0);
    assert!(backlogs["huge"] > 1_000 * HOUR);
}

on_each_database!(racing_replicas_take_exactly_what_a_bucket_holds);
async fn racing_replicas_take_exactly_what_a_bucket_holds(database: TestDatabase) {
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
    assert!(refused.iter().all(|reply| (8_500..=8_640).contains(&reply.retry_after_seconds)), "{refused:?}");

    let other = replicas[0].take(TakeRequest { count: 10, ..one("a", "b:c") }).await.unwrap().into_inner();
    assert!(other.taken && other.remaining == 0);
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

on_each_database!(what_is_released_can_be_taken_again_but_never_overfills);
async fn what_is_released_can_be_taken_again_but_never_overfills(database: TestDatabase) {
    let mut replica = replica(&database).await;
    let all = TakeRequest { count: 10, ..one("a", "b") };
    assert!(replica.take(all.clone()).await.unwrap().get_ref().taken);
    replica.release(ReleaseRequest { taken: Some(one("a", "b")) }).await.unwrap();
    for expected in [true, false] {
        assert_eq!(replica.take(one("a", "b")).await.unwrap().get_ref().taken, expected);
    }
    for _ in 0..3 {
        replica.release(ReleaseRequest { taken: Some(all.clone()) }).await.unwrap();
    }
    assert_eq!(replica.take(one("a", "b")).await.unwrap().get_ref().remaining, 9);
}

on_each_database!(a_clock_that_was_ahead_leaves_no_debt);
async fn a_clock_that_was_ahead_leaves_no_debt(database: TestDatabase) {
    let clock = Clock::default();
    let mut replica = replica_with(&database, &clock).await;
    let each_minute = TakeRequest { rate: 1, period_seconds: 60, burst: 1, ..one("a", "b") };
    clock.advance(Duration::from_hours(1));
    assert!(replica.take(each_minute.clone()).await.unwrap().get_ref().taken);
    replica.reconcile(spent([("edge".into(), HOUR / 60)])).await.unwrap();
    clock.rewind(Duration::from_hours(1));

    let backlog =
        replica.reconcile(spent([("edge".into(), 0)])).await.unwrap().get_ref().backlog_micros["edge"];
    assert!((1..=HOUR / 60).contains(&backlog), "{backlog}");
    assert!(!replica.take(each_minute.clone()).await.unwrap().get_ref().taken);
    clock.advance(Duration::from_mins(1));
    assert!(replica.take(each_minute).await.unwrap().get_ref().taken);
}

on_each_database!(under_a_new_rate_as_many_requests_stay_spent_up_to_the_burst);
async fn under_a_new_rate_as_many_requests_stay_spent_up_to_the_burst(database: TestDatabase) {
    let mut replica = replica(&database).await;
    replica.take(TakeRequest { count: 10, ..one("a", "b") }).await.unwrap();
    let raised =
        replica.take(TakeRequest { rate: 100, burst: 100, ..one("a", "b") }).await.unwrap().into_inner();
    assert_eq!((raised.taken, raised.remaining), (true, 89));
    let lowered =
        replica.take(TakeRequest { rate: 2, burst: 2, ..one("a", "b") }).await.unwrap().into_inner();
    assert!(!lowered.taken && (43_100..=43_200).contains(&lowered.retry_after_seconds), "{lowered:?}");

    // Of a bucket that was charged without its rate.
    replica.reconcile(spent([("edge".into(), 9 * HOUR)])).await.unwrap();
    let rates = [("edge".into(), BucketRate { interval_nanos: 1_000_000_000, capacity_micros: HOUR })].into();
    let reply = replica.reconcile(ReconcileRequest { rates, ..spent([("edge".into(), 0)]) }).await.unwrap();
    assert_eq!(reply.get_ref().backlog_micros["edge"].div_ceil(HOUR), 1);
}
