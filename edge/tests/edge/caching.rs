//! The caches of tokens and sessions, and their races with revocation.

use std::time::{Duration, SystemTime};

use http::Method;

use crate::harness::*;

impl Edge {
    /// Whether a request with the usual token made the edge ask the tokens service.
    async fn asks(&self) -> bool {
        let before = self.tokens.resolved.get();
        self.ping().result().await;
        self.tokens.resolved.get() > before
    }

    async fn readiness(&self) -> u16 {
        self.http(Method::GET, "/readyz").status().await
    }
}

#[tokio::test]
async fn tokens_and_sessions_are_remembered_while_heartbeats_come() {
    let edge = Edge::start().await;
    let session = edge.open_session(LEGACY[2]).await;
    for _ in 0..10 {
        advance(200).await;
        edge.announce(&["someone-else"], false).await;
        edge.ping().header(SESSION, &session).result().await;
    }
    assert_eq!((edge.tokens.resolved.get(), edge.tokens.sessions_read.get()), (1, 0));
}

#[tokio::test]
async fn a_change_to_anything_behind_a_token_drops_it() {
    let edge = Edge::start().await;
    assert!(edge.asks().await);
    for id in ["subject-editor", "workspace-editor", "credential-editor"] {
        assert!(!edge.asks().await);
        edge.announce(&[id], false).await;
        assert!(edge.asks().await, "{id}");
    }
    edge.announce(&[], true).await;
    assert!(edge.asks().await);
}

#[tokio::test]
async fn a_session_ended_elsewhere_is_gone_here() {
    let edge = Edge::start().await;
    let session = edge.open_session(LEGACY[2]).await;
    edge.tokens.state().sessions.clear();
    assert_eq!(edge.ping().header(SESSION, &session).status().await, 200);
    edge.announce(&[&session], false).await;
    assert_eq!(edge.ping().header(SESSION, &session).status().await, 404);
}

#[tokio::test]
async fn a_session_opened_elsewhere_is_read_once() {
    let edge = Edge::start().await;
    let session = edge.open_session(LEGACY[2]).await;
    edge.announce(&[], true).await;
    for _ in 0..3 {
        edge.ping().header(SESSION, &session).result().await;
    }
    assert_eq!(edge.tokens.sessions_read.get(), 1);
}

#[tokio::test]
async fn a_revocation_holds_within_a_second_even_if_the_stream_is_silent() {
    let edge = Edge::start().await;
    edge.ping().result().await;
    edge.tokens.revoke("editor");
    assert_eq!((edge.ping().status().await, edge.readiness().await), (200, 200));
    advance(800).await;
    assert_eq!((edge.ping().status().await, edge.readiness().await), (401, 503));
    assert_eq!(edge.http(Method::GET, "/healthz").status().await, 200);

    // Nothing from before the gap comes back with the stream.
    edge.announce(&[], false).await;
    assert_eq!((edge.ping().status().await, edge.readiness().await), (401, 200));
}

#[tokio::test]
async fn a_stream_that_breaks_or_hangs_is_distrusted_and_replaced() {
    let edge = Edge::start().await;
    edge.ping().result().await;
    edge.tokens.state().watcher = None;
    assert_eq!(edge.readiness().await, 503);
    assert!(edge.asks().await && edge.asks().await);

    advance(250).await;
    assert_eq!(edge.tokens.watched.get(), 2);
    edge.announce(&[], true).await;
    assert!(edge.asks().await && !edge.asks().await);

    advance(3100).await;
    advance(250).await;
    assert_eq!(edge.tokens.watched.get(), 3);
}

#[tokio::test]
async fn a_slow_reply_is_used_once_and_does_not_outlive_its_revocation() {
    let edge = Edge::start().await;
    edge.tokens.gate.close();
    let slow = tokio::spawn(edge.ping().status());
    until(|| edge.tokens.gate.waiting() == 1).await;
    edge.tokens.revoke("editor");
    edge.announce(&["credential-editor"], false).await;
    edge.tokens.gate.open();
    assert_eq!(slow.await.unwrap(), 200);
    assert_eq!(edge.ping().status().await, 401);
}

#[tokio::test]
async fn a_late_request_does_not_share_a_lookup_from_before_the_revocation() {
    let edge = Edge::start().await;
    edge.tokens.gate.close();
    let early = tokio::spawn(edge.ping().status());
    until(|| edge.tokens.gate.waiting() == 1).await;
    edge.tokens.revoke("editor");
    advance(1000).await;
    let late = tokio::spawn(edge.ping().status());
    until(|| edge.tokens.gate.waiting() == 2).await;
    edge.tokens.gate.open();
    assert_eq!((early.await.unwrap(), late.await.unwrap()), (200, 401));
}

#[tokio::test]
async fn concurrent_misses_share_one_lookup_even_if_its_first_asker_hangs_up() {
    let edge = Edge::start().await;
    edge.tokens.gate.close();
    let first = tokio::spawn(edge.ping().status());
    until(|| edge.tokens.gate.waiting() == 1).await;
    let others: Vec<_> = (0..32).map(|_| tokio::spawn(edge.ping().status())).collect();
    assert_eq!(edge.readiness().await, 200);
    first.abort();
    until(|| edge.tokens.resolved.get() > 1).await;
    edge.tokens.gate.open();
    for other in others {
        assert_eq!(other.await.unwrap(), 200);
    }
    assert_eq!(edge.tokens.resolved.get(), 2);
}

#[tokio::test]
async fn a_token_is_not_remembered_past_its_expiry() {
    let edge = Edge::start().await;
    let expiry = SystemTime::now() + Duration::from_millis(300);
    edge.tokens.state().expiry = Some(expiry);
    edge.ping().send().await;
    until(|| SystemTime::now() > expiry).await;
    assert_eq!(edge.ping().send().await.error()["data"]["action"], "refresh");
}

#[tokio::test]
async fn a_refusal_is_not_remembered() {
    let edge = Edge::start().await;
    edge.tokens.revoke("editor");
    assert_eq!(edge.ping().status().await, 401);
    edge.tokens.state().revoked.clear();
    assert_eq!(edge.ping().status().await, 200);
}

#[tokio::test]
async fn use_is_reported_in_batches_and_at_most_once_a_minute() {
    let edge = Edge::start().await;
    let session = edge.open_session(LEGACY[2]).await;
    edge.ping().token("reader").result().await;
    let mut reports = Vec::new();
    for step in [1100, 29_000, 29_000, 3000, 1100] {
        edge.ping().header(SESSION, &session).result().await;
        advance(step).await;
        reports.push(edge.tokens.state().activity.len());
    }
    assert_eq!(reports, [1, 1, 1, 1, 2]);
    let activity = edge.tokens.state().activity.clone();
    assert_eq!((activity[0].credential_ids.len(), &activity[0].session_ids), (2, &vec![session]));
    assert_eq!(activity[1].credential_ids, ["credential-editor"]);
}
