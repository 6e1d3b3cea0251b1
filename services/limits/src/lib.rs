//! Rate-limit buckets that all of Doorward's replicas share.

mod bucket;
mod reconcile;
mod take;

use doorward_proto::limits::v1::{
    ReconcileRequest, ReconcileResponse, TakeRequest, TakeResponse,
    limit_service_server::{LimitService, LimitServiceServer},
};
use doorward_support::housekeeping::{self, Job};
use sea_orm::{ColumnTrait, DatabaseConnection};
use tonic::{Request, Response, Status};

#[derive(Clone)]
pub struct Limits {
    db: DatabaseConnection,
}

impl Limits {
    pub fn new(db: DatabaseConnection) -> Self {
        Self { db }
    }

    pub fn service(&self) -> LimitServiceServer<Self> {
        LimitServiceServer::new(self.clone())
    }

    /// A full bucket is the same as none, so its row can go.
    pub fn housekeeping(&self, settings: &housekeeping::Settings) -> Vec<Job> {
        let full = |now| bucket::Column::FullAt.lt(now - reconcile::REPORTED_WITHIN_MICROS);
        vec![Job::delete::<bucket::Entity>("limit_buckets", settings.buckets_every, &self.db, full)]
    }
}

#[tonic::async_trait]
impl LimitService for Limits {
    async fn reconcile(
        &self,
        request: Request<ReconcileRequest>,
    ) -> Result<Response<ReconcileResponse>, Status> {
        reconcile::charge(&self.db, request.into_inner()).await.map(Response::new)
    }

    async fn take(&self, request: Request<TakeRequest>) -> Result<Response<TakeResponse>, Status> {
        take::take(&self.db, request.into_inner()).await.map(Response::new)
    }
}
