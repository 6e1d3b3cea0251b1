use serde_json::{Value, json};

use crate::support::{Fixture, assert_has};

fn api(at: &str, mut document: Value, operation: Value, base_url: Option<&str>) -> Fixture {
    if document.get("swagger").is_none() {
        document["openapi"] = "3.0.0".into();
    }
    document["paths"]["/x"]["get"] = operation;
    Fixture::named(at, document.to_string())
        .with(|spec| spec.base_url = base_url.map(|url| url.parse().unwrap()))
}

fn servers(url: &str) -> Value {
    json!({ "servers": [{ "url": url }] })
}

fn url(fixture: &Fixture) -> String {
    fixture.call(json!({})).url.into()
}

#[test]
fn a_base_url_with_no_path_keeps_that_of_the_document() {
    let variables =
        json!({ "host": { "default": "a.example" }, "port": { "default": 8443 }, "v": { "default": "v2" } });
    let templated = json!({ "servers": [{ "url": "https://{host}:{port}/{v}", "variables": variables }] });
    let swagger =
        json!({ "swagger": "2.0", "host": "a.example", "basePath": "/v1/", "schemes": ["http", "https"] });
    let cases = [
        (servers("https://a.example/v1/"), None, "https://a.example/v1/x"),
        (servers("https://a.example/v1"), Some("http://b.example"), "http://b.example/v1/x"),
        (servers("https://a.example/v1"), Some("http://b.example/api/?v=3"), "http://b.example/api/x?v=3"),
        (servers("/v1"), Some("http://b.example"), "http://b.example/v1/x"),
        (servers("https://{tenant}.example/v1"), Some("http://b.example"), "http://b.example/v1/x"),
        (servers("https://me:secret@a.example"), None, "https://a.example/x"),
        (templated, None, "https://a.example:8443/v2/x"),
        (swagger, None, "https://a.example/v1/x"),
    ];
    for (document, base_url, expected) in cases {
        assert_eq!(url(&api("api.json", document, json!({}), base_url)), expected);
    }
}

#[test]
fn a_relative_server_is_relative_to_the_url_of_the_document() {
    let fetched = |document| url(&api("http://me:pw@a.example/docs/api.json?k=1", document, json!({}), None));
    assert_eq!(fetched(servers("/v1")), "http://a.example/v1/x");
    assert_eq!(fetched(json!({})), "http://a.example/x");
    assert_eq!(fetched(json!({ "swagger": "2.0", "basePath": "/v1" })), "http://a.example/v1/x");
}

#[test]
fn with_no_absolute_url_tools_are_listed_but_not_called() {
    let fixture = api("api.json", servers("/v1"), json!({}), None);
    assert_eq!(fixture.build().sources()[0].base_url, None);
    assert_has(&fixture.refusal(json!({})), "no base URL");
}

#[test]
fn the_operation_overrides_the_path_and_both_follow_the_base_url() {
    let mut document = servers("https://a.example/v1");
    document["paths"] = json!({ "/x": servers("https://a.example/v2") });
    let with = |operation, base_url| url(&api("api.json", document.clone(), operation, Some(base_url)));
    assert_eq!(with(json!({}), "http://b.example"), "http://b.example/v2/x");
    assert_eq!(with(servers("/v3"), "http://b.example/proxy/v1"), "http://b.example/proxy/v3/x");
    assert_eq!(with(servers("https://a.example/v1"), "http://b.example/api"), "http://b.example/api/x");
}

#[test]
fn another_origin_needs_the_approval_of_the_operator() {
    let fixture = api("api.json", servers("https://a.example"), servers("https://up.example/v1"), None);
    assert_has(&fixture.skipped()[0], "served by https://up.example; to send requests there, list it in");
    let approved = fixture.options(|it| it.allowed_origins.push("https://up.example".parse().unwrap()));
    assert_eq!(url(&approved), "https://up.example/v1/x");
}

#[test]
fn an_unusable_base_url_is_refused_without_showing_it() {
    let error = |base_url| api("api.json", json!({}), json!({}), Some(base_url)).error();
    assert_has(&error("localhost:9000"), "sources.api.base_url: must start with http");
    assert!(!error("http://me:hunter2@a.example").contains("hunter2"));
}
