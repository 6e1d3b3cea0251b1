//! The check of each webhook. It sends nothing: the cursor says how the last attempt went.

use std::time::Duration;

use doorward_audit::Audit;
use doorward_proto::audit::v1::Webhook;
use doorward_support::Clock;

use super::Report;
use crate::{config::Config, server, storage};

/// Far above the time between two polls.
const LATE_SECONDS: u32 = 60;

pub async fn check(config: &Config, report: &mut Report) {
    let subscriptions = server::subscriptions(config);
    if subscriptions.is_empty() {
        return;
    }
    if let Err(error) = server::validate_webhooks(config) {
        return report.error("webhooks", error);
    }
    let statuses = async {
        if super::storage::is_sqlite_missing(config) {
            return None;
        }
        let audit = Audit::new(storage::connect(config).await.ok()?, Clock::default());
        audit.with_subscriptions(subscriptions).webhooks().await.ok()
    };
    // The database's own check says why there are none.
    let Some(statuses) = statuses.await else { return report.ok("webhooks", "their settings can be used") };
    for Webhook { name, lag_seconds, error, .. } in statuses {
        let subject = format!("webhooks.{name}");
        let lag = format!("lag {}", humantime::format_duration(Duration::from_secs(lag_seconds.into())));
        if !error.is_empty() {
            let advice = "Check the receiver, its URL and its secret. The rows are kept until it takes them.";
            report.fail(&subject, format_args!("{lag}: {error}"), advice);
        } else if lag_seconds >= LATE_SECONDS {
            report.warn(
                &subject,
                lag,
                "Check that a server runs. If the receiver is slow, raise batch_size.",
            );
        } else {
            report.ok(&subject, lag);
        }
    }
}
