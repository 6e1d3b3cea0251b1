//! A gRPC server as a source. The server is scripted frame by frame, so that it can misbehave.

use std::{
    fs,
    future::ready,
    io::{self, Read},
};

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use flate2::{Compression, read::GzEncoder};
use futures_util::{StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use prost::Message;
use prost_types::Any;
use serde_json::{Value, json};
use tonic::{Code, Status, service::Routes};
use tonic_types::{ErrorDetails, StatusExt};

use crate::{
    approvals,
    harness::{Api, Client, Collector, Process, Site, eventually, text},
};

const SHOP: &str = r#"syntax = "proto3";
package shop;
import "google/protobuf/any.proto";
message Item { string name = 1; string tax_id = 2; int64 cents = 3; google.protobuf.Any extra = 4; }
service Shop {
  // Finds an item.
  rpc Get(Item) returns (Item) { option idempotency_level = NO_SIDE_EFFECTS; }
  rpc Put(Item) returns (Item);
  rpc Watch(Item) returns (stream Item) { option idempotency_level = NO_SIDE_EFFECTS; }
}"#;

#[derive(Clone, PartialEq, Message)]
struct Item {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    tax_id: String,
    #[prost(int64, tag = "3")]
    cents: i64,
    #[prost(message, optional, tag = "4")]
    extra: Option<Any>,
}

fn item(name: &str) -> Item {
    Item { name: name.into(), tax_id: "private".into(), ..Item::default() }
}

#[derive(Clone)]
enum Then {
    Status(Status),
    Silence,
    Reset,
}

fn ok() -> Then {
    Then::Status(Status::ok(""))
}

fn answer(items: &[Item], then: Then) -> Response {
    let framed =
        |item: &Item| [&[0][..], &(item.encoded_len() as u32).to_be_bytes(), &item.encode_to_vec()].concat();
    stream_of(&items.iter().flat_map(framed).collect::<Vec<_>>(), then)
}

/// In pieces, so that frames and messages do not line up.
fn stream_of(bytes: &[u8], then: Then) -> Response {
    let size = if bytes.len() > 1000 { 7000 } else { 7 };
    let frames: Vec<_> = bytes.chunks(size).map(|it| Ok(Frame::data(Bytes::copy_from_slice(it)))).collect();
    let end = stream::once(async move {
        let mut trailers = HeaderMap::new();
        match then {
            Then::Status(status) => status.add_header(&mut trailers).unwrap(),
            Then::Silence => std::future::pending().await,
            Then::Reset => return Err(io::Error::other("reset")),
        }
        Ok(Frame::trailers(trailers))
    });
    ([("content-type", "application/grpc")], Body::new(StreamBody::new(stream::iter(frames).chain(end))))
        .into_response()
}

struct Shop {
    site: Site,
    api: Api,
    client: Client,
    server: Process,
}

impl Shop {
    /// `more` continues the source's table.
    async fn start(site: Site, more: &str) -> Self {
        let api = Api::start().await;
        site.write("shop.proto", SHOP);
        site.write(
            "doorward.toml",
            format!("[sources.shop]\ngrpc = '{}'\nprotos = ['shop.proto']\n{more}", api.url),
        );
        let token = site.person("editor", "mcp:write").await;
        let server = site.serve().await;
        Self { client: Client::new(&server.url, &token), site, api, server }
    }

    async fn call(&self, method: &str, items: Vec<Item>, then: Then) -> Value {
        self.api.reply_with(method, move || ready(answer(&items, then.clone())));
        self.client.call(&format!("Shop_{method}"), json!({})).await
    }

    async fn outcomes(&self) -> Vec<Value> {
        self.site.calls().await.iter().map(|row| row["outcome"].clone()).collect()
    }
}

#[tokio::test]
async fn a_call_carries_its_deadline_credential_and_trace_and_its_reply_is_redacted() {
    let collector = Collector::start().await;
    let site = Site::new().env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url);
    let site = site.env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc").env("OTEL_BSP_SCHEDULE_DELAY", "50");
    let more = "auth = { kind = 'bearer', token = 'shop-token' }\nheaders = { x-user = 'caller.email' }
        output_schema = true\n[tools.Shop_Get]\nredact = ['taxId']\nbind = { name = 'caller.workspace' }";
    let shop = Shop::start(site, more).await;
    let extra = Some(Any { type_url: "example.com/other.Secret".into(), value: b"private".to_vec() });
    let found = Item { cents: i64::MAX, extra, ..item("pen") };
    shop.api.reply_with("Get", move || ready(answer(std::slice::from_ref(&found), ok())));

    let trace = "0af7651916cd43dd8448eb211c80319c";
    let call = shop.client.call_request("Shop_Get", json!({ "cents": 5 }));
    let response = Client::send(call.header("traceparent", format!("00-{trace}-b7ad6b7169203331-01"))).await;
    let result = &response["result"]["structuredContent"];
    assert_eq!([&result["name"], &result["cents"]], ["pen", "9223372036854775807"], "{response}");
    assert!(result["extra"]["value"].as_str().unwrap().contains("other.Secret"));
    assert!(!response.to_string().contains("private"));

    let sent = shop.api.last();
    assert_eq!(sent.uri().path(), "/shop.Shop/Get");
    assert_eq!(
        Item::decode(&sent.body()[5..]).unwrap(),
        Item { name: "default".into(), cents: 5, ..Item::default() }
    );
    let headers =
        ["authorization", "x-user", "grpc-timeout"].map(|name| sent.headers()[name].to_str().unwrap());
    assert_eq!(headers, ["Bearer shop-token", "editor@example.com", "30000m"]);
    let is_it = |span: &crate::harness::Span| span.name == "shop.Shop/Get";
    let span = eventually("the span arrives", async || collector.trace(trace).into_iter().find(is_it)).await;
    assert_eq!(sent.headers()["traceparent"], format!("00-{trace}-{}-01", span.id));
}

