//! Rate-limit buckets that all of Doorward's replicas share.

mod bucket;
mod reconcile;
mod refusals;
mod take;

use doorward_channel::Channel;
use doorward_proto::limits::v1::{
    ReconcileRequest, ReconcileResponse, ReleaseRequest, ReleaseResponse, TakeRequest, TakeResponse,
    limit_service_server::{LimitService, LimitServiceServer},
};
use doorward_support::{
    Clock,
    db::Database,
    housekeeping::{self, Job},
};
use sea_orm::ColumnTrait;
use tonic::{Request, Response, Status};

use crate::take::Take;

const MAX_BATCH: usize = 1_000;

#[derive(Clone)]
pub struct Limits {
    db: Database,
    audit: Channel,
    clock: Clock,
}

impl Limits {
    pub fn new(db: Database, audit: Channel, clock: Clock) -> Self {
        Self { db, audit, clock }
    }

    pub fn service(&self) -> LimitServiceServer<Self> {
        LimitServiceServer::new(self.clone())
    }

    pub fn housekeeping(&self, settings: &housekeeping::Settings) -> Vec<Job> {
        // A full bucket is the same as none.
        let full = |now| bucket::Column::FullAt.lt(now - reconcile::REPORTED_WITHIN_MICROS);
        let old = |now| refusals::Column::Time.lt(now - refusals::KEEP_MICROS);
        vec![
            Job::delete::<bucket::Entity>("limit_buckets", settings.buckets_every, &self.db, full),
            Job::delete::<refusals::Entity>("limit_refusals", settings.buckets_every, &self.db, old),
        ]
    }
}

#[tonic::async_trait]
impl LimitService for Limits {
    async fn reconcile(
        &self,
        request: Request<ReconcileRequest>,
    ) -> Result<Response<ReconcileResponse>, Status> {
        let ReconcileRequest { spent_micros, rates, refusals, reporter } = request.into_inner();
        if spent_micros.len().max(refusals.len()) > MAX_BATCH {
            return Err(Status::invalid_argument(format!(
                "at most {MAX_BATCH} buckets can be reported at once"
            )));
        }
        refusals::record(self, reporter, refusals).await?;
        let backlog_micros = reconcile::charge(self, spent_micros, &rates).await?;
        Ok(Response::new(ReconcileResponse { backlog_micros }))
    }

    async fn take(&self, request: Request<TakeRequest>) -> Result<Response<TakeResponse>, Status> {
        Take::try_from(request.into_inner())?.apply(self).await.map(Response::new)
    }

    async fn release(&self, request: Request<ReleaseRequest>) -> Result<Response<ReleaseResponse>, Status> {
        Take::try_from(request.into_inner().taken.unwrap_or_default())?.undo(self).await?;
        Ok(Response::new(ReleaseResponse {}))
    }
}
