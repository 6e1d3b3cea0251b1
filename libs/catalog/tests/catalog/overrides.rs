//! `arguments.NAME`: renaming, describing, defaulting and hiding an argument.

use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, body, body_text};

fn shop(table: Value) -> Fixture {
    let parameters = json!([
        { "name": "state", "in": "query", "required": true, "schema": { "enum": ["open", "shut"] } },
        { "name": "X-Api-Version", "in": "header", "schema": { "type": "string" } },
        { "name": "filter", "in": "query", "schema": { "type": "object" } },
    ]);
    let fields =
        json!({ "properties": { "owner": { "type": "string" }, "is_admin": { "type": "boolean" } } });
    Fixture::operation(json!({ "parameters": parameters, "requestBody": body("application/json", fields) }))
        .rules(json!({ "op": table }))
}

#[test]
fn an_argument_is_renamed_described_and_defaulted() {
    let fixture = shop(
        json!({ "arguments": { "state": { "rename": "status", "description": "Ours.", "default": "open" } } }),
    );
    let schema = fixture.schema();
    assert_eq!(
        schema["properties"]["status"],
        json!({ "type": "string", "enum": ["open", "shut"], "description": "Ours.", "default": "open" })
    );
    assert!(schema["properties"].get("state").is_none() && !schema["required"].to_string().contains("stat"));
    for (arguments, sent) in
        [(json!({}), "open"), (json!({ "status": "" }), "open"), (json!({ "Status": "shut" }), "shut")]
    {
        assert_eq!(fixture.target(arguments), format!("/x?state={sent}"));
    }
    assert_has(&fixture.refusal(json!({ "status": "ajar" })), "`status` must be one of");
    assert_has(
        &fixture.refusal(json!({ "state": "open" })),
        "`state` is not an argument; did you mean `status`?",
    );
    assert_has(&fixture.refusal(json!({ "zzz": 1 })), "there are: status, ");
}

#[test]
fn rules_and_redact_arguments_keep_the_original_name() {
    let mut fixture =
        shop(json!({ "arguments": { "state": { "rename": "status" } }, "redact_arguments": ["state"] }));
    fixture.policy.rules = serde_json::from_value(json!([{ "deny": "args.state == 'shut'" }])).unwrap();
    assert_eq!(fixture.schema()["required"], json!(["status"]));
    assert_eq!(fixture.target(json!({ "status": "open" })), "/x?state=open");
    assert_has(&fixture.refusal(json!({ "STATUS": "shut" })), "a rule of this server forbids");
}

#[test]
fn a_hidden_argument_cannot_be_set_at_any_validation_level() {
    for validation in ["strict", "relaxed", "off"] {
        let hidden = json!({ "is_admin": { "hidden": true }, "X-Api-Version": { "hidden": true, "default": "7" }, "state": { "hidden": true, "default": "open" } });
        let fixture = shop(json!({ "validation": validation, "arguments": hidden }));
        assert!(!fixture.schema().to_string().contains("is_admin"));
        let request = fixture.call(json!({ "owner": "me" }));
        assert_eq!(
            (&request.headers["x-api-version"], body_text(&request)),
            (&"7".parse().unwrap(), r#"{"owner":"me"}"#.into())
        );
        for name in ["is_admin", "IS_ADMIN", "isAdmin", "is_admin[]", "x-api-version", "state"] {
            let refusal = fixture.refusal(json!({ name: "true" }));
            assert!(refusal.ends_with(&format!("`{name}` is not an argument")), "{refusal}");
        }
        assert_has(&fixture.refusal(json!({ "filter": { "state": "shut" } })), "may not set");
    }
}

#[test]
fn an_exploded_field_of_a_form_cannot_set_a_hidden_one() {
    for media_type in ["application/x-www-form-urlencoded", "multipart/form-data"] {
        let mut form =
            body(media_type, json!({ "properties": { "role": {}, "meta": { "type": "object" } } }));
        form["content"][media_type]["encoding"] = json!({ "meta": { "style": "form", "explode": true } });
        let fixture = Fixture::operation(json!({ "requestBody": form }))
            .rules(json!({ "op": { "arguments": { "role": { "hidden": true } } } }));
        assert_has(&fixture.refusal(json!({ "meta": { "role": "admin" } })), "may not set");
    }
}

#[test]
fn a_table_that_cannot_work_stops_start_up() {
    for (table, error) in [
        (json!({ "arguments": { "stat": {} } }), "did you mean `state`?"),
        (json!({ "arguments": { "state": { "hidden": true } } }), "give it a `default`"),
        (json!({ "arguments": { "state": { "default": "ajar" } } }), "`state` must be one of"),
        (json!({ "arguments": { "state": { "rename": "owner" } } }), "another argument called `owner`"),
        (json!({ "arguments": { "state": { "rename": "a b" } } }), "a new name has"),
        (
            json!({ "arguments": { "owner": { "default": "x" } }, "bind": { "owner": "caller.email" } }),
            "is bound",
        ),
    ] {
        assert_has(&shop(table).error(), error);
    }
}

#[test]
fn validation_is_set_for_a_source_and_a_tool_may_differ() {
    let relaxed =
        |table| shop(table).with(|spec| spec.policy.validation = doorward_catalog::Validation::Relaxed);
    assert_eq!(relaxed(json!({})).target(json!({ "state": "ajar" })), "/x?state=ajar");
    assert_has(
        &relaxed(json!({ "validation": "strict" })).refusal(json!({ "state": "ajar" })),
        "must be one of",
    );
}

#[test]
fn a_whole_body_that_an_example_allows_cannot_set_a_hidden_field() {
    let mut list =
        body("application/json", json!({ "type": "object", "properties": { "name": {}, "role": {} } }));
    list["content"]["application/json"]["example"] = json!([{ "name": "a" }]);
    let fixture = Fixture::operation(json!({ "requestBody": list }))
        .rules(json!({ "op": { "validation": "relaxed", "arguments": { "role": { "hidden": true } } } }));
    assert_eq!(fixture.sent(json!({ "body": [{ "name": "a" }] })), r#"[{"name":"a"}]"#);
    for whole in [json!({ "Role": 1 }), json!([{ "role": 1 }]), json!([{ "op": "add", "path": "/role" }])] {
        assert_has(&fixture.refusal(json!({ "body": whole })), "may not be set");
    }
}
