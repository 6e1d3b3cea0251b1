//! Parameters on the wire.

use doorward_catalog::ParameterPlace;
use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, keys};

/// An operation with the one parameter `c`.
pub fn taking(place: &str, mut parameter: Value) -> Fixture {
    parameter["name"] = "c".into();
    parameter["in"] = place.into();
    let path = if place == "path" { "/x/{c}" } else { "/x" };
    Fixture::paths(json!({ path: { "get": { "parameters": [parameter] } } }))
}

fn samples() -> [Value; 3] {
    [json!("blue"), json!(["blue", "black"]), json!({ "R": 100, "G": 200 })]
        .map(|value| json!({ "c": value }))
}

#[test]
fn every_style_and_explode_pair_matches_the_specification() {
    let cases = [
        ("path", "simple", false, ["/blue", "/blue,black", "/R,100,G,200"]),
        ("path", "simple", true, ["/blue", "/blue,black", "/R=100,G=200"]),
        ("path", "label", false, ["/.blue", "/.blue,black", "/.R,100,G,200"]),
        ("path", "label", true, ["/.blue", "/.blue.black", "/.R=100.G=200"]),
        ("path", "matrix", false, ["/;c=blue", "/;c=blue,black", "/;c=R,100,G,200"]),
        ("path", "matrix", true, ["/;c=blue", "/;c=blue;c=black", "/;R=100;G=200"]),
        ("query", "form", false, ["?c=blue", "?c=blue,black", "?c=R,100,G,200"]),
        ("query", "form", true, ["?c=blue", "?c=blue&c=black", "?R=100&G=200"]),
        ("query", "spaceDelimited", false, ["?c=blue", "?c=blue%20black", "?c=R%20100%20G%20200"]),
        ("query", "pipeDelimited", false, ["?c=blue", "?c=blue%7Cblack", "?c=R%7C100%7CG%7C200"]),
        (
            "query",
            "deepObject",
            true,
            ["?c=blue", "?c%5B0%5D=blue&c%5B1%5D=black", "?c%5BR%5D=100&c%5BG%5D=200"],
        ),
        ("header", "simple", false, ["blue", "blue,black", "R,100,G,200"]),
        ("header", "simple", true, ["blue", "blue,black", "R=100,G=200"]),
        ("cookie", "form", false, ["c=blue", "c=blue,black", "c=R,100,G,200"]),
        ("cookie", "cookie", true, ["c=blue", "c=blue; c=black", "R=100; G=200"]),
    ];
    for (place, style, explode, expected) in cases {
        let fixture = taking(place, json!({ "style": style, "explode": explode }));
        let written = samples().map(|arguments| match place {
            "header" => fixture.call(arguments).headers["c"].to_str().unwrap().to_owned(),
            "cookie" => fixture.call(arguments).headers["cookie"].to_str().unwrap().to_owned(),
            _ => fixture.target(arguments)["/x".len()..].to_owned(),
        });
        assert_eq!(written, expected, "{place} {style} {explode}");
    }
}

#[test]
fn every_swagger_collection_format_is_written() {
    let cases = [
        (None, "a,b"),
        (Some("ssv"), "a%20b"),
        (Some("tsv"), "a%09b"),
        (Some("pipes"), "a%7Cb"),
        (Some("multi"), "a&c=b"),
    ];
    for (format, expected) in cases {
        let parameter = json!({ "name": "c", "in": "query", "type": "array", "collectionFormat": format });
        let fixture = Fixture::new(
            json!({ "swagger": "2.0", "paths": { "/x": { "get": { "parameters": [parameter] } } } }),
        );
        assert_eq!(fixture.target(json!({ "c": ["a", "b"] })), format!("/x?c={expected}"));
    }
}

#[test]
fn a_swagger_list_of_lists_uses_both_collection_formats() {
    for (outer, inner, expected) in
        [("csv", Some("pipes"), "1%7C2,3"), ("pipes", None, "1,2%7C3"), ("multi", Some("ssv"), "1%202&c=3")]
    {
        let items = json!({ "type": "array", "collectionFormat": inner });
        let parameter =
            json!({ "name": "c", "in": "query", "type": "array", "collectionFormat": outer, "items": items });
        let fixture = Fixture::new(
            json!({ "swagger": "2.0", "paths": { "/x": { "get": { "parameters": [parameter] } } } }),
        );
        assert_eq!(fixture.target(json!({ "c": [[1, 2], [3]] })), format!("/x?c={expected}"));
    }
}

#[test]
fn a_header_that_is_not_ascii_is_refused_for_that_reason() {
    assert_has(&taking("header", json!({})).refusal(json!({ "c": "é" })), "must be ASCII");
}

#[test]
fn content_and_reserved_characters_are_encoded_as_declared() {
    let as_json = json!({ "content": { "application/json": {} } });
    assert_eq!(
        taking("query", as_json.clone()).target(json!({ "c": { "a": [1] } })),
        "/x?c=%7B%22a%22%3A%5B1%5D%7D"
    );
    assert_eq!(taking("querystring", as_json).target(json!({ "c": [1] })), "/x?%5B1%5D");
    let as_form = json!({ "content": { "application/x-www-form-urlencoded": {} } });
    assert_eq!(
        taking("querystring", as_form).target(json!({ "c": { "a": [1, 2], "b": "&" } })),
        "/x?a=1&a=2&b=%26"
    );
    let reserved = taking("query", json!({ "allowReserved": true }));
    assert_eq!(reserved.target(json!({ "c": "a/b:c%2Fé&k=1#%" })), "/x?c=a/b:c%2F%C3%A9%26k%3D1%23%25");
}

