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

#[test]
fn an_operation_that_is_administrative_or_hands_out_a_credential_is_reported_until_only_admins_have_it() {
    for (method, path, name, code) in [
        ("get", "/repos/{repo}/runners/registration-token", "runner", "credential-operation"),
        ("post", "/users/{user}/tokens", "add", "credential-operation"),
        ("post", "/accounts/{id}/listKeys", "keys", "credential-operation"),
        ("post", "/api_keys/{id}/rotate", "rotate", "credential-operation"),
        ("get", "/x", "getClientSecretForApp", "credential-operation"),
        ("post", "/runners/remove-token", "createRemoveToken", "credential-operation"),
        ("get", "/admin/users", "users", "admin-operation"),
        ("post", "/admin.users.invite", "invite", "admin-operation"),
    ] {
        let project = one(method, path, operation(name));
        let findings = lint(&project.catalog(), &LintSettings::default());
        let finding = findings.iter().find(|it| it.code == code).unwrap_or_else(|| panic!("{path}"));
        assert_eq!(finding.fix.as_deref().unwrap(), format!("[tools.{name}]\nrole = \"admin\""));
        assert!(!found(&project.tool(name, json!({ "role": "admin" }))).concat().contains(code));
    }
    let titled = json!({ "operationId": "join", "summary": "Get a registration token for a runner" });
    assert_eq!(found(&one("get", "/join", titled)), ["credential-operation join"]);
    for (method, path, name) in [
        ("delete", "/tokens/{id}", "drop"),
        ("put", "/user/password", "change"),
        ("get", "/user/keys", "keys"),
        ("get", "/user/ssh_signing_keys", "listPublicSshKeys"),
        ("get", "/messages/count_tokens", "measure"),
        ("get", "/users/{token}", "userByToken"),
    ] {
        assert_eq!(found(&one(method, path, operation(name))), [""; 0], "{path}");
    }
}

#[test]
fn the_findings_that_one_shared_field_causes_are_one_with_the_line_that_fixes_it() {
    let mut teams = operation("teams");
    teams["responses"] =
        json!({ "200": body("application/json", json!({ "items": crate::component("Team") })) });
    let project = with_field("email").set("/paths/~1teams", json!({ "get": teams }));
    let findings = lint(&project.catalog(), &LintSettings::default());
    assert_eq!(faults(&findings), ["contact-field Team.email"]);
    assert_has(&findings[0].message, "not redacted in get_user, teams");
    assert_eq!(findings[0].fix.as_deref(), Some("[sources.api]\nredact = [\"**.email\"]"));
    let allowed = serde_json::from_value(json!({ "allow": { "contact-field": ["Team.email"] } })).unwrap();
    assert_eq!(faults(&lint(&project.catalog(), &allowed)), [""; 0]);
}

#[test]
fn what_an_example_lifts_and_what_is_ignored_are_listed() {
    let project = Project::users()
        .set("/components/schemas/Edit/required", json!(["name"]))
        .set("/components/schemas/Edit/minProperties", json!("few"))
        .set(
            "/paths/~1users~1{id}/put/requestBody/content/application~1json/example",
            json!({ "team": "a" }),
        );
    let findings = lint(&project.catalog(), &LintSettings::default());
    assert_eq!(faults(&findings), ["ignored-keyword api"]);
    assert_eq!(findings[1].message, "an example lifts the need for `name` at #/components/schemas/Edit");
}

#[test]
fn a_secret_is_found_however_deep_or_late_it_comes_in_a_reply() {
    let holding = |name: &str, inner: Value| json!({ "type": "object", "properties": { name: inner } });
    let secret = holding("password", json!({ "type": "string" }));
    let deep = (0..12).fold(secret.clone(), |inner, _| holding("a", inner));
    let mut wide = holding("a", secret);
    for number in 0..6_000 {
        wide["properties"][format!("field_{number}")] = json!({ "type": "string" });
    }
    for (schema, parents) in [(deep, "a.".repeat(12)), (wide, "a.".to_owned())] {
        let mut get = operation("get");
        get["responses"] = json!({ "200": body("application/json", schema) });
        assert_eq!(found(&one("get", "/x", get)), [format!("secret-field get:{parents}password")]);
    }
}
