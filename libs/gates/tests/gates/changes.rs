use serde_json::{Value, json};

use super::{Project, operation};

const EDIT: &str = "/components/schemas/Edit";

/// Each change, as `class subject: message`.
fn changes(old: &Project, new: &Project) -> Vec<String> {
    let findings = old.committed().review(&new.manifest()).into_iter();
    findings.filter_map(|one| Some(format!("{} {}: {}", one.code, one.subject?, one.message))).collect()
}

#[track_caller]
fn assert_change(old: &Project, new: &Project, expected: &str) {
    let changes = changes(old, new);
    assert!(changes.iter().any(|change| change.starts_with(expected)), "no {expected:?} in {changes:#?}");
}

fn is_breaking(old: &Value, new: &Value) -> bool {
    let with = |schema: &Value| Project::users().set(&format!("{EDIT}/properties/name"), schema.clone());
    let changes = changes(&with(old), &with(new));
    assert!(!changes.is_empty(), "{old} to {new}");
    changes.iter().any(|change| change.starts_with("breaking"))
}

#[test]
fn a_stricter_argument_is_breaking_and_a_looser_one_is_not() {
    let text = json!({ "type": "string" });
    let object = |a: Value| json!({ "type": "object", "properties": { "a": a } });
    let union = |all: &[&Value]| json!({ "anyOf": all });
    let (flag, list) = (json!({ "type": "boolean" }), json!({ "type": "array", "items": text }));
    for (loose, strict) in [
        (json!({ "enum": ["a", "b"] }), json!({ "enum": ["a"] })),
        (json!({ "enum": ["a", "b"] }), json!({ "const": "a" })),
        (text.clone(), json!({ "type": "string", "enum": ["a"] })),
        (json!({ "type": "number" }), json!({ "type": "integer" })),
        (json!({ "type": ["string", "null"] }), text.clone()),
        (text.clone(), json!({ "type": "string", "pattern": "^a" })),
        (json!({ "type": "string", "maxLength": 10 }), json!({ "type": "string", "maxLength": 9 })),
        (json!({ "type": "number", "minimum": 0.5 }), json!({ "type": "number", "minimum": 1 })),
        (
            json!({ "type": "integer", "maximum": u64::MAX }),
            json!({ "type": "integer", "maximum": u64::MAX - 1 }),
        ),
        (json!({ "type": "integer", "multipleOf": 2 }), json!({ "type": "integer", "multipleOf": 6 })),
        (list.clone(), json!({ "type": "array", "items": text, "uniqueItems": true })),
        (list.clone(), json!({ "type": "array", "items": { "type": "string", "minLength": 1 } })),
        (object(text.clone()), json!({ "type": "object", "properties": { "a": text }, "required": ["a"] })),
        (
            object(text.clone()),
            json!({ "type": "object", "properties": { "a": text }, "additionalProperties": false }),
        ),
        (object(json!({ "type": "number" })), object(json!({ "type": "integer" }))),
        (union(&[&text, &flag, &list]), union(&[&list, &text])),
        (union(&[&text, &list]), text.clone()),
    ] {
        assert!(is_breaking(&loose, &strict), "{loose} to {strict}");
        assert!(!is_breaking(&strict, &loose), "{strict} to {loose}");
    }
    assert!(is_breaking(&text, &flag));
    assert!(is_breaking(
        &json!({ "type": "integer", "default": 1 }),
        &json!({ "type": "integer", "default": 2 })
    ));
    assert!(!is_breaking(&union(&[&text, &list]), &union(&[&list, &text])));
    assert!(!is_breaking(&text, &json!({ "type": "string", "description": "New words." })));
}

#[test]
fn arguments_that_come_and_go_are_classed() {
    let old = Project::users();
    let added = old.clone().set(&format!("{EDIT}/properties/age"), json!({ "type": "integer" }));
    assert_eq!(changes(&old, &added), ["compatible update_user: argument `age` is new and optional"]);
    assert_eq!(changes(&added, &old), ["breaking update_user: argument `age` was removed"]);
    let required = added.clone().set(&format!("{EDIT}/required"), json!(["age"]));
    assert_eq!(changes(&old, &required), ["breaking update_user: argument `age` is new and required"]);
    assert_eq!(changes(&added, &required), ["breaking update_user: argument `age` is now required"]);
}

