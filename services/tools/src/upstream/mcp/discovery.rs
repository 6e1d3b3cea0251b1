//! Asks a server what it offers, and to say when that changes.

use std::{collections::HashSet, sync::Arc, time::Duration};

use bytes::Bytes;
use doorward_catalog::{MAX_DOCUMENT_BYTES, McpDescription, ServerCapabilities};
use futures_util::StreamExt as _;
use http::HeaderMap;
use serde_json::{Map, Value, json};
use url::Url;

use super::{
    connection::McpConnection,
    handshake::{DiscoveryError, Handshake},
    message::Message,
    protocol::params,
    session::Session,
    stdio::{Lease, Pool},
    transport::Http,
};
use crate::{
    credential::Credential,
    settings::{Settings, SourceSettings, StdioSettings},
};

const MAX_PAGES: usize = 1_000;
/// For a server that has answered in one era to say whether it speaks the other.
const SECOND_ERA_TIMEOUT: Duration = Duration::from_secs(3);

/// A connection on Doorward's own behalf.
pub struct Discovery {
    handshake: Handshake,
    _process: Option<Lease>,
}

impl Discovery {
    pub async fn over_http(
        client: reqwest::Client,
        source: &str,
        (url, headers): (Url, HeaderMap),
        credential: Arc<Credential>,
    ) -> Result<Self, DiscoveryError> {
        let source = source.into();
        let http =
            Http { client, source, url, headers, cookies: None, credential, max_bytes: MAX_DOCUMENT_BYTES };
        Ok(Self { handshake: Handshake::over_http(http).await?, _process: None })
    }

    /// The process goes on starting if that takes longer than `patience`.
    pub async fn over_stdio(
        source: &SourceSettings,
        stdio: &StdioSettings,
        settings: &Settings,
        credential: &Arc<Credential>,
        patience: Duration,
    ) -> Result<Self, DiscoveryError> {
        Self::of_process(Pool::of(source, stdio, settings).for_listing(credential)?, patience).await
    }

    pub(super) async fn of_process(process: Lease, patience: Duration) -> Result<Self, DiscoveryError> {
        Ok(Self { handshake: process.ready(patience, MAX_DOCUMENT_BYTES).await?, _process: Some(process) })
    }

    /// The source's document.
    pub async fn describe(self) -> Result<Bytes, DiscoveryError> {
        let about = &*self.handshake.server_info;
        let info = about.get("serverInfo").unwrap_or(&about["_meta"]["io.modelcontextprotocol/serverInfo"]);
        let description = McpDescription {
            capabilities: self.capabilities().await,
            per_person: false,
            title: info["title"].as_str().or(info["name"].as_str()).map(String::from),
            instructions: about["instructions"].as_str().map(String::from),
            tools: self.list("tools", "tools/list", "tools").await?,
            prompts: self.list("prompts", "prompts/list", "prompts").await?,
            resources: self.list("resources", "resources/list", "resources").await?,
            resource_templates: self
                .list("resources", "resources/templates/list", "resourceTemplates")
                .await?,
        };
        serde_json::to_vec(&description)
            .map(Bytes::from)
            .map_err(|error| DiscoveryError::Failed(error.to_string()))
    }

    async fn capabilities(&self) -> ServerCapabilities {
        let Handshake { peer, server_info } = &self.handshake;
        let (modern, legacy) = match &*peer.connection {
            McpConnection::Streamable(http) if peer.session.is_none() => {
                let session = Session::over_http(http.clone(), false, json!({}));
                (true, tokio::time::timeout(SECOND_ERA_TIMEOUT, session).await.is_ok_and(|it| it.is_ok()))
            }
            // Each process settles its own era.
            McpConnection::Stdio { .. } => (true, true),
            _ => (false, true),
        };
        ServerCapabilities {
            modern,
            legacy,
            sse: matches!(*peer.connection, McpConnection::Sse(..)),
            completions: server_info["capabilities"].get("completions").is_some(),
            subscriptions: server_info["capabilities"]["resources"]["subscribe"] == true,
        }
    }

    /// Calls `changed` when it starts to listen and whenever a list changes, until the server stops telling.
    pub async fn listen(self, changed: impl Fn()) -> Option<()> {
        let tells = |list: &str| self.handshake.server_info["capabilities"][list]["listChanged"] == true;
        ["tools", "prompts", "resources"].into_iter().find(|list| tells(list))?;
        let filter =
            json!({ "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true });
        let mut announcements = self.handshake.peer.announcements(filter).await?;
        changed();
        while let Some(bytes) = announcements.next().await {
            if Message::parse(&bytes).method.is_some_and(|method| method.ends_with("/list_changed")) {
                changed();
            }
        }
        Some(())
    }

    async fn list(
        &self,
        capability: &str,
        method: &'static str,
        key: &str,
    ) -> Result<Vec<Value>, DiscoveryError> {
        let (mut items, mut seen, mut cursor, mut bytes) = (Vec::new(), HashSet::new(), None::<String>, 0);
        if self.handshake.server_info["capabilities"].get(capability).is_none() {
            return Ok(items);
        }
        for _ in 0..MAX_PAGES {
            let params = cursor.as_deref().map_or_else(Map::new, |cursor| params("cursor", cursor));
            let response = self.handshake.peer.request(method, params).await?;
            // An empty cursor is a valid one, but many servers mean by it that there is no more.
            let may_be_past_the_end = cursor.as_deref() == Some("");
            let Some(mut page) = response.result().filter(Value::is_object) else {
                // Many servers with resources have no templates, nor the method.
                let code = &response.error()["code"];
                let is_end = *code == -32601 || (may_be_past_the_end && code.is_number());
                return if is_end { Ok(items) } else { Err(DiscoveryError::of(method, &response)) };
            };
            bytes += response.outcome.iter().flatten().map(Bytes::len).sum::<usize>();
            if bytes > MAX_DOCUMENT_BYTES {
                break;
            }
            let known = items.len();
            let listed = page[key].as_array_mut().map(std::mem::take).unwrap_or_default();
            items.extend(listed.into_iter().filter(|item| seen.insert(item.to_string())));
            let next = page["nextCursor"].as_str().map(String::from);
            if next.is_none() || (items.len() == known && (may_be_past_the_end || next == cursor)) {
                return Ok(items);
            }
            cursor = next;
        }
        let limit = MAX_DOCUMENT_BYTES >> 20;
        Err(DiscoveryError::Failed(format!("`{method}` gives more than {MAX_PAGES} pages or {limit} MiB")))
    }
}
