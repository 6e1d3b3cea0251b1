//! The limits service and housekeeping, on both databases.
#![cfg(test)]

mod buckets;
mod housekeeping;

use doorward_channel::Channel;
use doorward_limits::Limits;
use doorward_proto::limits::v1::limit_service_client::LimitServiceClient;
use doorward_support::testing::TestDatabase;
use sea_orm::DatabaseConnection;
use tonic::service::Routes;

async fn connect(database: &TestDatabase) -> DatabaseConnection {
    let db = database.connect().await.unwrap();
    doorward_migrations::migrate(&db).await.unwrap();
    db
}

async fn replica(database: &TestDatabase) -> LimitServiceClient<Channel> {
    let routes = Routes::new(Limits::new(connect(database).await).service());
    Channel::local(routes).with_deadline(std::time::Duration::from_secs(60)).limits()
}
