//! A call as its client made it, and the way back to that client.

use std::sync::Arc;

use bytes::Bytes;
use doorward_proto::{
    identity::v1::Caller,
    tools::v1::{Action, Client, call_tool_response::Answer},
};
use tokio::sync::mpsc;

pub struct CallInput {
    pub caller: Caller,
    /// Never `Unspecified`.
    pub action: Action,
    /// A tool's or prompt's name, or a resource's URI.
    pub name: String,
    /// A JSON object, or empty.
    pub arguments: Bytes,
    pub client: Client,
    /// The token that the caller presented, if the edge passed it on.
    pub access_token: String,
    /// Takes messages for the client while the call goes on. It is closed once the client has left.
    pub events: Option<mpsc::Sender<Answer>>,
    /// Present if a script makes the call.
    pub parent: Option<Arc<Parent>>,
}

/// What a call inherits from the script that makes it.
pub struct Parent {
    /// Of the script's audit row.
    pub id: Bytes,
    pub reads_only: bool,
    /// The tools that need not be on the caller's endpoint.
    pub uses: Vec<String>,
    /// How many scripts stand above that one.
    pub depth: usize,
}

impl CallInput {
    /// A call from inside the service, with no client that could be asked anything, or leave.
    pub fn new(caller: Caller, tool: String, arguments: Bytes) -> Self {
        let (client, access_token) = Default::default();
        Self {
            caller,
            action: Action::CallTool,
            name: tool,
            arguments,
            client,
            access_token,
            events: None,
            parent: None,
        }
    }

    /// The tools that need not be on the caller's endpoint.
    pub fn uses(&self) -> &[String] {
        self.parent.as_ref().map_or(&[], |parent| &parent.uses)
    }

    pub async fn client_left(&self) {
        match &self.events {
            Some(events) => events.closed().await,
            None => std::future::pending().await,
        }
    }
}
