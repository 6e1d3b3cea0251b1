//! What a person's assistant could do, and which accounts it needs, for that person's pages.

use doorward_catalog::{Access, Tool};
use doorward_channel::browser::{self, Intent};
use doorward_proto::{
    identity::v1::Caller,
    tools::v1::{ability_service_server::AbilityService, *},
};
use tonic::{Request, Response, Status};

use super::catalog::trial_caller;
use crate::{service::Tools, source::Source, surface::Surface};

const MAX_LISTED: usize = 50;
const MAX_TITLES: usize = 1_000;
const MAX_SUMMARY_CHARS: usize = 160;

#[tonic::async_trait]
impl AbilityService for Tools {
    async fn list_abilities(
        &self,
        request: Request<ListAbilitiesRequest>,
    ) -> Result<Response<ListAbilitiesResponse>, Status> {
        let actor = browser::actor(&self.pipeline().tokens, request.metadata(), Intent::of(&request)).await?;
        let caller = self.as_caller(request.metadata(), actor.id, &request.get_ref().workspace_id).await?;
        let surface = self.surface_for(&caller).await;
        let facts = surface.facts(&caller);
        let tools = surface.catalog.tools().iter().filter(|tool| tool.access(&facts) != Access::Hidden);
        let (reads, writes): (Vec<&Tool>, Vec<&Tool>) = tools.partition(|tool| tool.is_read_only());
        let all = || reads.iter().chain(&writes);
        Ok(Response::new(ListAbilitiesResponse {
            redacts: all().any(|tool| !tool.exposure().redact.is_empty()),
            asks: all().any(|tool| tool.may_need_approval()),
            reads: Some(describe(&reads)),
            writes: Some(describe(&writes)),
        }))
    }

    async fn get_tool_titles(
        &self,
        request: Request<GetToolTitlesRequest>,
    ) -> Result<Response<GetToolTitlesResponse>, Status> {
        let actor = browser::actor(&self.pipeline().tokens, request.metadata(), Intent::of(&request)).await?;
        let GetToolTitlesRequest { workspace_id, names } = request.get_ref();
        if names.len() > MAX_TITLES {
            return Err(Status::invalid_argument(format!("at most {MAX_TITLES} tools can be named at once")));
        }
        let (caller, surface) =
            (self.as_caller(request.metadata(), actor.id, workspace_id).await?, self.surface());
        let tools = names.iter().filter_map(|name| surface.catalog.get(name));
        let seen = tools.filter(|tool| trial_caller(&surface, &caller, tool).is_some());
        let titles = seen.map(|tool| (tool.name().to_owned(), tool.title().to_owned())).collect();
        Ok(Response::new(GetToolTitlesResponse { titles }))
    }

    async fn list_linkable_sources(
        &self,
        request: Request<ListLinkableSourcesRequest>,
    ) -> Result<Response<ListLinkableSourcesResponse>, Status> {
        let actor = browser::actor(&self.pipeline().tokens, request.metadata(), Intent::of(&request)).await?;
        let (surface, mut sources) = (self.surface(), Vec::new());
        for membership in actor.seats {
            let caller =
                self.as_caller(request.metadata(), actor.id.clone(), &membership.workspace_id).await?;
            sources.extend(linkable(&surface, &caller).map(|(source, origin)| LinkableSource {
                source: source.name.clone(),
                workspace_id: membership.workspace_id.clone(),
                origin: origin.to_owned(),
            }));
        }
        Ok(Response::new(ListLinkableSourcesResponse { sources }))
    }

    async fn prepare_link(
        &self,
        request: Request<PrepareLinkRequest>,
    ) -> Result<Response<PrepareLinkResponse>, Status> {
        let tokens = &self.pipeline().tokens;
        let actor = browser::actor(tokens, request.metadata(), Intent::of(&request)).await?;
        let PrepareLinkRequest { source: name, workspace_id } = request.get_ref();
        let (caller, surface) =
            (self.as_caller(request.metadata(), actor.id, workspace_id).await?, self.surface());
        let found = linkable(&surface, &caller).find(|(source, _)| source.name == *name);
        let (source, _) =
            found.ok_or_else(|| Status::not_found("no such source needs an account of yours"))?;
        let url = source.credentials.link_page(tokens, &caller).await;
        Ok(Response::new(PrepareLinkResponse {
            url: url.ok_or_else(|| Status::unavailable("no link could be made"))?,
        }))
    }
}

/// Each with the origin to which the credential goes. Nothing is known to hide a source that has no tools just now.
fn linkable<'a>(surface: &'a Surface, caller: &'a Caller) -> impl Iterator<Item = (&'a Source, &'a str)> {
    surface.sources.iter().enumerate().filter_map(|(index, source)| {
        let origin = source.credentials.linkable_origin()?;
        let mut tools = surface.catalog.tools().iter().filter(|tool| tool.source() == index).peekable();
        let is_open =
            tools.peek().is_none() || tools.any(|tool| trial_caller(surface, caller, tool).is_some());
        is_open.then_some((source, origin))
    })
}

fn describe(tools: &[&Tool]) -> Abilities {
    let ability = |tool: &&Tool| Ability {
        title: tool.title().to_owned(),
        summary: summary(&tool.description(), tool.title()),
        asks: tool.may_need_approval(),
    };
    let total = tools.len().try_into().unwrap_or(u32::MAX);
    Abilities { first: tools.iter().take(MAX_LISTED).map(ability).collect(), total }
}

/// The first sentence that does not just repeat the title.
fn summary(description: &str, title: &str) -> String {
    let mut sentences = description.split("\n\n").flat_map(|part| part.split_inclusive(". ")).map(str::trim);
    let is_new = |text: &&str| !text.is_empty() && text.trim_end_matches('.') != title.trim_end_matches('.');
    let sentence = sentences.find(is_new).unwrap_or_default();
    match sentence.char_indices().nth(MAX_SUMMARY_CHARS) {
        Some((end, _)) => format!("{}…", &sentence[..end]),
        None => sentence.to_owned(),
    }
}