#[test]
fn an_optional_parameter_that_is_unset_null_or_empty_is_left_out() {
    let fixture = taking("query", json!({ "schema": { "type": "boolean", "default": true } }));
    assert_eq!(fixture.target(json!({})), "/x");
    for nothing in [json!(null), json!(""), json!([]), json!({})] {
        assert_eq!(fixture.target(json!({ "c": nothing })), "/x");
    }
    assert_eq!(fixture.target(json!({ "c": false })), "/x?c=false");
    assert_eq!(taking("query", json!({ "required": true })).target(json!({ "c": "" })), "/x?c=");
    assert_eq!(taking("query", json!({ "allowEmptyValue": true })).target(json!({ "c": "" })), "/x?c=");
}

#[test]
fn the_parameters_of_a_path_are_merged_and_the_operation_wins() {
    let typed = |name, place, kind| json!({ "name": name, "in": place, "schema": { "type": kind } });
    let fixture = Fixture::paths(json!({ "/x/{id}": {
        "parameters": [typed("id", "path", "integer"), typed("q", "query", "string"), typed("X-A", "header", "string")],
        "get": { "parameters": [typed("q", "query", "boolean"), typed("x-a", "header", "string")] },
    } }));
    assert_eq!(keys(&fixture.schema()["properties"]), ["id", "q", "x-a"]);
    assert_eq!(fixture.target(json!({ "id": 1, "q": true })), "/x/1?q=true");
}

#[test]
fn a_path_value_cannot_leave_its_segment() {
    let fixture = taking("path", json!({}));
    assert_eq!(fixture.target(json!({ "c": "a/b?c#d\\e%2f..." })), "/x/a%2Fb%3Fc%23d%5Ce%252f...");
    for value in ["", ".", "..", "%2e%2E", "../admin", "a/../b", "a\\..\\b", "..;"] {
        assert_has(&fixture.refusal(json!({ "c": value })), "`c` must not be");
    }
    for value in [json!([]), json!([".."]), json!(null), json!({})] {
        assert_has(&fixture.refusal(json!({ "c": value })), "`c` must not be");
    }
    assert_has(&taking("path", json!({ "style": "label" })).refusal(json!({ "c": "." })), "must not be");
    let adjacent = Fixture::paths(json!({ "/x/{a}{b}/y": { "get": {} } }));
    assert_has(&adjacent.refusal(json!({ "a": ".", "b": "." })), "must not be");
}

#[test]
fn credentials_and_framing_are_never_arguments() {
    let headers = [
        "Authorization",
        "cookie",
        "Host",
        "Transfer-Encoding",
        "traceparent",
        "X_Key",
        "X-Static",
        "X-Fine",
    ];
    let mut parameters =
        headers.map(|name| json!({ "name": name, "in": "header", "required": name != "X-Fine" })).to_vec();
    parameters.extend(["token", "filter", "owner"].map(|name| json!({ "name": name, "in": "query" })));
    let key = |place, name| json!({ "type": "apiKey", "in": place, "name": name });
    let fixture = Fixture::new(json!({
        "openapi": "3.1.0",
        "paths": { "/x?v=1": { "get": { "parameters": parameters } } },
        "components": { "securitySchemes": { "a": key("header", "x-key"), "b": key("query", "token") } },
    }))
    .options(|it| it.reserved.push((ParameterPlace::Header, "x-static".into())));
    assert_eq!(keys(&fixture.schema()["properties"]), ["X-Fine", "filter", "owner"]);
    assert_has(&fixture.refusal(json!({ "Authorization": "Bearer x" })), "is not an argument");
    for name in ["token", "owner", "v"] {
        assert_has(&fixture.refusal(json!({ "filter": { name: "x" } })), "may not set the query parameter");
    }
}

#[test]
fn a_value_cannot_start_another_header_or_cookie() {
    assert_has(&taking("header", json!({})).refusal(json!({ "c": "a\r\nHost: b" })), "line breaks");
    assert_eq!(
        taking("cookie", json!({})).call(json!({ "c": "a; s=1\n" })).headers["cookie"],
        "c=a%3B%20s%3D1%0A"
    );
    assert_has(&taking("cookie", json!({ "style": "cookie" })).refusal(json!({ "c": "a;s=1" })), "semicolon");
}

#[test]
fn json_is_asked_for_where_the_api_offers_it() {
    let accept = |content: Value| {
        Fixture::operation(json!({ "responses": { "200": { "content": content } } })).call(json!({})).headers
            ["accept"]
            .clone()
    };
    assert_eq!(accept(json!({ "application/xml": {}, "application/json": {} })), "application/json");
    assert_eq!(accept(json!({ "text/csv": {}, "application/vnd.api+json": {} })), "application/vnd.api+json");
    assert_eq!(accept(json!({ "text/csv": {}, "image/png": {} })), "text/csv, image/png");
    assert_eq!(accept(json!({})), "application/json, */*;q=0.8");
}

#[test]
fn a_url_that_no_server_would_take_is_refused() {
    assert_has(&taking("query", json!({})).refusal(json!({ "c": "a".repeat(70_000) })), "too long for a URL");
}
