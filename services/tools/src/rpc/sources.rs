//! Says how each source is doing.

use std::time::SystemTime;

use doorward_proto::tools::v1::{
    ListSourcesRequest, ListSourcesResponse, Source, SourceState, source_service_server::SourceService,
};
use futures_util::future::join_all;
use tonic::{Request, Response, Status};

use crate::{service::Tools, surface::Surface};

#[tonic::async_trait]
impl SourceService for Tools {
    async fn list_sources(
        &self,
        _: Request<ListSourcesRequest>,
    ) -> Result<Response<ListSourcesResponse>, Status> {
        Ok(Response::new(ListSourcesResponse { sources: list(&self.surface(), true).await }))
    }
}

pub async fn list(surface: &Surface, probe: bool) -> Vec<Source> {
    join_all(surface.sources.iter().filter(|_| probe).map(|source| source.probe())).await;
    (0..surface.sources.len()).map(|index| describe(surface, index)).collect()
}

fn describe(surface: &Surface, index: usize) -> Source {
    let (info, source) = (&surface.catalog.sources()[index], &surface.sources[index]);
    let tools = surface.catalog.tools().iter().filter(|tool| tool.source() == index).count();
    let health = source.health.lock();
    let known = Source {
        name: info.name.clone(),
        kind: info.kind.to_string(),
        tools: tools.try_into().unwrap_or(u32::MAX),
        calls_under_way: source.bulkhead.in_flight(),
        max_concurrent_calls: source.bulkhead.capacity,
        last_answered: health.answered.map(Into::into),
        last_unanswered: health.unanswered.map(Into::into),
        ..Default::default()
    };
    let is = |state: SourceState, problem: &str, since: Option<SystemTime>| Source {
        state: state.into(),
        problem: problem.to_owned(),
        since: since.map(Into::into),
        ..known
    };
    match (&info.down, health.failure(), &health.definitions_error) {
        (Some(_), _, Some((latest, since))) => is(SourceState::Down, latest, Some(*since)),
        (Some(at_first), _, None) => is(SourceState::Down, at_first, None),
        (None, Some(errors), _) if errors.reachable_since.is_none() => Source {
            reason: errors.reason.name(),
            upstream_status: errors.status,
            ..is(SourceState::Failing, &errors.text, Some(errors.since))
        },
        (None, _, Some((problem, since))) => is(SourceState::Stale, problem, Some(*since)),
        (None, Some(errors), None) => Source {
            probed: true,
            reason: errors.reason.name(),
            upstream_status: errors.status,
            ..is(SourceState::Up, "", errors.reachable_since)
        },
        (None, None, None) => is(SourceState::Up, "", health.up_since),
    }
}
