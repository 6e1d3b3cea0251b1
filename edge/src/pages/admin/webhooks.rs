//! How far behind each webhook is, on an operator's overview.

use std::time::Duration;

use doorward_proto::audit::v1::{ListWebhooksRequest, Webhook};

use super::{
    context::AdminContext,
    table::{Cell, Row, Table},
};

const HEADINGS: [&str; 4] = ["admin-webhook", "admin-state", "admin-webhook-lag", "admin-webhook-delivered"];

/// `None` if there are none, or the audit role is of an earlier release.
pub async fn table(admin: &AdminContext) -> Option<Table<'_>> {
    if !admin.actor.operator {
        return None;
    }
    let listed = admin.page.audit().reports().list_webhooks(ListWebhooksRequest {}).await;
    let row = |Webhook { name, lag_seconds, error, last_delivery_time, .. }| {
        let lag = humantime::format_duration(Duration::from_secs(u64::from(lag_seconds)));
        Row::new(vec![
            Cell::new(name),
            Cell::state(admin, (!error.is_empty()).then_some("admin-webhook-failing")).note(error),
            Cell::new(lag.to_string()).class("figure"),
            Cell::time(last_delivery_time),
        ])
    };
    let rows: Vec<_> = listed.ok()?.into_inner().webhooks.into_iter().map(row).collect();
    (!rows.is_empty()).then(|| Table::new(admin, &HEADINGS, rows))
}
