//! Polls the tools service for the catalogue's version.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use doorward_channel::Channel;
use doorward_proto::tools::v1::GetVersionRequest;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// For each endpoint. Streams hold no place among `max_requests`.
const MAX_LISTENERS: usize = 10_000;

/// One task watches the tools service for all of an endpoint's listeners, while there are any.
#[derive(Default)]
pub struct Versions(Mutex<Weak<Poller>>);

pub struct Poller {
    pub version: watch::Receiver<String>,
    _task: AbortOnDropHandle<()>,
}

impl Versions {
    pub fn join(&self, tools: &Channel) -> Option<Arc<Poller>> {
        let mut running = self.0.lock();
        if let Some(poller) = running.upgrade() {
            return (Arc::strong_count(&poller) <= MAX_LISTENERS).then_some(poller);
        }
        let ((sender, version), mut tools) = (watch::channel(String::new()), tools.clone().tools());
        let task = tokio::spawn(async move {
            loop {
                if let Ok(now) =
                    tools.get_version(GetVersionRequest {}).await.map(|it| it.into_inner().version)
                {
                    sender.send_if_modified(|known| std::mem::replace(known, now.clone()) != now);
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        });
        let poller = Arc::new(Poller { version, _task: AbortOnDropHandle::new(task) });
        *running = Arc::downgrade(&poller);
        Some(poller)
    }
}
