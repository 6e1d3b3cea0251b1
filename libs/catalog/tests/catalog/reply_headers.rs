//! The headers of a reply that reach a model, and the arguments for an API's next page.

use doorward_catalog::{Caller, Exchange, ReplyMetadata};
use http::HeaderMap;
use serde_json::{Value, json};

use crate::support::{BASE, Fixture, call};

fn listing(declared: &[&str]) -> Value {
    let parameter = |name, schema| json!({ "name": name, "in": "query", "schema": schema });
    let (text, integer) = (json!({ "type": "string" }), json!({ "type": "integer" }));
    let range = json!({ "type": "object", "properties": { "offset": integer } });
    let parameters = [
        parameter("page", &integer),
        parameter("per_page", &integer),
        parameter("cursor", &text),
        parameter("after_email", &text),
        parameter("$skiptoken", &text),
        parameter("state", &text),
        parameter("tenant", &text),
        json!({ "name": "range", "in": "query", "style": "deepObject", "schema": range }),
    ];
    let headers: Value = declared.iter().map(|name| (*name, json!({}))).collect();
    json!({ "/x": { "get": { "operationId": "op", "parameters": parameters, "responses": { "200": { "headers": headers } } } } })
}

fn read(fixture: &Fixture, arguments: &Value, headers: &[(&str, &str)], body: &str) -> ReplyMetadata {
    let catalog = fixture.build();
    let tool = &catalog.tools()[0];
    let url = call(tool, arguments.clone()).unwrap().url;
    let headers: HeaderMap = headers
        .iter()
        .map(|(name, value)| (name.parse::<http::HeaderName>().unwrap(), value.parse().unwrap()))
        .collect();
    let arguments = arguments.to_string();
    tool.reply_metadata(Exchange {
        arguments: arguments.as_bytes(),
        url: Some(&url),
        headers: &headers,
        body: body.as_bytes(),
        caller: &Caller::default(),
        seal: &|argument, cursor| format!("{} bytes for {}", cursor.len(), argument.unwrap_or("any")),
    })
}

fn passed(fixture: &Fixture, headers: &[(&str, &str)]) -> Vec<String> {
    read(fixture, &json!({}), headers, "[]").headers.into_iter().map(|(name, _)| name).collect()
}

