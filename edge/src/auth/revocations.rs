//! Follows the tokens service's stream of revocations, on which the caches depend.

use std::{convert::Infallible, time::Duration};

use doorward_proto::tokens::v1::{WatchRevocationsRequest, WatchRevocationsResponse};
use doorward_trace as trace;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tonic::Status;

use super::Authenticator;

/// A stream that is silent for this long has probably lost its peer.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(3);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);

impl Authenticator {
    pub fn is_following_revocations(&self) -> bool {
        self.tokens.is_fresh()
    }

    pub async fn follow_revocations(&self) -> Infallible {
        let (last_message, observed) = watch::channel(Instant::now());
        trace::meter()
            .f64_observable_gauge("doorward.revocations.age")
            .with_unit("s")
            .with_description("Time since the last message of the revocation stream")
            .with_callback(move |age| age.observe(observed.borrow().elapsed().as_secs_f64(), &[]))
            .build();
        // An outage is logged once, not at every attempt.
        let mut should_log = true;
        loop {
            let on_message = || {
                should_log = true;
                last_message.send_replace(Instant::now());
            };
            let Err(cause) = self.watch(on_message).await;
            self.apply(None);
            if std::mem::take(&mut should_log) {
                tracing::warn!(%cause, "no stream of revocations; until it is back, no token is cached");
            }
            sleep(RECONNECT_PAUSE).await;
        }
    }

    async fn watch(&self, mut on_message: impl FnMut()) -> Result<Infallible, Status> {
        let mut stream =
            self.token_service.clone().watch_revocations(WatchRevocationsRequest {}).await?.into_inner();
        loop {
            let message = timeout(SILENCE_TIMEOUT, stream.message())
                .await
                .map_err(|_| Status::deadline_exceeded("the stream fell silent"))??
                .ok_or_else(|| Status::unavailable("the stream ended"))?;
            self.apply(Some(&message));
            on_message();
        }
    }

    fn apply(&self, message: Option<&WatchRevocationsResponse>) {
        self.sessions.apply(message);
        self.introspections.apply(message);
        self.tokens.apply(message);
    }
}
