//! Annotations, and what an operator can say about a tool.

use doorward_catalog::Catalog;
use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, body, definition};

/// Read-only, destructive, idempotent.
fn hints(fixture: &Fixture) -> Vec<[bool; 3]> {
    let of = |tool| {
        ["readOnlyHint", "destructiveHint", "idempotentHint"]
            .map(|hint| definition(tool)["annotations"][hint] == true)
    };
    fixture.build().tools().iter().map(of).collect()
}

const READ: [bool; 3] = [true, false, true];
const WRITE: [bool; 3] = [false, true, false];
const REPEATABLE_WRITE: [bool; 3] = [false, true, true];

#[test]
fn a_catalogue_can_be_shared_between_threads() {
    let catalog: Catalog = Fixture::operation(json!({})).build();
    std::thread::scope(|scope| {
        let calls = [(); 4].map(|()| scope.spawn(|| crate::support::call(&catalog.tools()[0], json!({}))));
        assert!(calls.into_iter().all(|call| call.join().unwrap().is_ok()));
    });
}

#[test]
fn a_definition_is_a_whole_mcp_tool() {
    let catalog =
        Fixture::operation(json!({ "summary": "Add", "description": "More.", "deprecated": true })).build();
    let expected = json!({
        "name": "op",
        "title": "Add",
        "description": "Deprecated. Add\n\nMore.",
        "inputSchema": { "type": "object", "properties": {}, "additionalProperties": false },
        "annotations": {
            "title": "Add", "readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": true,
        },
    });
    assert_eq!(definition(&catalog.tools()[0]), expected);
}

#[test]
fn hints_come_from_the_method_then_the_document_then_the_configuration() {
    let methods = json!({ "/x": { "get": {}, "post": {}, "put": {}, "patch": {}, "delete": {} } });
    assert_eq!(hints(&Fixture::paths(methods)), [READ, WRITE, REPEATABLE_WRITE, WRITE, REPEATABLE_WRITE]);

    let marked = || Fixture::operation(json!({ "x-mcp-tool-annotations": { "readOnlyHint": true } }));
    assert_eq!(hints(&marked()), [READ]);
    for spelling in ["read_only", "readOnlyHint"] {
        assert_eq!(hints(&marked().rules(json!({ "op": { "annotations": { spelling: false } } }))), [WRITE]);
    }
    let misspelt = Fixture::operation(json!({ "x-mcp-tool-annotations": { "readonlyHint": false } }));
    assert_has(&misspelt.skipped()[0], "unknown field `readonlyHint`");
}

#[test]
fn a_destructive_get_is_not_a_read() {
    let fixture =
        Fixture::paths(json!({ "/x": { "get": { "x-mcp-tool-annotations": { "destructiveHint": true } } } }));
    assert_eq!(hints(&fixture), [WRITE]);
}

#[test]
fn patterns_mark_only_posts_as_reads() {
    let paths = json!({ "/search": { "post": {}, "delete": {} }, "/a/{id}/count": { "post": {} }, "/b": { "post": {} } });
    let reading = |patterns: &[&str]| {
        Fixture::paths(paths.clone()).with(|spec| spec.reads = patterns.iter().map(|p| (*p).into()).collect())
    };
    assert_eq!(hints(&reading(&["*search", "POST /*/{id}/count"])), [READ, REPEATABLE_WRITE, READ, WRITE]);
    assert_eq!(reading(&["serch*"]).error(), "sources.api.reads: `serch*` matches no POST operation");
}

#[test]
fn a_rule_for_something_unknown_names_the_nearest() {
    let error = |rules| {
        Fixture::paths(json!({ "/x/{path}": { "get": { "operationId": "list" } } })).rules(rules).error()
    };
    assert_eq!(error(json!({ "lsit": {} })), "tools.lsit: there is no such tool; did you mean `list`?");
    assert_eq!(
        error(json!({ "list": { "allow_empty_path": ["pth"] } })),
        "tools.list.allow_empty_path: `pth` is not a path argument; did you mean `path`?"
    );
}

#[test]
fn only_the_named_path_argument_may_be_empty() {
    let parameters = json!([{ "name": "b", "in": "path", "schema": { "type": "string", "minLength": 1 } }]);
    let fixture =
        Fixture::paths(json!({ "/{a}/{b}": { "get": { "operationId": "op", "parameters": parameters } } }))
            .rules(json!({ "op": { "allow_empty_path": ["b"] } }));
    assert_eq!(fixture.target(json!({ "a": "x", "b": "" })), "/x/");
    assert_has(&fixture.refusal(json!({ "a": "", "b": "" })), "`a` must not be empty");
    assert_has(&fixture.refusal(json!({ "a": "x" })), "`b` is required");
    assert_has(&fixture.refusal(json!({ "a": "x", "b": ".." })), "`b` must not be `.`");
    assert!(jsonschema::is_valid(&fixture.schema(), &json!({ "a": "x", "b": "" })));
}

fn at_level(validation: &str, operation: Value) -> Fixture {
    Fixture::operation(operation).rules(json!({ "op": { "validation": validation } }))
}

#[test]
fn relaxed_validation_checks_presence_and_off_checks_nothing() {
    let schema =
        json!({ "required": ["a"], "properties": { "a": { "type": "string" }, "n": { "type": "integer" } } });
    let operation = json!({ "requestBody": body("application/json", schema) });
    let relaxed = at_level("relaxed", operation.clone());
    assert_eq!(relaxed.sent(json!({ "a": {}, "n": "1", "b": 2 })), r#"{"a":{},"n":1,"b":2}"#);
    assert_has(&relaxed.refusal(json!({})), "`a` is required");
    assert_eq!(relaxed.schema()["additionalProperties"], true);
    assert_eq!(at_level("off", operation).sent(json!({ "n": "1" })), r#"{"n":"1"}"#);
}

#[test]
fn with_no_body_an_unknown_argument_joins_the_query_unless_it_is_reserved() {
    let fixture = at_level("off", json!({}))
        .options(|it| it.reserved.push((doorward_catalog::ParameterPlace::Query, "key".into())));
    assert_eq!(fixture.target(json!({ "page": 2 })), "/x?page=2");
    for arguments in [
        json!({ "KEY": "k" }),
        json!({ "key[]": "k" }),
        json!({ "a": { "key": "k" } }),
        json!({ "_method": "PUT" }),
    ] {
        assert_has(&fixture.refusal(arguments), "may not set the query parameter");
    }
}

#[test]
fn rules_have_string_functions_and_timestamps() {
    let mut fixture = Fixture::body(json!({ "properties": { "to": {}, "from": {}, "until": {} } }));
    let rules = json!([
        { "allow": "args.to.trim().lowerAscii().split('@')[1] == 'example.com' && strings.quote('a') != 'a'" },
        { "deny": "timestamp(args.until) - timestamp(args.from) > duration('48h')" },
    ]);
    fixture.policy.rules = serde_json::from_value(rules).unwrap();
    let send = |to: &str, until: &str| {
        crate::support::call(
            &fixture.build().tools()[0],
            json!({ "to": to, "from": "2030-01-01T00:00:00Z", "until": until }),
        )
        .is_ok()
    };
    assert!(send(" A@Example.COM", "2030-01-03T01:00:00+02:00"));
    assert!(!send("a@example.org", "2030-01-02T00:00:00Z"));
    assert!(!send("a@example.com", "2030-01-03T00:00:01Z") && !send("a@example.com", "soon"));
}