fn next(fixture: &Fixture, arguments: Value, query: &str, body: &str) -> Option<Value> {
    let link =
        format!(r#"<{BASE}/x?page=9>; title="a, <b>; rel=next"; rel=last, </x?{query}>; REL="up next""#);
    let metadata = read(fixture, &arguments, &[("link", &link)], body);
    assert!(metadata.has_more);
    metadata.next.map(Value::from)
}

#[test]
fn totals_locations_and_declared_headers_pass_and_credentials_never_do() {
    let declared = ["X-Job", "Set-Cookie", "X-Auth-Token", "X-Api-Key", "Content-Type", "ETag"];
    let mut headers = declared.map(|name| (name, "1")).to_vec();
    headers.extend([
        ("x-total-count", "65"),
        ("location", "/a"),
        ("x-request-id", "r"),
        ("x-ratelimit-total", "5"),
    ]);
    headers.extend([
        ("link", "</style.css>; rel=preload"),
        ("link", r#"</x?page=2>; rel="next"; results="false""#),
        ("x-next-page", ""),
        ("last-modified", "today"),
    ]);
    let fixture = Fixture::paths(listing(&declared));
    assert_eq!(passed(&fixture, &headers), ["x-job", "x-total-count", "location"]);
    assert!(!read(&fixture, &json!({}), &headers, "[]").has_more);
    assert_eq!(passed(&fixture.rules(json!({ "op": { "redact": ["a"] } })), &headers), ["x-total-count"]);
}

#[test]
fn an_etag_passes_if_some_operation_takes_it_back() {
    let mut paths = listing(&[]);
    paths["/y"] = json!({ "put": { "parameters": [{ "name": "If-Match", "in": "header" }] } });
    assert_eq!(passed(&Fixture::paths(paths), &[("etag", "\"1\""), ("last-modified", "today")]), ["etag"]);
}

#[test]
fn a_link_becomes_the_arguments_of_the_next_call() {
    let fixture = Fixture::paths(listing(&[]));
    for (query, expected) in [
        ("state=open&page=2&per_page=30", Some(json!({ "state": "open", "page": 2, "per_page": 30 }))),
        ("cursor=a%2Bb&undeclared=1", Some(json!({ "state": "open", "cursor": "a+b" }))),
        ("%24skiptoken=7", Some(json!({ "state": "open", "skiptoken": "7" }))),
        ("range[offset]=20", Some(json!({ "state": "open", "range": { "offset": 20 } }))),
        // Each of these would ask for the same page again.
        ("per_page=30&marker=x", None),
        ("state=open", None),
    ] {
        assert_eq!(next(&fixture, json!({ "state": "open" }), query, "[]"), expected, "{query}");
    }
    let by_header = read(&fixture, &json!({}), &[("x-next-page", "2")], "[]");
    assert_eq!(Value::from(by_header.next.unwrap()), json!({ "page": 2 }));
}

#[test]
fn next_holds_no_bound_argument_and_nor_does_a_link_that_is_passed_on() {
    let fixture =
        Fixture::paths(listing(&[])).rules(json!({ "op": { "bind": { "tenant": { "value": "acme" } } } }));
    assert_eq!(next(&fixture, json!({}), "tenant=acme&page=2", "[]"), Some(json!({ "page": 2 })));
    assert_eq!(next(&fixture, json!({}), "tenant=other&page=2", "[]"), Some(json!({ "page": 2 })));
    let unmapped = [("link", "</x?tenant=acme&marker=2>; rel=next")];
    assert!(passed(&fixture, &unmapped).is_empty());
    assert_eq!(passed(&Fixture::paths(listing(&[])), &[("link", "</x?marker=2>; rel=next")]), ["link"]);
}

#[test]
fn next_has_an_arguments_published_name_and_no_hidden_one() {
    let shaped = json!({ "page": { "rename": "number" }, "state": { "hidden": true, "default": "open" } });
    let fixture = Fixture::paths(listing(&[])).rules(json!({ "op": { "arguments": shaped } }));
    assert_eq!(
        next(&fixture, json!({ "number": 1 }), "state=all&page=2", "[]"),
        Some(json!({ "number": 2 }))
    );
}

#[test]
fn a_tool_that_redacts_binds_or_hides_seals_its_cursors_and_not_its_counters() {
    for table in [
        json!({ "redact": ["email"] }),
        json!({ "bind": { "tenant": { "value": "acme" } } }),
        json!({ "arguments": { "tenant": { "hidden": true } } }),
    ] {
        let fixture = Fixture::paths(listing(&[])).rules(json!({ "op": table }));
        for (query, expected) in [
            ("page=2", json!({ "page": 2 })),
            ("after_email=a%40b.example", json!({ "after_email": "11 bytes for after_email" })),
            ("page=2&cursor=rknzcyr", json!({ "page": 2, "cursor": "7 bytes for cursor" })),
        ] {
            assert_eq!(next(&fixture, json!({}), query, "[]"), Some(expected), "{query}");
        }
        let by_header = read(&fixture, &json!({}), &[("x-next-cursor", "acme:7")], "[]");
        assert_eq!(Value::from(by_header.next.unwrap()), json!({ "cursor": "6 bytes for cursor" }));
        assert!(by_header.headers.is_empty());
    }
}

#[test]
fn a_cursor_that_fits_no_argument_is_passed_on_sealed() {
    let fixture =
        Fixture::paths(listing(&[])).rules(json!({ "op": { "bind": { "tenant": { "value": "acme" } } } }));
    let metadata = read(&fixture, &json!({}), &[("x-next-token", "acme:7")], "[]");
    assert_eq!(metadata.headers, [("x-next-token".to_owned(), "6 bytes for any".to_owned())]);
}

#[test]
fn a_tool_that_redacts_passes_counts_of_records_and_no_other_total() {
    let counts = ["x-total", "x-wp-total", "x-pagination-total", "x-shop-total-count"];
    let figures = ["x-salary-total", "x-subtotal", "x-item-count"];
    let headers = Vec::from_iter(counts.iter().chain(&figures).map(|name| (*name, "4711")));
    let fixture = Fixture::paths(listing(&[]));
    assert_eq!(passed(&fixture, &headers).len(), headers.len());
    assert_eq!(passed(&fixture.rules(json!({ "op": { "redact": ["item_count"] } })), &headers), counts);
}

#[test]
fn a_location_names_a_bound_or_hidden_argument_in_place_of_its_value() {
    let bound = |value: &str| json!({ "bind": { "tenant": { "value": value } } });
    let hidden = json!({ "arguments": { "tenant": { "hidden": true, "default": "acme" } } });
    for (table, location, expected) in [
        (bound("acme inc"), "https://a.example/acme%20inc/jobs/7", "https://a.example/{tenant}/jobs/7"),
        (bound("1"), "/tenants/1/jobs/1?tenant=1&wait=1", "/tenants/{tenant}/jobs/1?wait=1"),
        (hidden, "/acme/acme-reports", "/{tenant}/acme-reports"),
    ] {
        let fixture = Fixture::paths(listing(&[])).rules(json!({ "op": table }));
        let metadata = read(&fixture, &json!({}), &[("location", location)], "[]");
        assert_eq!(metadata.headers, [("location".to_owned(), expected.to_owned())]);
    }
}

#[test]
fn the_next_page_is_given_under_the_names_that_the_caller_knows() {
    let cursor = json!([{ "name": "cursor", "in": "query", "schema": { "type": "string" } }]);
    let fixture = Fixture::paths(json!({ "/x": { "get": { "operationId": "op", "parameters": cursor } } }))
        .rules(json!({ "op": { "arguments": { "cursor": { "rename": "after" } } } }));
    assert_eq!(next(&fixture, json!({ "After": "a" }), "cursor=b", "[]"), Some(json!({ "after": "b" })));
}

#[test]
fn a_redacted_value_is_found_in_a_numeric_cursor_and_however_the_reply_holds_it() {
    let parameters = ["page_token", "offset"]
        .map(|name| json!({ "name": name, "in": "query", "schema": { "type": "integer" } }));
    let fixture =
        Fixture::paths(json!({ "/x": { "get": { "operationId": "op", "parameters": parameters } } }))
            .rules(json!({ "op": { "redact": ["**.pin"] } }));
    for (query, body) in [
        ("page_token=4711", r#"[{"pin":4711}]"#),
        ("offset=78051120", r#"[{"pin":78051120}]"#),
        ("page_token=4711", r#"[{"settings":"{\"pin\":\"4711\"}"}]"#),
        ("page_token=4711", "\u{feff}[{\"pin\":\"4711\"}]"),
        ("page_token=4711", "{\"pin\":\"4711\"}\n{}"),
    ] {
        assert_eq!(next(&fixture, json!({}), query, body), None, "{body}");
        assert!(next(&fixture, json!({}), query, "[]").is_some(), "{query}");
    }
}

#[test]
fn no_header_repeats_a_bound_or_hidden_parameter() {
    for (table, pair) in [
        (json!({ "arguments": { "tenant": { "hidden": true, "default": "4711" } } }), "tenant=4711"),
        (json!({ "bind": { "range.offset": { "value": 4711 } } }), "range%5Boffset%5D=4711"),
    ] {
        let fixture = Fixture::paths(listing(&[])).rules(json!({ "op": table }));
        let address = format!("/x?{pair}&marker=2");
        let link = format!("<{address}>; rel=next");
        let headers =
            [("link", link.as_str()), ("x-next-link", address.as_str()), ("location", address.as_str())];
        let metadata = read(&fixture, &json!({}), &headers, "[]");
        assert!(metadata.has_more && metadata.next.is_none());
        assert_eq!(metadata.headers, [("location".to_owned(), "/x?marker=2".to_owned())]);
    }
}
