//! Sends a person to a page before a call can go on: as URL elicitation where the client has it, and else as text.

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use doorward_proto::{
    mcp::URL_ELICITATION_REQUIRED,
    tools::v1::{Client, Fault, Link},
};
use serde_json::{Map, Value, json};

use super::{failure::Failure, results::Success};
use crate::revision::{Era, Revision};

/// Among `inputRequests`, where a source's own keys are too.
const KEY: &str = "doorward/link";

/// The client's capabilities, unless it has just answered a link. Asking again would go round in a circle.
pub struct Audience(Bytes);

impl Audience {
    /// Takes the answer to a link out of `client`, since no source asked for it.
    pub fn of(client: &mut Client) -> Self {
        let responses = &client.input_responses;
        if !responses.is_empty()
            && serde_json::from_slice::<Map<_, _>>(responses).is_ok_and(|it| it.contains_key(KEY))
        {
            client.input_responses.clear();
            return Self(Bytes::new());
        }
        Self(client.capabilities.clone())
    }

    /// `Err` is the text for a client that cannot open a link itself.
    pub fn show(
        &self,
        Link { url, message }: Link,
        revision: Revision,
    ) -> Result<Result<Success, Failure>, String> {
        let capabilities: Value = serde_json::from_slice(&self.0).unwrap_or_default();
        if !capabilities["elicitation"]["url"].is_object() || revision < Revision::V2025_11_25 {
            return Err(format!(
                "{message}\n{url}\nAsk the person to open this link, then repeat the request."
            ));
        }
        let mut params = json!({ "mode": "url", "url": url, "message": message });
        if revision.era() == Era::Modern {
            let round =
                json!({ "inputRequests": { KEY: { "method": "elicitation/create", "params": params } } });
            return Ok(Ok(Success::InputRequired(round.to_string().into())));
        }
        params["elicitationId"] = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, url.as_bytes())).into();
        let data = json!({ "elicitations": [params] }).to_string().into();
        // Some clients that declare the capability show only the message.
        Ok(Err(Failure::Relayed(Fault {
            code: URL_ELICITATION_REQUIRED,
            message: format!("{message}\n{url}"),
            data,
        })))
    }
}
