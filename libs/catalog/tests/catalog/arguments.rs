//! Checking and repairing a call.

use serde_json::{Value, json};

use crate::parameters::taking;
use crate::support::{Fixture, assert_has, call, component, parse};

#[test]
fn every_problem_is_reported_and_no_value_is_repeated() {
    let tags = json!({ "type": "array", "items": { "required": ["id"], "additionalProperties": false } });
    let fixture = Fixture::body(json!({ "required": ["name"], "properties": {
        "name": {}, "limit": { "type": "integer" }, "size": { "maximum": 9 }, "kind": { "enum": ["a", "b"] }, "tags": tags,
    } }));
    let refusal = fixture
        .refusal(json!({ "nmae": "secret", "limit": "secret", "size": 10, "kind": "secret", "tags": [{}] }));
    for expected in [
        "`nmae` is not an argument; did you mean `name`?",
        "`name` is required",
        "`limit` must be of type integer, not string",
        "`size` is invalid: it is greater than the maximum of 9",
        r#"`kind` must be one of ["a","b"]"#,
        "`tags[0].id` is required",
    ] {
        assert_has(&refusal, expected);
    }
    assert!(!refusal.contains("secret"));
}

#[test]
fn a_refusal_is_bounded() {
    let fixture = Fixture::field(json!({ "type": "array", "items": { "type": "string" } }));
    let unknown: Value = (0..2000).map(|n| (format!("{n}{}", "k".repeat(1000)), json!(1))).collect();
    for arguments in [unknown, json!({ "v": vec![true; 5000] })] {
        let refusal = fixture.refusal(arguments);
        assert!(refusal.len() < 4000 && refusal.ends_with("and more"), "{refusal}");
    }
}

#[test]
fn one_slip_in_a_long_list_is_found() {
    let item = json!({ "type": "object", "required": ["n"], "properties": { "n": { "type": "integer" } } });
    let fixture = Fixture::field(json!({ "type": "array", "items": item }));
    let with = |last: Value| json!({ "v": ([vec![json!({ "n": 1 }); 99], vec![last]].concat()) });
    assert_eq!(parse(&fixture.sent(with(json!({ "n": "2" })))), with(json!({ "n": 2 })));
    assert_has(&fixture.refusal(with(json!({}))), "`v[99].n` is required");
}

#[test]
fn a_union_is_explained_by_the_alternative_that_was_meant() {
    let shape = |kind, field: &str| json!({ "type": "object", "required": [field], "properties": { "kind": { "const": kind } } });
    let fixture =
        Fixture::field(json!({ "oneOf": [{ "type": "integer" }, shape("a", "x"), shape("b", "y")] }));
    assert_has(&fixture.refusal(json!({ "v": { "kind": "b" } })), "`v.y` is required");
    assert_has(&fixture.refusal(json!({ "v": true })), "`v` must be of type integer or object, not boolean");
}

