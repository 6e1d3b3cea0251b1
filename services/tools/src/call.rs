//! One tool call, from authorization to its audit row. No result leaves without that row, and no write starts
//! without it.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use doorward_catalog::{Request, ResourceSpec, Tool};
use doorward_channel::FinishOnDrop;
use doorward_proto::{
    audit::v1::{Outcome, Record},
    identity::v1::Caller,
    tools::v1::{Action, Reason, Rejection, call_tool_response::Answer},
};
use doorward_trace as trace;
use futures_util::{StreamExt as _, stream};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::{
    admission::{Admission, rejection},
    approvals::{self, Held, Wish},
    budget::Budget,
    built_in::{self, BuiltIn, Forwarded, read_result, search},
    credential::{Credential, Lack},
    features::{self, Plan},
    recorder::NotRecorded,
    relay::{self, Peer, Relay},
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
    pub relay: &'a Relay,
}

impl Context<'_> {
    pub async fn credential(self, tool: &Tool) -> Result<Arc<Credential>, Lack> {
        let supply = &self.surface.credentials[tool.source()];
        supply.for_caller(&self.state.tokens, self.caller, &self.relay.access_token).await
    }
}

pub struct Call<'a> {
    context: Context<'a>,
    /// The resource that the tool is called for.
    resource: Option<&'a ResourceSpec>,
    record: Record,
    started: Instant,
}

