//! The gRPC face of the tools service.

use std::{sync::Arc, task::Poll, time::Duration};

use arc_swap::ArcSwap;
use doorward_catalog::{Access, Catalog, McpKind, SourceKind};
use doorward_channel::{Channel, FinishOnDrop, MAX_MESSAGE_BYTES};
use doorward_proto::tools::v1::{
    Action, CallToolRequest, CallToolResponse, Client, FeatureKind, GetCapabilitiesRequest,
    GetCapabilitiesResponse, GetListTagRequest, GetListTagResponse, GetVersionRequest, GetVersionResponse,
    ListFeaturesRequest, ListFeaturesResponse, ListToolsRequest, ListToolsResponse, RespondRequest,
    RespondResponse,
    ability_service_server::AbilityServiceServer,
    approval_service_server::ApprovalServiceServer,
    call_tool_response::Answer,
    catalog_service_server::CatalogServiceServer,
    source_service_server::SourceServiceServer,
    tool_service_server::{ToolService, ToolServiceServer},
};
use doorward_support::{Keyring, housekeeping::Job};
use futures_util::{
    Stream, StreamExt as _,
    stream::{self, BoxStream, FusedStream as _},
};
use opentelemetry::context::FutureExt;
use sea_orm::DatabaseConnection;
use tokio::sync::{RwLock, mpsc};
use tokio_util::task::TaskTracker;
use tonic::{Request, Response, Status, service::Routes};

use crate::{
    Settings, SetupError, approvals,
    built_in::BuiltIn,
    call::{Call, Context},
    recorder::Recorder,
    relay::{self, Relay},
    results::Store,
    surface::{self, Surface},
    upstream::Clients,
};

/// Past this many, a source waits for the client to read.
const WAITING_MESSAGES: usize = 16;

#[derive(Clone)]
pub struct Tools(Arc<State>);

