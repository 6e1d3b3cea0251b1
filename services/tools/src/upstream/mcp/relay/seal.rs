//! What a client carries for a server, sealed so that any replica can take it back and nobody else can use it.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_proto::identity::v1::Caller;
use doorward_support::{Clock, Keyring, time};
use serde::{Serialize, de::DeserializeOwned};

/// How much longer a call may take once its server has asked the client something.
pub const TIME_TO_ANSWER: Duration = Duration::from_secs(10 * 60);

pub struct Sealer {
    keyring: Keyring,
    clock: Clock,
}

impl Sealer {
    pub fn new(keyring: Keyring, clock: Clock) -> Self {
        Self { keyring, clock }
    }

    /// For one purpose, and one person's one credential.
    pub fn seal(&self, caller: &Caller, purpose: &str, content: &impl Serialize) -> String {
        let plain = serde_json::to_vec(&(self.clock.now() + time::micros(TIME_TO_ANSWER), content))
            .unwrap_or_default();
        BASE64_URL_SAFE_NO_PAD.encode(self.keyring.seal(&context(caller, purpose), &plain))
    }

    /// `None` if it is altered, too old, or for someone or something else.
    pub fn open<T: DeserializeOwned>(&self, caller: &Caller, purpose: &str, sealed: &str) -> Option<T> {
        let plain =
            self.keyring.open(&context(caller, purpose), &BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?)?;
        let (expiry, content): (i64, T) = serde_json::from_slice(&plain).ok()?;
        (self.clock.now() < expiry).then_some(content)
    }
}

fn context(caller: &Caller, purpose: &str) -> String {
    format!("mcp {} {purpose}", owner(caller))
}

pub fn owner(caller: &Caller) -> String {
    format!("{:?}", (&caller.workspace_id, &caller.subject, &caller.credential_id))
}
