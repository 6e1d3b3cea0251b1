//! Hands a call, a prompt, a resource or a completion to the tools service.

use std::collections::BTreeMap;

use bytes::Bytes;
use doorward_proto::tools::v1::{
    Action, CallToolRequest, CallToolResponse, Client, RespondRequest, call_tool_response::Answer,
};
use doorward_protocol::mcp::LOG_LEVELS;
use futures_util::StreamExt as _;
use http::HeaderMap;

use super::{
    answer::CallContext,
    context::RequestContext,
    endpoint::Endpoint,
    error::RequestError,
    events::{self, Events},
    headers, json,
    link::LinkPresenter,
    message::Message,
    overdraft,
    results::MethodResult,
    updates::Watch,
};
use crate::{auth::BearerError, revision::Era};

/// How a request is answered: at once, or with a stream.
pub enum Reply {
    Result(MethodResult),
    Stream(Box<StreamingCall>),
    /// Holds the filter of `subscriptions/listen`.
    Subscription(Bytes),
}

/// A call that has not ended, and its first message for the client.
pub struct StreamingCall {
    pub first: Bytes,
    pub events: Events,
    pub call_context: CallContext,
}

impl Endpoint {
    pub(super) async fn call(
        &self,
        context: RequestContext<'_>,
        message: &Message<'_>,
        action: Action,
    ) -> Result<Reply, RequestError> {
        let (identity, params) = (context.identity.ok_or(BearerError::NoToken)?, &message.params);
        let text =
            |member, reason| json::text(member).map(String::from).ok_or(RequestError::invalid_params(reason));
        let (name, arguments) = match action {
            Action::ReadResource | Action::FindResource | Action::WatchResource => (text(params.uri, "`params.uri` must be a string.")?, Bytes::new()),
            Action::Complete => (String::new(), serde_json::json!({ "ref": params.r#ref, "argument": params.argument, "context": params.context }).to_string().into()),
            _ => (text(params.name, "`params.name` must be a string.")?, context.object("arguments", params.arguments)?),
        };
        let mut client = client(context, message)?;
        client.public_url = self.public_url.clone();
        let links = LinkPresenter::of(&mut client);
        let request = CallToolRequest {
            caller: Some(identity.caller.clone()),
            name: name.clone(),
            arguments,
            action: action.into(),
            client: Some(client),
            access_token: identity.forwarded_token.clone(),
        };
        let call_context = CallContext {
            action,
            name,
            revision: context.revision,
            identity: identity.clone(),
            links,
            base: self.base.clone(),
        };

        if let (Action::WatchResource, Some(session)) = (action, context.session) {
            return match Box::pin(Watch::start(&self.tools, request)).await {
                Ok(watch) => {
                    self.subscriptions.add(&session.id, watch).map(|()| Reply::Result(MethodResult::Empty))
                }
                Err(answer) => call_context.shape(answer?).map(Reply::Result),
            };
        }
        let mut events = events::start(self.tools.clone(), request);
        // Hanging up drops the events. That cancels a modern call, and must not cancel a legacy one.
        if context.revision.era() == Era::Legacy {
            let cancellable = context
                .session
                .zip(message.id)
                .map(|(session, id)| self.cancellations.register(&session.id, id));
            events = events::detach(events, &self.tasks, cancellable);
        }
        match events::next(&mut events).await? {
            CallToolResponse { answer: Some(Answer::Message(first)), .. } => {
                Ok(Reply::Stream(Box::new(StreamingCall { first, events, call_context })))
            }
            last => {
                // The end of the stream follows at once, and leaving before it would reset the stream.
                events.next().await;
                let last = overdraft::drop_if_overdrawn(last, &self.memory.calls, identity)?;
                call_context.shape(last).map(Reply::Result)
            }
        }
    }

    /// Passes a client's response to the source that asked. One that answers nothing is ignored.
    pub(super) async fn respond(
        &self,
        context: RequestContext<'_>,
        message: &Message<'_>,
        members: String,
    ) -> Result<(), RequestError> {
        let (Some(identity), Some(id), Some(_)) = (context.identity, json::text(message.id), context.session)
        else {
            return Ok(());
        };
        let request = RespondRequest {
            caller: Some(identity.caller.clone()),
            id: id.into(),
            response: members.into(),
            access_token: identity.forwarded_token.clone(),
        };
        self.tools.clone().tools().respond(request).await.map(drop).map_err(RequestError::unavailable)
    }
}

/// What a source may learn of the client, which the modern era repeats in every request.
pub(super) fn client(context: RequestContext<'_>, message: &Message<'_>) -> Result<Client, RequestError> {
    let (params, meta) = (&message.params, &message.params.meta);
    let token = meta
        .progress_token
        .filter(|token| token.get().starts_with(|it: char| it == '"' || it == '-' || it.is_ascii_digit()));
    let mut client = Client {
        revision: context.revision.as_str().to_owned(),
        listens: context.can_stream,
        progress_token: token.map(|token| context.share(token)).unwrap_or_default(),
        ..Client::default()
    };
    if context.revision.era() == Era::Legacy {
        if let Some(session) = context.session {
            (client.session_id, client.capabilities) = (session.id.clone(), session.capabilities.clone());
            client.log_level = session.log_level().to_owned();
        }
        return Ok(client);
    }
    client.is_modern = true;
    client.capabilities = context.object("_meta", meta.client_capabilities)?;
    client.param_headers = param_headers(context.headers);
    if meta.log_level.is_some() {
        client.log_level = log_level(meta.log_level)?.to_owned();
    }
    if params.input_responses.is_some() {
        client.input_responses = context.object("inputResponses", params.input_responses)?;
    }
    if params.request_state.is_some() {
        let state = json::text(params.request_state)
            .ok_or(RequestError::invalid_params("`params.requestState` must be a string."))?;
        client.request_state = state.into();
    }
    Ok(client)
}

pub fn log_level(level: json::Raw<'_>) -> Result<&'static str, RequestError> {
    let level = json::text(level);
    let known = LOG_LEVELS.into_iter().find(|known| level.as_deref() == Some(known));
    known.ok_or_else(|| {
        RequestError::invalid_params(format!("The log level must be one of {}.", LOG_LEVELS.join(", ")))
    })
}

/// Only the tools service knows which are due. A line break stands for a value that is repeated or is not ASCII.
fn param_headers(headers: &HeaderMap) -> BTreeMap<String, String> {
    let names = headers.keys().filter(|name| name.as_str().starts_with("mcp-param-"));
    names
        .map(|name| (name.to_string(), headers::only(headers, name.clone()).unwrap_or("\n").to_owned()))
        .collect()
}
