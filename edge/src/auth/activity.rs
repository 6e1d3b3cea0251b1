//! Tells the tokens service which credentials and sessions are in use, away from the requests that use them.

use std::{collections::HashMap, convert::Infallible, time::Duration};

use doorward_channel::Channel;
use doorward_proto::tokens::v1::{RecordActivityRequest, token_service_client::TokenServiceClient};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

const BATCH_INTERVAL: Duration = Duration::from_secs(1);
/// How long after being reported an id is not reported again.
const QUIET_PERIOD: Duration = Duration::from_secs(60);

pub struct Activity {
    service: TokenServiceClient<Channel>,
    pub(super) credentials: RecentIds,
    pub(super) sessions: RecentIds,
}

impl Activity {
    pub(super) fn new(service: TokenServiceClient<Channel>) -> Self {
        Self { service, credentials: RecentIds::default(), sessions: RecentIds::default() }
    }

    pub async fn report_regularly(&self) -> Infallible {
        loop {
            sleep(BATCH_INTERVAL).await;
            self.report().await;
        }
    }

    pub async fn report(&self) {
        let request = RecordActivityRequest {
            credential_ids: self.credentials.take_unreported(),
            session_ids: self.sessions.take_unreported(),
        };
        if request != RecordActivityRequest::default()
            && let Err(cause) = self.service.clone().record_activity(request).await
        {
            tracing::warn!(%cause, "could not record the last use of tokens and sessions");
        }
    }
}

/// The ids used lately, each with the time at which it was reported, if it has been.
#[derive(Default)]
pub(super) struct RecentIds(Mutex<HashMap<String, Option<Instant>>>);

impl RecentIds {
    pub fn note(&self, id: &str) {
        let mut ids = self.0.lock();
        if !ids.contains_key(id) {
            ids.insert(id.into(), None);
        }
    }

    fn take_unreported(&self) -> Vec<String> {
        let now = Instant::now();
        let mut unreported = Vec::new();
        self.0.lock().retain(|id, reported| {
            let reported = reported.get_or_insert_with(|| {
                unreported.push(id.clone());
                now
            });
            now - *reported < QUIET_PERIOD
        });
        unreported
    }
}
