//! One source as it runs: the way to it, its credentials, its cap on calls and its health.

mod bulkhead;
mod health;
mod own_lists;

use std::{sync::Arc, time::SystemTime};

use doorward_catalog::{self as catalog, HttpRequest, PolicyError, Request, SourceInfo};
use doorward_channel::Channel;
use doorward_proto::identity::v1::Caller;
use http::{HeaderMap, Method, StatusCode};
use parking_lot::Mutex;
use url::{Position, Url};

pub use self::own_lists::OwnList;
use self::{bulkhead::Bulkhead, health::Health, own_lists::OwnLists};
use crate::{
    audit::Receipt,
    caller_template::CallerTemplates,
    credential::{Credential, CredentialError, CredentialProvider},
    settings::{KindSettings, Settings, SetupError, SourceSettings},
    upstream::{Call, Clients, Reply, Upstream, UpstreamError, mcp::DiscoveryError},
};

pub struct Source {
    pub name: String,
    pub upstream: Upstream,
    pub credentials: CredentialProvider,
    /// These two outlive a reload.
    pub bulkhead: Arc<Bulkhead>,
    pub health: Arc<Mutex<Health>>,
    /// Present if people are served what the server lists to each of them.
    own_lists: Option<OwnLists>,
    templates: CallerTemplates,
    base_url: Option<Url>,
    /// Where a probe goes.
    address: Option<Url>,
}

impl Source {
    /// `redacts` says whether any of its tools, prompts or resources does.
    pub fn new(
        info: &SourceInfo,
        source: &SourceSettings,
        redacts: bool,
        settings: &Settings,
        clients: &Clients,
    ) -> Result<Self, SetupError> {
        // A program may refuse to start without a real key.
        let has_no_list =
            info.lists_per_person || (info.down.is_some() && matches!(source.kind, KindSettings::Stdio(_)));
        let is_personal = source.discovers_oauth() || (has_no_list && source.takes_personal_accounts());
        let may_redact = !source.policy.redact.is_empty()
            || settings.policy.tools.values().any(|it| !it.redact.is_empty());
        let redacts = redacts || (is_personal && may_redact);
        Ok(Self {
            own_lists: is_personal.then(|| OwnLists::new(source.poll)),
            name: source.name.clone(),
            upstream: Upstream::new(info, source, redacts, settings, clients)?,
            templates: CallerTemplates::new(source)?,
            credentials: CredentialProvider::new(info.base_url.as_ref(), source)?,
            bulkhead: Arc::new(Bulkhead::new(source.max_concurrent_calls)),
            health: Arc::default(),
            base_url: info.base_url.clone(),
            address: source.address().or(info.base_url.as_ref()).cloned(),
        })
    }

    /// Takes over the health of the same source before a reload, and the count of its calls that are under way.
    pub fn inherit(&mut self, earlier: &Self) {
        if self.address == earlier.address {
            self.health = Arc::clone(&earlier.health);
        }
        if self.bulkhead.capacity == earlier.bulkhead.capacity {
            self.bulkhead = Arc::clone(&earlier.bulkhead);
        }
    }

    /// Fills in the headers and the parts of the URL that hold facts about the caller.
    pub fn address(&self, request: &mut Request, caller: &catalog::Caller<'_>) -> Result<(), PolicyError> {
        self.templates.fill(request.http_mut(), caller)
    }

    /// Its URL, if that is known.
    pub fn location(&self) -> Option<&str> {
        self.address.as_ref().map(Url::as_str)
    }

    /// Where `request` goes. It leaves out the query that arguments make, whose order may be theirs.
    pub fn destination(&self, request: &Request) -> String {
        let base_url = self.base_url.as_ref().map_or("", Url::as_str);
        format!("{base_url} {}", &request.http().url[..Position::AfterPath])
    }

    pub async fn send(
        &self,
        request: Request,
        credential: Arc<Credential>,
        call: Call<'_>,
        tokens: &Channel,
        receipt: Receipt,
    ) -> Result<Reply, UpstreamError> {
        let mut reply = self.upstream.send(request, credential, call, receipt).await;
        self.health.lock().note_call(&reply, self.credentials.is_personal());
        if let Ok(reply) = &mut reply
            && reply.status.is_unauthenticated()
            && let Some(advice) =
                Box::pin(self.credentials.invalidate(tokens, &call.input.caller, &reply.credential)).await
        {
            reply.summary.extend([" ", &advice]);
        }
        reply
    }

    /// Asks a failing source whether it is back, so that its state does not wait for the next call.
    pub async fn probe(&self) {
        let due = self.health.lock().begin_probe();
        if let Some((count, address)) = due.zip(self.address.as_ref()) {
            let answer = self.upstream.probe(address).await;
            self.health.lock().note_probe(count, answer);
        }
    }

    pub fn is_personal(&self) -> bool {
        self.own_lists.is_some()
    }

    /// What the server lists to this caller, or what stands in the way.
    pub async fn own_list(
        &self,
        tokens: &Channel,
        caller: &Caller,
        facts: &catalog::Caller<'_>,
    ) -> Result<OwnList, CredentialError> {
        let (Some(lists), Upstream::Mcp(server), Some(url)) =
            (&self.own_lists, &self.upstream, self.base_url.clone())
        else {
            return Err(CredentialError::Unavailable);
        };
        let mut http = HttpRequest { method: Method::POST, url, headers: HeaderMap::new(), body: None };
        self.templates.fill(&mut http, facts).map_err(|error| CredentialError::Refused(error.to_string()))?;
        let mut is_renewed = false;
        loop {
            let credential = self.credentials.for_caller(tokens, caller, "").await?;
            let own = (server.clone(), caller.clone(), http.clone(), Arc::clone(&credential));
            let ask = async move { own.0.describe_for(&own.1, own.2, &own.3).await };
            let (list, was_renewed) = lists.get(caller, &credential, is_renewed, ask).await;
            return Err(match list {
                Ok(list) => return Ok(list),
                Err(DiscoveryError::Unauthorized { missing_scope: Some(scope), .. }) => {
                    self.credentials.step_up(tokens, caller, &scope).await
                }
                Err(DiscoveryError::Unauthorized { status: StatusCode::UNAUTHORIZED, .. })
                    if !(is_renewed || was_renewed) =>
                {
                    self.credentials.invalidate(tokens, caller, &credential).await;
                    is_renewed = true;
                    continue;
                }
                Err(DiscoveryError::Unauthorized { .. }) => self
                    .credentials
                    .renewal_link(caller)
                    .map_or(CredentialError::Unavailable, CredentialError::Unlinked),
                Err(DiscoveryError::Failed(cause)) => {
                    tracing::warn!(
                        source = self.name,
                        cause = credential.scrub(&cause),
                        "cannot read a person's own list"
                    );
                    CredentialError::Refused(format!("{} did not list its tools; try again later", self.name))
                }
            });
        }
    }

    /// Logs an error once, however many polls meet it.
    pub fn note_definitions(&self, error: Option<String>) {
        let mut health = self.health.lock();
        let (earlier, since) = health.definitions_error.take().unzip();
        health.definitions_error = error.clone().map(|error| (error, since.unwrap_or_else(SystemTime::now)));
        if let Some(cause) = error.filter(|error| Some(error) != earlier.as_ref()) {
            tracing::warn!(source = self.name, cause, "cannot take up a source's newest definitions");
        }
    }
}