pub struct State {
    surface: ArcSwap<Surface>,
    /// Held for writing while the first surface is about to be replaced.
    settling: Arc<RwLock<()>>,
    /// They outlive a reload, and their connections with them.
    clients: Clients,
    pub recorder: Recorder,
    pub results: Store,
    pub approvals: approvals::Store,
    pub tokens: Channel,
    /// Seals what clients carry for MCP sources.
    pub keyring: Keyring,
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
            settling: Arc::default(),
            clients,
            recorder: Recorder::start(audit),
            approvals: approvals::Store::new(db.clone(), keyring.clone()),
            results: Store::new(db, keyring.clone()),
            tokens,
            keyring,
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
            .add_service(CatalogServiceServer::new(self.clone()))
            .add_service(AbilityServiceServer::new(self.clone()))
            .add_service(ApprovalServiceServer::new(self.clone()))
    }

    pub(crate) fn state(&self) -> &State {
        &self.0
    }

    pub(crate) fn tokens(&self) -> Channel {
        self.0.tokens.clone()
    }

    pub(crate) fn surface(&self) -> Arc<Surface> {
        self.0.surface.load_full()
    }

    /// Until the guard is dropped, lists wait, and so do calls of what is not known yet. Many clients list only once.
    pub fn hold_lists(&self) -> impl Send + use<> {
        Arc::clone(&self.0.settling).try_write_owned()
    }

    async fn settled_surface(&self) -> Arc<Surface> {
        drop(self.0.settling.read().await);
        self.surface()
    }

    pub fn housekeeping(&self) -> Vec<Job> {
        vec![self.0.results.housekeeping(), self.0.approvals.housekeeping()]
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
        Ok(Response::new(GetListTagResponse { tag: self.settled_surface().await.tag(&caller) }))
    }

    async fn list_tools(
        &self,
        request: Request<ListToolsRequest>,
    ) -> Result<Response<ListToolsResponse>, Status> {
        let ListToolsRequest { caller, resource } = request.into_inner();
        let caller = caller.unwrap_or_else(|| surface::visitor(resource));
        let surface = self.settled_surface().await;
        let tools = surface.list(&caller).into_iter().cloned().collect();
        Ok(Response::new(ListToolsResponse { tag: surface.tag(&caller), tools }))
    }

    async fn get_capabilities(
        &self,
        request: Request<GetCapabilitiesRequest>,
    ) -> Result<Response<GetCapabilitiesResponse>, Status> {
        let GetCapabilitiesRequest { caller, resource } = request.into_inner();
        let (caller, surface) =
            (caller.unwrap_or_else(|| surface::visitor(resource)), self.settled_surface().await);
        let has = |prompts| surface.features(&caller, prompts).next().is_some();
        let relays = surface.catalog.sources().iter().any(|source| source.kind == SourceKind::Mcp);
        let outline = surface.listing.outline(&surface.catalog, surface.facts(&caller));
        Ok(Response::new(GetCapabilitiesResponse {
            outline,
            prompts: has(true),
            resources: has(false),
            relays,
        }))
    }

    async fn list_features(
        &self,
        request: Request<ListFeaturesRequest>,
    ) -> Result<Response<ListFeaturesResponse>, Status> {
        let kind = match request.get_ref().kind() {
            FeatureKind::Prompt => McpKind::Prompt,
            FeatureKind::Resource => McpKind::Resource,
            FeatureKind::Template => McpKind::Template,
            FeatureKind::Unspecified => return Err(Status::invalid_argument("a list needs a kind")),
        };
        let (caller, surface) =
            (request.into_inner().caller.unwrap_or_default(), self.settled_surface().await);
        let offered: Vec<_> = surface.features(&caller, kind == McpKind::Prompt).collect();
        let listed = offered.iter().filter(|(it, access)| it.kind == kind && *access == Access::Allowed);
        let members = Vec::from_iter(listed.map(|(it, _)| &it.tool.definition()[..])).join(&b',');
        let array = (!offered.is_empty()).then(|| [b"[", &members[..], b"]"].concat().into());
        Ok(Response::new(ListFeaturesResponse { array }))
    }

    async fn get_version(
        &self,
        _: Request<GetVersionRequest>,
    ) -> Result<Response<GetVersionResponse>, Status> {
        Ok(Response::new(GetVersionResponse { version: self.surface().version().to_owned() }))
    }

    type CallToolStream = BoxStream<'static, Result<CallToolResponse, Status>>;

    async fn call_tool(
        &self,
        request: Request<CallToolRequest>,
    ) -> Result<Response<Self::CallToolStream>, Status> {
        let action = Some(request.get_ref().action())
            .filter(|it| *it != Action::Unspecified)
            .unwrap_or(Action::CallTool);
        let CallToolRequest { caller, name, arguments, client, access_token, .. } = request.into_inner();
        let caller = caller.ok_or_else(|| Status::invalid_argument("a call needs a caller"))?;
        let (state, mut surface) = (Arc::clone(&self.0), self.surface());
        let mut tool_exists = surface.catalog.get(&name).is_some();
        if !tool_exists {
            surface = self.settled_surface().await;
            tool_exists = surface.catalog.get(&name).is_some() || BuiltIn::named(&name).is_some();
        }
        let (events, messages) = mpsc::channel(WAITING_MESSAGES);
        let relay =
            Relay { action, name, arguments, client: client.unwrap_or_default(), access_token, events };
        let call = async move {
            Call::begin(Context { state: &state, surface: &surface, caller: &caller, relay: &relay })
                .run()
                .await
        };
        // A caller who hangs up must not cancel the record.
        let call = FinishOnDrop::new(stream::once(call).with_current_context(), &self.0.tasks);
        let mut answers = messages_then_answer(messages, call);
        // The caller's deadline, and the span of this method, last until there is something to say.
        let first = answers.next().await;
        let answers = stream::iter(first).chain(answers);
        Ok(Response::new(
            answers.map(move |answer| Ok(CallToolResponse { answer: Some(answer), tool_exists })).boxed(),
        ))
    }

    async fn respond(&self, request: Request<RespondRequest>) -> Result<Response<RespondResponse>, Status> {
        let RespondRequest { caller, id, response, access_token } = request.into_inner();
        let (caller, surface) = (caller.unwrap_or_default(), self.surface());
        let (action, events) = (Action::Unspecified, mpsc::channel(1).0);
        let relay =
            Relay { action, name: id, arguments: response, client: Client::default(), access_token, events };
        if relay::respond(Context { state: &self.0, surface: &surface, caller: &caller, relay: &relay })
            .await
            .is_none()
        {
            tracing::debug!("a client's response reached no source");
        }
        Ok(Response::new(RespondResponse {}))
    }
}

/// Messages are sent only while `call` is polled, so nothing needs waking for them.
fn messages_then_answer(
    mut messages: mpsc::Receiver<Answer>,
    mut call: FinishOnDrop<Answer>,
) -> impl Stream<Item = Answer> {
    let mut last = None;
    stream::poll_fn(move |context| {
        while let Poll::Ready(Some(answer)) = call.poll_next_unpin(context) {
            last = Some(answer);
        }
        match messages.try_recv() {
            Ok(message) => Poll::Ready(Some(message)),
            Err(_) if call.is_terminated() => Poll::Ready(last.take()),
            Err(_) => Poll::Pending,
        }
    })
}
