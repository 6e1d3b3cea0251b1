//! The gRPC face of the tools service.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use doorward_catalog::Catalog;
use doorward_proto::{
    Channel, MAX_MESSAGE_BYTES,
    tools::v1::{
        CallToolRequest, CallToolResponse, GetListTagRequest, GetListTagResponse, ListToolsRequest,
        ListToolsResponse,
        source_service_server::SourceServiceServer,
        tool_service_server::{ToolService, ToolServiceServer},
    },
};
use opentelemetry::context::FutureExt;
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;
use tonic::{Request, Response, Status, service::Routes};

use crate::{
    Settings, SetupError,
    call::Call,
    recorder::Recorder,
    surface::{self, Surface},
    upstream::Clients,
};

#[derive(Clone)]
pub struct Tools(Arc<State>);

pub struct State {
    surface: ArcSwap<Surface>,
    /// They outlive a reload, and their connections with them.
    clients: Clients,
    pub recorder: Recorder,
    pub tokens: Channel,
    /// Calls and records that must finish before the process ends.
    pub tasks: TaskTracker,
}

impl Tools {
    /// `catalog` is what [`load_catalog`](crate::load_catalog) made of the same settings.
    pub fn new(
        settings: &Settings,
        catalog: Catalog,
        tokens: Channel,
        audit: Channel,
    ) -> Result<Self, SetupError> {
        let clients = Clients::new(settings)?;
        Ok(Self(Arc::new(State {
            surface: ArcSwap::from_pointee(Surface::new(settings, catalog, &clients)?),
            clients,
            recorder: Recorder::start(audit),
            tokens,
            tasks: TaskTracker::new(),
        })))
    }

    /// Serves `catalog` from now on. Calls under way finish as they began, and a failure changes nothing.
    pub fn replace(&self, settings: &Settings, catalog: Catalog) -> Result<(), SetupError> {
        let surface = Surface::new(settings, catalog, &self.0.clients)?;
        self.0.surface.store(Arc::new(surface.following(&self.surface())));
        Ok(())
    }

    pub fn routes(&self) -> Routes {
        Routes::new(ToolServiceServer::new(self.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
            .add_service(SourceServiceServer::new(self.clone()))
    }

    pub(crate) fn tokens(&self) -> Channel {
        self.0.tokens.clone()
    }

    pub(crate) fn surface(&self) -> Arc<Surface> {
        self.0.surface.load_full()
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&self.0.surface.load().catalog)
    }

    /// Waits for calls whose callers have hung up, and for outcomes that are still to be recorded.
    pub async fn drain(&self, patience: Duration) {
        self.0.tasks.close();
        if tokio::time::timeout(patience, self.0.tasks.wait()).await.is_err() {
            tracing::warn!(calls = self.0.tasks.len(), "stopping with outcomes that were not recorded");
        }
    }
}

#[tonic::async_trait]
impl ToolService for Tools {
    async fn get_list_tag(
        &self,
        request: Request<GetListTagRequest>,
    ) -> Result<Response<GetListTagResponse>, Status> {
        let GetListTagRequest { caller, resource } = request.into_inner();
        let caller = caller.unwrap_or_else(|| surface::visitor(resource));
        Ok(Response::new(GetListTagResponse { tag: self.0.surface.load().tag(&caller) }))
    }

    async fn list_tools(
        &self,
        request: Request<ListToolsRequest>,
    ) -> Result<Response<ListToolsResponse>, Status> {
        let ListToolsRequest { caller, resource } = request.into_inner();
        let caller = caller.unwrap_or_else(|| surface::visitor(resource));
        let surface = self.0.surface.load();
        let tools = surface
            .catalog
            .visible_to(surface.facts(&caller))
            .map(|tool| tool.definition().clone())
            .collect();
        Ok(Response::new(ListToolsResponse { tag: surface.tag(&caller), tools }))
    }

    async fn call_tool(
        &self,
        request: Request<CallToolRequest>,
    ) -> Result<Response<CallToolResponse>, Status> {
        let CallToolRequest { caller, name, arguments, access_token } = request.into_inner();
        let caller = caller.ok_or_else(|| Status::invalid_argument("a call needs a caller"))?;
        let surface = self.0.surface.load_full();
        let tool_exists = surface.catalog.get(&name).is_some();
        let (mut caller_waits, answer) = oneshot::channel();
        let state = Arc::clone(&self.0);
        // A task of its own, so that a caller who hangs up does not cancel the record.
        let call = async move {
            let call = Call::begin(&state, &surface, &caller, name);
            let answer = call.run(&arguments, &access_token, caller_waits.closed()).await;
            _ = caller_waits.send(answer);
        };
        self.0.tasks.spawn(call.with_current_context());
        let answer = answer.await.map_err(|_| Status::internal("the call ended without an answer"))?;
        Ok(Response::new(CallToolResponse { answer: Some(answer), tool_exists }))
    }
}
