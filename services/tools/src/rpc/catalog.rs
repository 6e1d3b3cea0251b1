//! Shows the catalogue to those who administer it, and lets them try a tool as themselves.

use std::collections::BTreeSet;

use doorward_catalog::{self as catalog, Access, Tool};
use doorward_channel::browser::{self, Intent, UserCredentials};
use doorward_proto::{
    DEFAULT_RESOURCE,
    identity::v1::{Caller, CredentialKind, Role},
    tokens::v1::{FindCallerRequest, SignInError},
    tools::v1::{
        ApprovalNeed, CallToolResponse, Entry, GetEntryRequest, GetEntryResponse, ListEntriesRequest,
        ListEntriesResponse, Source, TryToolRequest, TryToolResponse, catalog_service_server::CatalogService,
    },
};
use futures_util::StreamExt as _;
use tonic::{Request, Response, Status, metadata::MetadataMap};

use super::sources;
use crate::{input::CallInput, service::Tools, surface::Surface};

const MAX_QUERY_CHARS: usize = 1_000;

enum Viewer {
    Operator,
    Member(Box<Caller>),
}

impl Viewer {
    fn sees(&self, surface: &Surface, tool: &Tool) -> bool {
        match self {
            Self::Operator => true,
            Self::Member(member) => trial_caller(surface, member, tool).is_some(),
        }
    }
}

impl Tools {
    /// To change anything, an operator too must be a member.
    async fn viewer(
        &self,
        credentials: &MetadataMap,
        workspace_id: &str,
        intent: Intent,
    ) -> Result<Viewer, Status> {
        let actor = browser::administrator(&self.pipeline().tokens, credentials, intent).await?;
        if !actor.admin_scope().includes(workspace_id) {
            return Err(Status::permission_denied("only its admins and operators may inspect a workspace"));
        }
        if actor.operator && intent == Intent::Read {
            return Ok(Viewer::Operator);
        }
        if !actor.seats.iter().any(|membership| membership.workspace_id == workspace_id) {
            return Err(SignInError::NoWorkspace.into());
        }
        Ok(Viewer::Member(Box::new(self.as_caller(credentials, actor.id, workspace_id).await?)))
    }

    /// Whoever is at the browser, as a call of theirs in the workspace would find them.
    pub(crate) async fn as_caller(
        &self,
        credentials: &MetadataMap,
        user: String,
        workspace_id: &str,
    ) -> Result<Caller, Status> {
        let themselves = FindCallerRequest { user, workspace: workspace_id.to_owned() };
        let mut directory =
            self.pipeline().tokens.clone().for_browser(&UserCredentials::of(credentials)).directory();
        Ok(directory.find_caller(themselves).await?.into_inner().caller.unwrap_or_default())
    }
}

/// The member with the scopes that `tool` needs, at the first endpoint where it is open to them.
pub(super) fn trial_caller(surface: &Surface, member: &Caller, tool: &Tool) -> Option<Caller> {
    let exposure = tool.exposure();
    let mut callers = exposure.endpoints.iter().map(|endpoint| Caller {
        resource: endpoint.replacen(DEFAULT_RESOURCE, &member.resource, 1),
        scopes: exposure.scopes.clone(),
        credential_id: format!("try_{}_{}", member.subject, member.workspace_id),
        credential_kind: CredentialKind::Trial.into(),
        ..member.clone()
    });
    callers.find(|caller| tool.access(&surface.facts(caller)) == Access::Allowed)
}

/// Those of `tools` that an assistant's search would find, best first, and then those that spell out the query.
async fn search(surface: &Surface, mut tools: BTreeSet<usize>, query: &str) -> Vec<usize> {
    let query = format!("{:.MAX_QUERY_CHARS$}", query.trim());
    if query.is_empty() {
        return tools.into_iter().collect();
    }
    let mut found =
        Vec::from_iter(surface.search_index().await.search(&query).filter(|index| tools.remove(index)));
    let part = query.to_lowercase();
    found.extend(tools.into_iter().filter(|index| {
        let tool = &surface.catalog.tools()[*index];
        [tool.name(), tool.title(), &tool.exposure().source]
            .iter()
            .any(|text| text.to_lowercase().contains(&part))
    }));
    found
}

