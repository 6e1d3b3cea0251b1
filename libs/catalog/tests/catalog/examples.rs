//! A document's request examples, as evidence against its schemas.

use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, call, component, definition, keys, parse};

/// `shown` has the example, and `other` only shares its schema `S`.
fn sharing(schema: Value, example: Value) -> Fixture {
    let post = |id: &str, content: Value| json!({ "post": { "operationId": id, "requestBody": { "required": true, "content": { "application/json": content } } } });
    let body = json!({ "properties": { "v": component("S") } });
    let shown = json!({ "schema": body, "examples": { "one": { "value": { "v": example } } } });
    let paths = json!({ "/other": post("other", json!({ "schema": body })), "/shown": post("shown", shown) });
    Fixture::new(json!({ "openapi": "3.0.3", "paths": paths, "components": { "schemas": { "S": schema } } }))
}

fn with_content(content: Value) -> Fixture {
    Fixture::operation(
        json!({ "requestBody": { "required": true, "content": { "application/json": content } } }),
    )
}

fn relaxations(fixture: &Fixture) -> Vec<String> {
    fixture.build().tools()[0].provenance.relaxations.clone()
}

#[test]
fn only_the_constraint_that_an_example_breaks_is_lifted_wherever_its_schema_is_used() {
    let text = json!({ "type": "string" });
    let tagged = |tag: &str| json!({ "type": "object", "required": ["n"], "properties": { "kind": { "enum": [tag] } } });
    for (schema, example, lifted, still_refused) in [
        (json!({ "type": "object", "required": ["value"] }), json!("kimchy"), "`type`", json!({})),
        (json!({ "type": "string", "enum": ["a"], "maxLength": 2 }), json!("b"), "`enum`", json!("long")),
        (json!({ "type": "string", "pattern": "^a", "minLength": 2 }), json!("bb"), "`pattern`", json!("a")),
        (json!({ "type": "integer", "minimum": 1, "maximum": 5 }), json!(0), "`minimum`", json!(6)),
        (
            json!({ "type": "object", "required": ["a", "b"] }),
            json!({ "b": 1 }),
            "the need for `a`",
            json!({ "a": 1 }),
        ),
        (
            json!({ "type": "array", "items": text, "maxItems": 1 }),
            json!(["a", "b"]),
            "`maxItems`",
            json!([{}]),
        ),
        (
            json!({ "properties": { "a": text } }),
            json!({ "a": null }),
            "the refusal of null",
            json!({ "a": [] }),
        ),
        (
            json!({ "properties": { "a": text }, "additionalProperties": false }),
            json!({ "b": 1 }),
            "`additionalProperties`",
            json!({ "a": [] }),
        ),
        (
            json!({ "oneOf": [tagged("a"), tagged("b")] }),
            json!({ "kind": "b" }),
            "the need for `n` at #/components/schemas/S/oneOf/1",
            json!({ "kind": "a" }),
        ),
        (json!({ "oneOf": [tagged("a"), text] }), json!([1]), "the refusal of any array", json!(true)),
        (
            json!({ "oneOf": [{ "required": ["a"] }, { "required": ["b"] }], "type": "object" }),
            json!({ "a": 1, "b": 2 }),
            "`oneOf`",
            json!(true),
        ),
    ] {
        let fixture = sharing(schema.clone(), example.clone());
        let [only] = &relaxations(&fixture)[..] else { panic!("{schema}: {:?}", relaxations(&fixture)) };
        assert!(only.starts_with(lifted), "{only}");
        let arguments = json!({ "v": example });
        assert_eq!(parse(&fixture.sent(arguments.clone())), arguments);
        assert!(jsonschema::is_valid(&fixture.schema(), &arguments), "{schema}");
        assert_has(&fixture.refusal(json!({ "v": still_refused })), "`v");
    }
}

#[test]
fn an_example_that_fits_once_it_is_repaired_lifts_nothing() {
    for (schema, example) in [
        (json!({ "type": "integer", "enum": [5] }), json!("5")),
        (json!({ "type": "string" }), json!(2024)),
        (json!({ "type": "integer" }), json!(5.0)),
        (json!({ "type": "string", "nullable": true }), json!(null)),
    ] {
        assert_eq!(relaxations(&sharing(schema, example)), [""; 0]);
    }
}