#[test]
fn a_looser_result_is_breaking_and_a_stricter_one_is_not() {
    let loose = Project::users().tool("get_user", json!({ "output_schema": true }));
    let strict = loose.clone().set("/components/schemas/User/required", json!(["name"]));
    assert_change(&strict, &loose, "breaking get_user: result field `name` is no longer required");
    assert!(changes(&loose, &strict).iter().all(|change| change.starts_with("compatible")));
    assert_change(&loose, &Project::users(), "breaking get_user: lost its output schema");
}

#[test]
fn a_new_write_tool_widens_access_and_a_removed_tool_breaks_clients() {
    let old = Project::users();
    let new =
        old.clone().set("/paths/~1x", json!({ "get": operation("read_x"), "delete": operation("delete_x") }));
    let added =
        ["widening delete_x: a new write tool, DELETE /x", "compatible read_x: a new read tool, GET /x"];
    assert_eq!(changes(&old, &new), added);
    assert_change(&new, &old, "breaking read_x: this tool was removed");
}

#[test]
fn moving_an_operation_is_a_change_though_its_definition_is_the_same() {
    let old = Project::users();
    let moved = |path: &str, item| old.clone().set("/paths/~1ping", Value::Null).set(path, item);
    let to_path = moved("/paths/~1admin", json!({ "get": operation("ping") }));
    assert_eq!(changes(&old, &to_path), ["breaking ping: moved from GET /ping to GET /admin"]);
    let to_method = moved("/paths/~1ping", json!({ "delete": operation("ping") }));
    assert_change(&old, &to_method, "widening ping: is now a write tool");
    let to_base = old.clone().set("/servers", json!([{ "url": "https://api.example.com/v2" }]));
    assert_change(&old, &to_base, "breaking ping: moved from GET /ping to GET /v2/ping");
}

#[test]
fn each_guard_that_is_dropped_widens_access() {
    let open = Project::users();
    let rule = |expression: &str| {
        open.clone()
            .with(|it| it.policy.rules = serde_json::from_value(json!([{ "deny": expression }])).unwrap())
    };
    for guarded in [
        open.clone().tool("get_user", json!({ "redact": ["name"] })),
        open.clone().tool("get_user", json!({ "role": "admin" })),
        open.clone().tool("get_user", json!({ "scopes": ["users"] })),
        open.clone().tool("get_user", json!({ "bind": { "id": "caller.subject" } })),
        open.clone().tool("update_user", json!({ "approval": true })),
        rule("caller.workspace == 'a'"),
    ] {
        let (dropped, added) = (changes(&guarded, &open), changes(&open, &guarded));
        assert!(dropped.iter().any(|change| change.starts_with("widening")), "{dropped:?}");
        assert!(added.iter().all(|change| change.starts_with("breaking")) && !added.is_empty(), "{added:?}");
    }
    assert_change(&rule("caller.workspace != 'a'"), &rule("caller.workspace == 'b'"), "widening get_user");
    for laxer in [
        json!({ "validation": "off" }),
        json!({ "annotations": { "read_only": true } }),
        json!({ "annotations": { "destructive": false } }),
    ] {
        assert_change(&open, &open.clone().tool("update_user", laxer), "widening update_user");
    }
}

#[test]
fn an_empty_path_value_widens_access_and_a_write_that_becomes_a_read_breaks_nothing() {
    let old = Project::users();
    let emptied = old.clone().tool("update_user", json!({ "allow_empty_path": ["id"] }));
    assert_change(&old, &emptied, "widening update_user: may now leave out of its path `id`");
    let read = old.clone().tool("update_user", json!({ "annotations": { "read_only": true } }));
    let changes = changes(&old, &read);
    assert!(!changes.iter().any(|change| change.starts_with("breaking")), "{changes:?}");
}

#[test]
fn a_change_that_no_definition_shows_is_still_reported() {
    let with =
        |place| Project::users().set("/paths/~1ping/parameters", json!([{ "name": "a", "in": place }]));
    assert_change(&with("query"), &with("header"), "compatible ping: changed in the document");
    let replies =
        Project::users().set("/components/schemas/Team/properties/plan", json!({ "type": "string" }));
    assert_eq!(changes(&Project::users(), &replies), ["compatible get_user: its reply gained `team.plan`"]);
}

