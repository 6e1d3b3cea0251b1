//! What is published, and that it never disagrees with what is accepted.

use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, call, component, definition, keys};

fn published(schema: Value) -> Value {
    Fixture::field(schema).schema()["properties"]["v"].take()
}

/// The body has the one field `v`, which is the component `root`.
fn rooted(version: &str, root: &str, schemas: Value) -> Fixture {
    Fixture::body_with(version, json!({ "properties": { "v": component(root) } }), schemas)
}

#[track_caller]
fn assert_accepted_by_both(fixture: &Fixture, arguments: &Value) {
    let catalog = fixture.build();
    assert!(jsonschema::is_valid(&definition(&catalog.tools()[0])["inputSchema"], arguments));
    call(&catalog.tools()[0], arguments.clone()).unwrap();
}

#[test]
fn a_cycle_is_cut_with_a_typed_stub_but_checked_to_any_depth() {
    let node = json!({ "type": "object", "additionalProperties": false, "properties": { "n": { "type": "integer" }, "next": component("Node") } });
    let fixture = rooted("3.0.3", "Node", json!({ "Node": node }));
    let stub = &fixture.schema()["properties"]["v"]["properties"]["next"];
    assert_eq!((&stub["type"], &stub["properties"]), (&json!("object"), &json!({})));
    let nested = |leaf| json!({ "v": (0..100).fold(leaf, |inner, _| json!({ "next": inner })) });
    assert_accepted_by_both(&fixture, &nested(json!({ "n": 1 })));
    assert_has(&fixture.refusal(nested(json!({ "n": true }))), "must be of type integer");
}

#[test]
fn an_endless_chain_of_all_of_skips_its_operation() {
    let link = |n: usize| (format!("S{n}"), json!({ "allOf": [component(&format!("S{}", n + 1))] }));
    let schemas = (0..5000).map(link).chain([("S5000".into(), json!({}))]).collect();
    assert_has(&rooted("3.0.3", "S0", schemas).skipped()[0], "may join at most 1000 schemas");
}

#[test]
fn densely_linked_schemas_stay_within_the_budget_and_small_arguments_stay_whole() {
    let level = |n: usize| {
        let fields: Value =
            (1..=10).map(|step| (format!("f{step}"), component(&format!("S{}", (n + step) % 300)))).collect();
        (
            format!("S{n}"),
            json!({ "type": "object", "description": "words ".repeat(20), "properties": fields }),
        )
    };
    let small =
        json!({ "type": "object", "properties": { "a": { "type": "string", "description": "Kept." } } });
    let body = json!({ "properties": { "big": component("S0"), "small": small } });
    let fixture = Fixture::body_with("3.0.3", body, (0..300).map(level).collect());
    assert_eq!(fixture.schema()["properties"]["small"], small);
    assert_eq!(keys(&fixture.schema()["properties"]["big"]["properties"]).len(), 10);
    assert_accepted_by_both(
        &fixture,
        &json!({ "big": (0..40).fold(json!({}), |inner, _| json!({ "f3": inner })) }),
    );
}

#[test]
fn a_long_chain_of_references_does_not_exhaust_the_stack() {
    let link = |n: usize| {
        (
            format!("S{n}"),
            json!({ "type": "object", "properties": { "next": component(&format!("S{}", (n + 1) % 5000)) } }),
        )
    };
    assert_accepted_by_both(
        &rooted("3.0.3", "S0", (0..5000).map(link).collect()),
        &json!({ "v": { "next": {} } }),
    );
}

#[test]
fn combinations_that_double_at_each_level_are_not_expanded() {
    for keyword in ["allOf", "anyOf"] {
        let level = |n: usize| {
            let next = component(&format!("S{}", n + 1));
            (
                format!("S{n}"),
                if n == 40 { json!({ "type": "string" }) } else { json!({ keyword: [next, next] }) },
            )
        };
        let fixture = rooted("3.0.3", "S0", (0..=40).map(level).collect());
        assert_accepted_by_both(&fixture, &json!({ "v": "a" }));
        assert_has(&fixture.refusal(json!({ "v": true })), "`v`");
    }
}

