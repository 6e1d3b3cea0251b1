//! Says how each source is doing.

use doorward_proto::tools::v1::{
    ListSourcesRequest, ListSourcesResponse, Source, SourceState, source_service_server::SourceService,
};
use tonic::{Request, Response, Status};

use crate::{service::Tools, surface::Surface};

#[tonic::async_trait]
impl SourceService for Tools {
    async fn list_sources(
        &self,
        _: Request<ListSourcesRequest>,
    ) -> Result<Response<ListSourcesResponse>, Status> {
        let surface = self.surface();
        let sources = (0..surface.sources.len()).map(|index| describe(&surface, index)).collect();
        Ok(Response::new(ListSourcesResponse { sources }))
    }
}

fn describe(surface: &Surface, index: usize) -> Source {
    let (info, source) = (&surface.catalog.sources()[index], &surface.sources[index]);
    let tools = surface.catalog.tools().iter().filter(|tool| tool.source() == index).count();
    let health = source.health.lock();
    let (state, problem) = match (&info.down, &health.call_error, &health.definitions_error) {
        (Some(at_first), _, latest) => (SourceState::Down, latest.as_ref().unwrap_or(at_first).as_str()),
        (None, Some(problem), _) => (SourceState::Failing, problem.as_str()),
        (None, None, Some(problem)) => (SourceState::Stale, problem.as_str()),
        (None, None, None) => (SourceState::Up, ""),
    };
    Source {
        name: info.name.clone(),
        kind: info.kind.to_string(),
        state: state.into(),
        problem: problem.to_owned(),
        tools: tools.try_into().unwrap_or(u32::MAX),
        calls_under_way: source.bulkhead.in_flight(),
        max_concurrent_calls: source.bulkhead.capacity,
        last_answered: health.answered.map(Into::into),
        last_unanswered: health.unanswered.map(Into::into),
    }
}
