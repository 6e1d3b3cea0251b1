//! The gRPC face of the tools service.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use doorward_catalog::Catalog;
use doorward_proto::{
    Channel, MAX_MESSAGE_BYTES,
    tools::v1::{
        CallToolRequest, CallToolResponse, GetListTagRequest, GetListTagResponse, GetOutlineRequest,
        GetOutlineResponse, ListToolsRequest, ListToolsResponse,
        source_service_server::SourceServiceServer,
        tool_service_server::{ToolService, ToolServiceServer},
    },
};
use doorward_support::{Keyring, housekeeping::Job};
use opentelemetry::context::FutureExt;
use sea_orm::DatabaseConnection;
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;
use tonic::{Request, Response, Status, service::Routes};

use crate::{
    Settings, SetupError,
    built_in::BuiltIn,
    call::{Call, Context},
    recorder::Recorder,
    results::Store,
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
    pub results: Store,
    pub tokens: Channel,
    /// Calls and records that must finish before the process ends.
    pub tasks: TaskTracker,
}

pub struct Dependencies {
    pub db: DatabaseConnection,
    pub keyring: Keyring,
    /// The tokens role, which also serves limits.
    pub tokens: Channel,
    pub audit: Channel,
}

impl Tools {
    /// `catalog` is what [`load_catalog`](crate::load_catalog) made of the same settings.
    pub fn new(
        settings: &Settings,
        catalog: Catalog,
        dependencies: Dependencies,
    ) -> Result<Self, SetupError> {
        let Dependencies { db, keyring, tokens, audit } = dependencies;
        let clients = Clients::new(settings)?;
        Ok(Self(Arc::new(State {
            surface: ArcSwap::from_pointee(Surface::new(settings, catalog, &clients)?),
            clients,
            recorder: Recorder::start(audit),
            results: Store::new(db, keyring),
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

    pub fn housekeeping(&self) -> Vec<Job> {
        vec![self.0.results.housekeeping()]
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
        let tools = surface.list(&caller).into_iter().cloned().collect();
        Ok(Response::new(ListToolsResponse { tag: surface.tag(&caller), tools }))
    }

    async fn get_outline(
        &self,
        request: Request<GetOutlineRequest>,
    ) -> Result<Response<GetOutlineResponse>, Status> {
        let GetOutlineRequest { caller, resource } = request.into_inner();
        let caller = caller.unwrap_or_else(|| surface::visitor(resource));
        let surface = self.0.surface.load();
        let outline = surface.listing.outline(&surface.catalog, surface.facts(&caller));
        Ok(Response::new(GetOutlineResponse { outline }))
    }

    async fn call_tool(
        &self,
        request: Request<CallToolRequest>,
    ) -> Result<Response<CallToolResponse>, Status> {
        let CallToolRequest { caller, name, arguments, access_token } = request.into_inner();
        let caller = caller.ok_or_else(|| Status::invalid_argument("a call needs a caller"))?;
        let surface = self.0.surface.load_full();
        let tool_exists = surface.catalog.get(&name).is_some() || BuiltIn::named(&name).is_some();
        let (mut caller_waits, answer) = oneshot::channel();
        let state = Arc::clone(&self.0);
        // A task of its own, so that a caller who hangs up does not cancel the record.
        let call = async move {
            let call = Call::begin(
                Context { state: &state, surface: &surface, caller: &caller, access_token: &access_token },
                name,
            );
            let answer = call.run(&arguments, caller_waits.closed()).await;
            _ = caller_waits.send(answer);
        };
        self.0.tasks.spawn(call.with_current_context());
        let answer = answer.await.map_err(|_| Status::internal("the call ended without an answer"))?;
        Ok(Response::new(CallToolResponse { answer: Some(answer), tool_exists }))
    }
}