#[test]
fn a_parent_may_list_children_that_extend_it() {
    let child = |field: &str| json!({ "allOf": [component("Pet"), { "required": [field], "properties": { field: { "type": "boolean" } } }] });
    let pet = json!({ "type": "object", "properties": { "name": { "type": "string" } }, "oneOf": [component("Cat"), component("Dog")] });
    let fixture = rooted("3.0.3", "Pet", json!({ "Pet": pet, "Cat": child("purrs"), "Dog": child("barks") }));
    assert_accepted_by_both(&fixture, &json!({ "v": { "name": "Rex", "barks": true } }));
    assert_has(&fixture.refusal(json!({ "v": { "name": [], "barks": true } })), "`v.name`");
}

#[test]
fn hundreds_of_wordy_arguments_and_a_huge_enum_still_fit() {
    let wordy = |n| (format!("field{n}"), json!({ "type": "string", "description": "\"é\" ".repeat(400) }));
    assert_eq!(keys(&Fixture::body(json!({ "properties": (0..300).map(wordy).collect::<Value>() })).schema()["properties"]).len(), 300);
    let fixture =
        Fixture::field(json!({ "enum": (0..20_000).map(|n| format!("option{n}")).collect::<Value>() }));
    assert_accepted_by_both(&fixture, &json!({ "v": "option19999" }));
    assert_has(&fixture.refusal(json!({ "v": "other" })), "must be one of");
}

#[test]
fn any_pointer_anchor_or_id_is_followed() {
    let schemas = json!({
        "A": { "properties": {
            "chained": component("B"),
            "inner": component("C/properties/x"),
            "anchored": { "$ref": "#flag" },
            "identified": { "$ref": "https://schemas.example/d" },
        } },
        "B": component("C/properties/x"),
        "C": { "properties": { "x": { "$anchor": "flag", "type": "boolean" } } },
        "D": { "$id": "https://schemas.example/d", "$ref": "#/$defs/own", "$defs": { "own": { "type": "boolean" } } },
    });
    let schema = Fixture::body_with("3.1.0", component("A"), schemas).schema();
    let types: Vec<_> = schema["properties"].as_object().unwrap().values().collect();
    assert_eq!(types, [&json!({ "type": "boolean" }); 4]);
}

#[test]
fn keywords_beside_a_reference_apply_from_3_1() {
    let schemas = json!({ "A": { "$ref": "#/components/schemas/B", "maxLength": 1, "description": "Near" }, "B": { "type": "string", "description": "Far" } });
    let field = |version| rooted(version, "A", schemas.clone()).schema()["properties"]["v"].take();
    assert_eq!(field("3.0.3"), json!({ "type": "string", "description": "Near" }));
    assert_eq!(field("3.1.0"), json!({ "type": "string", "description": "Near", "maxLength": 1 }));
}

