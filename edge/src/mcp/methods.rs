//! What each method does. How its result looks in each revision is for [`super::results`].

use std::{borrow::Cow, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use bytes::Bytes;
use doorward_proto::NotSent;
use doorward_proto::tools::v1::{
    CallToolRequest, Content, GetOutlineRequest, Reason, Rejection, ToolResult, call_tool_response::Answer,
    content,
};
use futures_util::FutureExt as _;
use opentelemetry::context::FutureExt as _;
use serde::Deserialize;

use super::{
    Endpoint,
    failure::{Failure, clip},
    json::{self, Raw},
    message::{Kind, Message, Params},
    metrics,
    results::Success,
    spans,
};
use crate::{
    auth::{Denial, Identity},
    revision::{Era, Revision},
};

const MAX_CAPABILITIES_KIBIBYTES: usize = 16;
const OUTLINE_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Method {
    Initialize,
    Ping,
    Discover,
    ListTools,
    CallTool,
}

impl Method {
    /// What a request asks for, if that is served in either era.
    pub fn of(message: &Message<'_>) -> Option<Self> {
        let Kind::Request(method) = &message.kind else { return None };
        match method.as_ref() {
            "initialize" => Some(Self::Initialize),
            "ping" => Some(Self::Ping),
            "server/discover" => Some(Self::Discover),
            "tools/list" => Some(Self::ListTools),
            "tools/call" => Some(Self::CallTool),
            _ => None,
        }
    }

    /// The name of what a request acts on, for the methods that have one.
    pub fn target<'a>(message: &Message<'a>) -> Option<Cow<'a, str>> {
        (Self::of(message)? == Self::CallTool).then(|| json::text(message.params.name))?
    }

    pub fn needs_token(self) -> bool {
        !matches!(self, Self::Initialize | Self::Ping | Self::Discover | Self::ListTools)
    }
}

/// What all the messages of one POST have in common.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    /// `None` for a visitor without a token.
    pub identity: Option<&'a Arc<Identity>>,
    pub revision: Revision,
    /// What the messages are borrowed from.
    pub body: &'a Bytes,
}

impl Scene<'_> {
    /// An optional parameter that must be an object, shared with the body rather than copied.
    fn object(&self, name: &str, parameter: Raw<'_>) -> Result<Bytes, Failure> {
        match parameter {
            None => Ok(Bytes::from_static(b"{}")),
            Some(value) if json::is_object(value) => Ok(self.body.slice_ref(value.get().as_bytes())),
            Some(_) => Err(Failure::invalid_params(format!("`params.{name}` must be an object."))),
        }
    }
}

impl Endpoint {
    pub(super) async fn run(&self, scene: Scene<'_>, request: &Message<'_>) -> Result<Success, Failure> {
        let params = &request.params;
        // The rarer methods are boxed, so that every request does not pay for the size of their state.
        match (Method::of(request), scene.revision.era()) {
            (Some(Method::Initialize), Era::Legacy) => Box::pin(self.initialize(scene, params)).await,
            (Some(Method::Ping), Era::Legacy) => Ok(Success::Empty),
            (Some(Method::Discover), Era::Modern) => {
                Ok(Success::Discovered { outline: Box::pin(self.outline(scene)).await })
            }
            (Some(Method::ListTools), _) => Box::pin(self.list_tools(scene, params)).await,
            (Some(Method::CallTool), _) => self.call_tool(scene, params).await,
            _ => Err(Failure::UnknownMethod(clip(request.method().unwrap_or_default()).into())),
        }
    }

    async fn initialize(&self, scene: Scene<'_>, params: &Params<'_>) -> Result<Success, Failure> {
        let capabilities = scene.object("capabilities", params.capabilities)?;
        if capabilities.len() > MAX_CAPABILITIES_KIBIBYTES << 10 {
            let problem = format!("`params.capabilities` is larger than {MAX_CAPABILITIES_KIBIBYTES} KiB.");
            return Err(Failure::invalid_params(problem));
        }
        let outline = self.outline(scene).await;
        // A session belongs to a credential, so a visitor goes on without one.
        let Some(identity) = scene.identity else {
            return Ok(Success::Initialized { session_id: None, outline });
        };
        let name = client_name(params.client_info).unwrap_or_default();
        let session = self.authenticator.open_session(identity, scene.revision, capabilities, name).await;
        let id = session.map_err(Failure::unavailable)?.id.clone();
        spans::note_session(&id);
        Ok(Success::Initialized { session_id: Some(id), outline })
    }