fn entry(tool: &Tool) -> Entry {
    let exposure = tool.exposure();
    let role = match exposure.role {
        catalog::Role::Viewer => Role::Viewer,
        catalog::Role::Editor => Role::Editor,
        catalog::Role::Admin => Role::Admin,
    };
    let approval = match (exposure.approval, tool.may_need_approval()) {
        (true, _) => ApprovalNeed::Always,
        (false, true) => ApprovalNeed::ByRule,
        (false, false) => ApprovalNeed::Unspecified,
    };
    Entry {
        name: tool.name().to_owned(),
        title: tool.title().to_owned(),
        source: exposure.source.clone(),
        read_only: exposure.read_only,
        approval: approval.into(),
        role: role.into(),
    }
}

#[tonic::async_trait]
impl CatalogService for Tools {
    async fn list_entries(
        &self,
        request: Request<ListEntriesRequest>,
    ) -> Result<Response<ListEntriesResponse>, Status> {
        let viewer =
            self.viewer(request.metadata(), &request.get_ref().workspace_id, Intent::of(&request)).await?;
        let (surface, ListEntriesRequest { query, probe, .. }) = (self.surface(), request.get_ref());
        let mut sources = sources::list(&surface, *probe).await;
        let tools = surface.catalog.tools();
        let seen =
            BTreeSet::from_iter((0..tools.len()).filter(|index| viewer.sees(&surface, &tools[*index])));
        if let Viewer::Member(_) = viewer {
            let names = BTreeSet::from_iter(seen.iter().map(|index| &tools[*index].exposure().source));
            sources.retain(|source| names.contains(&source.name));
            let outline = |Source { name, kind, state, since, probed, reason, upstream_status, .. }| Source {
                name,
                kind,
                state,
                since,
                probed,
                reason,
                upstream_status,
                ..Default::default()
            };
            sources = sources.into_iter().map(outline).collect();
        }
        let entries =
            search(&surface, seen, query).await.into_iter().map(|index| entry(&tools[index])).collect();
        Ok(Response::new(ListEntriesResponse { entries, sources }))
    }

    async fn get_entry(
        &self,
        request: Request<GetEntryRequest>,
    ) -> Result<Response<GetEntryResponse>, Status> {
        let GetEntryRequest { workspace_id, name } = request.get_ref();
        let viewer = self.viewer(request.metadata(), workspace_id, Intent::of(&request)).await?;
        let surface = self.surface();
        let tool = surface.catalog.get(name).filter(|tool| viewer.sees(&surface, tool));
        let tool = tool.ok_or_else(|| Status::not_found("there is no such tool"))?;
        let exposure = tool.exposure();
        Ok(Response::new(GetEntryResponse {
            entry: Some(entry(tool)),
            definition: tool.definition().clone(),
            operation: format!("{} {}", exposure.kind, exposure.path),
            scopes: exposure.scopes.clone(),
            rules: if matches!(viewer, Viewer::Operator) { exposure.rules.clone() } else { Vec::new() },
            has_rules: !exposure.rules.is_empty(),
            redactions: exposure.redact.clone(),
            bound: exposure.bind.keys().cloned().collect(),
            audits_arguments: exposure.audit_arguments,
            argument_redactions: exposure.redact_arguments.clone(),
        }))
    }

    async fn try_tool(&self, request: Request<TryToolRequest>) -> Result<Response<TryToolResponse>, Status> {
        let intent = Intent::of(&request);
        let (credentials, _, TryToolRequest { workspace_id, name, arguments }) = request.into_parts();
        let Viewer::Member(member) = self.viewer(&credentials, &workspace_id, intent).await? else {
            return Err(SignInError::NoWorkspace.into());
        };
        let surface = self.surface_for(&member).await;
        // If the tool is not theirs, the call is refused and recorded like any other.
        let caller = surface.catalog.get(&name).and_then(|tool| trial_caller(&surface, &member, tool));
        let caller = caller.unwrap_or(Caller { credential_kind: CredentialKind::Trial.into(), ..*member });
        let (tool_exists, input) =
            (surface.catalog.get(&name).is_some(), CallInput::new(caller, name, arguments));
        let call =
            Some(CallToolResponse { answer: self.start_call(surface, input).next().await, tool_exists });
        Ok(Response::new(TryToolResponse { call }))
    }
}
