//! Lists and calls, for the edge and for other services.

use std::{sync::Arc, task::Poll, time::Duration};

use doorward_catalog::{Access, McpKind, SourceKind, Tool};
use doorward_channel::{CallEvents, FinishOnDrop};
use doorward_proto::tools::v1::{call_tool_response::Answer, tool_service_server::ToolService, *};
use doorward_support::time;
use futures_util::{
    Stream, StreamExt as _,
    stream::{self, FusedStream as _},
};
use opentelemetry::context::FutureExt;
use tokio::sync::mpsc;
use tonic::{Request, Response, Status};

use super::respond::respond;
use crate::{
    caller::visitor,
    input::CallInput,
    service::Tools,
    surface::{BuiltIn, Surface, source_instructions},
};

/// Past this many, a source waits for the client to read.
const WAITING_MESSAGES: usize = 16;
/// Less than the edge waits.
const CAPABILITIES_WAIT: Duration = Duration::from_secs(4);
const PERSONAL_RECHECK: Duration = Duration::from_secs(5);

impl Tools {
    /// A caller who hangs up must not cancel the record, so the call goes on if this is dropped.
    pub(super) fn start_call(&self, surface: Arc<Surface>, input: CallInput) -> FinishOnDrop<Answer> {
        let tools = self.clone();
        // Boxed at once, since each wrapper would copy its state.
        let call = Box::pin(async move { tools.pipeline().call(&surface, &input, tools.scripts()).await });
        FinishOnDrop::new(stream::once(call).with_current_context(), &self.pipeline().tasks)
    }
}

#[tonic::async_trait]
impl ToolService for Tools {
    async fn get_list_tag(
        &self,
        request: Request<GetListTagRequest>,
    ) -> Result<Response<GetListTagResponse>, Status> {
        let GetListTagRequest { caller, resource } = request.into_inner();
        let caller = caller.unwrap_or_else(|| visitor(resource));
        Ok(Response::new(GetListTagResponse { tag: self.surface_for(&caller).await.tag(&caller) }))
    }

    async fn list_tools(
        &self,
        request: Request<ListToolsRequest>,
    ) -> Result<Response<ListToolsResponse>, Status> {
        let ListToolsRequest { caller, resource } = request.into_inner();
        let caller = caller.unwrap_or_else(|| visitor(resource));
        let surface = self.surface_for(&caller).await;
        let tools = surface.list(&caller).into_iter().cloned().collect();
        Ok(Response::new(ListToolsResponse { tag: surface.tag(&caller), tools }))
    }

    async fn get_capabilities(
        &self,
        request: Request<GetCapabilitiesRequest>,
    ) -> Result<Response<GetCapabilitiesResponse>, Status> {
        let GetCapabilitiesRequest { caller, resource } = request.into_inner();
        let caller = caller.unwrap_or_else(|| visitor(resource));
        let surface = tokio::time::timeout(CAPABILITIES_WAIT, self.surface_for(&caller)).await;
        let surface = surface.unwrap_or_else(|_| self.surface());
        // A client asks once, and a list that comes later may have either.
        let may_gain = !surface.link_tools.is_empty();
        let has = |prompts| may_gain || surface.features(&caller, prompts).next().is_some();
        let tells = |tool: &Tool| tool.mcp().is_some_and(|operation| operation.capabilities.subscriptions);
        let subscriptions = surface.features(&caller, false).any(|(feature, _)| tells(&feature.tool));
        let relays = surface.catalog.sources().iter().any(|source| source.kind == SourceKind::Mcp);
        let mut outline = vec![surface.listing.outline(&surface.catalog, surface.facts(&caller))];
        outline.extend(source_instructions(&surface.catalog, &surface.facts(&caller)));
        Ok(Response::new(GetCapabilitiesResponse {
            preface: surface.listing.preface(&surface.catalog, surface.facts(&caller)).to_owned(),
            outline: outline.join("\n\n"),
            subscriptions,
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
        let caller = request.into_inner().caller.unwrap_or_default();
        let surface = self.surface_for(&caller).await;
        let offered: Vec<_> = surface.features(&caller, kind == McpKind::Prompt).collect();
        let listed = offered.iter().filter(|(it, access)| it.kind == kind && *access == Access::Allowed);
        let members = Vec::from_iter(listed.map(|(it, _)| &it.tool.definition()[..])).join(&b',');
        let array = (!offered.is_empty() || !surface.link_tools.is_empty())
            .then(|| [b"[", &members[..], b"]"].concat().into());
        Ok(Response::new(ListFeaturesResponse { array }))
    }

    async fn get_version(
        &self,
        _: Request<GetVersionRequest>,
    ) -> Result<Response<GetVersionResponse>, Status> {
        let surface = self.surface();
        let mut version = surface.version().to_owned();
        // No replica hears of a person's linking, so listeners are made to look at their own lists now and then.
        if !surface.link_tools.is_empty() {
            version += &format!(" {}", self.pipeline().clock.now() / time::micros(PERSONAL_RECHECK));
        }
        Ok(Response::new(GetVersionResponse { version }))
    }

    type CallToolStream = CallEvents;

    async fn call_tool(
        &self,
        request: Request<CallToolRequest>,
    ) -> Result<Response<Self::CallToolStream>, Status> {
        let action = Some(request.get_ref().action())
            .filter(|it| *it != Action::Unspecified)
            .unwrap_or(Action::CallTool);
        let CallToolRequest { caller, mut name, arguments, client, access_token, .. } = request.into_inner();
        let caller = caller.ok_or_else(|| Status::invalid_argument("a call needs a caller"))?;
        let mut surface = self.surface();
        let mut tool_exists = surface.has_common_tool(&name);
        if !tool_exists {
            surface = self.surface_for(&caller).await;
            tool_exists = surface.catalog.get(&name).is_some() || BuiltIn::named(&name).is_some();
            if !tool_exists
                && action == Action::CallTool
                && let Some(tool) = surface.tool_of_an_app(&name, &caller)
            {
                (name, tool_exists) = (tool.name().to_owned(), true);
            }
        }
        let (events, messages) = mpsc::channel(WAITING_MESSAGES);
        let (client, events) = (client.unwrap_or_default(), Some(events));
        let input = CallInput { caller, action, name, arguments, client, access_token, events, parent: None };
        let mut answers = messages_then_answer(messages, self.start_call(surface, input));
        // The caller's deadline, and the span of this method, last until there is something to say.
        let first = answers.next().await;
        let answers = stream::iter(first).chain(answers);
        Ok(Response::new(
            answers.map(move |answer| Ok(CallToolResponse { answer: Some(answer), tool_exists })).boxed(),
        ))
    }

    async fn get_file(&self, request: Request<GetFileRequest>) -> Result<Response<GetFileResponse>, Status> {
        super::files::get_file(self, request).await.map(Response::new)
    }

    async fn respond(&self, request: Request<RespondRequest>) -> Result<Response<RespondResponse>, Status> {
        let request = request.into_inner();
        let surface = self.surface_for(&request.caller.clone().unwrap_or_default()).await;
        if respond(request, &surface, &self.pipeline().relay, &self.pipeline().tokens).await.is_none() {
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
