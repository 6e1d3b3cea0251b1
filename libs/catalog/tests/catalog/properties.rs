//! Seeded property tests.

use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{Fixture, body, call, component, definition};

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

const AWKWARD: &str = r"([./\\%?#&=+; \t\r\né]|%2e|%2f|a){1,6}";

fn value() -> impl Strategy<Value = Value> {
    let leaf = select(vec![
        json!(null),
        json!(true),
        json!(1),
        json!(2.5),
        json!("a"),
        json!("bb"),
        json!({}),
        json!([]),
    ]);
    leaf.prop_recursive(4, 12, 2, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 1..3).prop_map(Value::from),
            prop::collection::btree_map("[ab]", inner, 1..3).prop_map(Value::from_iter),
        ]
    })
}

/// Schemas that recur through the component `S`, but only on the way into a value.
fn schema() -> impl Strategy<Value = Value> {
    let leaf = select(vec![
        json!({}),
        json!({ "type": "string", "maxLength": 1 }),
        json!({ "type": "integer", "nullable": true }),
        json!({ "type": "null" }),
        json!({ "enum": ["a", 1] }),
        json!({ "const": "a" }),
        json!({ "type": "array", "items": component("S") }),
        json!({ "type": "object", "additionalProperties": component("S") }),
        json!({ "required": ["a"] }),
    ]);
    leaf.prop_recursive(4, 16, 2, |inner| {
        (0..9, inner.clone(), inner).prop_map(|(shape, a, b)| match shape {
            0 => json!({ "allOf": [a, b] }),
            1 => json!({ "anyOf": [a, b] }),
            2 => json!({ "oneOf": [a, b] }),
            3 => json!({ "not": a }),
            4 => json!({ "nullable": true, "allOf": [a] }),
            5 => json!({ "prefixItems": [a], "items": b }),
            6 => json!({ "properties": { "a": a }, "additionalProperties": b }),
            7 => json!({ "patternProperties": { "^b": a }, "additionalProperties": false }),
            _ => json!({ "type": "object", "properties": { "a": a, "b": b } }),
        })
    })
}

#[test]
fn values_arrive_as_given_in_their_own_place_or_are_refused() {
    let form = body("application/x-www-form-urlencoded", json!({ "properties": { "f": {} } }));
    let operation = json!({ "parameters": [{ "name": "q", "in": "query" }], "requestBody": form });
    let catalog = Fixture::paths(json!({ "/x/{a}{b}/y": { "post": operation } })).build();
    proptest!(config(2000), |(a in AWKWARD, b in AWKWARD, q in AWKWARD)| {
        match call(&catalog.tools()[0], json!({ "a": a, "b": b, "q": q, "f": q })) {
            Ok(request) => {
                let segments = request.url.path_segments().unwrap();
                let segments: Vec<_> = segments.map(|s| percent_decode_str(s).decode_utf8().unwrap()).collect();
                prop_assert_eq!(segments, ["x", &format!("{a}{b}"), "y"]);
                prop_assert_eq!(Vec::from_iter(request.url.query_pairs()), [("q".into(), (&q).into())]);
                let form = request.body.unwrap();
                prop_assert_eq!(Vec::from_iter(url::form_urlencoded::parse(&form)), [("f".into(), (&q).into())]);
            }
            Err(_) => prop_assert!((a + &b).replace("%2e", ".").contains('.')),
        }
    });
}

#[test]
fn the_published_schema_allows_whatever_the_tool_sends() {
    proptest!(config(400), |(schema in schema(), values in prop::collection::vec(value(), 30))| {
        let root = json!({ "required": ["v"], "properties": { "v": component("S") } });
        let catalog = Fixture::body_with("3.1.0", root, json!({ "S": schema })).build();
        let tool = &catalog.tools()[0];
        let published = jsonschema::validator_for(&definition(tool)["inputSchema"]).unwrap();
        for arguments in values.into_iter().map(|value| json!({ "v": value })) {
            let sent = call(tool, arguments).map(|request| crate::support::parse(&crate::support::body_text(&request)));
            prop_assert!(sent.iter().all(|sent| published.is_valid(sent)), "{sent:?}");
        }
    });
}
