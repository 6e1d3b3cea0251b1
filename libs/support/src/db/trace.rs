//! A span and a duration for each statement. Bound values are never read.

use std::sync::LazyLock;

use doorward_trace::{self as trace, Operation};
use opentelemetry::{KeyValue, metrics::Histogram, trace::SpanKind};
use sea_orm::{DatabaseConnection, DbBackend, metric::Info};

/// A list repeats its placeholder for each item.
const MAX_TEXT_BYTES: usize = 1_024;

static DURATION: LazyLock<Histogram<f64>> =
    LazyLock::new(|| trace::seconds("db.client.operation.duration", "Database statements"));

pub fn traced(mut db: DatabaseConnection) -> DatabaseConnection {
    db.set_metric_callback(record);
    db
}

fn record(&Info { elapsed, statement, failed }: &Info<'_>) {
    let sql = statement.sql.as_str();
    let Some(mut query) = Operation::started_ago(elapsed, SpanKind::Client, &DURATION, || summary(sql))
    else {
        return;
    };
    let system = if statement.db_backend == DbBackend::Postgres { "postgresql" } else { "sqlite" };
    query.label(KeyValue::new("db.system.name", system));
    query.label(KeyValue::new("db.query.summary", summary(sql)));
    query.note(KeyValue::new("db.query.text", sql[..sql.floor_char_boundary(MAX_TEXT_BYTES)].to_owned()));
    if failed {
        query.fail("_OTHER");
    }
}

/// The verb and the first table, such as `INSERT audit_records`.
fn summary(sql: &str) -> String {
    let words = sql.split_ascii_whitespace();
    let table = words.clone().skip_while(|word| !matches!(*word, "FROM" | "INTO" | "UPDATE")).nth(1);
    let parts: Vec<_> = words.take(1).chain(table).map(|word| word.trim_matches(['"', '(', ')'])).collect();
    parts.join(" ")
}
