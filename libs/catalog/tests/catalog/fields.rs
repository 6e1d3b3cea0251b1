//! `_fields` and a tool's `fields`.

use bytes::Bytes;
use doorward_catalog::{FieldTree, Fields, Paths, Projection, Tool};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value, json};

use crate::support::{Fixture, assert_has, parse, published, replying};

fn project(redactions: &Paths, fields: Value, json: &str) -> Projection {
    let fields = Fields::from_argument(fields).unwrap().unwrap();
    redactions.project(&Bytes::copy_from_slice(json.as_bytes()), &fields).unwrap()
}

fn kept(fields: Value, json: &str) -> String {
    String::from_utf8(project(&Paths::default(), fields, json).json.into()).unwrap()
}

fn unmatched(fields: Value, json: &str) -> Vec<(String, Vec<String>)> {
    let projection = project(&Paths::default(), fields, json);
    projection.unmatched.into_iter().map(|it| (it.path, it.nearest)).collect()
}

fn offers_fields(tool: &Tool) -> bool {
    published(tool)["inputSchema"]["properties"]["_fields"]["items"]["type"] == "string"
}

const ISSUES: &str = r#"{"total":2, "items":[
    {"id":1.10,"title":"a","user":{"login":"x","id":7},"labels":[{"name":"bug","color":"red"}]},
    {"id":2,"title":"b","user":null,"labels":[]}]}"#;

