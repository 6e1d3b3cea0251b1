use std::time::Duration;

use doorward_support::{
    Clock,
    housekeeping::{Job, Settings},
    testing::TestDatabase,
};
use futures_util::future::join_all;
use sea_orm::{ConnectionTrait, DbErr, Statement};

use crate::{connect, limits};

on_each_database!(one_of_the_racing_replicas_does_a_job_until_it_is_next_due);
async fn one_of_the_racing_replicas_does_a_job_until_it_is_next_due(database: TestDatabase) {
    let clock = Clock::default();
    let replicas = [connect(&database).await, connect(&database).await];
    let job = Job::new("job", Duration::from_hours(1), async |_| Ok(1));
    let race = async || {
        let runs = join_all((0..8).map(|n| job.run_if_due(&replicas[n % 2], &clock, 10))).await;
        runs.into_iter().map(Result::unwrap).sum::<u64>()
    };
    assert_eq!((race().await, race().await), (1, 0));
    clock.advance(Duration::from_hours(1));
    assert_eq!(race().await, 1);
    // The last run was dated by a clock that was ahead.
    clock.rewind(Duration::from_hours(1));
    assert_eq!((race().await, race().await), (1, 0));
}

on_each_database!(an_unfinished_job_is_taken_over_once_its_lease_lapses);
async fn an_unfinished_job_is_taken_over_once_its_lease_lapses(database: TestDatabase) {
    let clock = Clock::default();
    let (db, every) = (connect(&database).await, Duration::from_hours(1));
    let failing = Job::new("job", every, async |_| Err(DbErr::Custom("down".into())));
    failing.run_if_due(&db, &clock, 10).await.unwrap_err();
    let job = Job::new("job", every, async |_| Ok(1));
    assert_eq!(job.run_if_due(&db, &clock, 10).await.unwrap(), 0);
    clock.advance(Duration::from_mins(1));
    assert_eq!(job.run_if_due(&db, &clock, 10).await.unwrap(), 1);
}

on_each_database!(full_buckets_go_in_batches_and_the_others_stay);
async fn full_buckets_go_in_batches_and_the_others_stay(database: TestDatabase) {
    let clock = Clock::default();
    let db = connect(&database).await;
    let full: String = (0..7).map(|n| format!("('{n}', 1), ")).collect();
    let insert =
        format!("INSERT INTO limit_buckets (name, full_at) VALUES {full}('in debt', {})", i64::MAX / 2);
    db.execute_unprepared(&insert).await.unwrap();
    let jobs = limits(db.clone(), &clock).housekeeping(&Settings::default());
    assert_eq!(jobs[0].run_if_due(&db, &clock, 3).await.unwrap(), 7);
    let left = Statement::from_string(db.get_database_backend(), "SELECT name FROM limit_buckets");
    let [row] = &db.query_all_raw(left).await.unwrap()[..] else { panic!("expected one row") };
    assert_eq!(row.try_get_by_index::<String>(0).unwrap(), "in debt");
}
