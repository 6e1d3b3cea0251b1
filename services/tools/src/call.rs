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
use serde_json::Map;
use uuid::Uuid;

use crate::{
    admission::{Admission, rejection},
    built_in::{self, BuiltIn, Forwarded, read_result, search},
    credential::{Credential, Lack},
    recorder::NotRecorded,
    reply::{self, Report},
    results::{self, Origin, Promises},
    service::State,
    surface::Surface,
};

/// How long the result of a write waits for its outcome to be recorded. Its row already exists.
const OUTCOME_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub state: &'a State,
    pub surface: &'a Surface,
    pub caller: &'a Caller,
    /// The caller's own token, for a source that exchanges it.
    pub access_token: &'a str,
}

pub struct Call<'a> {
    context: Context<'a>,
    record: Record,
    started: Instant,
}

impl<'a> Call<'a> {
    pub fn begin(context: Context<'a>, tool: String) -> Self {
        let caller = context.caller;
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
        Self { context, record, started: Instant::now() }
    }

    /// `hung_up` ends a read early; a write always runs to its end.
    pub async fn run(self, arguments: &[u8], hung_up: impl Future<Output = ()>) -> Answer {
        let Context { surface, caller, .. } = self.context;
        let is_served = |tool: &BuiltIn| {
            *tool == BuiltIn::ReadResult || surface.listing.searches(surface.facts(caller).endpoint)
        };
        let answer = match BuiltIn::named(&self.record.tool).filter(is_served) {
            None => self.run_tool(arguments, false, hung_up).await,
            // Boxed, so that other calls do not pay for the size of its state.
            Some(tool) => Box::pin(self.run_built_in(tool, arguments, hung_up)).await,
        };
        answer.unwrap_or_else(|NotRecorded| {
            Answer::Result(reply::error(
                "The audit trail is unavailable, so nothing was changed and no data can be returned. \
                 Retry in a few seconds.",
            ))
        })
    }

    async fn run_built_in(
        mut self,
        tool: BuiltIn,
        arguments: &[u8],
        hung_up: impl Future<Output = ()>,
    ) -> Result<Answer, NotRecorded> {
        let context = self.context;
        let result = match tool {
            BuiltIn::Search => search::search(context, arguments).await,
            BuiltIn::Describe => search::describe(context, arguments).await,
            BuiltIn::ReadResult => read_result::run(context, arguments, &mut self.record.detail).await,
            BuiltIn::CallRead | BuiltIn::CallWrite => match built_in::parse(arguments) {
                Ok(call) => return self.forward(call, tool == BuiltIn::CallRead, hung_up).await,
                Err(rejection) => Err(rejection),
            },
        };
        match result {
            Err(rejection) => self.reject(rejection).await.map(Answer::Rejection),
            Ok(result) => {
                let outcome = if result.is_error { Outcome::Error } else { Outcome::Ok };
                context.state.recorder.commit(self.finish(outcome, 0)).await?;
                Ok(Answer::Result(result))
            }
        }
    }

    /// From here on, the call is one of the real tool.
    async fn forward(
        mut self,
        call: Forwarded,
        must_read: bool,
        hung_up: impl Future<Output = ()>,
    ) -> Result<Answer, NotRecorded> {
        let arguments = call.arguments();
        self.record.tool = call.name;
        Ok(match self.run_tool(arguments.as_bytes(), must_read, hung_up).await? {
            // The tool that the client called exists, so this is a mistake for the model to correct.
            Answer::Rejection(unknown) if unknown.reason() == Reason::UnknownTool => {
                Answer::Result(reply::error(format!("{}. Find one with search_tools.", unknown.message)))
            }
            answer => answer,
        })
    }

    async fn run_tool(
        mut self,
        arguments: &[u8],
        must_read: bool,
        hung_up: impl Future<Output = ()>,
    ) -> Result<Answer, NotRecorded> {
        let Context { surface, caller, .. } = self.context;
        let mut admission = Admission::new(surface, surface.facts(caller));
        let admitted = self.admit(&mut admission, arguments, must_read).await;
        self.record.detail = admission.into_detail();
        match admitted {
            Err(rejection) => self.reject(rejection).await.map(Answer::Rejection),
            Ok((tool, request)) => self.dispatch(tool, request, hung_up).await,
        }
    }

