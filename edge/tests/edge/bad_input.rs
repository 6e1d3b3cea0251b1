//! Bodies that are broken, too large or too deep.

use std::convert::Infallible;

use serde_json::{Value, json};

use crate::harness::*;

const MAX_BYTES: usize = 4 << 20;

#[tokio::test]
async fn a_malformed_message_is_answered_with_its_id_if_that_can_be_read() {
    let edge = Edge::start().await;
    let cases = [
        ("", -32700, None),
        ("[1,", -32700, None),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping"} x"#, -32700, None),
        ("null", -32600, None),
        ("{}", -32600, None),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, None),
        (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, -32600, None),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/call"}"#, -32600, None),
        (r#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#, -32600, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1,"method":7}"#, -32600, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1}"#, -32600, Some(1)),
        (r#"{"jsonrpc":"2.0","params":[{},"echo"],"id":1,"method":"tools/call"}"#, -32602, Some(1)),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":{"_meta":7}}"#, -32602, Some(1)),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","name":"b"}}"#,
            -32602,
            Some(1),
        ),
    ];
    for (body, code, id) in cases {
        let reply = edge.post(body).send().await;
        assert_eq!(
            (reply.codes(), reply.json().get("id").cloned()),
            ((400, code), id.map(Value::from)),
            "{body}"
        );
    }
    assert_eq!(edge.ping().send_bytes(&b"\"\xff\""[..]).await.codes(), (400, -32700));
}

#[tokio::test]
async fn harmless_differences_are_overlooked() {
    let edge = Edge::start().await;
    let mut request =
        edge.post("\u{feff}\r\n{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\",\"params\":null}\r\n");
    request.url += "/";
    assert_eq!(request.without("content-type").result().await, json!({}));
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_however_it_is_sent() {
    let edge = Edge::start().await;
    let padded = |length: usize| edge.ping().body + &" ".repeat(length - edge.ping().body.len());
    let chunked = |body: String| reqwest::Body::wrap_stream(tokio_stream::once(Ok::<_, Infallible>(body)));
    for (length, status) in [(MAX_BYTES, 200), (MAX_BYTES + 1, 413), (4 * MAX_BYTES, 413)] {
        assert_eq!(edge.ping().send_bytes(padded(length)).await.status, status);
        assert_eq!(edge.ping().send_bytes(chunked(padded(length))).await.status, status);
    }
}

#[tokio::test]
async fn nesting_is_limited_inside_arguments_too_but_not_inside_strings() {
    let edge = Edge::start().await;
    let call = |value: String| {
        let params = format!(r#"{{"name":"echo","arguments":{{"a":"\\","b":{value}}}}}"#);
        edge.post(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#))
    };
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(call(nested(125)).result().await["isError"], false);
    assert_eq!(call(json!(format!("\"{}", nested(500))).to_string()).result().await["isError"], false);
    assert_eq!(call(nested(126)).codes().await, (400, -32600));
    assert_eq!(call(nested(1 << 20)).codes().await, (400, -32600));
}