    /// A client can connect without it, so a failure only leaves it out.
    async fn outline(&self, scene: Scene<'_>) -> String {
        let caller = scene.identity.map(|identity| identity.caller.clone());
        let request = GetOutlineRequest { caller, resource: self.resource.to_string() };
        let reply = tokio::time::timeout(OUTLINE_PATIENCE, self.tools.clone().get_outline(request)).await;
        reply.ok().and_then(Result::ok).map(|reply| reply.into_inner().outline).unwrap_or_default()
    }

    async fn list_tools(&self, scene: Scene<'_>, params: &Params<'_>) -> Result<Success, Failure> {
        // Some clients ask for the first page with an empty cursor.
        if params.cursor.is_some_and(|cursor| cursor.get() != "\"\"") {
            return Err(Failure::invalid_params("The list has a single page. Ask for it without a cursor."));
        }
        let caller = scene.identity.map(|identity| &identity.caller);
        self.tool_lists.get(caller, &self.resource, scene.revision).await.map(Success::Tools)
    }

    async fn call_tool(&self, scene: Scene<'_>, params: &Params<'_>) -> Result<Success, Failure> {
        let identity = scene.identity.ok_or(Denial::NoToken)?;
        let (caller, access_token) = (&identity.caller, identity.forwarded_token.clone());
        let name =
            json::text(params.name).ok_or(Failure::invalid_params("`params.name` must be a string."))?;
        let arguments = scene.object("arguments", params.arguments)?;
        let request =
            CallToolRequest { caller: Some(caller.clone()), name: name.to_string(), arguments, access_token };

        let mut tools = self.tools.clone();
        let call = async move { tools.call_tool(request).await };
        // Hanging up drops this future. That cancels a modern call, and must not cancel a legacy one.
        let reply = match scene.revision.era() {
            Era::Modern => AssertUnwindSafe(call).catch_unwind().await.ok(),
            Era::Legacy => self.tasks.spawn(call.with_current_context()).await.ok(),
        };
        let reply = match reply.ok_or_else(|| Failure::call_in_doubt("it panicked"))? {
            Ok(reply) => reply,
            Err(status) if NotSent::explains(&status) => return Err(Failure::unavailable(status)),
            Err(status) => return Err(Failure::call_in_doubt(status)),
        };

        if reply.get_ref().tool_exists {
            metrics::label("gen_ai.tool.name", &name);
        }

        let result = match reply.into_inner().answer {
            Some(Answer::Result(result)) => result,
            Some(Answer::Rejection(rejection)) => rejected(rejection, &caller.scopes, scene.revision)?,
            Some(Answer::Link(link)) => {
                let text = content::Kind::Text(format!("{}\n{}", link.message, link.url));
                ToolResult { content: vec![Content { kind: Some(text) }], is_error: true }
            }
            None => return Err(Failure::call_in_doubt("the reply is empty")),
        };
        if result.is_error {
            spans::note_error("tool_error");
        }
        Ok(Success::Called(result))
    }
}

fn rejected(rejection: Rejection, held: &[String], revision: Revision) -> Result<ToolResult, Failure> {
    let reason = rejection.reason();
    let Rejection { message, scopes, .. } = rejection;
    match reason {
        Reason::UnknownTool => metrics::count_denial("unknown_tool"),
        Reason::Forbidden => metrics::count_denial("policy"),
        _ => {}
    }
    let for_the_model = |message| {
        Ok(ToolResult { content: vec![Content { kind: Some(content::Kind::Text(message)) }], is_error: true })
    };
    match reason {
        Reason::InsufficientScope => Err(Denial::insufficient_scope(message, held, scopes).into()),
        Reason::Forbidden => for_the_model(message),
        Reason::InvalidArguments if revision.shows_invalid_arguments() => for_the_model(message),
        Reason::InvalidArguments | Reason::UnknownTool | Reason::Unspecified => {
            Err(Failure::invalid_params(message))
        }
    }
}

/// It is only a label, so a strange one is tidied or dropped rather than refused.
fn client_name(client_info: Raw<'_>) -> Option<String> {
    #[derive(Deserialize)]
    struct ClientInfo {
        name: String,
    }

    let ClientInfo { name } = serde_json::from_str(client_info?.get()).ok()?;
    Some(clip(&name).replace(char::is_control, ""))
}
