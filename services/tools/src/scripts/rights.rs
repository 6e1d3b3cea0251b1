//! The caller's rights as they are now, rather than when the script began.

use std::time::Duration;

use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::Caller,
    tokens::v1::{RefreshCallerRequest, token_service_client::TokenServiceClient},
};
use tokio::{sync::Mutex, time::Instant};

/// With the edge's own cache, it keeps a change within the second that is promised.
const FRESH_FOR_READS: Duration = Duration::from_millis(200);

pub enum RightsError {
    /// Says why, to a model.
    Revoked(String),
    Unavailable,
}

pub struct Rights {
    /// And when it was asked for.
    known: Mutex<(Caller, Instant)>,
    tokens: Channel,
}

impl Rights {
    /// `caller` was true at `since`.
    pub fn new(caller: Caller, since: Instant, tokens: Channel) -> Self {
        Self { known: Mutex::new((caller, since)), tokens }
    }

    /// For a write, they are always read anew.
    pub async fn current(&self, is_write: bool) -> Result<Caller, RightsError> {
        let needed = Instant::now();
        let (caller, asked) = &mut *self.known.lock().await;
        if *asked + if is_write { Duration::ZERO } else { FRESH_FOR_READS } < needed {
            let (request, now) = (RefreshCallerRequest { caller: Some(caller.clone()) }, Instant::now());
            let reply = TokenServiceClient::new(self.tokens.clone()).refresh_caller(request).await;
            let reply = reply.map_err(|_| RightsError::Unavailable)?.into_inner();
            let refusal = || RightsError::Revoked(reply.refusal.unwrap_or_default().message);
            (*caller, *asked) = (reply.caller.ok_or_else(refusal)?, now);
        }
        Ok(caller.clone())
    }
}

/// Equal for the same caller, whatever becomes of their rights.
pub fn identity(caller: &Caller) -> String {
    format!("{:?}", [&caller.subject, &caller.workspace_id, &caller.credential_id, &caller.resource])
}