#[test]
fn only_the_given_paths_stay_in_the_replys_own_shape() {
    for (fields, expected) in [
        (json!(["items.id", "total"]), r#"{"total":2,"items":[{"id":1.10},{"id":2}]}"#),
        (json!(["items.user.login"]), r#"{"items":[{"user":{"login":"x"}},{"user":null}]}"#),
        (json!(["items.labels.name"]), r#"{"items":[{"labels":[{"name":"bug"}]},{"labels":[]}]}"#),
        (
            json!(["items.user", "items.user.id"]),
            r#"{"items":[{"user":{"login":"x","id":7}},{"user":null}]}"#,
        ),
        (json!(["**.id"]), r#"{"items":[{"id":1.10,"user":{"id":7}},{"id":2}]}"#),
        (json!(["*.title"]), r#"{"items":[{"title":"a"},{"title":"b"}]}"#),
    ] {
        assert_eq!(kept(fields.clone(), ISSUES), expected);
        assert_eq!(unmatched(fields, ISSUES), []);
    }
    let everything = project(&Paths::default(), json!(["*"]), ISSUES);
    assert!(!everything.is_narrowed && everything.json == parse(ISSUES).to_string());
}

#[test]
fn paths_are_taken_as_models_write_them() {
    for fields in
        [json!("items.id, total"), json!(r#"["items[].id","total"]"#), json!(["$.items[*].id", "total", ""])]
    {
        assert_eq!(kept(fields, ISSUES), r#"{"total":2,"items":[{"id":1.10},{"id":2}]}"#);
    }
    assert_eq!(kept(json!(["result.a"]), r#"[{"a":1,"b":2}]"#), r#"[{"a":1}]"#);
    assert_eq!(kept(json!(["a"]), r#"{"result":[{"a":1,"b":2}]}"#), r#"{"result":[{"a":1}]}"#);
    assert_eq!(kept(json!(["a.b.c"]), r#"{"a":{"b":{},"b.c":1,"d":2}}"#), r#"{"a":{"b":{},"b.c":1}}"#);
    for nothing in [json!(null), json!([]), json!("")] {
        assert!(Fields::from_argument(nothing).unwrap().is_none());
    }
    for wrong in [json!(1), json!({}), json!([1]), json!(vec!["a"; 101]), json!(["a".repeat(300)])] {
        assert_has(&Fields::from_argument(wrong).unwrap_err().to_string(), "`_fields` must be a list");
    }
}

#[test]
fn a_path_that_matches_nothing_is_named_with_the_nearest() {
    for (path, nearest) in [("title", "items.title"), ("items.titel", "items.title"), ("items..a[", "items")]
    {
        let [(named, near)] = &unmatched(json!([path, "total"]), ISSUES)[..] else { panic!("{path}") };
        assert!(named == path && (near[0] == nearest || path.contains('[')), "{near:?}");
    }
    // An empty list or a null shows nothing to be wrong.
    assert_eq!(unmatched(json!(["id"]), "[]"), []);
    assert_eq!(unmatched(json!(["items.id", "user.name"]), r#"{"items":[],"user":null}"#), []);
}

#[test]
fn a_redacted_field_cannot_be_asked_for_or_told_from_one_that_is_absent() {
    let catalog = Fixture::operation(json!({})).rules(json!({ "op": { "redact": ["**.ssn"] } })).build();
    let ask = |fields, json| project(catalog.tools()[0].redactions(), fields, json);
    for fields in [json!(["ssn", "a.ssn"]), json!(["**.ssn"]), json!(["*"]), json!(["a", "sn"])] {
        let with = ask(fields.clone(), r#"{"ssn":1,"a":{"ssn":2,"b":3}}"#);
        let without = ask(fields, r#"{"a":{"b":3}}"#);
        assert_eq!(
            (with.json, with.unmatched, with.is_narrowed),
            (without.json, without.unmatched, without.is_narrowed)
        );
    }
}

#[test]
fn it_is_published_where_there_may_be_json_and_the_name_is_free() {
    let answering = |responses: Value| Fixture::operation(json!({ "responses": responses })).build();
    for (responses, is_offered) in [
        (json!({ "200": {} }), true),
        (json!({ "200": { "content": { "application/json": {}, "text/csv": {} } } }), true),
        (json!({ "200": { "content": { "text/csv": {} } } }), false),
        (json!({ "204": {} }), false),
    ] {
        assert_eq!(offers_fields(&answering(responses).tools()[0]), is_offered);
    }
    let own = json!({ "name": "_fields", "in": "query", "schema": { "type": "string" } });
    let fixture = Fixture::operation(json!({ "parameters": [own] }));
    let (catalog, mut arguments) = (fixture.build(), Map::from_iter([("_fields".to_owned(), json!("id"))]));
    assert!(catalog.tools()[0].reply().take_fields(&mut arguments).unwrap().is_none());
    assert_eq!(fixture.target(arguments.into()), "/x?_fields=id");
}

#[test]
fn a_tools_fields_are_checked_and_locked() {
    let narrowed = |fields: &[&str]| {
        let schema = json!({ "properties": { "id": {}, "total": {} } });
        Fixture::operation(replying(schema)).rules(json!({ "op": { "fields": fields } }))
    };
    assert_has(
        &narrowed(&["totl"]).error(),
        "tools.op.fields: `totl` matches no field; did you mean `total`?",
    );
    assert_ne!(narrowed(&["id"]).build().tools()[0].settings, narrowed(&[]).build().tools()[0].settings);
}

#[test]
fn the_largest_fields_are_found_inside_wrappers() {
    let row = json!({ "id": 1, "body": "x".repeat(400), "user": { "bio": "\"}".repeat(60) }, "none": {} });
    let json = json!({ "data": { "rows": vec![row; 20] }, "more": false }).to_string();
    let largest = FieldTree::of(json.as_bytes()).largest();
    assert_eq!(largest[..2], [("data.rows.body".to_owned(), 65), ("data.rows.user".to_owned(), 31)]);
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<u8>().prop_map(Value::from),
        "[é\"\\\\,:}]{0,3}".prop_map(Value::from)
    ];
    leaf.prop_recursive(5, 60, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[abc]", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// The same, on a tree.
fn plainly(value: &Value, paths: &[&[String]]) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| plainly(item, paths)).collect(),
        Value::Object(fields) => Value::from_iter(fields.iter().filter_map(|(key, field)| {
            let inner: Vec<_> = paths.iter().filter(|path| path[0] == *key).map(|path| &path[1..]).collect();
            let is_whole = inner.iter().any(|rest| rest.is_empty());
            (!inner.is_empty()).then(|| (key, if is_whole { field.clone() } else { plainly(field, &inner) }))
        })),
        scalar => scalar.clone(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 600, failure_persistence: None, ..Default::default() })]

    #[test]
    fn one_pass_keeps_what_a_walk_of_the_tree_keeps(
        value in any_json(),
        paths in prop::collection::vec(prop::collection::vec("[abc]", 1..4), 1..4),
    ) {
        let expected = plainly(&value, &Vec::from_iter(paths.iter().map(Vec::as_slice)));
        let fields = paths.iter().map(|path| path.join(".")).collect();
        let projection = project(&Paths::default(), fields, &format!("{value:#}"));
        prop_assert_eq!(projection.json, expected.to_string());
        prop_assert_eq!(projection.is_narrowed, expected != value);
        prop_assert!(FieldTree::of(value.to_string().as_bytes()).largest().iter().all(|(_, share)| *share <= 100));
    }
}