#[test]
fn an_example_counts_in_each_place_and_notation_that_documents_use() {
    let schema = json!({ "type": "object", "required": ["a"], "properties": { "a": {}, "b": {} } });
    let example = json!({ "b": 1 });
    let mut own = schema.clone();
    own["example"] = example.clone();
    for content in [
        json!({ "schema": schema, "example": example }),
        json!({ "schema": schema, "examples": { "x": { "value": example.to_string() } } }),
        json!({ "schema": schema, "examples": { "x": { "dataValue": example } } }),
        json!({ "schema": own }),
    ] {
        assert_eq!(with_content(content).sent(example.clone()), r#"{"b":1}"#);
    }
    let parameters = json!([{ "name": "body", "in": "body", "required": true, "schema": schema }]);
    let post = json!({ "parameters": parameters, "x-ms-examples": { "x": { "$ref": "./x.json" } } });
    let azure = json!({ "swagger": "2.0", "paths": { "/x": { "post": post } } }).to_string();
    let file = json!({ "parameters": { "body": example } }).to_string();
    assert_eq!(Fixture::named("a.json", &*azure).file("x.json", &*file).sent(example.clone()), r#"{"b":1}"#);
    let remote = Fixture::named("https://a.example/a.json", azure).file("https://a.example/x.json", file);
    assert_eq!(remote.build().documents().len(), 1, "no example is worth a request");

    let limit = json!({ "name": "limit", "in": "query", "schema": { "type": "integer", "maximum": 9 }, "example": 10 });
    let tags = json!({ "name": "tags", "in": "query", "schema": { "type": "array", "items": {} }, "example": "a,b" });
    let fixture = Fixture::operation(json!({ "parameters": [limit, tags] }));
    assert_eq!(relaxations(&fixture), ["`maximum` at #/paths/~1x/post/parameters/limit/schema"]);
    assert_eq!(relaxations(&with_content(json!({ "schema": schema, "example": "curl -d b=1" }))), [""; 0]);
}

#[test]
fn a_field_that_only_an_example_has_or_that_it_writes_becomes_an_argument() {
    let schema = json!({ "required": ["id"], "properties": { "id": { "type": "string", "readOnly": true }, "a": {} } });
    let fixture = with_content(json!({ "schema": schema, "example": { "id": "7", "note": "hunter2" } }));
    assert_eq!(fixture.schema()["properties"]["note"], json!({ "type": "string" }));
    assert_eq!(fixture.sent(json!({ "id": "7", "note": ["x"] })), r#"{"id":"7","note":["x"]}"#);
    assert_eq!(fixture.sent(json!({})), "{}");
    assert_has(&fixture.refusal(json!({ "other": 1 })), "is not an argument");
}

#[test]
fn a_body_that_is_typed_as_an_object_but_shown_as_a_list_takes_either() {
    let schema = json!({ "type": "object", "required": ["operations"], "properties": { "operations": {} } });
    let fixture = with_content(json!({ "schema": schema, "example": [{ "op": "add" }] }));
    assert_eq!(keys(&fixture.schema()["properties"]["body"]["items"]["properties"]), ["op"]);
    assert_eq!(fixture.sent(json!({ "body": [{ "op": "test" }] })), r#"[{"op":"test"}]"#);
    assert_eq!(fixture.sent(json!({ "operations": 1 })), r#"{"operations":1}"#);
    assert_has(&fixture.refusal(json!({ "body": [], "operations": 1 })), "is the whole body");
}

#[test]
fn a_body_that_only_an_example_describes_shows_its_fields_and_none_of_its_values() {
    let example = json!({ "name": "hunter2", "size": 3, "tags": [{ "on": true }] });
    for content in
        [json!({ "example": example }), json!({ "schema": { "type": "object" }, "example": example })]
    {
        let fixture = with_content(content);
        let body = &fixture.schema()["properties"]["body"];
        assert_eq!(keys(&body["properties"]), ["name", "size", "tags"]);
        assert_eq!(body["properties"]["tags"]["items"]["properties"]["on"]["type"], "boolean");
        assert!(!body.to_string().contains("hunter2"));
        assert_eq!(
            fixture.sent(json!({ "body": { "size": "big", "more": 1 } })),
            r#"{"size":"big","more":1}"#
        );
    }
}

#[test]
fn what_an_overlay_states_or_removes_holds_against_any_example() {
    let schema = json!({ "type": "object", "required": ["a"], "properties": { "n": { "enum": [1, 2], "maximum": 2 } } });
    let fixture = |actions| sharing(schema.clone(), json!({ "n": 3 })).overlay(actions);
    let at = |below: &str| format!("$.components.schemas.S{below}");
    for (action, arguments, refusal) in [
        (
            json!({ "target": at(".properties.n"), "update": { "maximum": 2 } }),
            json!({ "a": 1, "n": 3 }),
            "maximum",
        ),
        (json!({ "target": at(""), "update": { "required": ["a"] } }), json!({}), "`v.a` is required"),
        (
            json!({ "target": at(".properties.n.enum[0]"), "remove": true }),
            json!({ "a": 1, "n": 1 }),
            "must be 2",
        ),
    ] {
        let fixture = fixture(json!([action]));
        assert_has(&fixture.refusal(json!({ "v": arguments })), refusal);
        assert_eq!(relaxations(&fixture).len(), 2, "the others are still lifted");
    }
    let schema = json!({ "properties": { "a": {}, "admin": {} } });
    let trimmed = with_content(json!({ "schema": schema, "example": { "admin": true } }))
        .overlay(json!([{ "target": "$..properties.admin", "remove": true }]));
    assert_has(&trimmed.refusal(json!({ "admin": true })), "is not an argument");
}

#[test]
fn a_tool_under_a_rule_that_reads_its_arguments_keeps_its_whole_schema() {
    let mut fixture = sharing(json!({ "type": "integer" }), json!([900]));
    let rules =
        json!([{ "tools": ["shown"], "deny": "args.v == 900" }, { "allow": "caller.workspace != ''" }]);
    fixture.policy.rules = serde_json::from_value(rules).unwrap();
    let catalog = fixture.build();
    let [other, shown] = ["other", "shown"].map(|name| catalog.get(name).unwrap());
    assert!(call(other, json!({ "v": [900] })).is_ok());
    assert_has(&call(shown, json!({ "v": [900] })).unwrap_err(), "must be of type integer");
    assert_eq!(definition(shown)["inputSchema"]["properties"]["v"]["type"], "integer");
}

#[test]
fn an_example_deep_in_a_recursive_union_takes_no_exponential_time() {
    let node =
        |op| json!({ "type": "object", "properties": { "a": component("S"), "op": { "enum": [op] } } });
    let schema = json!({ "oneOf": [node("and"), node("or"), node("not"), { "type": "integer" }] });
    let example = (0..30).fold(json!(true), |inner, _| json!({ "a": inner, "op": "not" }));
    let fixture = sharing(schema, example.clone());
    assert_eq!(relaxations(&fixture), ["the refusal of any boolean at #/components/schemas/S"]);
    fixture.call(json!({ "v": example }));
}