#[test]
fn nullable_reaches_the_type_and_the_enum() {
    let expected = json!({ "type": ["string", "null"], "enum": ["a", null] });
    assert_eq!(published(json!({ "type": "string", "enum": ["a"], "nullable": true })), expected);
    let schemas = json!({ "A": { "nullable": true, "allOf": [component("B")] }, "B": { "type": "string", "enum": ["a"] } });
    let fixture = rooted("3.0.3", "A", schemas);
    assert_eq!(fixture.schema()["properties"]["v"], expected);
    assert_eq!(fixture.sent(json!({ "v": null })), r#"{"v":null}"#);
}

#[test]
fn older_and_malformed_keywords_become_2020_12() {
    let bounds = json!({ "type": "number", "minimum": 0, "exclusiveMinimum": true, "maximum": 5, "exclusiveMaximum": false });
    assert_eq!(published(bounds), json!({ "type": "number", "exclusiveMinimum": 0, "maximum": 5 }));
    assert_eq!(
        published(json!({ "enum": ["a", "a", "b"] })),
        json!({ "type": "string", "enum": ["a", "b"] })
    );
    let malformed = json!({ "type": "String", "minLength": "few", "required": true, "enum": [], "default": 1, "xml": {} });
    assert_eq!(published(malformed), json!({ "type": "string", "default": "1" }));
}

#[test]
fn arrays_have_items_objects_have_properties_and_arguments_have_types() {
    assert_eq!(published(json!({ "type": "array" }))["items"], json!({}));
    assert_eq!(published(json!({ "type": "object" }))["properties"], json!({}));
    assert_eq!(published(json!({ "properties": { "a": {} } }))["type"], "object");
    assert_eq!(
        published(json!({}))["type"],
        json!(["string", "number", "boolean", "object", "array", "null"])
    );
}

#[test]
fn only_portable_patterns_are_published_but_the_others_are_enforced() {
    for (pattern, is_kept) in [
        (r"^[a-z\-]{1,3}(?:\.\d+)?$", true),
        ("^(?!a).+$", false),
        ("^[a[b]$", false),
        (r"^\p{L}+$", false),
        (r"^[\w-.]\_$", false),
        ("(", false),
    ] {
        assert_eq!(
            published(json!({ "type": "string", "pattern": pattern })).get("pattern").is_some(),
            is_kept,
            "{pattern}"
        );
    }
    assert_has(
        &Fixture::field(json!({ "pattern": "^(?!a).+$" })).refusal(json!({ "v": "ab" })),
        "does not match",
    );
    assert_accepted_by_both(&Fixture::field(json!({ "pattern": "(" })), &json!({ "v": "ab" }));
}

#[test]
fn read_only_fields_are_neither_offered_nor_required() {
    let schemas = json!({
        "Id": { "type": "string", "readOnly": true },
        "Needs": { "required": ["id", "name"] },
        "Pet": { "allOf": [component("Needs"), { "properties": { "id": component("Id"), "name": {}, "friend": component("Pet") } }] },
    });
    let fixture = Fixture::body_with("3.0.3", component("Pet"), schemas);
    assert_eq!(keys(&fixture.schema()["properties"]), ["name", "friend"]);
    assert_accepted_by_both(&fixture, &json!({ "name": "a", "friend": { "name": "b" } }));
}

#[test]
fn overlapping_alternatives_do_not_refuse_a_value_that_fits_both() {
    let fixture =
        Fixture::field(json!({ "oneOf": [{ "type": "string" }, { "type": "string", "enum": ["auto"] }] }));
    assert_accepted_by_both(&fixture, &json!({ "v": "auto" }));
}

#[test]
fn portable_schemas_move_formats_and_numeric_enums_into_the_description() {
    let fixture = Fixture::field(
        json!({ "type": "integer", "description": "Size.", "enum": [1, 2], "format": "int32" }),
    )
    .with(|spec| spec.portable_schemas = true);
    let expected = json!({ "type": "integer", "description": "Size. One of [1,2]. Format: int32." });
    assert_eq!(fixture.schema()["properties"]["v"], expected);
    assert_has(&fixture.refusal(json!({ "v": 3 })), "must be one of [1,2]");
}

#[test]
fn nullable_is_understood_as_authors_write_it() {
    let object = json!({ "type": "object" });
    let mark = json!({ "nullable": true });
    for schema in [
        json!({ "allOf": [object, mark] }),
        json!({ "anyOf": [object, mark] }),
        json!({ "properties": {}, "nullable": true }),
    ] {
        let fixture = Fixture::field(schema);
        assert_eq!(fixture.sent(json!({ "v": null })), r#"{"v":null}"#);
        assert_has(&fixture.refusal(json!({ "v": 1 })), "must be of type object or null");
    }
}

#[test]
fn a_type_may_have_stray_spaces() {
    assert_eq!(published(json!({ "type": " string " })), json!({ "type": "string" }));
}

#[test]
fn a_broken_schema_skips_each_operation_that_leads_to_it_and_no_other() {
    let holding = |names: &[&str]| json!({ "properties": Value::from_iter(names.iter().map(|it| (*it, component(it)))) });
    let schemas = json!({ "A": holding(&["Sound", "B"]), "B": holding(&["Absent"]), "C": holding(&["A"]), "Sound": {} });
    let operation = |name| json!({ "post": { "requestBody": crate::support::body("application/json", component(name)) } });
    let paths = Value::from_iter(["A", "B", "C", "Sound"].map(|name| (format!("/{name}"), operation(name))));
    let skipped =
        Fixture::new(json!({ "openapi": "3.1.0", "paths": paths, "components": { "schemas": schemas } }))
            .skipped();
    assert_eq!(skipped.len(), 3, "{skipped:?}");
    skipped.iter().for_each(|reason| assert_has(reason, "schemas/Absent, which is missing"));
}
