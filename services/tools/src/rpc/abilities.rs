//! What a person's assistant could do, for the landing page.

use doorward_catalog::{Access, Tool};
use doorward_channel::browser::{self, Intent};
use doorward_proto::tools::v1::{ability_service_server::AbilityService, *};
use tonic::{Request, Response, Status};

use crate::service::Tools;

const MAX_LISTED: usize = 50;
const MAX_SUMMARY_CHARS: usize = 160;

#[tonic::async_trait]
impl AbilityService for Tools {
    async fn list_abilities(
        &self,
        request: Request<ListAbilitiesRequest>,
    ) -> Result<Response<ListAbilitiesResponse>, Status> {
        let actor = browser::actor(&self.pipeline().tokens, request.metadata(), Intent::of(&request)).await?;
        let caller = self.as_caller(request.metadata(), actor.id, &request.get_ref().workspace_id).await?;
        let surface = self.surface();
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
