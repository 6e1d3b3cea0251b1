//! Reports what this edge has admitted to the limits service, and learns what the others have.

use std::{
    collections::VecDeque,
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use doorward_channel::Channel;
use doorward_proto::limits::v1::ReconcileRequest;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout},
};

use super::bucket::{Bucket, Rate};

const INTERVAL: Duration = Duration::from_millis(250);
const DEADLINE: Duration = Duration::from_secs(1);
const MAX_BATCH: usize = 1_000;
/// Less is not worth writing a row for, and waits until it adds up. Only a very high limit makes a request so cheap.
const SMALLEST_REPORT: Duration = Duration::from_millis(1);
/// How many buckets of callers without a credential are reported. Anyone can invent those, and each is a row
/// written; past this rate they are held by this edge alone.
const STRANGER_REPORTS: Rate = Rate { each: Duration::from_millis(5), burst: 200 };

/// A bucket, with the name by which all edges know it.
pub struct Account {
    pub name: String,
    pub is_stranger: bool,
    pub bucket: Mutex<Bucket>,
}

pub struct Ledger {
    channel: Channel,
    queue: Mutex<VecDeque<Arc<Account>>>,
    stranger_reports: Mutex<Bucket>,
    hurry: Notify,
    /// Whether the last report was answered. It is sent anew after every report.
    answered: watch::Sender<bool>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Ledger {
    pub fn new(channel: Channel) -> Self {
        Self {
            channel: channel.with_deadline(DEADLINE),
            queue: Mutex::default(),
            stranger_reports: Mutex::new(Bucket::full()),
            hurry: Notify::new(),
            answered: watch::Sender::new(true),
        }
    }

    pub fn is_answering(&self) -> bool {
        *self.answered.borrow()
    }

    /// Puts `cost` into a report. `bucket` is the account's own, locked.
    pub fn note(&self, account: &Arc<Account>, bucket: &mut Bucket, cost: Duration, now: Instant) {
        if !bucket.queued && bucket.unconfirmed + cost < SMALLEST_REPORT {
            bucket.unconfirmed += cost;
            return;
        }
        if !bucket.queued && (!account.is_stranger || self.has_room_for_stranger(now)) {
            bucket.queued = true;
            lock(&self.queue).push_back(account.clone());
        }
        if bucket.queued {
            bucket.unconfirmed += cost;
        }
    }

    fn has_room_for_stranger(&self, now: Instant) -> bool {
        let (mut reports, cost) = (lock(&self.stranger_reports), STRANGER_REPORTS.each);
        reports.covers(cost, STRANGER_REPORTS, now).inspect(|_| reports.spend(cost, now)).is_ok()
    }

    /// Asks for a report at once. The receiver changes when one has ended.
    pub fn hurry(&self) -> watch::Receiver<bool> {
        let ended = self.answered.subscribe();
        self.hurry.notify_one();
        ended
    }

    pub async fn report_regularly(&self) -> Infallible {
        loop {
            if lock(&self.queue).len() < MAX_BATCH {
                _ = timeout(INTERVAL, self.hurry.notified()).await;
            }
            self.report().await;
        }
    }

    async fn report(&self) {
        let (request, reported) = self.next_batch();
        if reported.is_empty() {
            return;
        }
        // Backlogs count from when the service read its clock, which is no earlier than this.
        let asked = Instant::now();
        let reply = self.channel.clone().limits().reconcile(request).await.map(tonic::Response::into_inner);
        for (account, cost) in reported {
            let backlog = reply.as_ref().ok().and_then(|reply| reply.backlog_micros.get(&account.name));
            let full_at = backlog.and_then(|micros| asked.checked_add(Duration::from_micros(*micros)));
            lock(&account.bucket).settle(cost, full_at);
        }
        match (self.answered.send_replace(reply.is_ok()), reply) {
            (true, Err(cause)) => tracing::warn!(%cause, "limits are not shared; this edge holds them alone"),
            (false, Ok(_)) => tracing::info!("limits are shared again"),
            _ => {}
        }
    }

    fn next_batch(&self) -> (ReconcileRequest, Vec<(Arc<Account>, Duration)>) {
        let accounts: Vec<_> = {
            let mut queue = lock(&self.queue);
            let count = queue.len().min(MAX_BATCH);
            queue.drain(..count).collect()
        };
        let mut request = ReconcileRequest::default();
        let mut reported = Vec::with_capacity(accounts.len());
        for account in accounts {
            let cost = {
                let mut bucket = lock(&account.bucket);
                bucket.queued = false;
                bucket.unconfirmed
            };
            let spent = request.spent_micros.entry(account.name.clone()).or_default();
            *spent = spent.saturating_add(cost.as_micros().try_into().unwrap_or(u64::MAX));
            reported.push((account, cost));
        }
        (request, reported)
    }
}
