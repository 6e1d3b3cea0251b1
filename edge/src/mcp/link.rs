//! Sends a person to a page before a call can go on: as URL elicitation where the client has it, and else as text.

use bytes::Bytes;
use doorward_proto::tools::v1::{Client, Fault, Link};
use doorward_protocol::mcp::URL_ELICITATION_REQUIRED;
use serde_json::json;

use super::{error::RequestError, results::MethodResult};
use crate::{
    fingerprint::fingerprint,
    revision::{Era, Revision},
};

/// Begins a link's key among `inputRequests`, where a source's own keys are too.
const KEY_PREFIX: &str = "doorward/link/";

pub struct LinkPresenter {
    capabilities: Bytes,
    /// The key of the link that the client has just answered. Asking for it again would go round in a circle.
    answered: Option<String>,
}

impl LinkPresenter {
    /// Takes the answer to a link out of `client`, since no source asked for it.
    pub fn of(client: &mut Client) -> Self {
        let responses = Some(&client.input_responses).filter(|it| !it.is_empty());
        let responses = responses.and_then(|it| doorward_json::parse_object(it).ok());
        let answered =
            responses.into_iter().flatten().map(|(key, _)| key).find(|key| key.starts_with(KEY_PREFIX));
        if answered.is_some() {
            client.input_responses.clear();
        }
        Self { capabilities: client.capabilities.clone(), answered }
    }

    /// `Err` is the text for a client that cannot open a link itself.
    pub fn show(
        &self,
        Link { url, message }: Link,
        revision: Revision,
    ) -> Result<Result<MethodResult, RequestError>, String> {
        let capabilities = doorward_json::parse(&self.capabilities).unwrap_or_default();
        let can_open = capabilities["elicitation"]["url"].is_object() && revision >= Revision::V2025_11_25;
        let id = fingerprint(url.as_bytes());
        let key = format!("{KEY_PREFIX}{id}");
        if !can_open || self.answered.as_ref() == Some(&key) {
            return Err(format!(
                "{message}\n{url}\nAsk the person to open this link, then repeat the request."
            ));
        }
        let mut params = json!({ "mode": "url", "url": url, "message": message });
        if revision.era() == Era::Modern {
            let round =
                json!({ "inputRequests": { key: { "method": "elicitation/create", "params": params } } });
            return Ok(Ok(MethodResult::InputRequired(round.to_string().into())));
        }
        params["elicitationId"] = id.into();
        let data = json!({ "elicitations": [params] }).to_string().into();
        // Some clients that declare the capability show only the message.
        Ok(Err(RequestError::Relayed(Fault {
            code: URL_ELICITATION_REQUIRED,
            message: format!("{message}\n{url}"),
            data,
        })))
    }
}
