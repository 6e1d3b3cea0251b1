//! What a client carries for a server, sealed so that any replica can take it back and nobody else can use it.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_proto::identity::v1::Caller;
use doorward_support::{Keyring, time};
use serde::{Serialize, de::DeserializeOwned};

use crate::upstream::mcp::TIME_TO_ANSWER;

/// One use of the keyring, by one person's one credential.
pub struct Seal<'a> {
    keyring: &'a Keyring,
    context: String,
}

impl<'a> Seal<'a> {
    pub fn new(keyring: &'a Keyring, caller: &Caller, purpose: &str) -> Self {
        Self { keyring, context: format!("mcp {} {purpose}", owner(caller)) }
    }

    pub fn close(&self, content: &impl Serialize) -> String {
        let plain =
            serde_json::to_vec(&(time::now() + time::micros(TIME_TO_ANSWER), content)).unwrap_or_default();
        BASE64_URL_SAFE_NO_PAD.encode(self.keyring.seal(&self.context, &plain))
    }

    /// `None` if it is altered, too old, or for someone or something else.
    pub fn open<T: DeserializeOwned>(&self, sealed: &str) -> Option<T> {
        let plain = self.keyring.open(&self.context, &BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?)?;
        let (expiry, content): (i64, T) = serde_json::from_slice(&plain).ok()?;
        (time::now() < expiry).then_some(content)
    }
}

pub fn owner(caller: &Caller) -> String {
    format!("{:?}", (&caller.workspace_id, &caller.subject, &caller.credential_id))
}
