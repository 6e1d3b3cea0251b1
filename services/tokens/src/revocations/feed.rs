//! Streams the log to any number of watchers from one poller, which runs only while someone watches.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use doorward_proto::tokens::v1::WatchRevocationsResponse;
use doorward_support::db::Database;
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::Delta;

const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub struct Feed {
    db: Database,
    poller: Mutex<Weak<Poller>>,
    closed: CancellationToken,
}

/// Owned by the watchers, so it stops when the last one leaves.
struct Poller {
    /// Only the latest poll is kept: a backlog of heartbeats would vouch for the past.
    latest: watch::Receiver<Option<Delta>>,
    hurry: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

impl Feed {
    pub fn new(db: Database) -> Self {
        Self { db, poller: Mutex::default(), closed: CancellationToken::new() }
    }

    /// Ends every stream, present and future.
    pub fn close(&self) {
        self.closed.cancel();
    }

    /// One message for each good poll from now on.
    pub fn watch(&self) -> impl Stream<Item = WatchRevocationsResponse> + use<> {
        let poller = self.poller();
        let mut latest = poller.latest.clone();
        latest.mark_unchanged();
        poller.hurry.notify_one();

        stream::unfold((poller, latest, None), |(poller, mut latest, told)| async move {
            latest.changed().await.ok()?;
            let Delta { after, revision, ids } = latest.borrow_and_update().clone()?;
            let reset = told.is_none() || after != told;
            let ids = if reset { Vec::new() } else { ids };
            let message = WatchRevocationsResponse { revision: revision.cast_unsigned(), ids, reset };
            Some((message, (poller, latest, Some(revision))))
        })
        .take_until(self.closed.clone().cancelled_owned())
    }

    fn poller(&self) -> Arc<Poller> {
        let mut running = self.poller.lock();
        running.upgrade().unwrap_or_else(|| {
            let (sender, latest) = watch::channel(None);
            let hurry = Arc::new(Notify::new());
            let task = tokio::spawn(poll(self.db.clone(), sender, hurry.clone()));
            let poller = Arc::new(Poller { latest, hurry, _task: AbortOnDropHandle::new(task) });
            *running = Arc::downgrade(&poller);
            poller
        })
    }
}

async fn poll(db: Database, latest: watch::Sender<Option<Delta>>, hurry: Arc<Notify>) {
    let mut revision = None;
    let mut failing = false;
    loop {
        let _ = timeout(POLL_INTERVAL, hurry.notified()).await;
        match super::since(&db, revision).await {
            Ok(delta) => {
                failing = false;
                revision = Some(delta.revision);
                latest.send_replace(Some(delta));
            }
            Err(cause) if !failing => {
                failing = true;
                tracing::error!(%cause, "cannot read revocations, so cached tokens will not be trusted");
            }
            Err(_) => {}
        }
    }
}