#[test]
fn a_field_that_a_reply_loses_or_gains_is_named_and_classed() {
    let (old, text) = (Project::users(), json!({ "type": "string" }));
    let with = |field: &str, schema: Value| old.clone().set(&format!("/components/schemas/{field}"), schema);
    let nested = json!({ "properties": { "id": text, "ssn": text } });
    for (new, expected) in [
        (with("User/properties/name", Value::Null), &["breaking get_user: its reply lost `name`"][..]),
        (
            with("User/properties/name", json!({ "type": "integer" })),
            &["breaking get_user: its reply's `name` changed from string to integer"],
        ),
        (
            with("User/properties/name/type", json!(["string", "null"])),
            &["compatible get_user: changed the description of its replies"],
        ),
        (
            with("Team/properties/author_api_token", text.clone()),
            &["widening get_user: its reply gained `team.author_api_token`, which looks like a secret"],
        ),
        (
            with("User/properties/tax", nested),
            &[
                "compatible get_user: its reply gained `tax`",
                "widening get_user: its reply gained `tax.ssn`, which looks like a personal identifier",
            ],
        ),
    ] {
        assert_eq!(changes(&old, &new), expected);
    }
}

#[test]
fn a_new_secret_widens_access_unless_it_is_redacted_wherever_it_appears() {
    let redacting = |path: &str| {
        let free = Project::users()
            .set("/components/schemas/User/properties/extra", json!({ "properties": { "token": {} } }));
        let old = free.tool("get_user", json!({ "redact": [path] }));
        changes(&old, &old.clone().set("/components/schemas/User/properties/token", json!({})))
    };
    assert_eq!(redacting("**.token"), ["compatible get_user: changed the description of its replies"]);
    assert!(redacting("extra.token")[0].starts_with("widening get_user: its reply gained `token`"));
}

#[test]
fn a_required_field_in_a_body_that_is_not_marked_required_is_breaking() {
    let old = Project::users().set("/paths/~1users~1{id}/put/requestBody/required", Value::Null);
    let new = old
        .clone()
        .set(&format!("{EDIT}/properties/age"), json!({}))
        .set(&format!("{EDIT}/required"), json!(["age"]));
    assert_eq!(changes(&old, &new), ["breaking update_user: argument `age` is new and required"]);
}

#[test]
fn a_new_relaxation_new_slashes_and_an_unhidden_argument_widen_access() {
    let old = Project::users().set(&format!("{EDIT}/properties/name/maxLength"), json!(1));
    let example = "/paths/~1users~1{id}/put/requestBody/content/application~1json/example";
    let relaxed = old.clone().set(example, json!({ "name": "ab" }));
    assert_change(
        &old,
        &relaxed,
        "widening update_user: an example now lifts `maxLength` at #/components/schemas/Edit/properties/name",
    );
    assert_change(&relaxed, &old, "breaking update_user: no example lifts any more `maxLength`");
    assert_eq!(changes(&old, &old.clone().set(example, json!({ "name": "a" }))), [""; 0]);

    for keyword in ["allowReserved", "x-ms-skip-url-encoding"] {
        let spanning =
            old.clone().set(&format!("/paths/~1users~1{{id}}/parameters/0/{keyword}"), json!(true));
        assert_change(&old, &spanning, "widening get_user: may now have slashes in id=**");
    }
    let hiding = |default| {
        old.clone()
            .tool("update_user", json!({ "arguments": { "team": { "hidden": true, "default": default } } }))
    };
    assert_change(&hiding("a"), &old, "widening update_user: its argument `team` is no longer hidden");
    assert_change(&hiding("a"), &hiding("hunter2"), "widening update_user: its argument `team` was hidden");
    assert!(!hiding("hunter2").manifest().render().contains("hunter2"));

    let endpoint = |role| {
        old.clone().with(|it| {
            it.policy.endpoints =
                serde_json::from_value(json!({ "ops": { "tools": ["ping"], "role": role } })).unwrap()
        })
    };
    assert_change(
        &endpoint("admin"),
        &endpoint("viewer"),
        "widening ping: its endpoint `ops` is no longer limited",
    );
}
