//! Clients that are slow or hang up, and shutdown.

use doorward_proto::tools::v1::content::Kind;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{fakes::tools::result, harness::*};

const HEAD: &str = "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer editor\r\n";

fn on_the_wire(request: &Draft) -> String {
    format!("{HEAD}content-length: {}\r\n\r\n{}", request.body.len(), request.body)
}

/// Whatever comes until the server closes the connection, while minutes go by.
async fn outwait(mut stream: TcpStream) -> String {
    let reader = tokio::spawn(async move {
        let mut text = String::new();
        stream.read_to_string(&mut text).await.unwrap();
        text
    });
    for _ in 0..1000 {
        if reader.is_finished() {
            return reader.await.unwrap();
        }
        advance(10_000).await;
    }
    panic!("the connection stayed open");
}

#[tokio::test]
async fn silent_slow_and_idle_connections_are_closed() {
    let edge = Edge::start().await;
    assert_eq!(outwait(edge.connect("").await).await, "");
    assert_eq!(outwait(edge.connect(HEAD).await).await, "");
    let half_a_body = format!("{HEAD}content-length: 2\r\n\r\n{{");
    assert!(outwait(edge.connect(&half_a_body).await).await.starts_with("HTTP/1.1 408"));
    assert!(outwait(edge.connect(&on_the_wire(&edge.ping())).await).await.starts_with("HTTP/1.1 200"));
}

#[tokio::test]
async fn a_connection_outlasts_a_load_balancers_but_headers_that_have_begun_do_not() {
    let edge = Edge::start().await;
    let mut stream = edge.connect("").await;
    for idle_millis in [0, 610_000] {
        advance(idle_millis).await;
        stream.write_all(on_the_wire(&edge.ping()).as_bytes()).await.unwrap();
        until(|| stream.try_read(&mut [0; 4096]).is_ok_and(|length| length > 0)).await;
    }
    stream.write_all(HEAD.as_bytes()).await.unwrap();
    edge.ping().result().await;
    advance(31_000).await;
    until(|| stream.try_read(&mut [0]).is_ok()).await;
}

#[tokio::test]
async fn a_large_body_without_a_token_is_refused_before_it_is_read() {
    let edge = Edge::start().await;
    let stream =
        edge.connect("POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: 4000000\r\n\r\n").await;
    assert!(outwait(stream).await.starts_with("HTTP/1.1 401"));
}

#[tokio::test]
async fn a_client_that_stops_reading_is_cut_off() {
    let edge = Edge::start().await;
    let length = 24 << 20;
    *edge.tools.canned.lock().unwrap() = result([Kind::Text("a".repeat(length))]);
    let stream = edge.connect(&on_the_wire(&edge.call(LEGACY[0], "canned"))).await;
    stream.readable().await.unwrap();
    for _ in 0..10 {
        advance(31_000).await;
    }
    assert!(outwait(stream).await.len() < length);
}

#[tokio::test]
async fn a_declared_length_over_the_limit_is_refused_before_the_body_comes() {
    let edge = Edge::start().await;
    let stream = edge.connect(&format!("{HEAD}content-length: 99999999999\r\n\r\n")).await;
    assert!(outwait(stream).await.starts_with("HTTP/1.1 413"));
}

#[tokio::test]
async fn hanging_up_cancels_a_modern_call_but_not_a_legacy_one() {
    let edge = Edge::start().await;
    edge.tools.gate.close();
    let calls = [LEGACY[2], MODERN].map(|revision| tokio::spawn(edge.call(revision, "echo").send()));
    until(|| edge.tools.gate.waiting() == 2).await;
    calls.iter().for_each(|call| call.abort());
    until(|| edge.tools.gate.waiting() == 1).await;
    edge.ping().result().await;
    edge.tools.gate.open();
    until(|| edge.tools.gate.waiting() == 0).await;
    assert_eq!(edge.tools.finished.get(), 1);
}

#[tokio::test]
async fn shutdown_answers_calls_under_way_and_leaves_nothing_running() {
    let edge = Edge::start().await;
    let _idle = edge.connect("").await;
    edge.tools.gate.close();
    let call = tokio::spawn(edge.call(MODERN, "echo").status());
    until(|| edge.tools.gate.waiting() == 1).await;
    edge.shutdown.cancel();
    settle().await;
    assert!(!edge.server.is_finished());

    edge.tools.gate.open();
    assert_eq!(call.await.unwrap(), 200);
    advance(1100).await;
    until(|| edge.server.is_finished()).await;
    edge.server.await.unwrap().unwrap();
    let state = edge.tokens.state();
    assert_eq!(state.activity[0].credential_ids, ["credential-editor"]);
    assert!(state.watcher.as_ref().unwrap().is_closed());
}

#[tokio::test]
async fn a_request_that_crosses_the_shutdown_is_answered_and_told_to_close() {
    let edge = Edge::start().await;
    let mut stream = edge.connect("").await;
    edge.ping().result().await;
    edge.shutdown.cancel();
    settle().await;
    stream.write_all(on_the_wire(&edge.ping()).as_bytes()).await.unwrap();
    let reply = tokio::spawn(async move {
        let mut text = String::new();
        stream.read_to_string(&mut text).await.map(|_| text)
    });
    until(|| reply.is_finished()).await;
    let reply = reply.await.unwrap().unwrap();
    assert!(reply.starts_with("HTTP/1.1 200") && reply.contains("connection: close"), "{reply}");
}

#[tokio::test]
async fn past_the_limit_the_oldest_connections_without_a_token_make_way() {
    let edge = Edge::start().await;
    edge.tools.gate.close();
    let call = tokio::spawn(edge.call(MODERN, "echo").send());
    until(|| edge.tools.gate.waiting() == 1).await;
    let mut idle = Vec::new();
    for _ in 0..=MAX_CONNECTIONS {
        idle.push(edge.connect("").await);
    }
    // Connections are accepted in order, so by now all have been.
    edge.ping().result().await;
    settle().await;

    advance(1100).await;
    let is_closed = |stream: &TcpStream| stream.try_read(&mut [0]).is_ok();
    until(|| idle[..3].iter().all(is_closed)).await;
    assert!(!idle[3..].iter().any(is_closed));
    edge.tools.gate.open();
    let reply = call.await.unwrap();
    assert_eq!((reply.status, reply.header("connection")), (200, None));
}

#[tokio::test]
async fn past_twice_a_share_of_unread_results_more_are_dropped_without_an_error() {
    let edge = Edge::start().await;
    *edge.tools.canned.lock().unwrap() = result([Kind::Text("a".repeat(8 << 20))]);
    let mut unread = Vec::new();
    for _ in 0..3 {
        unread.push(edge.connect(&on_the_wire(&edge.call(LEGACY[0], "canned"))).await);
        unread.last().unwrap().readable().await.unwrap();
    }
    let dropped = edge.call(LEGACY[0], "canned").result().await;
    assert!(dropped["isError"] != true && dropped.to_string().contains("was dropped"));
}
