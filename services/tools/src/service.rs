//! The gRPC face of the tools service.

use std::{sync::Arc, time::Duration};

use aws_lc_rs::digest;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_catalog::Catalog;
use doorward_proto::{
    Channel, MAX_MESSAGE_BYTES,
    tools::v1::{
        CallToolRequest, CallToolResponse, GetListTagRequest, GetListTagResponse, ListToolsRequest,
        ListToolsResponse,
        tool_service_server::{ToolService, ToolServiceServer},
    },
};
use opentelemetry::context::FutureExt;
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;
use tonic::{Request, Response, Status, service::Routes};

use crate::{
    Settings, SetupError,
    access::{Access, Permissions},
    call::Call,
    recorder::Recorder,
    upstream::{Clients, Upstream},
};

#[derive(Clone)]
pub struct Tools(Arc<State>);

pub struct State {
    pub catalog: Catalog,
    /// Of every tool's definition, so that replicas with the same catalogue agree on their lists' tags.
    digest: String,
    /// In the order of the catalogue's sources.
    pub upstreams: Vec<Upstream>,
    pub max_result_bytes: usize,
    pub recorder: Recorder,
    /// Calls and records that must finish before the process ends.
    pub tasks: TaskTracker,
}

impl Tools {
    /// `catalog` is what [`load_catalog`](crate::load_catalog) made of the same settings.
    pub fn new(settings: &Settings, catalog: Catalog, audit: Channel) -> Result<Self, SetupError> {
        let clients = Clients::new(settings)?;
        let upstreams = settings.sources.iter().zip(catalog.sources()).map(|((name, source), info)| {
            if info.base_url.is_none() {
                let problem = "the document does not say where the API is; set this, or pass --base-url";
                return Err(SetupError::at(name, "base_url", problem));
            }
            Upstream::new(name, source, settings, clients.clone())
        });
        let mut digest = digest::Context::new(&digest::SHA256);
        catalog.tools().iter().for_each(|tool| digest.update(tool.definition()));
        Ok(Self(Arc::new(State {
            upstreams: upstreams.collect::<Result<_, _>>()?,
            digest: BASE64_URL_SAFE_NO_PAD.encode(digest.finish()),
            catalog,
            max_result_bytes: settings.surface.max_result_bytes,
            recorder: Recorder::start(audit),
            tasks: TaskTracker::new(),
        })))
    }

    pub fn routes(&self) -> Routes {
        Routes::new(ToolServiceServer::new(self.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
    }

    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    /// Waits for calls whose callers have hung up, and for outcomes that are still to be recorded.
    pub async fn drain(&self, patience: Duration) {
        self.0.tasks.close();
        if tokio::time::timeout(patience, self.0.tasks.wait()).await.is_err() {
            tracing::warn!(calls = self.0.tasks.len(), "stopping with outcomes that were not recorded");
        }
    }

    fn tag(&self, permissions: Permissions) -> String {
        format!("{}.{}", self.0.digest, permissions.tag())
    }
}

#[tonic::async_trait]
impl ToolService for Tools {
    async fn get_list_tag(
        &self,
        request: Request<GetListTagRequest>,
    ) -> Result<Response<GetListTagResponse>, Status> {
        Ok(Response::new(GetListTagResponse {
            tag: self.tag(Permissions::of(request.get_ref().caller.as_ref())),
        }))
    }

    async fn list_tools(
        &self,
        request: Request<ListToolsRequest>,
    ) -> Result<Response<ListToolsResponse>, Status> {
        let permissions = Permissions::of(request.get_ref().caller.as_ref());
        let allowed =
            self.0.catalog.tools().iter().filter(|tool| matches!(permissions.to(tool), Access::Allowed));
        let tools = allowed.map(|tool| tool.definition().clone()).collect();
        Ok(Response::new(ListToolsResponse { tag: self.tag(permissions), tools }))
    }

    async fn call_tool(
        &self,
        request: Request<CallToolRequest>,
    ) -> Result<Response<CallToolResponse>, Status> {
        let CallToolRequest { caller, name, arguments } = request.into_inner();
        let caller = caller.ok_or_else(|| Status::invalid_argument("a call needs a caller"))?;
        let tool_exists = self.0.catalog.get(&name).is_some();
        let (mut caller_waits, answer) = oneshot::channel();
        let state = Arc::clone(&self.0);
        // A task of its own, so that a caller who hangs up does not cancel the record.
        let call = async move {
            let answer = Call::begin(&state, caller, name).run(&arguments, caller_waits.closed()).await;
            _ = caller_waits.send(answer);
        };
        self.0.tasks.spawn(call.with_current_context());
        let answer = answer.await.map_err(|_| Status::internal("the call ended without an answer"))?;
        Ok(Response::new(CallToolResponse { answer: Some(answer), tool_exists }))
    }
}
