//! Rates as they are written, and the memory budget on a paused clock.
#![cfg(test)]

use std::time::Duration;

use doorward_quota::{MemoryBudget, MemoryError, PartialRate, Rate, attach, cgroup_limit};
use futures_util::{FutureExt, future::join_all};

const WAIT: Duration = Duration::from_secs(1);

#[test]
fn a_rate_has_one_period_and_a_partial_one_may_have_none() {
    let rate = |text| toml::from_str::<Rate>(text).map_err(|error| error.message().to_owned());
    assert_eq!(rate("per_day = 10"), Ok(Rate { count: 10, period_seconds: 86_400, burst: 10 }));
    assert_eq!(rate("per_hour = 10\nburst = 2"), Ok(Rate::per_hour(10, 2)));
    assert!(rate("burst = 2").unwrap_err().starts_with("give one of"));
    assert!(rate("per_hour = 1\nper_day = 1").unwrap_err().starts_with("give only one of"));

    let partial = |text| toml::from_str::<PartialRate>(text).unwrap().or(Rate::per_minute(120, 60));
    assert_eq!(partial("burst = 2"), Rate::per_minute(120, 2));
    assert_eq!(partial("per_hour = 3"), Rate::per_hour(3, 60));
    assert_eq!(Rate::per_minute(120, 60).capacity(), Duration::from_secs(30));
}

#[tokio::test(start_paused = true)]
async fn an_owner_gets_a_share_and_all_of_them_the_total() {
    let budget = MemoryBudget::new(100, 40);
    let first = budget.reserve("a", 30, WAIT).await.unwrap();
    assert_eq!(budget.reserve("a", 11, WAIT).await.unwrap_err(), MemoryError);
    let _second = budget.reserve("b", 40, WAIT).await.unwrap();
    assert_eq!(budget.reserve("c", 31, WAIT).await.unwrap_err(), MemoryError);

    let (third, ()) = tokio::join!(budget.reserve("c", 31, WAIT), async { drop(first) });
    assert_eq!((third.as_ref().unwrap().bytes(), budget.reserved()), (31, 71));
}

#[tokio::test(start_paused = true)]
async fn reservations_that_all_need_more_go_over_one_at_a_time() {
    let budget = MemoryBudget::new(100, 40);
    let job = async |_| {
        let mut reservation = budget.reserve("a", 10, WAIT).await.unwrap();
        tokio::time::sleep(WAIT).await;
        reservation.grow(50).await;
        tokio::time::sleep(WAIT).await;
        budget.reserved()
    };
    let mut peaks = join_all((0..4).map(job)).await;
    peaks.sort_unstable();
    assert_eq!((peaks, budget.reserved()), (vec![60, 70, 80, 90], 0));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_wait_changes_nothing() {
    let budget = MemoryBudget::new(100, 40);
    let mut first = budget.reserve("a", 20, WAIT).await.unwrap();
    let mut second = budget.reserve("a", 20, WAIT).await.unwrap();
    assert!(first.grow(1).now_or_never().is_none());
    assert!(second.grow(1).now_or_never().is_none());
    assert_eq!(budget.reserved(), 40);
}

#[test]
fn attached_data_holds_its_reservation_until_the_last_slice_is_gone() {
    let budget = MemoryBudget::new(100, 40);
    let slice = attach("some data".into(), budget.charge("a", 81)).slice(5..);
    assert!(budget.is_overdrawn("a") && !budget.is_overdrawn("b"));
    drop(slice);
    assert_eq!(budget.reserved(), 0);
}

#[tokio::test(start_paused = true)]
async fn replies_that_grow_in_steps_overdraw_by_one_reply_at_most() {
    let budget = MemoryBudget::new(1_000, 100);
    let reply = async |_| {
        let mut reservation = budget.open("a");
        for _ in 0..10 {
            reservation.grow(10).await;
            tokio::time::sleep(WAIT).await;
            assert!(budget.reserved() <= 200, "{}", budget.reserved());
        }
    };
    join_all((0..50).map(reply)).await;
}

#[tokio::test(start_paused = true)]
async fn only_an_owner_who_has_used_their_share_waits_for_room() {
    let budget = MemoryBudget::new(100, 40);
    let held = budget.charge("a", 200);
    assert_eq!(budget.wait_for_room("b", WAIT).await, Ok(()));
    assert_eq!(budget.wait_for_room("a", WAIT).await, Err(MemoryError));
    assert_eq!(tokio::join!(budget.wait_for_room("a", WAIT), async { drop(held) }).0, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_modest_reservation_is_granted_when_others_hold_everything() {
    let budget = MemoryBudget::new(10_000, 2_560);
    let _held = budget.charge("a", 10_000);
    let _modest = budget.reserve("b", 10, WAIT).await.unwrap();
    assert!(budget.reserve("b", 1, WAIT).await.is_err());
}

#[test]
fn the_limit_is_the_lowest_of_the_cgroup_and_its_ancestors() {
    let limit = |files: &[(&str, &str)]| {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        cgroup_limit(root.path())
    };
    let (v1, v2) = (("proc/self/cgroup", "4:memory:/pod/app\n0::/\n"), ("proc/self/cgroup", "0::/pod/app\n"));
    assert_eq!(
        limit(&[
            v2,
            ("sys/fs/cgroup/pod/app/memory.max", "max\n"),
            ("sys/fs/cgroup/pod/memory.max", "512\n")
        ]),
        Some(512)
    );
    // A container sees its own group at the root.
    assert_eq!(limit(&[v1, ("sys/fs/cgroup/memory/memory.limit_in_bytes", "256\n")]), Some(256));
    assert_eq!(
        limit(&[v1, ("sys/fs/cgroup/memory/pod/app/memory.limit_in_bytes", "9223372036854771712\n")]),
        None
    );
    assert_eq!(limit(&[]), None);
}
