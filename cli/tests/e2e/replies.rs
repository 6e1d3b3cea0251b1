//! What becomes of each kind of reply that an API can give.

use std::{future::pending, io::Write};

use axum::{
    http::{StatusCode, header},
    response::Redirect,
};
use serde_json::Value;

use crate::harness::{Api, Site, Stack, text};

fn typed(media_type: &'static str) -> [(header::HeaderName, &'static str); 1] {
    [(header::CONTENT_TYPE, media_type)]
}

fn gzip(bytes: &[u8]) -> ([(header::HeaderName, &'static str); 2], Vec<u8>) {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    (
        [(header::CONTENT_TYPE, "application/json"), (header::CONTENT_ENCODING, "gzip")],
        encoder.finish().unwrap(),
    )
}

#[tokio::test]
async fn numbers_keep_every_digit_in_both_directions() {
    let stack = Stack::start(Site::new(), "").await;
    let exact = r#"{"count":123456789012345678901234567890,"price":1.10}"#;
    stack.api.reply("1", (typed("application/json"), exact.replace(',', ",\n  ")));
    let arguments = r#"{"id":"1","count":123456789012345678901234567890}"#.parse().unwrap();

    let result = stack.client.call("put_thing", arguments).await;
    assert_eq!(stack.api.last().body(), r#"{"count":123456789012345678901234567890}"#);
    assert_eq!(text(&result), exact);
    assert_eq!(result["structuredContent"], exact.parse::<Value>().unwrap());
}

#[tokio::test]
async fn a_reply_is_read_by_its_media_type() {
    let stack = Stack::start(Site::new(), "").await;
    let texts: [(&str, &[u8], &str, bool); 6] = [
        ("application/problem+json; charset=utf-8", b"[ 1 ]", "[1]", true),
        ("Application/JSON", b"\xef\xbb\xbf{ }", "{}", true),
        ("application/json", b"not JSON", "not JSON", false),
        ("text/plain", b"[ 1 ]", "[ 1 ]", false),
        ("text/csv; charset=ISO-8859-1", b"caf\xe9", "café", false),
        ("image/svg+xml", b"<svg/>", "<svg/>", false),
    ];
    for (media_type, body, expected, structured) in texts {
        stack.api.reply("1", (typed(media_type), body));
        let result = stack.get("1").await;
        assert_eq!((text(&result), result.get("structuredContent").is_some()), (expected, structured));
    }

    stack.api.reply("1", gzip(b"[1, 2]"));
    assert_eq!(text(&stack.get("1").await), "[1,2]");
}

#[tokio::test]
async fn an_empty_reply_is_a_success_and_an_error_status_is_an_error_result() {
    let stack = Stack::start(Site::new(), "").await;
    stack.api.reply("empty", (StatusCode::NO_CONTENT, typed("application/json")));
    stack.api.reply("busy", (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "7")], "slow down"));

    let empty = stack.put("empty").await;
    assert_ne!(empty["isError"], true);
    assert_eq!(text(&empty), "The API answered 204 No Content.");
    let busy = stack.put("busy").await;
    assert_eq!(busy["isError"], true);
    assert_eq!(text(&busy), "The API answered 429 Too Many Requests.\nretry-after: 7\nslow down");
}

#[tokio::test]
async fn a_reply_past_the_cap_is_not_read_even_when_it_is_compressed() {
    let stack = Stack::start(Site::new(), "max_reply_bytes = 10000").await;
    stack.api.reply("plain", "x".repeat(10_001));
    stack.api.reply("packed", gzip(&[b' '; 1_000_000]));

    for id in ["plain", "packed"] {
        let read = stack.get(id).await;
        assert!(read["isError"] == true && text(&read).contains("limit of 10000 bytes"), "{read}");
        let write = stack.put(id).await;
        assert!(write["isError"] != true && text(&write).contains("was carried out"), "{write}");
    }
}

#[tokio::test]
async fn a_silent_api_is_given_up_on_and_a_write_to_it_is_in_doubt() {
    let stack = Stack::start(Site::new(), "timeout = '1s'").await;
    stack.api.reply_with("1", pending::<()>);

    assert!(text(&stack.get("1").await).contains("longer than the limit of 1s. Try again"));
    assert!(text(&stack.put("1").await).contains("may have been made"));
    let rows = stack.site.calls().await;
    assert_eq!([&rows[0]["outcome"], &rows[1]["outcome"]], ["error", "unknown"]);
}

#[tokio::test]
async fn an_unreachable_api_is_an_error_that_names_no_address() {
    let site = Site::new();
    let unlistened = tokio::net::TcpSocket::new_v4().unwrap();
    unlistened.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    site.configure(&format!("http://{}", unlistened.local_addr().unwrap()), "");
    site.ok(&["user", "add", "editor@example.com"]).await;

    let output = site
        .run(&["tools", "call", "put_thing", "--user", "editor@example.com", "--args", r#"{"id":"1"}"#])
        .await;
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(
        output.stdout,
        b"The API gave no answer: it could not be reached. Nothing was sent; try again later.\n"
    );
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin_and_never_turns_a_write_into_a_read() {
    let stack = Stack::start(Site::new(), "").await;
    let elsewhere = Api::start().await;
    stack.api.reply("away", Redirect::temporary(&elsewhere.url));
    stack.api.reply("kept", Redirect::permanent("/v1/things/1"));
    stack.api.reply("moved", (StatusCode::MOVED_PERMANENTLY, [("location", "/v1/things/1")]));

    assert_eq!(stack.get("away").await["isError"], true);
    assert!(elsewhere.received().is_empty());
    assert_eq!(stack.get("moved").await["structuredContent"]["ok"], true);
    assert!(text(&stack.put("moved").await).contains("not followed"));
    stack.put("kept").await;
    assert_eq!((stack.api.last().method().as_str(), stack.api.last().uri().path()), ("PUT", "/v1/things/1"));
}
