use doorward_gates::{Level, LintSettings, lint};
use serde_json::{Value, json};

use super::{Project, faults, operation};
use crate::{assert_has, body};

fn found(project: &Project) -> Vec<String> {
    faults(&lint(&project.catalog(), &LintSettings::default()))
}

fn one(method: &str, path: &str, operation: Value) -> Project {
    Project::new(json!({ path: { method: operation } }))
}

fn with_field(name: &str) -> Project {
    Project::users().set(&format!("/components/schemas/Team/properties/{name}"), json!({ "type": "string" }))
}

#[test]
fn a_clean_surface_gets_only_its_size() {
    let catalog = Project::users().catalog();
    let findings = lint(&catalog, &LintSettings::default());
    let bytes: usize = catalog.tools().iter().map(|tool| tool.definition().len() + 1).sum();
    assert_eq!(findings.iter().map(|finding| finding.level).collect::<Vec<_>>(), [Level::Notice]);
    assert_has(&findings[0].message, &format!("about {} tokens", bytes.div_ceil(4)));
}

#[test]
fn names_titles_and_descriptions_are_checked() {
    let get = |operation| found(&one("get", "/x", operation));
    assert_eq!(get(json!({ "operationId": "a" })), ["missing-title a", "missing-description a"]);
    assert_eq!(get(json!({ "operationId": "a", "description": "Words." })), ["missing-title a"]);
    assert_eq!(get(operation("a b")), ["derived-name a_b"]);
    assert_eq!(get(json!({ "summary": "A title" })), ["derived-name get_x"]);
    assert_eq!(get(operation(&"a".repeat(50))), [format!("long-name {}", "a".repeat(50))]);
    assert_eq!(
        found(&Project::users().set("/paths/~1x", json!({ "get": operation("Ping") }))),
        ["bad-name Ping"]
    );
    let mended = one("get", "/x", json!({}))
        .with(|it| drop(it.spec.policy.rename.insert("get_x".into(), "a".into())))
        .tool("a", json!({ "title": "A title", "description": "Words." }));
    assert_eq!(found(&mended), [""; 0]);
}

#[test]
fn hints_must_agree_with_each_other_and_with_the_method() {
    for (method, hints) in [
        ("get", json!({ "read_only": true, "destructive": true })),
        ("put", json!({ "read_only": true })),
        ("delete", json!({ "destructive": false })),
    ] {
        let project = one(method, "/x", operation("a")).tool("a", json!({ "annotations": hints }));
        assert_eq!(found(&project), ["contradictory-hints a"]);
    }
    assert_eq!(found(&one("get", "/x", operation("deleteUser"))), ["read-looks-like-write deleteUser"]);
}

#[test]
fn a_post_that_looks_like_a_read_is_reported_until_it_is_listed_as_one() {
    for (name, path) in
        [("searchUsers", "/x"), ("users_list", "/x"), ("query_runs", "/x"), ("users", "/users/search")]
    {
        let project = one("post", path, operation(name));
        assert_eq!(found(&project), [format!("post-looks-like-read {name}")]);
        assert_eq!(found(&project.with(|it| it.spec.reads.push(name.into()))), [""; 0]);
    }
    for (name, path) in
        [("create_list", "/list"), ("find_or_create_user", "/x"), ("saveSearch", "/search"), ("pay", "/x")]
    {
        assert_eq!(found(&one("post", path, operation(name))), [""; 0]);
    }
}

#[test]
fn a_large_schema_is_reported() {
    let fields: Value = (0..700).map(|n| (format!("field_{n}"), json!({ "type": "string" }))).collect();
    let project = Project::users()
        .set("/paths/~1ping/get/requestBody", body("application/json", json!({ "properties": fields })));
    assert_eq!(found(&project), ["schema-size ping"]);
}

#[test]
fn secrets_and_identifiers_are_reported_until_they_are_redacted() {
    for (code, names) in [
        (
            "secret-field",
            "password passwordHash api_key APIKey apikey client_secret accessToken private_key_pem token",
        ),
        ("identifier-field", "ssn taxId tax_id_number passportNumber date_of_birth credit_card_number IBAN"),
        ("contact-field", "email emailAddress phone_number"),
    ] {
        for name in names.split(' ') {
            assert_eq!(found(&with_field(name)), [format!("{code} get_user:team.{name}")]);
            let redacted = with_field(name).tool("get_user", json!({ "redact": [format!("team.{name}")] }));
            assert_eq!(found(&redacted), [""; 0]);
        }
    }
    let innocent = "nextPageToken total_tokens token_type has_password password_changed_at public_key secretary spin id hash";
    for name in innocent.split(' ') {
        assert_eq!(found(&with_field(name)), [""; 0], "{name}");
    }
}

#[test]
fn a_redaction_with_no_schema_and_an_operation_that_is_skipped_are_pointed_out() {
    assert_eq!(
        found(&Project::users().tool("ping", json!({ "redact": ["a.b"] }))),
        ["unchecked-redaction ping:a.b"]
    );
    assert_eq!(found(&one("trace", "/x", operation("a"))), ["skipped-operation a"]);
}

#[test]
fn an_allowance_covers_only_its_rule_and_subject_and_must_be_needed() {
    let catalog = with_field("token").set("/components/schemas/User/properties/secret", json!({})).catalog();
    let allowing =
        |allow| faults(&lint(&catalog, &serde_json::from_value(json!({ "allow": allow })).unwrap()));
    assert_eq!(allowing(json!({ "secret-field": ["get_user"] })), [""; 0]);
    assert_eq!(allowing(json!({ "secret-field": ["*:*.token"] })), ["secret-field get_user:secret"]);
    assert_eq!(
        allowing(json!({ "secret-field": ["*"], "long-name": ["*"], "secret-feild": [] })),
        ["allowance"; 2]
    );
}
