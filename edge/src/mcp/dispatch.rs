//! What each method does. How its result looks in each revision is for [`super::results`].

use doorward_proto::tools::v1::{Action, FeatureKind};
use serde::Deserialize;

use super::{
    calls::{self, Reply},
    context::RequestContext,
    endpoint::Endpoint,
    error::{RequestError, clip},
    json::Raw,
    message::Message,
    method::Method,
    params::Params,
    results::MethodResult,
    spans,
};
use crate::revision::Era;

const MAX_CAPABILITIES_KIBIBYTES: usize = 16;

impl Endpoint {
    pub(super) async fn run(
        &self,
        context: RequestContext<'_>,
        request: &Message<'_>,
    ) -> Result<Reply, RequestError> {
        let params = &request.params;
        let unknown = || RequestError::UnknownMethod(clip(request.method().unwrap_or_default()).into());
        // The rarer methods are boxed, so that every request does not pay for the size of their state.
        let action = match (Method::of(request), context.revision.era()) {
            (Some(Method::Initialize), Era::Legacy) => {
                return Box::pin(self.initialize(context, params)).await.map(Reply::Result);
            }
            (Some(Method::Ping), Era::Legacy) => return Ok(Reply::Result(MethodResult::Empty)),
            (Some(Method::Discover), Era::Modern) => {
                let offered = Box::pin(self.capabilities(context.identity)).await;
                return Ok(Reply::Result(MethodResult::Discovered(offered)));
            }
            (Some(Method::ListTools), _) => {
                return Box::pin(self.list_tools(context, params)).await.map(Reply::Result);
            }
            (Some(method @ (Method::ListPrompts | Method::ListResources | Method::ListTemplates)), _)
            | (Some(method @ Method::SetLogLevel), Era::Legacy)
            | (Some(method @ Method::Listen), Era::Modern) => {
                return Box::pin(self.run_if_offered(context, method, params)).await?.ok_or_else(unknown);
            }
            (Some(Method::CallTool), _) => Action::CallTool,
            (Some(Method::GetPrompt), _) => Action::GetPrompt,
            (Some(Method::ReadResource), _) => Action::ReadResource,
            (Some(Method::Complete), _) => Action::Complete,
            (Some(Method::Subscribe), Era::Legacy) if context.session.is_some() => Action::WatchResource,
            // With no session there is no stream to tell of updates, but some clients subscribe to whatever they read.
            (Some(Method::Subscribe), Era::Legacy) => Action::FindResource,
            (Some(Method::Unsubscribe), Era::Legacy) => {
                if let Some((session, uri)) = context.session.zip(super::json::text(params.uri)) {
                    self.subscriptions.remove(&session.id, &uri);
                }
                Action::FindResource
            }
            _ => return Err(unknown()),
        };
        self.call(context, request, action).await
    }

    async fn initialize(
        &self,
        context: RequestContext<'_>,
        params: &Params<'_>,
    ) -> Result<MethodResult, RequestError> {
        let capabilities = context.object("capabilities", params.capabilities)?;
        if capabilities.len() > MAX_CAPABILITIES_KIBIBYTES << 10 {
            let reason = format!("`params.capabilities` is larger than {MAX_CAPABILITIES_KIBIBYTES} KiB.");
            return Err(RequestError::invalid_params(reason));
        }
        let offered = self.capabilities(context.identity).await;
        // A session belongs to a credential, so an anonymous caller goes on without one.
        let Some(identity) = context.identity else {
            return Ok(MethodResult::Initialized { session_id: None, offered });
        };
        let name = client_name(params.client_info).unwrap_or_default();
        let session = self.authenticator.open_session(identity, context.revision, capabilities, name).await;
        let id = session.map_err(RequestError::unavailable)?.id.clone();
        spans::note_session(&id);
        Ok(MethodResult::Initialized { session_id: Some(id), offered })
    }

    async fn list_tools(
        &self,
        context: RequestContext<'_>,
        params: &Params<'_>,
    ) -> Result<MethodResult, RequestError> {
        first_page(params)?;
        let caller = context.identity.map(|identity| &identity.caller);
        self.tool_lists
            .get(caller, &self.resource, context.revision)
            .await
            .map(|array| MethodResult::List("tools", array))
    }

    /// The methods that exist only where there is something for them to do. `None` where there is not.
    async fn run_if_offered(
        &self,
        context: RequestContext<'_>,
        method: Method,
        params: &Params<'_>,
    ) -> Result<Option<Reply>, RequestError> {
        let (key, kind) = match method {
            Method::ListPrompts => ("prompts", FeatureKind::Prompt),
            Method::ListResources => ("resources", FeatureKind::Resource),
            Method::ListTemplates => ("resourceTemplates", FeatureKind::Template),
            _ if !self.capabilities(context.identity).await.relays => return Ok(None),
            Method::Listen if context.can_stream => {
                return Ok(Some(Reply::Subscription(context.object("notifications", params.notifications)?)));
            }
            Method::Listen => {
                return Err(RequestError::invalid(
                    "`subscriptions/listen` needs `Accept: text/event-stream`.",
                ));
            }
            _ => {
                let level = calls::log_level(params.level)?;
                context.session.inspect(|session| session.set_log_level(level));
                return Ok(Some(Reply::Result(MethodResult::Empty)));
            }
        };
        first_page(params)?;
        Ok(self
            .features(context.identity, kind)
            .await?
            .map(|array| Reply::Result(MethodResult::List(key, array))))
    }
}

fn first_page(params: &Params<'_>) -> Result<(), RequestError> {
    // Some clients ask for the first page with an empty cursor.
    match params.cursor.is_some_and(|cursor| cursor.get() != "\"\"") {
        true => Err(RequestError::invalid_params("The list has a single page. Ask for it without a cursor.")),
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
