//! `/healthz` and `/readyz` for the roles that stand on the database.

use std::time::Duration;

use axum::{Router, http::StatusCode, routing::get};
use doorward_support::db::Database;
use tokio::{
    net::TcpListener,
    sync::watch,
    time::{sleep, timeout},
};

const CHECK_EVERY: Duration = Duration::from_millis(500);
const TIMEOUT: Duration = Duration::from_secs(5);

pub async fn serve(listener: TcpListener, is_ready: watch::Receiver<bool>) -> std::io::Result<()> {
    let ready = move || {
        std::future::ready(if *is_ready.borrow() {
            (StatusCode::OK, "ready\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "waiting for the database, or stopping\n")
        })
    };
    axum::serve(listener, Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready)))
        .await
}

/// Runs until it is dropped.
pub async fn follow_database(db: &Database, is_ready: &watch::Sender<bool>) {
    loop {
        sleep(CHECK_EVERY).await;
        let answers = matches!(timeout(TIMEOUT, db.check()).await, Ok(Ok(())));
        is_ready.send_if_modified(|before| std::mem::replace(before, answers) != answers);
    }
}
