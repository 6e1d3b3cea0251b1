//! Which revision a message is in, and whether its headers agree with it.

use std::{borrow::Cow, sync::Arc};

use doorward_protocol::mcp::decode_header;
use http::{HeaderMap, HeaderName};

use super::{
    endpoint::Endpoint,
    error::RequestError,
    headers::{SESSION_ID, only, session_id},
    json,
    message::{Kind, Message},
    method::Method,
    spans,
};
use crate::{
    auth::{BearerError, Identity, Session},
    revision::{Era, Revision, Revisions},
};

const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");

/// `_meta` alone proves nothing: legacy clients put their progress tokens there.
pub fn era(headers: &HeaderMap, message: Option<&Message<'_>>) -> Era {
    if message.is_some_and(|message| message.params.meta.protocol_version.is_some()) {
        return Era::Modern;
    }
    headers.get(VERSION).and_then(|name| Revision::named(name.as_bytes())).map_or(Era::Legacy, Revision::era)
}

/// A modern message stands alone, and repeats parts of itself in headers for proxies to route by.
pub fn modern(
    served: &Revisions,
    headers: &HeaderMap,
    message: &Message<'_>,
) -> Result<Revision, RequestError> {
    let meta = &message.params.meta;
    let in_header = only(headers, VERSION);
    let version = match &message.kind {
        Kind::Request(_) => json::text(meta.protocol_version)
            .filter(|_| meta.client_capabilities.is_some_and(json::is_object))
            .ok_or(RequestError::MalformedParams(
                "`params._meta` needs the string `io.modelcontextprotocol/protocolVersion` and the object \
                 `io.modelcontextprotocol/clientCapabilities`.",
            ))?,
        Kind::Notification(_) => {
            json::text(meta.protocol_version).or(in_header.map(Cow::from)).unwrap_or_default()
        }
        _ => return Err(RequestError::invalid("The body must be one request or one notification.")),
    };
    expect(in_header, &version, "MCP-Protocol-Version", "the protocol version in `params._meta`")?;
    let revision = served
        .find(Era::Modern, &version)
        .ok_or_else(|| RequestError::unsupported_version(&version, served))?;

    if let Kind::Request(method) = &message.kind {
        expect(only(headers, METHOD), method, "Mcp-Method", "`method`")?;
        if let Some(name) = Method::target(message) {
            expect(
                only(headers, NAME).and_then(decode_header).as_deref(),
                &name,
                "Mcp-Name",
                "`params.name` or `params.uri`",
            )?;
        }
    }
    Ok(revision)
}

/// The revision that `initialize` asks for if it is served, and otherwise the newest that has a handshake.
pub fn handshake(served: &Revisions, message: &Message<'_>) -> Result<Revision, RequestError> {
    let wanted = json::text(message.params.protocol_version)
        .ok_or(RequestError::invalid_params("`params.protocolVersion` must be a string."))?;
    served
        .find(Era::Legacy, &wanted)
        .or_else(|| served.of(Era::Legacy).next())
        .ok_or_else(|| RequestError::unsupported_version(&wanted, served))
}

impl Endpoint {
    /// After the handshake, the header names the revision; failing that the session does; and a client with
    /// neither is from before the header existed.
    pub(super) async fn legacy_revision(
        &self,
        headers: &HeaderMap,
        identity: Option<&Arc<Identity>>,
    ) -> Result<(Revision, Option<Arc<Session>>), RequestError> {
        let (mut agreed, mut session) = (Revision::V2025_03_26, None);
        if let Some(id) = headers.get(SESSION_ID).filter(|id| !id.is_empty()) {
            let (identity, id) = (identity.ok_or(BearerError::NoToken)?, session_id(id)?);
            session =
                self.authenticator.resume_session(identity, id).await.map_err(RequestError::unavailable)?;
            // A session whose revision has since been switched off is over, and its client negotiates anew.
            agreed = session
                .as_ref()
                .and_then(|session| self.revisions.find(Era::Legacy, &session.protocol_version))
                .ok_or(RequestError::UnknownSession)?;
            spans::note_session(id);
        }
        let version = headers
            .get(VERSION)
            .map_or(agreed.as_str().into(), |name| String::from_utf8_lossy(name.as_bytes()));
        self.revisions
            .find(Era::Legacy, &version)
            .map(|revision| (revision, session))
            .ok_or_else(|| RequestError::unsupported_version(&version, &self.revisions))
    }
}

fn expect(
    found: Option<&str>,
    wanted: &str,
    header: &'static str,
    source_in_body: &'static str,
) -> Result<(), RequestError> {
    if found == Some(wanted) { Ok(()) } else { Err(RequestError::HeaderMismatch { header, source_in_body }) }
}
