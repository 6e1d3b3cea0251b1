//! One source as it runs: the way to it, its credentials, its cap on calls and its health.

mod bulkhead;
mod health;

use std::{sync::Arc, time::SystemTime};

use doorward_catalog::{self as catalog, PolicyError, Request, SourceInfo};
use doorward_channel::Channel;
use parking_lot::Mutex;
use url::{Position, Url};

use self::{bulkhead::Bulkhead, health::Health};
use crate::{
    audit::Receipt,
    caller_template::CallerTemplates,
    credential::{Credential, CredentialProvider},
    settings::{Settings, SetupError, SourceSettings},
    upstream::{Call, Clients, Reply, Upstream, UpstreamError},
};

pub struct Source {
    pub name: String,
    pub upstream: Upstream,
    pub credentials: CredentialProvider,
    /// These two outlive a reload.
    pub bulkhead: Arc<Bulkhead>,
    pub health: Arc<Mutex<Health>>,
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
        Ok(Self {
            name: source.name.clone(),
            upstream: Upstream::new(info, source, redacts, settings, clients)?,
            templates: CallerTemplates::new(source)?,
            credentials: CredentialProvider::new(info, source)?,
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
