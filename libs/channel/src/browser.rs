//! The proof with which a call is made for someone at a browser, and how a service learns who that is.

use doorward_proto::{
    RpcRequest,
    tokens::v1::{Actor, IdentifyRequest, SignInError, sign_in_service_client::SignInServiceClient},
};
use tonic::{
    Status,
    metadata::{MetadataMap, MetadataValue},
};

use crate::Channel;

const COOKIE: &str = "doorward-cookie-bin";
const CSRF_TOKEN: &str = "doorward-csrf-bin";

/// What a browser sent. Only the tokens service can tell what it proves.
#[derive(Clone, Default)]
pub struct Proof {
    pub cookie: String,
    /// Empty unless the browser sent a form.
    pub csrf_token: String,
}

impl Proof {
    pub fn of(metadata: &MetadataMap) -> Self {
        let text = |key| String::from_utf8(metadata.get_bin(key)?.to_bytes().ok()?.into()).ok();
        Self { cookie: text(COOKIE).unwrap_or_default(), csrf_token: text(CSRF_TOKEN).unwrap_or_default() }
    }

    pub(crate) fn to_headers(&self) -> http::HeaderMap {
        let mut metadata = MetadataMap::new();
        for (key, text) in [(COOKIE, &self.cookie), (CSRF_TOKEN, &self.csrf_token)] {
            let mut value = MetadataValue::from_bytes(text.as_bytes());
            value.set_sensitive(true);
            metadata.insert_bin(key, value);
        }
        metadata.into_headers()
    }
}

/// What a call does for its actor. Only a form that the person sent can change anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    Change,
}

impl Intent {
    /// As the RPC declares it in its `.proto` file.
    pub fn of<T: RpcRequest>(_: &tonic::Request<T>) -> Self {
        if T::CHANGES_STATE { Self::Change } else { Self::Read }
    }
}

/// The person for whom the call with this `metadata` is made, according to the `tokens` service.
pub async fn actor(tokens: &Channel, metadata: &MetadataMap, intent: Intent) -> Result<Actor, Status> {
    let mut client = SignInServiceClient::new(tokens.clone().for_browser(&Proof::of(metadata)));
    let reply = client.identify(IdentifyRequest { read_only: intent == Intent::Read }).await?;
    reply.into_inner().actor.ok_or_else(|| SignInError::SignedOut.into())
}
