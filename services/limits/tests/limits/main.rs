//! The limits service and housekeeping, on both databases.
#![cfg(test)]

#[macro_use(on_each_database)]
extern crate doorward_support;

mod buckets;
mod housekeeping;

use doorward_channel::Channel;
use doorward_limits::Limits;
use doorward_proto::limits::v1::limit_service_client::LimitServiceClient;
use doorward_support::{Clock, db::Database, testing::TestDatabase};
use tonic::service::Routes;

async fn connect(database: &TestDatabase) -> Database {
    let db = database.connect().await.unwrap();
    doorward_migrations::migrate(&db).await.unwrap();
    db
}

fn limits(db: Database, clock: &Clock) -> Limits {
    Limits::new(db, Channel::local(Routes::default()), clock.clone())
}

async fn replica(database: &TestDatabase) -> LimitServiceClient<Channel> {
    replica_with(database, &Clock::default()).await
}

async fn replica_with(database: &TestDatabase, clock: &Clock) -> LimitServiceClient<Channel> {
    let routes = Routes::new(limits(connect(database).await, clock).service());
    Channel::local(routes).with_deadline(std::time::Duration::from_secs(60)).limits()
}