#[tokio::test]
async fn a_status_becomes_an_error_that_says_what_to_do() {
    let shop = Shop::start(Site::new(), "auth = { kind = 'bearer', token = 'shop-token' }").await;
    let details = ErrorDetails::with_bad_request_violation("cents", "must be positive");
    let status = Status::with_error_details(Code::InvalidArgument, "100% wrong, shop-token", details);
    let result = shop.call("Put", Vec::new(), Then::Status(status)).await;
    assert_eq!(result["isError"], true);
    for expected in
        ["INVALID_ARGUMENT. Correct", "100% wrong, [credential]", r#""field":"cents""#, "must be positive"]
    {
        assert!(text(&result).contains(expected), "{result}");
    }

    let headers =
        [("content-type", "application/grpc"), ("grpc-status", "5"), ("grpc-status-details-bin", "!")];
    shop.api.reply("Get", headers);
    assert!(text(&shop.client.call("Shop_Get", json!({})).await).contains("NOT_FOUND"));
    shop.api.reply("Get", StatusCode::BAD_GATEWAY);
    assert!(text(&shop.client.call("Shop_Get", json!({})).await).contains("HTTP 502"));
    let rows = shop.site.calls().await;
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["upstream_status"])), [3, 5, 14]);

    let any = "type.googleapis.com/google.protobuf.Any";
    let wrap = |inner: Any, _| Any { type_url: any.into(), value: inner.encode_to_vec() };
    let deep = Item { extra: Some((0..2000).fold(Any::default(), wrap)), ..item("deep") };
    assert_eq!(shop.call("Get", vec![deep], ok()).await["structuredContent"]["name"], "deep");
}

#[tokio::test]
async fn a_write_is_sent_once_and_says_when_its_fate_is_unknown() {
    let shop = Shop::start(Site::new(), "timeout = '2s'\nmax_reply_bytes = 100").await;
    for then in [Then::Reset, Then::Silence, Then::Status(Status::unavailable("upstream reset"))] {
        let result = shop.call("Put", Vec::new(), then).await;
        assert!(result["isError"] == true && text(&result).contains("may have been made"), "{result}");
    }
    for items in [vec![item(&"x".repeat(100))], vec![item("one"), item("two")]] {
        let result = shop.call("Put", items, ok()).await;
        assert!(result["isError"] == false && text(&result).contains("was carried out"), "{result}");
    }
    assert_eq!(shop.api.received().len(), 5);
    assert_eq!(shop.outcomes().await, ["unknown", "unknown", "unknown", "ok", "ok"]);
}

