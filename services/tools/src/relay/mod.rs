//! What passes between a client and an MCP source besides a call's arguments.

mod outcome;
mod peer;
mod screen;
mod seal;

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use doorward_catalog::{Access, Request, Tool};
use doorward_proto::tools::v1::{Action, Client, Reason, Rejection, call_tool_response::Answer};
use doorward_protocol::mcp::decode_header;
use http::HeaderValue;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::mpsc;

use self::seal::Seal;
pub use self::{
    outcome::{fault, report},
    peer::Peer,
};
use crate::{
    admission::rejection,
    call::Context,
    upstream::mcp::{SESSION_ID, VERSION},
};

/// A call as its client made it, and the way back to that client.
pub struct Relay {
    pub action: Action,
    pub name: String,
    pub arguments: Bytes,
    pub client: Client,
    pub access_token: String,
    /// Closed once the client has left.
    pub events: mpsc::Sender<Answer>,
}

/// A server's request to a client. Sealed, it is the id that the client answers.
#[derive(Deserialize, Serialize)]
struct Question {
    tool: String,
    session_id: Option<String>,
    version: Option<String>,
    id: Value,
}

impl Relay {
    /// Refuses a call whose `Mcp-Param-*` headers or `requestState` do not belong to it.
    pub fn check(context: Context<'_>, tool: &Tool) -> Result<(), Rejection> {
        let Relay { name, arguments, client, .. } = context.relay;
        let Some(operation) = tool.mcp() else { return Ok(()) };
        if !client.request_state.is_empty() && Self::state(context).is_none() {
            let message =
                "`requestState` is not that of this call, or has expired. Start the call again without it.";
            return Err(rejection(Reason::ForeignState, message.to_owned()));
        }
        let sent = |name: &str| {
            client
                .param_headers
                .get(name)
                .map(|value| decode_header(value).map(String::from).ok_or(()))
                .transpose()
        };
        // A call through a built-in tool has no such headers.
        let is_due = client.is_modern && name == tool.name();
        match is_due.then(|| operation.mismatch(arguments, sent)).flatten() {
            Some(header) => Err(rejection(
                Reason::HeaderMismatch,
                format!("The {header} header must be sent once, and equal its argument."),
            )),
            None => Ok(()),
        }
    }

    /// What the client's `requestState` holds: the server's own, if the server gave one.
    fn state(context: Context<'_>) -> Option<Option<String>> {
        let sealed = Some(&context.relay.client.request_state).filter(|it| !it.is_empty())?;
        Self::state_seal(context).open(sealed)
    }

    fn state_seal(Context { state, caller, relay, .. }: Context<'_>) -> Seal<'_> {
        let mut arguments =
            Value::from(serde_json::from_slice::<Map<_, _>>(&relay.arguments).unwrap_or_default());
        arguments.sort_all_objects();
        let call = digest(&SHA256, format!("{:?} {:?} {arguments}", relay.action, relay.name).as_bytes());
        Seal::new(&state.keyring, caller, &format!("state {}", BASE64_STANDARD.encode(call)))
    }
}

/// Hands a client's response, whose id is the relay's name, to the server that asked.
/// `None` if it answers no question put to this caller.
pub async fn respond(context: Context<'_>) -> Option<()> {
    let Context { state, surface, caller, relay: Relay { name: id, arguments, .. } } = context;
    let mut response: Map<String, Value> = serde_json::from_slice(arguments).ok()?;
    let Question { tool, session_id, version, id } =
        Seal::new(&state.keyring, caller, "question").open(id)?;
    let (catalog, facts) = (&surface.catalog, surface.facts(caller));
    let tool = catalog.get(&tool).or_else(|| Some(&catalog.features().named(&tool)?.tool));
    let tool = tool.filter(|tool| tool.access(&facts) == Access::Allowed)?;
    let upstream = surface.upstreams.get(tool.source())?;
    let mut request = Request::Mcp(tool.mcp()?.request("", Map::new()).ok()?.into());
    upstream.address(&mut request, &facts).ok()?;
    let mut line = upstream.line(request, &context.credential(tool).await.ok()?)?;
    for (name, value) in [(SESSION_ID, session_id), (VERSION, version)] {
        line.headers
            .extend(value.and_then(|value| HeaderValue::try_from(value).ok()).map(|value| (name, value)));
    }
    response.extend([("jsonrpc".to_owned(), "2.0".into()), ("id".to_owned(), id)]);
    line.tell(&response.into()).await.ok()?.is_success().then_some(())
}
