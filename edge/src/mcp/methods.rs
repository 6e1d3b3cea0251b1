//! What each method does. How its result looks in each revision is for [`super::results`].

use std::{borrow::Cow, sync::Arc, time::Duration};

use bytes::Bytes;
use doorward_proto::tools::v1::{
    Action, FeatureKind, GetCapabilitiesRequest, GetCapabilitiesResponse, ListFeaturesRequest,
};
use http::HeaderMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Endpoint,
    failure::{Failure, clip},
    json::{self, Raw},
    message::{Kind, Message, Params},
    results::Success,
    spans,
};
use crate::{
    auth::{Denial, Identity, Session},
    revision::{Era, Revision},
};

const MAX_CAPABILITIES_KIBIBYTES: usize = 16;
const CAPABILITIES_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Method {
    Initialize,
    Ping,
    Discover,
    ListTools,
    CallTool,
    ListPrompts,
    GetPrompt,
    ListResources,
    ListTemplates,
    ReadResource,
    /// `resources/subscribe` and `resources/unsubscribe`.
    Subscribe,
    Complete,
    SetLogLevel,
    Listen,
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
            "prompts/list" => Some(Self::ListPrompts),
            "prompts/get" => Some(Self::GetPrompt),
            "resources/list" => Some(Self::ListResources),
            "resources/templates/list" => Some(Self::ListTemplates),
            "resources/read" => Some(Self::ReadResource),
            "resources/subscribe" | "resources/unsubscribe" => Some(Self::Subscribe),
            "completion/complete" => Some(Self::Complete),
            "logging/setLevel" => Some(Self::SetLogLevel),
            "subscriptions/listen" => Some(Self::Listen),
            _ => None,
        }
    }

    /// The name of what a request acts on, for the methods that have one.
    pub fn target<'a>(message: &Message<'a>) -> Option<Cow<'a, str>> {
        match Self::of(message)? {
            Self::CallTool | Self::GetPrompt => json::text(message.params.name),
            Self::ReadResource => json::text(message.params.uri),
            _ => None,
        }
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
    pub session: Option<&'a Session>,
    pub headers: &'a HeaderMap,
    /// Whether the reply may be a stream of messages.
    pub can_stream: bool,
    /// What the messages are borrowed from.
    pub body: &'a Bytes,
}

impl Scene<'_> {
    pub fn share(&self, part: &RawValue) -> Bytes {
        self.body.slice_ref(part.get().as_bytes())
    }

    /// An optional parameter that must be an object, shared with the body rather than copied.
    pub fn object(&self, name: &str, parameter: Raw<'_>) -> Result<Bytes, Failure> {
        match parameter {
            None => Ok(Bytes::from_static(b"{}")),
            Some(value) if json::is_object(value) => Ok(self.share(value)),
            Some(_) => Err(Failure::invalid_params(format!("`params.{name}` must be an object."))),
        }
    }
}

impl Endpoint {
    pub(super) async fn run(&self, scene: Scene<'_>, request: &Message<'_>) -> Result<Success, Failure> {
        let params = &request.params;
        let unknown = || Failure::UnknownMethod(clip(request.method().unwrap_or_default()).into());
        // The rarer methods are boxed, so that every request does not pay for the size of their state.
        let action = match (Method::of(request), scene.revision.era()) {
            (Some(Method::Initialize), Era::Legacy) => return Box::pin(self.initialize(scene, params)).await,
            (Some(Method::Ping), Era::Legacy) => return Ok(Success::Empty),
            (Some(Method::Discover), Era::Modern) => {
                return Ok(Success::Discovered(Box::pin(self.capabilities(scene.identity)).await));
            }
            (Some(Method::ListTools), _) => return Box::pin(self.list_tools(scene, params)).await,
            (Some(method @ (Method::ListPrompts | Method::ListResources | Method::ListTemplates)), _)
            | (Some(method @ Method::SetLogLevel), Era::Legacy)
            | (Some(method @ Method::Listen), Era::Modern) => {
                return Box::pin(self.run_if_offered(scene, method, params)).await?.ok_or_else(unknown);
            }
            (Some(Method::CallTool), _) => Action::CallTool,
            (Some(Method::GetPrompt), _) => Action::GetPrompt,
            (Some(Method::ReadResource), _) => Action::ReadResource,
            (Some(Method::Complete), _) => Action::Complete,
            // Updates are not advertised and none is sent, but some clients subscribe to whatever they read.
            (Some(Method::Subscribe), Era::Legacy) => Action::FindResource,
            _ => return Err(unknown()),
        };
        self.call(scene, request, action).await
    }

