//! Doorward's audit trail: the durable record of tool calls and security events.

mod append;
mod query;
mod record;
mod visibility;

use doorward_proto::{
    Channel, MAX_MESSAGE_BYTES,
    audit::v1::{
        AppendRequest, AppendResponse, QueryRequest, QueryResponse,
        audit_service_server::{AuditService, AuditServiceServer},
    },
};
use doorward_support::{
    housekeeping::{self, Job},
    time,
};
use sea_orm::{ColumnTrait, DatabaseConnection};
use tonic::{Request, Response, Status, service::Routes};

#[derive(Clone)]
pub struct Audit {
    db: DatabaseConnection,
    tokens: Option<Channel>,
}

impl Audit {
    pub fn new(db: DatabaseConnection) -> Self {
        Self { db, tokens: None }
    }

    /// Gives it the service that knows what a person may read. Without one, only the console can query.
    pub fn with_tokens(self, tokens: Channel) -> Self {
        Self { tokens: Some(tokens), ..self }
    }

    pub fn routes(&self) -> Routes {
        Routes::new(AuditServiceServer::new(self.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
    }

    pub fn housekeeping(&self, settings: &housekeeping::Settings) -> Vec<Job> {
        let kept = time::micros(settings.keep_audit);
        let old = move |now| record::Column::Time.lt(now - kept);
        vec![Job::delete::<record::Entity>("audit_records", settings.audit_every, &self.db, old)]
    }
}

#[tonic::async_trait]
impl AuditService for Audit {
    async fn append(&self, request: Request<AppendRequest>) -> Result<Response<AppendResponse>, Status> {
        append::commit(&self.db, request.into_inner().records).await?;
        Ok(Response::new(AppendResponse {}))
    }

    async fn query(&self, request: Request<QueryRequest>) -> Result<Response<QueryResponse>, Status> {
        let visible = visibility::of(self.tokens.as_ref(), &request).await?;
        query::page(&self.db, visible, request.into_inner()).await.map(Response::new)
    }
}
