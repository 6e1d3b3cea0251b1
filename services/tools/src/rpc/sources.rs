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
    let mut counts = vec![0; surface.sources.len()];
    for tool in surface.catalog.tools() {
        // A script of the configuration has no source.
        if let Some(count) = counts.get_mut(tool.source()) {
            *count += 1;
        }
    }
    counts.into_iter().enumerate().map(|(index, tools)| describe(surface, index, tools)).collect()
}

fn describe(surface: &Surface, index: usize, tools: u32) -> Source {
    let (info, source) = (&surface.catalog.sources()[index], &surface.sources[index]);
    let health = source.health.lock();
    let known = Source {
        name: info.name.clone(),
        kind: info.kind.to_string(),
        tools,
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