    async fn initialize(&self, scene: Scene<'_>, params: &Params<'_>) -> Result<Success, Failure> {
        let capabilities = scene.object("capabilities", params.capabilities)?;
        if capabilities.len() > MAX_CAPABILITIES_KIBIBYTES << 10 {
            let problem = format!("`params.capabilities` is larger than {MAX_CAPABILITIES_KIBIBYTES} KiB.");
            return Err(Failure::invalid_params(problem));
        }
        let offered = self.capabilities(scene.identity).await;
        // A session belongs to a credential, so a visitor goes on without one.
        let Some(identity) = scene.identity else {
            return Ok(Success::Initialized { session_id: None, offered });
        };
        let name = client_name(params.client_info).unwrap_or_default();
        let session = self.authenticator.open_session(identity, scene.revision, capabilities, name).await;
        let id = session.map_err(Failure::unavailable)?.id.clone();
        spans::note_session(&id);
        Ok(Success::Initialized { session_id: Some(id), offered })
    }

    async fn list_tools(&self, scene: Scene<'_>, params: &Params<'_>) -> Result<Success, Failure> {
        first_page(params)?;
        let caller = scene.identity.map(|identity| &identity.caller);
        self.tool_lists
            .get(caller, &self.resource, scene.revision)
            .await
            .map(|array| Success::List("tools", array))
    }

    /// A client can connect without knowing them, so a failure only leaves them out.
    pub(super) async fn capabilities(&self, identity: Option<&Arc<Identity>>) -> GetCapabilitiesResponse {
        let request = GetCapabilitiesRequest {
            caller: identity.map(|it| it.caller.clone()),
            resource: self.resource.clone(),
        };
        let reply =
            tokio::time::timeout(CAPABILITIES_PATIENCE, self.tools.clone().get_capabilities(request)).await;
        reply.ok().and_then(Result::ok).map(tonic::Response::into_inner).unwrap_or_default()
    }

    /// As a JSON array. `None` if the caller has no prompts, or no resources of either kind.
    pub(super) async fn features(
        &self,
        identity: Option<&Arc<Identity>>,
        kind: FeatureKind,
    ) -> Result<Option<Bytes>, Failure> {
        let request = ListFeaturesRequest {
            caller: Some(identity.ok_or(Denial::NoToken)?.caller.clone()),
            kind: kind.into(),
        };
        let reply = self.tools.clone().list_features(request).await.map_err(super::tool_list::failed)?;
        Ok(reply.into_inner().array)
    }

    /// The methods that exist only where there is something for them to do. `None` where there is not.
    async fn run_if_offered(
        &self,
        scene: Scene<'_>,
        method: Method,
        params: &Params<'_>,
    ) -> Result<Option<Success>, Failure> {
        let (key, kind) = match method {
            Method::ListPrompts => ("prompts", FeatureKind::Prompt),
            Method::ListResources => ("resources", FeatureKind::Resource),
            Method::ListTemplates => ("resourceTemplates", FeatureKind::Template),
            _ if !self.capabilities(scene.identity).await.relays => return Ok(None),
            Method::Listen if scene.can_stream => {
                return Ok(Some(Success::Listening(scene.object("notifications", params.notifications)?)));
            }
            Method::Listen => {
                return Err(Failure::invalid("`subscriptions/listen` needs `Accept: text/event-stream`."));
            }
            _ => {
                let level = super::calls::log_level(params.level)?;
                scene.session.inspect(|session| session.set_log_level(level));
                return Ok(Some(Success::Empty));
            }
        };
        first_page(params)?;
        Ok(self.features(scene.identity, kind).await?.map(|array| Success::List(key, array)))
    }
}

fn first_page(params: &Params<'_>) -> Result<(), Failure> {
    // Some clients ask for the first page with an empty cursor.
    match params.cursor.is_some_and(|cursor| cursor.get() != "\"\"") {
        true => Err(Failure::invalid_params("The list has a single page. Ask for it without a cursor.")),
        false => Ok(()),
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
