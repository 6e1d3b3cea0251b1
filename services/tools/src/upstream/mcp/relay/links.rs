//! The resources that a tool's result has linked to. No list need name them, so who was given which is remembered.

use std::{collections::BTreeMap, time::Duration};

use doorward_proto::identity::v1::Caller;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::{downstream::Downstream, state::Relay};
use crate::upstream::mcp::message::Response;

const LIFETIME: Duration = Duration::from_hours(24);
/// Of one result.
const MAX_LINKS: usize = 1_000;
const MAX_URI_BYTES: usize = 8 << 10;

#[derive(Deserialize, Serialize)]
pub struct LinkedResource {
    /// The one that returned the link.
    pub tool: String,
    /// As the server knows it.
    pub uri: String,
}

impl LinkedResource {
    /// What `caller` was given as `uri`.
    pub async fn find(relay: &Relay, caller: &Caller, uri: &str) -> Option<Self> {
        serde_json::from_slice(&relay.mailbox.get(&key(caller, uri)).await?).ok()
    }
}

/// What a tool with redactions shows in place of a link's URI, which could hold any field under no name.
pub fn alias(relay: &Relay, caller: &Caller, uri: &str) -> String {
    format!("doorward://links/{}", relay.mailbox.digest(&format!("alias of {}", key(caller, uri))))
}

pub async fn remember_links(downstream: &Downstream<'_>, response: &Response) {
    let Some(Ok(json)) = &response.outcome else { return };
    let (tool, caller) = (downstream.call.tool, &downstream.call.input.caller);
    if tool.kind().feature().is_some() || memmem::find(json, b"\"resource_link\"").is_none() {
        return;
    }
    let result = response.result().unwrap_or_default();
    let links =
        result["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "resource_link");
    let mut entries = BTreeMap::new();
    for uri in
        links.filter_map(|link| link["uri"].as_str()).filter(|uri| uri.len() <= MAX_URI_BYTES).take(MAX_LINKS)
    {
        let linked = LinkedResource { tool: tool.name().to_owned(), uri: uri.to_owned() };
        let linked = serde_json::to_vec(&linked).unwrap_or_default();
        if !tool.redactions().is_empty() {
            entries.insert(key(caller, &alias(downstream.relay, caller, uri)), linked.clone());
        }
        entries.insert(key(caller, uri), linked);
    }
    if !entries.is_empty() {
        Box::pin(downstream.relay.mailbox.put_all(entries, LIFETIME)).await;
    }
}

fn key(Caller { workspace_id, subject, .. }: &Caller, uri: &str) -> String {
    format!("link {:?}", (workspace_id, subject, uri))
}
