//! Documents as generators write them.

use serde_json::{Value, json};

use crate::parameters::taking;
use crate::support::{Fixture, assert_has, body, call, component, keys};

fn published(schema: Value) -> Value {
    Fixture::field(schema).schema()["properties"]["v"].take()
}

fn warnings(fixture: &Fixture) -> Vec<String> {
    fixture.build().sources()[0].warnings.clone()
}

#[test]
fn an_empty_list_is_an_empty_mapping_and_the_other_way_round() {
    let schema = json!({ "properties": { "a": { "type": "object", "properties": [], "additionalProperties": [] }, "b": [] } });
    let post = json!({ "parameters": {}, "responses": [], "requestBody": body("application/json", schema) });
    let paths = json!({ "/x": { "post": post }, "/y": [] });
    let fixture =
        Fixture::new(json!({ "openapi": "3.0.0", "paths": paths, "components": { "securitySchemes": [] } }));
    assert_eq!(fixture.sent(json!({ "a": { "c": 1 }, "b": 2 })), r#"{"a":{"c":1},"b":2}"#);
    assert_eq!(warnings(&fixture), [""; 0]);
}

#[test]
fn a_boolean_a_number_or_a_type_is_read_however_it_is_written() {
    let sloppy =
        json!({ "type": "int", "minimum": "1", "maximum": "9", "exclusiveMaximum": "True", "default": "3" });
    assert_eq!(
        published(sloppy),
        json!({ "type": "integer", "minimum": 1, "exclusiveMaximum": 9, "default": 3 })
    );
    let list = json!({ "type": "array", "items": "string", "uniqueItems": "true", "maxItems": 2.0 });
    assert_eq!(
        published(list),
        json!({ "type": "array", "items": { "type": "string" }, "uniqueItems": true, "maxItems": 2 })
    );
    let object = published(
        json!({ "required": "a", "additionalProperties": "false", "properties": { "a": {}, "b": { "required": true } } }),
    );
    assert_eq!((&object["required"], &object["additionalProperties"]), (&json!(["a", "b"]), &json!(false)));
}

#[test]
fn a_reference_is_followed_where_the_specification_allows_none() {
    let shared = |name: &str| json!({ "$ref": format!("#/x-shared/{name}") });
    let schema = json!({ "properties": shared("fields"), "required": shared("names") });
    let post = json!({ "description": shared("text"), "parameters": shared("list"), "requestBody": { "content": shared("content") } });
    let fixture =
        Fixture::new(json!({ "openapi": "3.0.0", "paths": { "/x": { "post": post } }, "x-shared": {
        "text": "Words.",
        "list": [{ "name": "q", "in": "query" }],
        "content": { "application/json": { "schema": schema } },
        "fields": { "a": { "type": "string", "enum": shared("names") } },
        "names": ["a"],
    } }));
    let schema = fixture.schema();
    assert_eq!((&schema["properties"]["a"]["enum"], &schema["required"]), (&json!(["a"]), &json!(["a"])));
    assert_eq!(fixture.target(json!({ "q": "1", "a": "a" })), "/x?q=1");
    assert_eq!(fixture.build().tools()[0].description(), "Words.");
}

#[test]
fn what_makes_no_sense_is_dropped_with_a_warning_and_the_operation_is_served() {
    let query = |more: Value| json!({ "parameters": [more, { "name": "q", "in": "query" }] });
    for (operation, warning) in [
        (
            query(json!({ "name": "a", "in": "query", "schema": { "minimum": "low" } })),
            "not a valid `minimum`",
        ),
        (query(json!({ "name": "a", "in": "query", "schema": { "properties": 7 } })), "expected a mapping"),
        (query(json!({ "name": "a", "in": "query", "schema": { "items": 7 } })), "expected a schema"),
        (query(json!({ "name": "a", "in": "query", "style": "matrix" })), "not a style"),
        (query(json!({ "name": "a b", "in": "header" })), "not a valid header name"),
        (query(json!({ "name": "a", "in": "air" })), "cannot be `in: air`"),
        (query(json!({ "in": "query" })), "needs a `name`"),
        (
            json!({ "parameters": { "name": "q", "in": "query" }, "requestBody": { "required": true } }),
            "needs `content`",
        ),
    ] {
        let fixture = Fixture::operation(operation);
        assert_eq!(fixture.target(json!({ "q": "1" })), "/x?q=1");
        assert_has(&warnings(&fixture).concat(), warning);
    }
}

#[test]
fn no_operation_is_lost_in_silence() {
    let item = json!({ "get": {}, "GET": {}, "x-amazon-apigateway-any-method": { "responses": {} } });
    let warnings = warnings(&Fixture::paths(json!({ "/x": item })));
    assert_has(&warnings[0], "#/paths/~1x/x-amazon-apigateway-any-method: this looks like an operation");
    assert_has(&warnings[1], "#/paths/~1x/GET: this path has a GET operation already");
}

#[test]
fn a_key_may_be_repeated_with_the_same_value() {
    let yaml = "openapi: 3.0.0\npaths:\n  /x:\n    get:\n      tags: [a]\n      tags: [a]\n";
    let json = r#"{"openapi": "3.0.0", "paths": {"/x": {"get": {}, "get": {}}}}"#;
    assert_eq!(
        [Fixture::named("a.yaml", yaml).names(), Fixture::named("a.json", json).names()],
        [["get_x"]; 2]
    );
    assert_has(
        &Fixture::named("a.yaml", yaml.replacen("[a]", "[b]", 1)).error(),
        "a.yaml:6:7: the key `tags` appears twice",
    );
}

#[test]
fn the_values_of_an_enum_are_accepted_wherever_it_stands_and_whatever_the_type_says() {
    for (schema, given, sent, refused) in [
        (
            json!({ "type": "array", "items": { "type": "string" }, "enum": ["a", "b"] }),
            json!(["b"]),
            r#"["b"]"#,
            json!(["c"]),
        ),
        (json!({ "type": "integer", "enum": ["1", "2"] }), json!("2"), "2", json!(3)),
        (json!({ "type": "string", "enum": [1, 2] }), json!(2), r#""2""#, json!(3)),
        (json!({ "type": "boolean", "enum": ["true"] }), json!(true), "true", json!(false)),
        (json!({ "type": "integer", "enum": [1, "max"] }), json!("max"), r#""max""#, json!(2)),
        (json!({ "type": "object", "enum": ["a"] }), json!("a"), r#""a""#, json!({})),
    ] {
        let fixture = Fixture::field(schema);
        assert_eq!(fixture.sent(json!({ "v": given })), format!(r#"{{"v":{sent}}}"#));
        assert_has(&fixture.refusal(json!({ "v": refused })), "`v");
    }
}

#[test]
fn a_json_patch_that_is_typed_as_an_object_takes_a_list_with_any_values() {
    let step =
        json!({ "type": "object", "properties": { "op": {}, "path": {}, "value": { "type": "object" } } });
    let patch = json!({ "type": "object", "allOf": [{ "type": "array", "items": step }], "properties": {} });
    let fixture = Fixture::body_with("3.0.3", component("Patch"), json!({ "Patch": patch }));
    let steps = json!([{ "op": "add", "path": "/a", "value": "x" }]);
    assert_eq!(fixture.schema()["properties"]["body"]["type"], "array");
    assert_eq!(fixture.sent(json!({ "body": steps })), steps.to_string());
}

#[test]
fn operations_under_x_ms_paths_are_served_and_take_no_name_from_the_others() {
    let ids = json!([{ "name": "ids", "in": "query", "required": true, "type": "string" }]);
    let catalog = Fixture::new(json!({
        "swagger": "2.0",
        "paths": { "/x": { "get": { "operationId": "list" } } },
        "x-ms-paths": {
            "/x?ids={ids}": { "get": { "operationId": "list", "parameters": ids } },
            "/x?comp=stats&_overload=1&top={count}": { "get": { "operationId": "stats" } },
        },
    }))
    .build();
    assert_eq!(catalog.get("list").unwrap().path(), "/x");
    let query = |index: usize, arguments| {
        call(&catalog.tools()[index], arguments).unwrap().url.query().unwrap().to_owned()
    };
    assert_eq!(
        (query(1, json!({ "ids": "1" })), query(2, json!({ "top": "3" }))),
        ("ids=1".into(), "comp=stats&top=3".into())
    );
}

#[test]
fn a_required_parameter_with_a_default_is_optional_and_filled_in() {
    let version = |default: Value| {
        taking("query", json!({ "required": true, "schema": { "type": "string", "default": default } }))
    };
    let fixture = version(json!("7.1"));
    assert_eq!(fixture.schema().get("required"), None);
    for (arguments, target) in
        [(json!({}), "/x?c=7.1"), (json!({ "c": null }), "/x?c=7.1"), (json!({ "c": "6" }), "/x?c=6")]
    {
        assert_eq!(fixture.target(arguments), target);
    }
    assert_has(&version(json!([])).refusal(json!({})), "`c` is required");
    assert_eq!(taking("query", json!({ "schema": { "default": "a" } })).target(json!({})), "/x");

    let parameters =
        ["mount", "id"].map(|name| json!({ "name": name, "in": "path", "schema": { "default": "one" } }));
    let catalog =
        Fixture::paths(json!({ "/{mount}/{id}": { "parameters": parameters, "get": {}, "delete": {} } }))
            .build();
    assert_eq!(call(&catalog.tools()[0], json!({})).unwrap().url.path(), "/one/one");
    assert_has(&call(&catalog.tools()[1], json!({})).unwrap_err(), "`id` is required");
}

#[test]
fn the_required_fields_of_a_body_that_is_not_marked_required_are_published_as_required() {
    let schema = json!({ "required": ["a"], "properties": { "a": {}, "b": {} } });
    let fixture =
        Fixture::operation(json!({ "parameters": [{ "name": "body", "in": "body", "schema": schema }] }));
    assert_eq!(fixture.schema()["required"], json!(["a"]));
    assert_has(&fixture.refusal(json!({ "b": 1 })), "`a` is required");
    let bare = fixture.call(json!({}));
    assert_eq!((bare.body, &bare.headers["content-length"]), (None, &"0".parse().unwrap()));
}

#[test]
fn a_list_within_a_query_object_repeats_its_name() {
    let fixture = taking("query", json!({ "schema": { "type": "object" } }));
    assert_eq!(
        fixture.target(json!({ "c": { "page": 1, "sort": ["name,asc", "a&b"] } })),
        "/x?page=1&sort=name,asc&sort=a%26b"
    );
}

#[test]
fn a_portable_schema_has_no_list_in_type() {
    let fields = json!({
        "n": { "type": "integer", "nullable": true },
        "any": {},
        "deep": { "type": "array", "items": { "type": ["object", "string"], "properties": { "a": { "type": ["string", "null"] } } } },
    });
    let fixture = Fixture::body(json!({ "properties": fields })).with(|spec| spec.portable_schemas = true);
    let schema = fixture.schema();
    assert!(!schema.to_string().contains(r#""type":["#), "{schema}");
    assert_eq!(schema["properties"]["n"], json!({ "type": "integer", "description": "May be null." }));
    assert_eq!(keys(&schema["properties"]["deep"]["items"]["anyOf"][1]["properties"]), ["a"]);
    assert_eq!(fixture.sent(json!({ "n": null })), r#"{"n":null}"#);
}

/// Each level may double the sets of fields that are hidden from the last schema, which requires them all.
#[test]
fn read_only_fields_that_fan_out_take_work_in_proportion_to_the_document() {
    const LEVELS: usize = 40;
    let level = |n: usize| {
        let hiding = |side| json!({ "allOf": [component(&format!("S{}", n + 1))], "properties": { format!("{side}{n}"): { "readOnly": true } } });
        (format!("S{n}"), json!({ "anyOf": [hiding("a"), hiding("b")] }))
    };
    let all = Vec::from_iter((0..LEVELS).flat_map(|n| [format!("a{n}"), format!("b{n}")]));
    for last in [json!({ "type": "object" }), json!({ "type": "object", "required": all })] {
        let schemas = (0..LEVELS).map(level).chain([(format!("S{LEVELS}"), last)]).collect();
        // A copy for each set would pass the limit on shared schemas, and skip the operation.
        assert_eq!(Fixture::body_with("3.0.3", component("S0"), schemas).names(), ["op"]);
    }
}
