//! Doorward's audit trail: the durable record of tool calls and security events.

mod append;
mod changes;
mod concealment;
mod filter;
mod forwarding;
mod query;
mod record;
mod roll_up;
mod summary;
mod tally;
mod text_search;
mod unknown;
mod upgrade;
mod visibility;
mod webhooks;

use std::{convert::Infallible, sync::Arc};

use doorward_channel::{Channel, MAX_MESSAGE_BYTES};
use doorward_proto::audit::v1::{
    AppendRequest, AppendResponse, ListChangesRequest, ListChangesResponse, ListWebhooksRequest,
    ListWebhooksResponse, QueryRequest, QueryResponse, SummarizeRequest, SummarizeResponse,
    Webhook as WebhookStatus,
    audit_service_server::{AuditService, AuditServiceServer},
    report_service_server::{ReportService, ReportServiceServer},
};
use doorward_support::{
    Clock,
    db::Database,
    housekeeping::{self, Job},
    time,
};
use futures_util::future::{join_all, try_join_all};
use sea_orm::{ColumnTrait, ConnectionTrait, DbErr, ExprTrait};
use tonic::{Request, Response, Status, service::Routes};

pub use crate::{
    forwarding::{EventPattern, Forwarder, SendError, Sink, Subscription},
    webhooks::{Webhook, WebhookError, WebhookSettings},
};
use crate::{upgrade::UpgradeGuard, visibility::Reader};

#[derive(Clone)]
pub struct Audit {
    db: Database,
    writer: Database,
    clock: Clock,
    upgrade: UpgradeGuard,
    tokens: Option<Channel>,
    subscriptions: Arc<[Subscription]>,
}

impl Audit {
    pub fn new(db: Database, clock: Clock) -> Self {
        Self {
            writer: db.for_busy_writer(),
            db,
            clock,
            upgrade: UpgradeGuard::default(),
            tokens: None,
            subscriptions: Arc::default(),
        }
    }

    /// Gives it the service that knows what a person may read. Without one, only the console can query.
    pub fn with_tokens(self, tokens: Channel) -> Self {
        Self { tokens: Some(tokens), ..self }
    }

    /// Their lag is reported, and housekeeping keeps the records that they have not passed.
    pub fn with_subscriptions(self, subscriptions: Vec<Subscription>) -> Self {
        Self { subscriptions: subscriptions.into(), ..self }
    }

    /// Call it before anything is appended. It gives each new subscription its cursor, so that none misses a record,
    /// and learns whether appends must take turns.
    pub async fn prepare(&self) -> Result<(), DbErr> {
        self.upgrade.adopt_last_check(&self.db).await;
        try_join_all(self.subscriptions.iter().map(|it| it.start(&self.db))).await.map(drop)
    }

    pub async fn webhooks(&self) -> Result<Vec<WebhookStatus>, DbErr> {
        try_join_all(self.subscriptions.iter().map(|it| it.status(&self.db, self.clock.now()))).await
    }

    /// Sends records on as they are committed. Drop it at any time.
    pub async fn forward(&self, forwarders: &[Forwarder]) -> Infallible {
        join_all(forwarders.iter().map(|it| it.run(&self.db, &self.clock))).await;
        std::future::pending().await
    }

    /// For callers in this process.
    pub fn channel(&self) -> Channel {
        Channel::local(self.routes()).with_local_audit(self.clone())
    }

    pub fn routes(&self) -> Routes {
        Routes::new(AuditServiceServer::new(self.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
            .add_service(ReportServiceServer::new(self.clone()))
    }

    /// A server's background work: keeps the counts behind summaries up to date, and lets appends commit side by side.
    /// Drop it at any time.
    pub async fn run(&self) -> Infallible {
        tokio::select! {
            never = roll_up::regularly(&self.db) => never,
            never = self.upgrade.run(&self.db) => never,
        }
    }

    pub fn housekeeping(&self, settings: &housekeeping::Settings) -> Vec<Job> {
        let kept = time::micros(settings.keep_audit);
        let delivered = Subscription::passed_by_all(&self.subscriptions);
        let old =
            move |now| record::Column::Time.lt(now - kept).and(record::by_time()).and(delivered.clone());
        let old_days = move |now| tally::Column::Start.lt(now - kept - tally::DAY);
        let old_open = move |now| tally::open::Column::Time.lt(now - kept - tally::DAY);
        vec![
            Job::delete::<record::Entity>("audit_records", settings.audit_every, &self.db, old),
            Job::delete::<tally::Entity>("audit_tallies", settings.audit_every, &self.db, old_days),
            Job::delete::<tally::open::Entity>("audit_open_calls", settings.audit_every, &self.db, old_open),
        ]
    }
}

#[tonic::async_trait]
impl AuditService for Audit {
    async fn append(&self, request: Request<AppendRequest>) -> Result<Response<AppendResponse>, Status> {
        append::commit(&self.writer, &self.upgrade, request.into_inner().records).await?;
        Ok(Response::new(AppendResponse {}))
    }

    async fn query(&self, request: Request<QueryRequest>) -> Result<Response<QueryResponse>, Status> {
        let reader = Reader::of(self.tokens.as_ref(), &request, request.get_ref().bearer.clone()).await?;
        let mut page = query::page(&self.db, &reader, request.into_inner()).await?;
        concealment::apply(&reader, &mut page.records);
        Ok(Response::new(page))
    }
}

#[tonic::async_trait]
impl ReportService for Audit {
    async fn summarize(
        &self,
        request: Request<SummarizeRequest>,
    ) -> Result<Response<SummarizeResponse>, Status> {
        let reader = Reader::of(self.tokens.as_ref(), &request, None).await?;
        reader.require_admin(&request.get_ref().workspace_id)?;
        summary::of(&self.db, self.clock.now(), request.into_inner()).await.map(Response::new)
    }

    async fn list_changes(
        &self,
        request: Request<ListChangesRequest>,
    ) -> Result<Response<ListChangesResponse>, Status> {
        let ListChangesRequest { filters, after } = request.get_ref().clone();
        let filters = filters.unwrap_or_default();
        let reader = Reader::of(self.tokens.as_ref(), &request, filters.bearer.clone()).await?;
        let filter = filter::Filter::new(self.db.get_database_backend(), &reader, &filters)?;
        let mut changes =
            changes::after(&self.db, filter, after).await.map_err(doorward_support::db::unavailable)?;
        concealment::apply(&reader, &mut changes.records);
        Ok(Response::new(changes))
    }

    async fn list_webhooks(
        &self,
        request: Request<ListWebhooksRequest>,
    ) -> Result<Response<ListWebhooksResponse>, Status> {
        if !matches!(Reader::of(self.tokens.as_ref(), &request, None).await?, Reader::Operator) {
            return Err(Status::permission_denied("only an operator may see the webhooks"));
        }
        let webhooks = self.webhooks().await.map_err(doorward_support::db::unavailable)?;
        Ok(Response::new(ListWebhooksResponse { webhooks }))
    }
}
