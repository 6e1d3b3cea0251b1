//! Hands a call, a prompt, a resource or a completion to the tools service, and shapes what it answers.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use doorward_proto::tools::v1::{
    Action, CallToolRequest, CallToolResponse, Client, Content, Reason, Rejection, RespondRequest,
    ToolResult, call_tool_response::Answer, content,
};
use doorward_protocol::{
    Base,
    mcp::{LOG_LEVELS, RESOURCE_NOT_FOUND},
};
use futures_util::StreamExt as _;
use http::HeaderMap;

use super::{
    Endpoint,
    events::Events,
    failure::{Failure, clip},
    json,
    link::Audience,
    message::Message,
    methods::Scene,
    metrics,
    results::Success,
    spans,
};
use crate::{
    auth::Denial,
    revision::{Era, Revision},
};

/// A call that has not ended, and its first message for the client.
pub struct Unfinished {
    pub first: Bytes,
    pub events: Events,
    pub conclusion: Conclusion,
}

/// What shaping a call's answer needs to know of the request.
pub struct Conclusion {
    action: Action,
    name: String,
    revision: Revision,
    identity: Arc<crate::auth::Identity>,
    audience: Audience,
    base: Arc<Base>,
}

impl Endpoint {
    pub(super) async fn call(
        &self,
        scene: Scene<'_>,
        message: &Message<'_>,
        action: Action,
    ) -> Result<Success, Failure> {
        let (identity, params) = (scene.identity.ok_or(Denial::NoToken)?, &message.params);
        let text =
            |member, problem| json::text(member).map(String::from).ok_or(Failure::invalid_params(problem));
        let (name, arguments) = match action {
            Action::ReadResource | Action::FindResource => (text(params.uri, "`params.uri` must be a string.")?, Bytes::new()),
            Action::Complete => (String::new(), serde_json::json!({ "ref": params.r#ref, "argument": params.argument, "context": params.context }).to_string().into()),
            _ => (text(params.name, "`params.name` must be a string.")?, scene.object("arguments", params.arguments)?),
        };
        let mut client = client(scene, message)?;
        let audience = Audience::of(&mut client);
        let request = CallToolRequest {
            caller: Some(identity.caller.clone()),
            name: name.clone(),
            arguments,
            action: action.into(),
            client: Some(client),
            access_token: identity.forwarded_token.clone(),
        };
        let conclusion = Conclusion {
            action,
            name,
            revision: scene.revision,
            identity: identity.clone(),
            audience,
            base: self.base.clone(),
        };

        let mut events = super::events::start(self.tools.clone(), request);
        // Hanging up drops the events. That cancels a modern call, and must not cancel a legacy one.
        if scene.revision.era() == Era::Legacy {
            let cancellable =
                scene.session.zip(message.id).map(|(session, id)| self.cancellations.enter(&session.id, id));
            events = super::events::detach(events, &self.tasks, cancellable);
        }
        match super::events::next(&mut events).await? {
            CallToolResponse { answer: Some(Answer::Message(first)), .. } => {
                Ok(Success::Unfinished(Box::new(Unfinished { first, events, conclusion })))
            }
            last => {
                // The end of the stream follows at once, and leaving before it would reset the stream.
                events.next().await;
                conclusion.draw(last)
            }
        }
    }

    /// Passes a client's response to the source that asked. One that answers nothing is ignored.
    pub(super) async fn respond(
        &self,
        scene: Scene<'_>,
        message: &Message<'_>,
        members: String,
    ) -> Result<(), Failure> {
        let (Some(identity), Some(id), Some(_)) = (scene.identity, json::text(message.id), scene.session)
        else {
            return Ok(());
        };
        let request = RespondRequest {
            caller: Some(identity.caller.clone()),
            id: id.into(),
            response: members.into(),
            access_token: identity.forwarded_token.clone(),
        };
        self.tools.clone().respond(request).await.map(drop).map_err(Failure::unavailable)
    }
}

/// What a source may learn of the client, which the modern era repeats in every request.
fn client(scene: Scene<'_>, message: &Message<'_>) -> Result<Client, Failure> {
    let (params, meta) = (&message.params, &message.params.meta);
    let token = meta
        .progress_token
        .filter(|token| token.get().starts_with(|it: char| it == '"' || it == '-' || it.is_ascii_digit()));
    let mut client = Client {
        revision: scene.revision.as_str().to_owned(),
        listens: scene.can_stream,
        progress_token: token.map(|token| scene.share(token)).unwrap_or_default(),
        ..Client::default()
    };
    if scene.revision.era() == Era::Legacy {
        if let Some(session) = scene.session {
            (client.session_id, client.capabilities) = (session.id.clone(), session.capabilities.clone());
            client.log_level = session.log_level().to_owned();
        }
        return Ok(client);
    }
    client.is_modern = true;
    client.capabilities = scene.object("_meta", meta.client_capabilities)?;
    client.param_headers = param_headers(scene.headers);
    if meta.log_level.is_some() {
        client.log_level = log_level(meta.log_level)?.to_owned();
    }
    if params.input_responses.is_some() {
        client.input_responses = scene.object("inputResponses", params.input_responses)?;
    }
    if params.request_state.is_some() {
        let state = json::text(params.request_state)
            .ok_or(Failure::invalid_params("`params.requestState` must be a string."))?;
        client.request_state = state.into();
    }
    Ok(client)
}

pub fn log_level(level: json::Raw<'_>) -> Result<&'static str, Failure> {
    let level = json::text(level);
    let known = LOG_LEVELS.into_iter().find(|known| level.as_deref() == Some(known));
    known.ok_or_else(|| {
        Failure::invalid_params(format!("The log level must be one of {}.", LOG_LEVELS.join(", ")))
    })
}

/// Only the tools service knows which are due. A line break stands for a value that is repeated or is not ASCII.
fn param_headers(headers: &HeaderMap) -> BTreeMap<String, String> {
    let names = headers.keys().filter(|name| name.as_str().starts_with("mcp-param-"));
    names
        .map(|name| {
            (name.to_string(), super::negotiation::only(headers, name.clone()).unwrap_or("\n").to_owned())
        })
        .collect()
}

impl Conclusion {
    pub fn draw(
        self,
        CallToolResponse { answer, tool_exists }: CallToolResponse,
    ) -> Result<Success, Failure> {
        if tool_exists && self.action == Action::CallTool {
            metrics::label("gen_ai.tool.name", &self.name);
        }
        match answer {
            Some(Answer::Result(result)) if self.action == Action::CallTool => Ok(called(result)),
            // Only a tool has a result that can be an error.
            Some(Answer::Result(result)) => {
                let texts = result.content.into_iter().filter_map(|it| match it.kind? {
                    content::Kind::Text(text) => Some(text),
                    _ => None,
                });
                Err(Failure::Unserved(Vec::from_iter(texts).join("\n")))
            }
            Some(Answer::Rejection(rejection)) => self.rejected(rejection),
            Some(Answer::Link(mut link)) => {
                link.url = self.base.resolve(link.url);
                self.audience.show(link, self.revision).unwrap_or_else(|text| self.refuse(text))
            }
            Some(Answer::Members(object)) => {
                Ok(Success::Members { object, is_cacheable: self.action == Action::ReadResource })
            }
            Some(Answer::InputRequired(object)) => Ok(Success::InputRequired(object)),
            Some(Answer::Fault(fault)) if fault.code == RESOURCE_NOT_FOUND => Err(self.not_found()),
            Some(Answer::Fault(fault)) => Err(Failure::Relayed(fault)),
            Some(Answer::Message(_)) | None => Err(Failure::call_in_doubt("the reply is empty")),
        }
    }

    fn rejected(&self, rejection: Rejection) -> Result<Success, Failure> {
        let reason = rejection.reason();
        let Rejection { message, scopes, .. } = rejection;
        match reason {
            Reason::UnknownTool => metrics::count_denial("unknown_tool"),
            Reason::Forbidden => metrics::count_denial("policy"),
            _ => {}
        }
        match reason {
            Reason::InsufficientScope => {
                Err(Denial::insufficient_scope(message, &self.identity.caller.scopes, scopes).into())
            }
            Reason::HeaderMismatch => Err(Failure::ParamMismatch(message)),
            Reason::UnknownTool if matches!(self.action, Action::ReadResource | Action::FindResource) => {
                Err(self.not_found())
            }
            Reason::Forbidden => self.refuse(message),
            Reason::InvalidArguments if self.revision.shows_invalid_arguments() => self.refuse(message),
            _ => Err(Failure::invalid_params(message)),
        }
    }

    /// In a tool's result, where the model sees it.
    fn refuse(&self, message: String) -> Result<Success, Failure> {
        if self.action != Action::CallTool {
            return Err(Failure::invalid_params(message));
        }
        Ok(called(ToolResult {
            content: vec![Content { kind: Some(content::Kind::Text(message)) }],
            is_error: true,
        }))
    }

    fn not_found(&self) -> Failure {
        Failure::ResourceNotFound(clip(&self.name).to_owned())
    }
}

fn called(result: ToolResult) -> Success {
    if result.is_error {
        spans::note_error("tool_error");
    }
    Success::Called(result)
}
