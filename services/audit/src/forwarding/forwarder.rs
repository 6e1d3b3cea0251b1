//! Delivers one subscription's records to its sink.

use std::{convert::Infallible, time::Duration};

use doorward_proto::audit::v1::Record;
use doorward_support::{Clock, db::Database, time};
use doorward_trace as trace;
use opentelemetry::KeyValue;
use sea_orm::{ColumnTrait, DbErr, QueryFilter};
use tokio::time::{Instant, interval_at, sleep};

use super::{
    SendError, Sink, Subscription,
    cursor::{MAX_HOLD, Model as Cursor},
};
use crate::{
    changes::{self, Next},
    record::Column,
};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const LAG_INTERVAL: Duration = Duration::from_secs(1);
/// The most positions that are read at once.
const WINDOW: i64 = 1_000;
/// How long a replica that dies while sending keeps the others waiting.
const LEASE: Duration = Duration::from_secs(6);
const RENEW_INTERVAL: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const MAX_RETRY: Duration = Duration::from_secs(30);
/// A batch ends early if its details average more, so that its size is about a kilobyte for each record allowed.
const DETAIL_BYTES: usize = 400;

pub struct Forwarder {
    pub subscription: Subscription,
    pub sink: Box<dyn Sink>,
}

impl Forwarder {
    /// Drop it at any time.
    pub(crate) async fn run(&self, db: &Database, clock: &Clock) -> Infallible {
        tokio::select! {
            never = self.forward(db, clock) => never,
            never = self.report_lag(db, clock) => never,
        }
    }

    async fn forward(&self, db: &Database, clock: &Clock) -> Infallible {
        loop {
            match self.step(db, clock).await {
                Ok(true) => {}
                Ok(false) => sleep(POLL_INTERVAL).await,
                Err(cause) => {
                    tracing::warn!(webhook = self.subscription.name, %cause, "could not read the audit trail");
                    sleep(LEASE).await;
                }
            }
        }
    }

    /// Whether more is waiting. A cursor is held only while there is something to send, so an idle one costs no write.
    async fn step(&self, db: &Database, clock: &Clock) -> Result<bool, DbErr> {
        let mut cursor = Cursor::open(db, &self.subscription.name).await?;
        if cursor.is_held(clock.now()) {
            return Ok(false);
        }
        let Next::Batch { end, has_more } = changes::next(db, cursor.position, WINDOW).await? else {
            return Ok(false);
        };
        let (end, has_more) = cursor.retry_end.map_or((end, has_more), |end| (end, true));
        let window = self.subscription.records_after(cursor.position).filter(Column::Position.lte(end));
        let (positions, records): (Vec<i64>, Vec<Record>) =
            window.all(db).await?.into_iter().map(|row| (row.position, Record::from(row))).unzip();

        let held =
            |cursor: &Cursor| Cursor { held_until: clock.now() + time::micros(LEASE), ..cursor.clone() };
        let mut progress = cursor.clone();
        if !records.is_empty() && !cursor.save(db, held(&progress)).await? {
            return Ok(false);
        }
        let (mut renewals, mut sent) = (interval_at(Instant::now() + RENEW_INTERVAL, RENEW_INTERVAL), 0);
        while sent < records.len() {
            let batch = self.first_batch(&records[sent..]);
            let mut sending = self.sink.send(batch);
            let outcome = loop {
                tokio::select! {
                    outcome = &mut sending => break outcome,
                    _ = renewals.tick() => if !cursor.save(db, held(&progress)).await? { return Ok(false) },
                }
            };
            sent += batch.len();
            let (position, now) = (positions[sent - 1], clock.now());
            if let Err(error) = outcome {
                return cursor
                    .save(db, self.after_failure(progress, position, error, now))
                    .await
                    .map(|_| false);
            }
            if progress.failures > 0 {
                tracing::info!(webhook = self.subscription.name, "the receiver takes events again");
            }
            progress = Cursor { name: progress.name, position, delivered_at: Some(now), ..Cursor::default() };
        }
        let done = Cursor { position: end, held_until: 0, retry_end: None, ..progress };
        Ok(cursor.save(db, done).await? && has_more)
    }

    /// At least one record.
    fn first_batch<'a>(&self, records: &'a [Record]) -> &'a [Record] {
        let (most, mut bytes) = (self.sink.batch_size(), 0);
        let fitting = records.iter().take(most).take_while(|record| {
            bytes += record.detail.len();
            bytes <= most * DETAIL_BYTES
        });
        &records[..fitting.count().max(1)]
    }

    fn after_failure(&self, cursor: Cursor, batch_end: i64, error: SendError, now: i64) -> Cursor {
        let backoff = FIRST_RETRY.saturating_mul(2_u32.saturating_pow(cursor.failures.unsigned_abs()));
        let jittered = backoff.min(MAX_RETRY).mul_f64(1.0 - fastrand::f64() / 5.0);
        let wait = jittered.max(error.retry_after.unwrap_or_default().min(MAX_HOLD));
        let (webhook, cause) = (&self.subscription.name, &error.message);
        tracing::warn!(webhook, cause, retry_in = ?wait, "audit events were not delivered");
        Cursor {
            held_until: now + time::micros(wait),
            retry_end: Some(batch_end),
            failures: cursor.failures.saturating_add(1),
            failing_since: cursor.failing_since.or(Some(now)),
            error: error.message.replace('\0', ""),
            ..cursor
        }
    }

    async fn report_lag(&self, db: &Database, clock: &Clock) -> Infallible {
        let meter = trace::meter();
        let lag = meter.u64_gauge("doorward.webhook.lag").with_unit("s");
        let lag =
            lag.with_description("The age of the oldest audit row that is still to be delivered").build();
        let labels = [KeyValue::new("doorward.webhook", self.subscription.name.clone())];
        loop {
            if trace::keeps_metrics()
                && let Ok(status) = self.subscription.status(db, clock.now()).await
            {
                lag.record(status.lag_seconds.into(), &labels);
            }
            sleep(LAG_INTERVAL).await;
        }
    }
}
