//! One MCP endpoint: what its requests share, and who is let in.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorward_channel::Channel;
use doorward_proto::tools::v1::{
    FeatureKind, GetCapabilitiesRequest, GetCapabilitiesResponse, ListFeaturesRequest,
};
use doorward_quota::ProcessMemory;
use http::request::Parts;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    error::RequestError,
    events::Cancellations,
    results::ResultWriter,
    spans::Spans,
    tool_list::{self, ToolLists},
    updates::Subscriptions,
    versions::Versions,
};
use crate::{
    auth::{AuthError, Authenticator, BearerError, Challenger, Identity},
    limiter::{Limit, LimitKey, Limiter},
    origin::OriginPolicy,
    peer::Peer,
    revision::Revisions,
    settings::Settings,
};

const CAPABILITIES_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Endpoint {
    /// Its path, which is also what a token must have been issued for.
    pub resource: String,
    /// What links to pages are under.
    pub(super) base: Arc<doorward_protocol::Base>,
    /// That of `base`, in the form in which each call shares it.
    pub(super) public_url: Bytes,
    pub(super) revisions: Revisions,
    pub(super) anonymous_discovery: bool,
    pub(super) challenger: Challenger,
    pub(super) origins: OriginPolicy,
    pub(super) authenticator: Arc<Authenticator>,
    pub(super) limiter: Arc<Limiter>,
    pub(super) memory: ProcessMemory,
    pub(super) tools: Channel,
    pub(super) tool_lists: ToolLists,
    pub(super) cancellations: Cancellations,
    pub(super) subscriptions: Subscriptions,
    pub(super) versions: Versions,
    pub(super) results: ResultWriter,
    pub(super) spans: Spans,
    /// Work that outlives its connection, which shutdown waits for.
    pub(super) tasks: TaskTracker,
    /// Ends the streams that would otherwise stay open.
    pub(super) shutdown: CancellationToken,
}

impl Endpoint {
    pub fn new(
        resource: &str,
        settings: &Settings,
        origins: OriginPolicy,
        authenticator: Arc<Authenticator>,
        limiter: Arc<Limiter>,
        tools: Channel,
        (tasks, shutdown): (TaskTracker, CancellationToken),
    ) -> Self {
        Self {
            resource: resource.to_owned(),
            challenger: Challenger::new(settings),
            results: ResultWriter::new(&settings.server, resource, &settings.mcp.revisions),
            base: settings.site.public().clone().into(),
            public_url: settings.site.public().issuer().to_owned().into(),
            revisions: settings.mcp.revisions.clone(),
            anonymous_discovery: settings.mcp.anonymous_discovery,
            origins,
            authenticator,
            limiter,
            memory: settings.memory.clone(),
            tool_lists: ToolLists::new(tools.clone()),
            tools,
            spans: Spans::new(),
            cancellations: Cancellations::default(),
            subscriptions: Subscriptions::default(),
            versions: Versions::default(),
            tasks,
            shutdown,
        }
    }

    pub(super) async fn identify(&self, request: &Parts) -> Result<Option<Arc<Identity>>, AuthError> {
        let identity = self.authenticator.identify(&request.headers, &self.resource).await?;
        if let (Some(_), Some(peer)) = (&identity, request.extensions.get::<Arc<Peer>>()) {
            peer.set_authenticated();
        }
        Ok(identity)
    }

    /// `None` is an anonymous caller, where those are let in.
    pub(super) async fn admit(
        &self,
        request: &Parts,
        messages: usize,
    ) -> Result<Option<Arc<Identity>>, RequestError> {
        // The token is judged first, so that invented ones cannot lock out a valid one from the same address.
        let identity = self.identify(request).await;
        let key = match &identity {
            Ok(Some(identity)) => LimitKey::Credential(&identity.caller.credential_id),
            Ok(None) | Err(AuthError::Denied(_)) => LimitKey::Address,
            Err(AuthError::Unavailable(cause)) => return Err(RequestError::unavailable(cause)),
        };
        let from = self.limiter.client_address(request);
        self.limiter
            .admit(Limit::Mcp, from, key, messages as u64)
            .await
            .inspect_err(|_| {
                if let Ok(Some(identity)) = &identity {
                    self.limiter.audited_refusals.count(&identity.caller);
                }
            })
            .map_err(RequestError::RateLimited)?;
        match identity? {
            None if !self.anonymous_discovery => Err(BearerError::NoToken.into()),
            identity => Ok(identity),
        }
    }

    /// A client can connect without knowing them, so a failure only leaves them out.
    pub(super) async fn capabilities(&self, identity: Option<&Arc<Identity>>) -> GetCapabilitiesResponse {
        let request = GetCapabilitiesRequest {
            caller: identity.map(|it| it.caller.clone()),
            resource: self.resource.clone(),
        };
        let reply =
            tokio::time::timeout(CAPABILITIES_TIMEOUT, self.tools.clone().tools().get_capabilities(request))
                .await;
        reply.ok().and_then(Result::ok).map(tonic::Response::into_inner).unwrap_or_default()
    }

    /// As a JSON array. `None` if the caller has no prompts, or no resources of either kind.
    pub(super) async fn features(
        &self,
        identity: Option<&Arc<Identity>>,
        kind: FeatureKind,
    ) -> Result<Option<Bytes>, RequestError> {
        let request = ListFeaturesRequest {
            caller: Some(identity.ok_or(BearerError::NoToken)?.caller.clone()),
            kind: kind.into(),
        };
        let reply = self.tools.clone().tools().list_features(request).await.map_err(tool_list::failed)?;
        Ok(reply.into_inner().array)
    }
}
