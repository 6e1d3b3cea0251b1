use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, definition, keys};

const PARAMETERS: &str = "$.paths['/x'].post.parameters";

fn overlaid(actions: Value) -> Fixture {
    let parameters =
        ["a", "b", "c"].map(|name| json!({ "name": name, "in": "query", "schema": { "type": "string" } }));
    Fixture::operation(json!({ "summary": "Old", "parameters": parameters })).overlay(actions)
}

#[test]
fn an_update_merges_appends_or_replaces() {
    let fixture = overlaid(json!([
        { "target": format!("{PARAMETERS}[?@.name == 'b']"), "update": { "schema": { "type": ["string", "object"] } } },
        { "target": PARAMETERS, "update": { "name": "d", "in": "query" } },
        { "target": PARAMETERS, "update": [{ "name": "e", "in": "query" }] },
        { "target": "$..summary", "update": "New" },
    ]));
    assert_eq!(keys(&fixture.schema()["properties"]), ["a", "b", "c", "d", "e"]);
    assert_eq!(fixture.schema()["properties"]["b"]["type"], json!(["string", "object"]));
    assert_eq!(definition(&fixture.build().tools()[0])["description"], "New");
}

#[test]
fn removing_several_items_of_a_list_removes_exactly_those() {
    let fixture = overlaid(json!([{ "target": format!("{PARAMETERS}[0,1,0]"), "remove": true }]));
    assert_eq!(keys(&fixture.schema()["properties"]), ["c"]);
}

#[test]
fn copy_and_remove_move_a_path() {
    let fixture = overlaid(json!([
        { "target": "$.paths", "update": { "/y": {} } },
        { "target": "$.paths['/y']", "copy": "$.paths['/x']" },
        { "target": "$.paths['/x']", "remove": true },
    ]));
    assert_eq!(fixture.target(json!({ "a": "1" })), "/y?a=1");
}

#[test]
fn a_faulty_action_is_named() {
    let error = |action| overlaid(json!([action])).error();
    assert_eq!(
        error(json!({ "target": "$.paths['/gone']", "remove": true })),
        "fix.json#/actions/0: target `$.paths['/gone']` matches nothing in the document"
    );
    assert_has(&error(json!({ "target": "paths[", "remove": true })), "is not RFC 9535 JSONPath");
    assert_has(&error(json!({ "target": "$.paths", "updat": {} })), "needs one of");
    assert_has(&error(json!({ "target": "$.paths", "update": 1 })), "the target is a mapping");
    assert_has(&overlaid(json!([])).file("fix.json", "{}").error(), "needs `overlay: 1.0.0`");
}
