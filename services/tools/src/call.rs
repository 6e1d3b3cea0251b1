//! One tool call, from authorization to its audit row. No result leaves without that row, and no write starts
//! without it.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use doorward_catalog::{Request, Tool};
use doorward_proto::{
    audit::v1::{Outcome, Record},
    identity::v1::Caller,
    tools::v1::{Reason, Rejection, ToolResult, call_tool_response::Answer},
    trace,
};
use uuid::Uuid;

use crate::{
    admission::Admission,
    credential::{Credential, Lack},
    recorder::NotRecorded,
    reply::{self, Report},
    service::State,
    surface::Surface,
};

/// How long the result of a write waits for its outcome to be recorded. Its row already exists.
const OUTCOME_PATIENCE: Duration = Duration::from_secs(1);

pub struct Call<'a> {
    state: &'a State,
    surface: &'a Surface,
    caller: &'a Caller,
    record: Record,
    started: Instant,
}

impl<'a> Call<'a> {
    pub fn begin(state: &'a State, surface: &'a Surface, caller: &'a Caller, tool: String) -> Self {
        let record = Record {
            id: Uuid::now_v7().as_bytes().to_vec().into(),
            time: Some(SystemTime::now().into()),
            event: "tool.call".to_owned(),
            workspace_id: caller.workspace_id.clone(),
            resource: caller.resource.clone(),
            subject: caller.subject.clone(),
            email: caller.email.clone(),
            client_id: caller.client_id.clone(),
            credential_id: caller.credential_id.clone(),
            tool,
            outcome: Outcome::Unknown.into(),
            trace_id: trace::current_id(),
            ..Default::default()
        };
        Self { state, surface, caller, record, started: Instant::now() }
    }

    /// `hung_up` ends a read early; a write always runs to its end.
    pub async fn run(
        mut self,
        arguments: &[u8],
        access_token: &str,
        hung_up: impl Future<Output = ()>,
    ) -> Answer {
        let mut admission = Admission::new(self.surface, self.surface.facts(self.caller));
        let admitted = admission.admit(&self.record.tool, arguments);
        self.record.detail = admission.into_detail();
        let answer = match admitted {
            Err(rejection) => self.reject(rejection).await.map(Answer::Rejection),
            Ok((tool, request)) => self.dispatch(tool, request, access_token, hung_up).await,
        };
        answer.unwrap_or_else(|NotRecorded| {
            Answer::Result(reply::error(
                "The audit trail is unavailable, so nothing was changed and no data can be returned. \
                 Retry in a few seconds.",
            ))
        })
    }

    async fn dispatch(
        self,
        tool: &Tool,
        request: Request,
        access_token: &str,
        hung_up: impl Future<Output = ()>,
    ) -> Result<Answer, NotRecorded> {
        let supply = &self.surface.credentials[tool.source()];
        match supply.for_caller(&self.state.tokens, self.caller, access_token).await {
            Err(lack) => self.go_without(lack).await,
            Ok(credential) if tool.is_read_only() => {
                self.read(tool, request, credential, hung_up).await.map(Answer::Result)
            }
            Ok(credential) => self.write(tool, request, credential).await.map(Answer::Result),
        }
    }

    async fn go_without(mut self, lack: Lack) -> Result<Answer, NotRecorded> {
        let (outcome, answer) = lack.explain(&mut self.record.detail);
        self.state.recorder.commit(self.finish(outcome, 0)).await?;
        Ok(answer)
    }

    async fn reject(self, rejection: Rejection) -> Result<Rejection, NotRecorded> {
        let outcome = match rejection.reason() {
            Reason::InvalidArguments => Outcome::Invalid,
            _ => Outcome::Denied,
        };
        self.state.recorder.commit(self.finish(outcome, 0)).await?;
        Ok(rejection)
    }

    async fn read(
        self,
        tool: &Tool,
        request: Request,
        credential: Arc<Credential>,
        hung_up: impl Future<Output = ()>,
    ) -> Result<ToolResult, NotRecorded> {
        let Report { result, outcome, status } = tokio::select! {
            biased;
            report = self.send(tool, request, credential) => report,
            () = hung_up => Report { result: ToolResult::default(), outcome: Outcome::Cancelled, status: 0 },
        };
        self.state.recorder.commit(self.finish(outcome, status)).await?;
        Ok(result)
    }

    async fn write(
        self,
        tool: &Tool,
        request: Request,
        credential: Arc<Credential>,
    ) -> Result<ToolResult, NotRecorded> {
        let state = self.state;
        state.recorder.commit(self.record.clone()).await?;
        let Report { result, outcome, status } = self.send(tool, request, credential).await;
        // The API has acted, so its result goes back whatever becomes of this: an error would invite a second write.
        let recorded = state.tasks.spawn(state.recorder.commit_eventually(self.finish(outcome, status)));
        _ = tokio::time::timeout(OUTCOME_PATIENCE, recorded).await;
        Ok(result)
    }

    async fn send(&self, tool: &Tool, request: Request, credential: Arc<Credential>) -> Report {
        let exchange = self.surface.upstreams[tool.source()].send(request, credential);
        match self.surface.traffic[tool.source()].carry(exchange).await {
            Ok(mut reply) => {
                self.surface.credentials[tool.source()].learn_from(&mut reply, self.caller);
                Report::answered(tool, reply, self.surface.max_result_bytes)
            }
            Err(failure) => Report::unanswered(tool, &failure),
        }
    }

    fn finish(self, outcome: Outcome, upstream_status: u32) -> Record {
        Record {
            outcome: outcome.into(),
            duration_micros: self.started.elapsed().as_micros().try_into().unwrap_or(u64::MAX),
            upstream_status,
            ..self.record
        }
    }
}
