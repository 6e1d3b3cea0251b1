//! Path templates, and the arguments that may hold slashes.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, call, keys};

fn get(name: &str, more: Value) -> Value {
    let mut parameter = json!({ "name": name, "in": "path", "required": true });
    parameter.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    json!({ "get": { "parameters": [parameter] } })
}

fn one(path: &str, more: Value) -> Fixture {
    Fixture::paths(json!({ path: get("p", more) }))
}

fn pattern(pattern: &str) -> Value {
    json!({ "schema": { "type": "string", "pattern": pattern } })
}

#[test]
fn each_frameworks_notation_gives_the_argument_and_the_path() {
    for path in [
        "/a/{p}",
        "/a/{P}",
        "/a/{p:[0-9]{1,3}}",
        "/a/{p: [^/]+}",
        "/a/{p:int}",
        "/a/{p?}",
        "/a/{p=*}",
        "/a{/p}",
        "/a/{p}{?q,r}",
        "/a/:p",
        r"/a/:p(\d+)",
        "/a/:p(.:format)",
        "/a/<p>",
        "/a/<int:p>",
        "/a/[p]",
        "/a/(?P<p>[^/.]+)",
    ] {
        let fixture = one(path, json!({ "description": "Ours." }));
        assert_eq!(
            fixture.schema()["properties"][keys(&fixture.schema()["properties"])[0]]["description"],
            "Ours.",
            "{path}"
        );
        assert_eq!(fixture.target(json!({ "p": "x/y" })), "/a/x%2Fy", "{path}");
    }
    assert_eq!(one("/a/{p}:cancel", json!({})).target(json!({ "p": "1" })), "/a/1:cancel");
    assert_eq!(one("/a/{p}/:raw/*", json!({})).target(json!({ "p": "1" })), "/a/1/:raw/*");
}

#[test]
fn slashes_are_sent_as_slashes_only_where_the_document_or_the_table_admits_them() {
    let sent = |fixture: Fixture| fixture.target(json!({ "p": "shelves/a b" }));
    for path in [
        "/v1/{p=shelves/*}",
        "/v1/{p=**}",
        "/v1/{p:.+}",
        "/v1/{p:path}",
        "/v1/{+p}",
        "/v1/{p+}",
        "/v1/{*p}",
        "/v1/{**p}",
        "/v1/{p...}",
        "/v1/<path:p>",
        "/v1/*p",
        "/v1/:p*",
        "/v1/[...p]",
    ] {
        assert_eq!(sent(one(path, json!({}))), "/v1/shelves/a%20b", "{path}");
    }
    for more in [
        json!({ "allowReserved": true }),
        json!({ "x-ms-skip-url-encoding": true }),
        pattern("shelves/[^/]+"),
        pattern("^[^/]+/[^/]+$"),
    ] {
        assert_eq!(sent(one("/v1/{p}", more)), "/v1/shelves/a%20b");
    }
    for more in [json!({}), pattern(".+"), pattern("^https?://.+|s"), pattern("^[a-z /]+$")] {
        assert_eq!(sent(one("/v1/{p}", more)), "/v1/shelves%2Fa%20b");
    }
    let table = json!({ "get_v1_by_p": { "allow_slashes": ["p"] } });
    assert_eq!(sent(one("/v1/{p}", json!({})).rules(table)), "/v1/shelves/a%20b");
    let misspelt = one("/v1/{p}", json!({})).rules(json!({ "get_v1_by_p": { "allow_slashes": ["q"] } }));
    assert_has(&misspelt.error(), "allow_slashes: `q` is not a path argument");
}

#[test]
fn a_value_must_have_the_form_that_is_spelt_out_and_no_dot_or_empty_segment() {
    for fixture in [one("/v1/{p=shelves/*}/books", json!({})), one("/v1/{p}/books", pattern("shelves/[^/]+"))]
    {
        assert_eq!(fixture.target(json!({ "p": "shelves/7" })), "/v1/shelves/7/books");
        assert_has(&fixture.schema()["properties"]["p"].to_string(), "Has the form `shelves/*`.");
        assert_has(&fixture.refusal(json!({ "p": "shelves/7/secrets/1" })), "must have the form `shelves/*`");
    }
    let any = one("/v1/{p=**}", json!({}));
    for value in
        ["a/../b", "..", "a/%2e%2e/b", "a/..;x/b", r"a\..\b", "./a", "a//b", "//a", "/", &"a/".repeat(100)]
    {
        assert_has(&any.refusal(json!({ "p": value })), "`p` m");
    }
    assert_eq!(any.target(json!({ "p": "/subscriptions/1?a#b" })), "/v1/subscriptions/1%3Fa%23b");
}