    /// The budget comes last, so that a refused call spends none.
    async fn admit(
        &self,
        admission: &mut Admission<'a>,
        arguments: &[u8],
        must_read: bool,
    ) -> Result<(&'a Tool, Request), Rejection> {
        let Context { state, surface, caller, .. } = self.context;
        let tool = admission.authorize(&self.record.tool)?;
        if must_read && !tool.is_read_only() {
            let message =
                format!("Nothing was sent: {} may change something. Use call_write_tool.", tool.name());
            return Err(rejection(Reason::Forbidden, message));
        }
        let request = admission.admit(tool, arguments, Map::new())?;
        let Some(budget) = surface.budgets.get(tool.name()) else { return Ok((tool, request)) };
        let Err(seconds) = Box::pin(budget.spend(&state.tokens, caller)).await else {
            return Ok((tool, request));
        };
        admission.note("over_budget", &budget.name);
        let fallback = budget.fallback.clone().ok_or_else(|| {
            let message = format!(
                "Nothing was sent: your `{}` budget is spent. Retry in {seconds} seconds.",
                budget.name
            );
            rejection(Reason::Forbidden, message)
        })?;
        Ok((tool, admission.admit(tool, arguments, fallback)?))
    }

    async fn dispatch(
        self,
        tool: &Tool,
        request: Request,
        hung_up: impl Future<Output = ()>,
    ) -> Result<Answer, NotRecorded> {
        let Context { state, surface, caller, access_token } = self.context;
        match surface.credentials[tool.source()].for_caller(&state.tokens, caller, access_token).await {
            Err(lack) => self.go_without(lack).await,
            Ok(credential) if tool.is_read_only() => {
                self.read(tool, request, credential, hung_up).await.map(Answer::Result)
            }
            Ok(credential) => self.write(tool, request, credential).await.map(Answer::Result),
        }
    }

    async fn go_without(mut self, lack: Lack) -> Result<Answer, NotRecorded> {
        let (outcome, answer) = lack.explain(&mut self.record.detail);
        self.context.state.recorder.commit(self.finish(outcome, 0)).await?;
        Ok(answer)
    }

    async fn reject(self, rejection: Rejection) -> Result<Rejection, NotRecorded> {
        let outcome = match rejection.reason() {
            Reason::InvalidArguments => Outcome::Invalid,
            _ => Outcome::Denied,
        };
        self.context.state.recorder.commit(self.finish(outcome, 0)).await?;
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
        self.context.state.recorder.commit(self.finish(outcome, status)).await?;
        Ok(result)
    }

    async fn write(
        self,
        tool: &Tool,
        request: Request,
        credential: Arc<Credential>,
    ) -> Result<ToolResult, NotRecorded> {
        let state = self.context.state;
        state.recorder.commit(self.record.clone()).await?;
        let Report { result, outcome, status } = self.send(tool, request, credential).await;
        // The API has acted, so its result goes back whatever becomes of this: an error would invite a second write.
        let recorded = state.tasks.spawn(state.recorder.commit_eventually(self.finish(outcome, status)));
        _ = tokio::time::timeout(OUTCOME_PATIENCE, recorded).await;
        Ok(result)
    }

    async fn send(&self, tool: &Tool, request: Request, credential: Arc<Credential>) -> Report {
        let Context { state, surface, caller, .. } = self.context;
        let exchange = surface.upstreams[tool.source()].send(request, credential);
        let report = match surface.traffic[tool.source()].carry(exchange).await {
            Ok(mut reply) => {
                surface.credentials[tool.source()].learn_from(&mut reply, caller);
                Report::answered(tool, reply)
            }
            Err(failure) => return Report::unanswered(tool, &failure),
        };
        if results::size(&report.result) <= surface.max_result_bytes {
            return Report { result: reply::conform(tool, report.result), ..report };
        }
        let changed_something = !tool.is_read_only() && !report.result.is_error;
        let promises = Promises { schema: tool.output_schema(), changed_something };
        let origin = Origin { caller, tool, selected: None };
        Report {
            result: state.results.fit(report.result, surface.max_result_bytes, origin, promises).await,
            ..report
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
