//! The limits service's arithmetic, on the test's clock.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use doorward_proto::limits::v1::{limit_service_server::LimitService, *};
use tokio::time::{Instant, sleep};
use tonic::{Request, Response, Status};

use super::{Counter, Gate};

#[derive(Default)]
pub struct Limits {
    pub full_at: Mutex<HashMap<String, Instant>>,
    pub reports: Counter,
    pub gate: Gate,
}

#[tonic::async_trait]
impl LimitService for Limits {
    async fn reconcile(
        &self,
        request: Request<ReconcileRequest>,
    ) -> Result<Response<ReconcileResponse>, Status> {
        self.reports.add();
        self.gate.pass().await;
        sleep(Duration::from_millis(3)).await;
        let (mut buckets, now) = (self.full_at.lock().unwrap(), Instant::now());
        let dated = now - Duration::from_secs(1);
        let backlogs = request.into_inner().spent_micros.into_iter().map(|(name, cost)| {
            let full_at = buckets.entry(name.clone()).or_insert(dated);
            *full_at = dated.max(*full_at) + Duration::from_micros(cost);
            (name, (*full_at - now).as_micros().try_into().unwrap())
        });
        Ok(Response::new(ReconcileResponse { backlog_micros: backlogs.collect() }))
    }

    async fn release(&self, _: Request<ReleaseRequest>) -> Result<Response<ReleaseResponse>, Status> {
        Err(Status::unimplemented("the edge only reconciles"))
    }

    async fn take(&self, _: Request<TakeRequest>) -> Result<Response<TakeResponse>, Status> {
        Err(Status::unimplemented("the edge only reconciles"))
    }
}