impl<'a> Call<'a> {
    pub fn begin(context: Context<'a>) -> Self {
        let Context { caller, relay, .. } = context;
        // A URI may hold arguments, so the row names only what serves it.
        let (event, tool) = match relay.action {
            Action::Unspecified | Action::CallTool => ("tool.call", relay.name.clone()),
            Action::GetPrompt => ("prompt.get", String::new()),
            Action::ReadResource => ("resource.read", String::new()),
            Action::FindResource => ("resource.subscribe", String::new()),
            Action::Complete => ("completion.complete", String::new()),
        };
        let record = Record {
            id: Uuid::now_v7().as_bytes().to_vec().into(),
            time: Some(SystemTime::now().into()),
            event: event.to_owned(),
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
        Self { context, resource: None, record, started: Instant::now() }
    }

    pub async fn run(self) -> Answer {
        let Context { surface, caller, relay, .. } = self.context;
        let is_served = |tool: &BuiltIn| {
            *tool == BuiltIn::ReadResult || surface.listing.searches(surface.facts(caller).endpoint)
        };
        let answer = match (relay.action, BuiltIn::named(&self.record.tool).filter(is_served)) {
            (Action::CallTool, None) => self.run_tool(&relay.arguments, false).await,
            // Boxed, so that other calls do not pay for the size of their state.
            (Action::CallTool, Some(tool)) => Box::pin(self.run_built_in(tool, &relay.arguments)).await,
            _ => Box::pin(self.run_feature()).await,
        };
        answer.unwrap_or_else(|NotRecorded| {
            Answer::Result(reply::error(
                "The audit trail is unavailable, so nothing was changed and no data can be returned. \
                 Retry in a few seconds.",
            ))
        })
    }

    async fn run_feature(mut self) -> Result<Answer, NotRecorded> {
        let context = self.context;
        let mut admission = Admission::new(context.surface, context.surface.facts(context.caller));
        let plan = features::find(context).and_then(|(feature, given)| {
            self.record.tool = feature.tool.name().to_owned();
            features::plan(context, &mut admission, feature, given)
        });
        self.record.detail = admission.detail();
        match plan {
            Err(rejection) => self.reject(rejection).await.map(Answer::Rejection),
            Ok(Plan::Send(tool, request)) => self.dispatch(tool, request, None).await,
            Ok(Plan::Answer(result)) => {
                context.state.recorder.commit(self.finish(Outcome::Ok, 0)).await?;
                Ok(features::members(&result))
            }
            Ok(Plan::Call(resource, arguments)) => {
                (self.resource, self.record.tool) =
                    (Some(resource), resource.tool.clone().unwrap_or_default());
                self.run_tool(arguments.as_bytes(), true).await
            }
        }
    }

    async fn run_built_in(mut self, tool: BuiltIn, arguments: &[u8]) -> Result<Answer, NotRecorded> {
        let context = self.context;
        let result = match tool {
            BuiltIn::Search => search::search(context, arguments).await,
            BuiltIn::Describe => search::describe(context, arguments).await,
            BuiltIn::ReadResult => read_result::run(context, arguments, &mut self.record.detail).await,
            BuiltIn::CallRead | BuiltIn::CallWrite => match built_in::parse(arguments) {
                Ok(call) => return self.forward(call, tool == BuiltIn::CallRead).await,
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
    async fn forward(mut self, call: Forwarded, must_read: bool) -> Result<Answer, NotRecorded> {
        let arguments = call.arguments();
        self.record.tool = call.name;
        Ok(match self.run_tool(arguments.as_bytes(), must_read).await? {
            // The tool that the client called exists, so this is a mistake for the model to correct.
            Answer::Rejection(unknown) if unknown.reason() == Reason::UnknownTool => {
                Answer::Result(reply::error(format!("{}. Find one with search_tools.", unknown.message)))
            }
            answer => answer,
        })
    }

    /// The budget comes after every check, so that a call that is refused or has to wait spends none.
    async fn run_tool(mut self, arguments: &[u8], must_read: bool) -> Result<Answer, NotRecorded> {
        let Context { surface, caller, .. } = self.context;
        let mut admission = Admission::new(surface, surface.facts(caller));
        let mut admitted = self.admit(&mut admission, arguments, must_read);
        if let Ok((tool, _)) = admitted
            && let Some(budget) = surface.budgets.get(tool.name())
        {
            if let Some(wish) = Wish::of(caller, tool, &admission)
                && let Err(held) = Box::pin(approvals::look(self.context, wish)).await?
            {
                self.record.detail = admission.detail();
                return self.hold(held).await;
            }
            if let Some(cheaper) = Box::pin(self.pay(budget, &mut admission)).await.transpose() {
                admitted = cheaper.and_then(|cheaper| Ok((tool, admission.admit(tool, arguments, cheaper)?)));
            }
        }
        self.record.detail = admission.detail();
        match admitted {
            Err(rejection) => self.reject(rejection).await.map(Answer::Rejection),
            Ok((tool, request)) => self.dispatch(tool, request, Wish::of(caller, tool, &admission)).await,
        }
    }

    fn admit(
        &self,
        admission: &mut Admission<'a>,
        arguments: &[u8],
        must_read: bool,
    ) -> Result<(&'a Tool, Request), Rejection> {
        let tool = admission.authorize(&self.record.tool)?;
        if must_read && !tool.is_read_only() {
            let message =
                format!("Nothing was sent: {} may change something. Use call_write_tool.", tool.name());
            return Err(rejection(Reason::Forbidden, message));
        }
        Relay::check(self.context, tool)?;
        Ok((tool, admission.admit(tool, arguments, Map::new())?))
    }

    /// Once the budget is spent, gives the arguments with which the call may still go ahead.
    async fn pay(
        &self,
        budget: &Budget,
        admission: &mut Admission<'a>,
    ) -> Result<Option<Map<String, Value>>, Rejection> {
        let Err(seconds) = budget.spend(&self.context.state.tokens, self.context.caller).await else {
            return Ok(None);
        };
        admission.note("over_budget", &budget.name);
        budget.fallback.clone().map(Some).ok_or_else(|| {
            let message = format!(
                "Nothing was sent: your `{}` budget is spent. Retry in {seconds} seconds.",
                budget.name
            );
            rejection(Reason::Forbidden, message)
        })
    }

    /// The approval comes after the credential, so that only a call that is then sent spends it.
    async fn dispatch(
        mut self,
        tool: &Tool,
        request: Request,
        wish: Option<Wish<'_>>,
    ) -> Result<Answer, NotRecorded> {
        let context = self.context;
        let credential = match context.credential(tool).await {
            Ok(credential) => credential,
            Err(lack) => return self.go_without(lack).await,
        };
        let mut spent = None;
        if let Some(wish) = wish {
            match Box::pin(approvals::spend(context, wish, &mut self.record.detail)).await? {
                Ok(approval) => spent = Some(approval),
                Err(held) => return self.hold(held).await,
            }
        }
        let answer = if tool.is_read_only() {
            self.read(tool, request, credential).await?
        } else {
            self.write(tool, request, credential).await?
        };
        if let (Some(spent), Answer::InputRequired(question)) = (spent, &answer) {
            Box::pin(spent.pass_on(context.state, question)).await;
        }
        Ok(answer)
    }

    async fn hold(mut self, held: Held) -> Result<Answer, NotRecorded> {
        let answer = held.explain(&mut self.record.detail);
        self.context.state.recorder.commit(self.finish(Outcome::Denied, 0)).await?;
        Ok(answer)
    }

    async fn go_without(mut self, lack: Lack) -> Result<Answer, NotRecorded> {
        let (outcome, answer) = lack.explain(&mut self.record.detail);
        self.context.state.recorder.commit(self.finish(outcome, 0)).await?;
        Ok(answer)
    }

    async fn reject(self, rejection: Rejection) -> Result<Rejection, NotRecorded> {
        let outcome = match rejection.reason() {
            Reason::InvalidArguments | Reason::HeaderMismatch => Outcome::Invalid,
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
    ) -> Result<Answer, NotRecorded> {
        let Context { state, relay, .. } = self.context;
        let report = tokio::select! {
            biased;
            report = self.send(tool, request, credential) => report,
            () = relay.events.closed() => Report::abandoned(Outcome::Cancelled),
        };
        state.recorder.commit(self.finish(report.outcome, report.status)).await?;
        Ok(report.into_answer())
    }

    /// A write runs to its end even if its caller leaves, unless its source can be told to stop.
    async fn write(
        self,
        tool: &Tool,
        request: Request,
        credential: Arc<Credential>,
    ) -> Result<Answer, NotRecorded> {
        let Context { state, relay, .. } = self.context;
        state.recorder.commit(self.record.clone()).await?;
        let report = tokio::select! {
            biased;
            report = self.send(tool, request, credential) => report,
            () = relay.events.closed(), if tool.mcp().is_some() => Report::abandoned(Outcome::Unknown),
        };
        // The API has acted, so its result goes back whatever becomes of this: an error would invite a second write.
        let recording = state.recorder.commit_eventually(self.finish(report.outcome, report.status));
        let recording = FinishOnDrop::new(stream::once(recording), &state.tasks);
        _ = tokio::time::timeout(OUTCOME_PATIENCE, recording.count()).await;
        Ok(report.into_answer())
    }

    async fn send(&self, tool: &Tool, request: Request, credential: Arc<Credential>) -> Report {
        let Context { state, surface, caller, relay } = self.context;
        let peer = Peer::new(self.context, tool);
        let exchange = surface.upstreams[tool.source()].send(request, credential, &peer);
        let mut reply = match surface.traffic[tool.source()].carry(exchange).await {
            Ok(reply) => reply,
            Err(failure) => return Report::unanswered(tool, &failure),
        };
        surface.credentials[tool.source()].learn_from(&mut reply, caller);
        reply.parts.iter_mut().flatten().for_each(|part| reply.credential.conceal(&mut part.bytes));
        let mut report = if tool.mcp().is_some() {
            relay::report(self.context, tool, reply)
        } else {
            Report::answered(tool, reply)
        };
        if let (Some(resource), None) = (self.resource, &report.instead) {
            report.instead = Some(features::resource(
                resource,
                &relay.name,
                std::mem::take(&mut report.result),
                report.status,
            ));
        }
        if report.instead.is_some() || relay.action != Action::CallTool {
            return report;
        }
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