#[test]
fn extra_fields_pass_only_where_the_body_says_so() {
    assert_has(&Fixture::field(json!({})).refusal(json!({ "other": 1 })), "there are: v");
    let open =
        Fixture::body(json!({ "properties": { "v": {} }, "additionalProperties": { "type": "integer" } }));
    assert_eq!(open.sent(json!({ "v": "a", "other": 1 })), r#"{"v":"a","other":1}"#);
    assert_has(&open.refusal(json!({ "other": "a" })), "`other` must be of type integer");
}

#[test]
fn null_is_sent_only_where_it_is_a_value() {
    assert_eq!(
        Fixture::field(json!({ "type": "string", "nullable": true })).sent(json!({ "v": null })),
        r#"{"v":null}"#
    );
    assert_eq!(Fixture::field(json!({ "type": "string" })).sent(json!({ "v": null })), "{}");
    assert_eq!(Fixture::field(json!({ "type": "string" })).sent(json!({ "v": "" })), r#"{"v":""}"#);
}

#[test]
fn json_text_is_parsed_only_where_a_string_is_not_allowed() {
    let object = json!({ "properties": { "n": { "anyOf": [{ "type": "integer" }, { "type": "null" }] } } });
    assert_eq!(Fixture::field(object).sent(json!({ "v": r#"{"n":"5"}"# })), r#"{"v":{"n":5}}"#);
    assert_eq!(Fixture::field(json!({ "type": "boolean" })).sent(json!({ "v": "true" })), r#"{"v":true}"#);
    assert_eq!(
        Fixture::field(json!({ "type": ["string", "integer"] })).sent(json!({ "v": "5" })),
        r#"{"v":"5"}"#
    );
    assert_has(&Fixture::field(json!({ "type": "integer" })).refusal(json!({ "v": "[5]" })), "not string");
}

#[test]
fn numbers_keep_their_digits() {
    let exact = r#"{"v":[123456789012345678901234567890,0.10000000000000000000010]}"#;
    assert_eq!(Fixture::field(json!({ "items": { "type": "number" } })).sent(parse(exact)), exact);
    let id = taking("path", json!({ "schema": { "type": "integer", "format": "int64" } }));
    for (given, sent) in [
        ("9007199254740993", "9007199254740993"),
        (r#""9007199254740993""#, "9007199254740993"),
        (r#""5.0""#, "5"),
        ("1.5e21", "1500000000000000000000"),
        ("-5.0", "-5"),
    ] {
        assert_eq!(id.target(json!({ "c": parse(given) })), format!("/x/{sent}"));
    }
    assert_has(&id.refusal(json!({ "c": 1.5 })), "must be of type integer");
    let ids = taking("query", json!({ "schema": { "type": "array", "items": { "type": "integer" } } }));
    assert_eq!(ids.target(parse(r#"{"c":[1e3,2.0]}"#)), "/x?c=1000&c=2");
}

#[test]
fn an_enormous_exponent_is_not_worked_out() {
    let fixture = Fixture::field(json!({ "type": "integer", "maximum": 10, "multipleOf": 3 }));
    for number in ["1e999999999", "1e-999999999", "1e999999", &"9".repeat(1_000_000)] {
        assert_has(&fixture.refusal(json!({ "v": parse(number) })), "`v`");
    }
}

#[test]
fn a_fault_deep_in_a_recursive_union_is_found_without_trying_every_path() {
    let node = |op| json!({ "type": "object", "properties": { "args": { "items": component("E") }, "op": { "const": op } } });
    let schemas = json!({ "E": { "oneOf": [node("and"), node("or"), node("not"), { "type": "integer" }] } });
    let catalog =
        Fixture::body_with("3.1.0", json!({ "properties": { "v": component("E") } }), schemas).build();
    let nested =
        |leaf| json!({ "v": (0..50).fold(leaf, |inner, _| json!({ "args": [inner], "op": "not" })) });
    assert!(call(&catalog.tools()[0], nested(json!(1))).is_ok());
    assert_has(&call(&catalog.tools()[0], nested(json!(true))).unwrap_err(), "`v");
}

#[test]
fn items_are_unique_by_value_and_not_by_spelling() {
    let catalog = Fixture::field(json!({ "type": "array", "uniqueItems": true })).build();
    let send = |items: &str| call(&catalog.tools()[0], parse(&format!(r#"{{"v":[{items}]}}"#)));
    for repeated in
        ["10, 1e1", "0.10, 100E-3", "-0, 0.0", r#""a", "a""#, r#"{"a":[1],"b":2}, {"b":2,"a":[1.0]}"#]
    {
        assert_has(&send(repeated).unwrap_err(), "`v` is invalid: it has repeated items");
    }
    for unique in
        ["", "1, -1, 10, 0.1", r#"1, "1", true, [1]"#, "9007199254740992, 9007199254740993", "1e400, 1e401"]
    {
        assert!(send(unique).is_ok(), "{unique}");
    }
}

#[test]
fn a_number_for_a_string_and_a_float_for_an_integer_are_rewritten_at_any_depth() {
    let item = json!({ "properties": { "at": { "type": "integer" }, "year": { "type": "string" }, "x": { "type": "number" } } });
    let fixture = Fixture::field(json!({ "additionalProperties": { "type": "array", "items": item } }));
    assert_eq!(
        fixture.sent(parse(r#"{"v":{"k":[{"at":1730419200000.0,"year":2024,"x":2.0}]}}"#)),
        r#"{"v":{"k":[{"at":1730419200000,"year":"2024","x":2.0}]}}"#
    );
    let union =
        Fixture::field(json!({ "anyOf": [{ "type": "integer", "maximum": 9 }, { "type": "string" }] }));
    assert_has(&union.refusal(json!({ "v": 10 })), "maximum of 9");
}

#[test]
fn an_empty_string_for_an_optional_boolean_or_number_is_left_out() {
    let fields = json!({ "on": { "type": "boolean" }, "n": { "type": "number", "nullable": true }, "s": { "type": "string" } });
    let mut outer = fields.clone();
    outer["inner"] = json!({ "properties": fields });
    let arguments = json!({ "on": "", "n": "", "inner": { "on": "", "n": "", "s": "" } });
    assert_eq!(Fixture::body(json!({ "properties": outer })).sent(arguments), r#"{"inner":{"s":""}}"#);
    let required = Fixture::body(json!({ "properties": fields, "required": ["on"] }));
    assert_has(&required.refusal(json!({ "on": "" })), "`on` is required");
}

#[test]
fn read_only_fields_that_are_echoed_back_are_dropped_but_a_bare_reference_is_kept() {
    let fields =
        json!({ "id": { "type": "integer", "readOnly": true }, "name": {}, "boss": component("User") });
    let schemas = json!({ "User": { "properties": fields } });
    let fixture = Fixture::body_with("3.0.3", component("User"), schemas);
    let echoed = json!({ "id": 1, "name": "a", "boss": { "id": 2, "name": "b", "boss": { "id": 3 } } });
    assert_eq!(fixture.sent(echoed), r#"{"name":"a","boss":{"name":"b","boss":{"id":3}}}"#);
    let relaxed = fixture.rules(json!({ "op": { "validation": "relaxed" } }));
    assert_eq!(relaxed.sent(json!({ "id": 1 })), r#"{"id":1}"#);
}

#[test]
fn a_name_in_another_case_is_the_one_argument_that_it_can_be_and_rules_see_what_is_sent() {
    let text = json!({ "type": "string" });
    let mut fixture = Fixture::body(json!({ "properties": { "userId": text, "id": text, "ID": text } }));
    fixture.policy.rules =
        serde_json::from_value(json!([{ "deny": "has(args.userId) && args.userId == '13'" }])).unwrap();
    assert_eq!(fixture.sent(json!({ "userid": 7 })), r#"{"userId":"7"}"#);
    assert_has(&fixture.refusal(json!({ "USERID": 13 })), "a rule of this server forbids");
    assert_has(&fixture.refusal(json!({ "Id": "1" })), "`Id` is not an argument");
    assert_has(&fixture.refusal(json!({ "userId": "1", "userid": "13" })), "`userid` is not an argument");
}
