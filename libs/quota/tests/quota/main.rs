//! Rates as they are written, and the memory budget on a paused clock.
#![cfg(test)]

use std::time::Duration;

use doorward_quota::{MemoryBudget, MemoryError, PartialRate, Rate};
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
    let mut reservation = budget.open("a");
    reservation.resize(41);
    let slice = reservation.attach("some data".into()).slice(5..);
    assert!(budget.is_overdrawn("a") && !budget.is_overdrawn("b"));
    drop(slice);
    assert_eq!(budget.reserved(), 0);
}
