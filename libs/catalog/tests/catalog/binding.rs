//! Bound arguments, and the ways in which a caller might try to name another value.

use doorward_catalog::{BoundValue, Caller, ToolRules};
use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, body, call_as, keys};

/// `POST /w/{workspace_id}`, bound to the caller's workspace.
fn bound(mut operation: Value, mut rules: Value) -> Fixture {
    operation["operationId"] = "op".into();
    rules["bind"]["workspace_id"] = "caller.workspace".into();
    Fixture::paths(json!({ "/w/{workspace_id}": { "post": operation } })).rules(json!({ "op": rules }))
}

fn with_body(schema: Value) -> Value {
    json!({ "requestBody": body("application/json", schema) })
}

#[test]
fn every_argument_of_that_name_is_filled_and_hidden() {
    let mut operation =
        with_body(json!({ "required": ["workspace_id"], "properties": { "workspace_id": {}, "n": {} } }));
    operation["parameters"] = json!([
        { "name": "workspaceId", "in": "query" },
        { "name": "filter[workspace_id]", "in": "query" },
        { "name": "X-Workspace-Id", "in": "header" },
    ]);
    let fixture = bound(operation, json!({}));
    let schema = fixture.schema();
    assert_eq!((keys(&schema["properties"]), schema.get("required")), (vec!["n"], None));
    assert_eq!(fixture.target(json!({ "n": 1 })), "/w/ours?workspaceId=ours");
    assert_eq!(fixture.sent(json!({ "n": 1, "workspace_id": "ours" })), r#"{"workspace_id":"ours","n":1}"#);
    for name in ["workspace_id", "body_workspace_id", "workspaceId", "filter_workspace_id", "X-Workspace-Id"]
    {
        assert_has(&fixture.refusal(json!({ name: "theirs" })), "is fixed by the server");
    }
    assert!(!fixture.refusal(json!({ "zzz": 1 })).contains("workspace"));
}

#[test]
fn no_spelling_place_or_level_of_validation_lets_another_value_through() {
    let open = json!({ "properties": { "filter": { "type": "object" } }, "additionalProperties": true });
    let query =
        json!({ "parameters": [{ "name": "filter", "in": "query", "schema": { "type": "object" } }] });
    let spellings = [
        "workspace_id",
        "WORKSPACE_ID",
        "workspaceId",
        "workspace.id",
        " workspace_id",
        "workspace_id[]",
        "workspace_id[ne]",
        "where[workspace_id]",
        "workspace_id\0x",
        "wor\u{212a}\u{17f}pace_id",
    ];
    for validation in ["strict", "relaxed", "off"] {
        for (operation, holder) in [
            (with_body(open.clone()), "filter"),
            (query.clone(), "filter"),
            (with_body(json!({ "type": "object" })), "body"),
        ] {
            let catalog = bound(operation, json!({ "validation": validation })).build();
            let call = |arguments| crate::support::call(&catalog.tools()[0], arguments);
            call(json!({ holder: { "workspace": "innocent" } })).unwrap();
            for name in spellings {
                let smuggled = json!({ name: "theirs" });
                let mut attempts =
                    vec![json!({ holder: smuggled }), json!({ holder: { "all": [[smuggled]] } })];
                attempts.extend((validation != "off").then(|| json!({ holder: smuggled.to_string() })));
                for arguments in attempts.into_iter().chain([smuggled]) {
                    assert_has(&call(arguments).unwrap_err(), "is fixed by the server");
                }
            }
        }
    }
}

#[test]
fn a_field_of_a_whole_body_or_of_a_list_can_be_bound() {
    let item = json!({ "required": ["workspace_id"], "properties": { "workspace_id": {}, "owner": {} } });
    let rules = json!({ "bind": { "body.owner": { "value": "caller.email" } } });
    let fixture = bound(with_body(json!({ "type": "array", "items": item })), rules);
    assert!(!fixture.schema().to_string().contains("workspace_id"));
    let filled = r#"{"owner":"caller.email","workspace_id":"ours"}"#;
    assert_eq!(fixture.sent(json!({ "body": [{}, {}] })), format!("[{filled},{filled}]"));
    assert_eq!(fixture.sent(json!({ "body": "[{}]" })), format!("[{filled}]"));
    assert_has(&fixture.refusal(json!({ "body": [{}, { "workspace_id": "theirs" }] })), "is fixed");
}

#[test]
fn what_cannot_be_searched_or_only_shares_the_name_needs_the_operators_word() {
    let xml = json!({ "requestBody": body("application/xml", json!({ "type": "string" })) });
    assert_has(&bound(xml.clone(), json!({})).error(), r#"set `unbound = ["body"]`"#);
    assert_eq!(bound(xml, json!({ "unbound": ["body"] })).sent(json!({ "body": "<a/>" })), "<a/>");
    let copy = bound(with_body(json!({ "properties": { "to": {} } })), json!({ "unbound": ["to"] }));
    assert_eq!(copy.sent(json!({ "to": { "workspace_id": "x" } })), r#"{"to":{"workspace_id":"x"}}"#);
}

#[test]
fn a_missing_fact_refuses_and_a_fact_takes_the_arguments_type() {
    let rules = json!({ "op": { "bind": { "v": "caller.claims.team" } } });
    let catalog = Fixture::field(json!({ "type": "integer" })).rules(rules).build();
    let call = |team: &str| {
        let claims = [("team".to_owned(), team.to_owned())].into();
        call_as(&Caller { claims: Some(&claims), ..Caller::default() }, &catalog.tools()[0], json!({}))
    };
    assert_eq!(call("7").unwrap().body.unwrap(), r#"{"v":7}"#);
    assert_has(&call("").unwrap_err(), "needs `caller.claims.team`");
    assert_has(
        &crate::support::call(&catalog.tools()[0], json!({ "v": 7 })).unwrap_err(),
        "needs `caller.claims.team`",
    );
}

#[test]
fn a_sources_binding_covers_each_tool_that_has_the_argument() {
    let paths = json!({ "/w/{workspace_id}": { "get": { "operationId": "op" } }, "/me": { "get": { "operationId": "me" } } });
    let shared = |key: &str| {
        let bound = BoundValue::Attribute("caller.workspace".parse().unwrap());
        Fixture::paths(paths.clone()).with(|spec| drop(spec.policy.bind.insert(key.into(), bound)))
    };
    assert_eq!(shared("workspace_id").target(json!({})), "/w/ours");
    assert!(shared("workspace_id").build().tools()[1].exposure().bind.is_empty());
    assert_has(&shared("tenant").error(), "sources.api.bind: no tool has an argument `tenant`");
}

#[test]
fn mistakes_are_refused() {
    let error =
        |bind| Fixture::field(json!({ "type": "integer" })).rules(json!({ "op": { "bind": bind } })).error();
    assert_has(&error(json!({ "V2": 1 })), "tools.op.bind: there is no argument `V2`");
    assert_has(&error(json!({ "v.inner": 1 })), "there is no argument `v.inner`");
    assert_has(&error(json!({ "v": "many" })), "tools.op.bind: `v` must be");
    for value in ["caller.workspce", "Caller.workspace", "calller.workspace", "{caller.workspace}"] {
        let error = serde_json::from_value::<ToolRules>(json!({ "bind": { "v": value } })).unwrap_err();
        assert_has(&error.to_string(), "did you mean `caller.workspace`?");
    }
}

#[test]
fn a_fact_of_the_wrong_type_is_the_operators_fault() {
    let bound = |kind: &str, fact: &str| {
        Fixture::field(json!({ "type": kind })).rules(json!({ "op": { "bind": { "v": fact } } }))
    };
    for (kind, fact) in
        [("integer", "caller.email"), ("boolean", "caller.workspace"), ("array", "caller.role")]
    {
        assert_has(
            &bound(kind, fact).error(),
            &format!("`v` must be of type {kind}, which `{fact}` never is"),
        );
    }
    let numbered = bound("integer", "caller.workspace");
    assert_has(&numbered.refusal(json!({})), "needs `caller.workspace`, which is not of the type");
    let sent =
        call_as(&Caller { workspace: "7", ..Caller::default() }, &numbered.build().tools()[0], json!({}));
    assert_eq!(sent.unwrap().body.unwrap(), r#"{"v":7}"#);
}