#[tokio::test]
async fn a_stream_is_bounded_by_count_bytes_and_time_and_says_so() {
    let more = "stream = { max_messages = 2, max_bytes = 200, max_time = '2s' }
        [tools.Shop_Watch]\nredact = ['messages.taxId']\noutput_schema = true";
    let shop = Shop::start(Site::new(), more).await;
    let whole = shop.call("Watch", vec![item("a"), item("b")], ok()).await;
    assert_eq!(
        whole["structuredContent"],
        json!({ "complete": true, "messages": [{ "name": "a" }, { "name": "b" }] })
    );
    let narrowed = shop.client.call("Shop_Watch", json!({ "_fields": ["messages.taxId"] })).await;
    assert_eq!(narrowed["content"][0]["text"], r#"{"complete":true,"messages":[{},{}]}"#);
    for (items, kept, limit) in [
        (vec![item("a"); 3], 2, "2 messages"),
        (vec![item("a"), item(&"x".repeat(200))], 1, "200 bytes"),
        (vec![item("a")], 1, "2s"),
    ] {
        let result = shop.call("Watch", items, Then::Silence).await["structuredContent"].take();
        assert_eq!(
            (&result["complete"], result["messages"].as_array().unwrap().len()),
            (&json!(false), kept)
        );
        assert!(result["note"].as_str().unwrap().contains(limit), "{result}");
    }
    let failed = shop.call("Watch", vec![item("a")], Then::Status(Status::aborted("stop"))).await;
    assert!(text(&failed).contains("ABORTED") && text(&failed).contains(r#"[{"name":"a"}]"#), "{failed}");
}

#[tokio::test]
async fn either_version_of_reflection_gives_the_tools_and_a_snapshot_for_the_gates() {
    for is_v1 in [true, false] {
        let site = Site::new();
        site.write("shop.proto", SHOP);
        let files = protox::compile(["shop.proto"], [site.path("")]).unwrap();
        let builder = tonic_reflection::server::Builder::configure().register_file_descriptor_set(files);
        let routes = if is_v1 {
            Routes::new(builder.build_v1().unwrap())
        } else {
            Routes::new(builder.build_v1alpha().unwrap())
        };
        let api = Api::beside(routes.into_axum_router()).await;
        api.reply("ServerReflectionInfo", [("content-type", "application/grpc"), ("grpc-status", "12")]);
        site.write("doorward.toml", format!("[sources.shop]\ngrpc = '{}'", api.url));

        let tools = site.list(&["tools", "list"]).await;
        assert_eq!(
            Vec::from_iter(tools.iter().map(|tool| &tool["name"])),
            ["Shop_Get", "Shop_Put", "Shop_Watch"]
        );
        assert_eq!(tools[0]["description"], "Finds an item.");
        site.ok(&["generate"]).await;
        assert!(!fs::read_to_string(site.path("doorward.manifest.json")).unwrap().contains("127.0.0.1"));

        let plain = Api::start().await;
        plain.reply("ServerReflectionInfo", StatusCode::NOT_FOUND);
        site.write("doorward.toml", format!("[sources.shop]\ngrpc = '{}'", plain.url));
        site.ok(&["check"]).await;
        assert!(plain.received().is_empty());
        assert!(site.fails(1, &["tools", "list"]).await.contains("has no reflection"));
    }
}

#[tokio::test]
async fn a_compressed_reply_is_read_within_the_limit() {
    let shop = Shop::start(Site::new(), "max_reply_bytes = 1000").await;
    for (length, expected) in [(500, "xxx"), (5000, "larger than the limit of 1000 bytes")] {
        let (plain, mut packed) = (item(&"x".repeat(length)).encode_to_vec(), Vec::new());
        GzEncoder::new(&plain[..], Compression::fast()).read_to_end(&mut packed).unwrap();
        let framed = [&[1][..], &(packed.len() as u32).to_be_bytes(), &packed].concat();
        shop.api.reply_with("Get", move || ready(([("grpc-encoding", "gzip")], stream_of(&framed, ok()))));
        let result = shop.client.call("Shop_Get", json!({})).await;
        assert!(text(&result).contains(expected), "{result}");
    }
}

#[tokio::test]
async fn a_method_waits_for_its_approval() {
    let shop =
        Shop::start(Site::new(), "[tools.Shop_Put]\napproval = true\n[approvals]\napprover = 'admin'").await;
    let mut admin = approvals::signed_in(&shop.site, &shop.server, "admin", &["--role", "admin"]).await;
    let put = async || shop.call("Put", vec![item("pen")], ok()).await;
    approvals::decide(&mut admin, &approvals::link(&put().await), "allow").await;
    assert!(shop.api.received().is_empty());
    assert_eq!(put().await["structuredContent"]["name"], "pen");
}
