//! One tool call, from authorization to its audit row. No result leaves without that row, and no write starts
//! without it.

use std::time::{Duration, Instant, SystemTime};

use doorward_catalog::{HttpRequest, Tool};
use doorward_proto::{
    audit::v1::{Outcome, Record},
    identity::v1::Caller,
    tools::v1::{Reason, Rejection, ToolResult, call_tool_response::Answer},
    trace,
};
use http::StatusCode;
use serde_json::Map;
use uuid::Uuid;

use crate::{
    access::{Access, Permissions},
    recorder::NotRecorded,
    reply::{self, Report},
    service::State,
};

/// How long the result of a write waits for its outcome to be recorded. Its row already exists.
const OUTCOME_PATIENCE: Duration = Duration::from_secs(1);

pub struct Call<'a> {
    state: &'a State,
    permissions: Permissions,
    record: Record,
    started: Instant,
}

impl<'a> Call<'a> {
    pub fn begin(state: &'a State, caller: Caller, tool: String) -> Self {
        let permissions = Permissions::of(Some(&caller));
        let record = Record {
            id: Uuid::now_v7().as_bytes().to_vec().into(),
            time: Some(SystemTime::now().into()),
            event: "tool.call".to_owned(),
            workspace_id: caller.workspace_id,
            resource: caller.resource,
            subject: caller.subject,
            email: caller.email,
            client_id: caller.client_id,
            credential_id: caller.credential_id,
            tool,
            outcome: Outcome::Unknown.into(),
            trace_id: trace::current_id(),
            ..Default::default()
        };
        Self { state, permissions, record, started: Instant::now() }
    }

    /// `hung_up` ends a read early; a write always runs to its end.
    pub async fn run(self, arguments: &[u8], hung_up: impl Future<Output = ()>) -> Answer {
        let answer = match self.admit(arguments) {
            Err(rejection) => self.reject(rejection).await.map(Answer::Rejection),
            Ok((tool, request)) if tool.is_read_only() => {
                self.read(tool, request, hung_up).await.map(Answer::Result)
            }
            Ok((tool, request)) => self.write(tool, request).await.map(Answer::Result),
        };
        answer.unwrap_or_else(|NotRecorded| {
            Answer::Result(reply::error(
                "The audit trail is unavailable, so nothing was changed and no data can be returned. \
                 Retry in a few seconds.",
            ))
        })
    }

    fn admit(&self, arguments: &[u8]) -> Result<(&'a Tool, HttpRequest), Rejection> {
        let rejection =
            |reason: Reason, message| Rejection { reason: reason.into(), message, scopes: Vec::new() };
        let name = &self.record.tool;
        let tool = match self.state.catalog.get(name).map(|tool| (tool, self.permissions.to(tool))) {
            Some((tool, Access::Allowed)) => tool,
            Some((_, Access::NeedsScope(scope))) => {
                let message = format!("{name} needs the scope {scope}, which this token does not have.");
                return Err(Rejection {
                    scopes: vec![scope.to_owned()],
                    ..rejection(Reason::InsufficientScope, message)
                });
            }
            Some((_, Access::Forbidden)) | None => {
                return Err(rejection(Reason::UnknownTool, format!("Unknown tool: {name:.128}")));
            }
        };
        let invalid = |message| rejection(Reason::InvalidArguments, message);
        let arguments = match arguments {
            [] => Map::new(),
            json => serde_json::from_slice(json)
                .map_err(|error| invalid(format!("The arguments must be a JSON object: {error}")))?,
        };
        Ok((tool, tool.request(arguments).map_err(|error| invalid(error.to_string()))?))
    }

    async fn reject(self, rejection: Rejection) -> Result<Rejection, NotRecorded> {
        let outcome = match rejection.reason() {
            Reason::InvalidArguments => Outcome::Invalid,
            _ => Outcome::Denied,
        };
        self.state.recorder.commit(self.finish(outcome, None)).await?;
        Ok(rejection)
    }

    async fn read(
        self,
        tool: &Tool,
        request: HttpRequest,
        hung_up: impl Future<Output = ()>,
    ) -> Result<ToolResult, NotRecorded> {
        let Report { result, outcome, status } = tokio::select! {
            biased;
            report = self.send(tool, request) => report,
            () = hung_up => Report { result: ToolResult::default(), outcome: Outcome::Cancelled, status: None },
        };
        self.state.recorder.commit(self.finish(outcome, status)).await?;
        Ok(result)
    }

    async fn write(self, tool: &Tool, request: HttpRequest) -> Result<ToolResult, NotRecorded> {
        let state = self.state;
        state.recorder.commit(self.record.clone()).await?;
        let Report { result, outcome, status } = self.send(tool, request).await;
        // The API has acted, so its result goes back whatever becomes of this: an error would invite a second write.
        let recorded = state.tasks.spawn(state.recorder.commit_eventually(self.finish(outcome, status)));
        _ = tokio::time::timeout(OUTCOME_PATIENCE, recorded).await;
        Ok(result)
    }

    async fn send(&self, tool: &Tool, request: HttpRequest) -> Report {
        let upstream = &self.state.upstreams[tool.source()];
        let report = match upstream.send(request).await {
            Ok(reply) => Report::answered(tool, reply, &upstream.credential),
            Err(failure) => Report::unanswered(tool, &failure),
        };
        Report { result: reply::cut(report.result, self.state.max_result_bytes), ..report }
    }

    fn finish(self, outcome: Outcome, status: Option<StatusCode>) -> Record {
        Record {
            outcome: outcome.into(),
            duration_micros: self.started.elapsed().as_micros().try_into().unwrap_or(u64::MAX),
            upstream_status: status.map_or(0, |status| status.as_u16().into()),
            ..self.record
        }
    }
}