#[test]
fn a_leading_slash_is_sent_once_and_rules_see_the_value_without_it() {
    let mut fixture = one("/v1/{+p}", json!({}));
    fixture.policy.rules =
        serde_json::from_value(json!([{ "deny": "args.p.startsWith('admin/')" }])).unwrap();
    assert_has(&fixture.refusal(json!({ "p": "/admin/x" })), "a rule of this server forbids");
    assert_eq!(one("/files{+p}", json!({})).target(json!({ "p": "/a/b" })), "/files/a/b");
    assert_has(&one("/{+p}/x", json!({})).refusal(json!({ "p": "a/" })), "must not end with a slash");
}

#[test]
fn a_final_slash_does_not_get_round_a_rule() {
    let mut fixture = one("/v1/{+p}", json!({}));
    assert_eq!(fixture.target(json!({ "p": "admin/" })), "/v1/admin/");
    fixture.policy.rules = serde_json::from_value(json!([{ "deny": "args.p == 'admin'" }])).unwrap();
    assert_has(&fixture.refusal(json!({ "p": "admin/" })), "`p` must not end with a slash");
    let allowed = fixture.rules(json!({ "get_v1_by_p": { "allow_slashes": ["p"] } }));
    assert_eq!(allowed.target(json!({ "p": "admin/" })), "/v1/admin/");
}

#[test]
fn a_path_that_another_operation_matches_better_is_refused_even_if_that_one_is_excluded() {
    let fixture = Fixture::paths(json!({
        "/files/{p=**}": get("p", json!({})),
        "/files/admin/keys": { "get": {} },
        "/files/{id}/history": { "get": {} },
        "/files/{p}/versions": { "get": {} },
        "/files/{id}/lock": { "post": {} },
        "/{anything=**}": { "get": {} },
    }))
    .with(|spec| spec.policy.exclude.push("/files/admin/*".into()));
    for value in ["admin/keys", "ADMIN/keys/", "admin%2Fkeys", "admin/keys;a", "7/history", "a/b/versions"] {
        assert_has(&fixture.refusal(json!({ "p": value })), "another operation");
    }
    for value in ["admin", "admin/keys/1", "7/lock", "a/b/history"] {
        assert_eq!(fixture.target(json!({ "p": value })), format!("/files/{value}"));
    }
}

#[test]
fn with_bind_only_the_table_can_allow_slashes() {
    let mut item = get("p", json!({}));
    item["parameters"] = json!([{ "name": "tenant", "in": "query" }]);
    item["get"]["operationId"] = "op".into();
    let target = |table| {
        Fixture::paths(json!({ "/{p=**}": item })).rules(json!({ "op": table })).target(json!({ "p": "a/b" }))
    };
    assert_eq!(target(json!({ "bind": { "tenant": "caller.workspace" } })), "/a%2Fb?tenant=ours");
    assert_eq!(
        target(json!({ "bind": { "tenant": "caller.workspace" }, "allow_slashes": ["p"] })),
        "/a/b?tenant=ours"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_template_panics(path in r"[/{}<>():*+?=.#&pé\[\]^P]{0,16}") {
        let catalog = one(&path, json!({})).try_build().unwrap();
        prop_assert_eq!(catalog.tools().len() + catalog.skipped().len(), 1);
        catalog.tools().iter().for_each(|tool| drop(call(tool, json!({ "p": "a/b" }))));
    }

    #[test]
    fn a_value_with_slashes_stays_between_its_neighbours(value in r"(\.|/|%2e|%2f|\\|;|\?|a){0,8}") {
        if let Ok(request) = call(&one("/a/{p=**}/z", json!({})).build().tools()[0], json!({ "p": value })) {
            let inside = request.url.path().strip_prefix("/a/").and_then(|rest| rest.strip_suffix("/z")).unwrap();
            let decoded = percent_encoding::percent_decode_str(inside).decode_utf8().unwrap();
            prop_assert_eq!(decoded.trim_matches('/'), value.trim_matches('/'));
            prop_assert!(!request.url.path().contains("//"));
        }
    }
}
