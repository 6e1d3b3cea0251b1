use doorward_catalog::Selector;
use doorward_gates::{App, coverage};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Project, faults, operation};

const ROUTES: &str = "GET /users/:id\nPUT /users/:id\nGET /ping\n";
const NONE: [&str; 0] = [];

fn found(project: &Project, list: Option<&str>, settings: Value) -> Vec<String> {
    let mut app = App::default();
    list.iter().for_each(|list| app.add_list("routes.txt", list.as_bytes()));
    faults(&coverage(&project.catalog(), &serde_json::from_value(settings).unwrap(), list.map(|_| &app)))
}

fn with_more(routes: &str, exclude: Value) -> Vec<String> {
    found(&Project::users(), Some(&format!("{ROUTES}{routes}")), json!({ "exclude": exclude }))
}

#[test]
fn each_operation_of_the_document_is_a_tool_or_has_a_reason() {
    let excluding = |reason: Option<&str>| {
        Project::users().with(|it| {
            it.spec.policy.exclude.push(Selector { reason: reason.map(Into::into), .."ping".into() })
        })
    };
    assert_eq!(found(&Project::users(), None, json!({})), NONE);
    assert_eq!(found(&excluding(Some("for probes")), None, json!({})), NONE);
    assert_eq!(found(&excluding(Some("for probes")), Some(ROUTES), json!({})), NONE);
    assert_eq!(found(&excluding(None), None, json!({})), ["no-reason GET /ping"]);
    assert_eq!(found(&excluding(None), None, json!({ "exclude": { "GET /ping": "for probes" } })), NONE);
    let skipping = Project::users().set("/paths/~1ping/trace", operation("trace"));
    assert_eq!(found(&skipping, None, json!({})), ["uncovered TRACE /ping"]);
}

#[test]
fn a_route_with_no_tool_and_a_tool_with_no_route_both_fail() {
    assert_eq!(
        with_more("DELETE /users/:id\nGET /users/me", json!({})),
        ["uncovered DELETE /users/:id", "uncovered GET /users/me"]
    );
    assert_eq!(
        found(
            &Project::users(),
            Some("GET /users/:id\nGET /:page"),
            json!({ "exclude": { "GET /*": "pages" } })
        ),
        ["no-route update_user", "no-route ping"]
    );
}

#[test]
fn an_exclusion_needs_a_reason_and_a_route_that_is_not_a_tool() {
    assert_eq!(with_more("GET /jobs/<int:n>", json!({ "get /jobs/{id}": "internal" })), NONE);
    assert_eq!(with_more("GET /admin\nPOST /admin/a/b", json!({ "* /admin/**": "internal" })), NONE);
    assert_eq!(
        with_more("GET /a/b/c", json!({ "GET /a/*": "internal" })),
        ["uncovered GET /a/b/c", "stale GET /a/*"]
    );
    assert_eq!(with_more("GET /a", json!({ "GET /a": " " })), ["no-reason GET /a"]);
    assert_eq!(with_more("", json!({ "GET /ping": "internal" })), ["conflict GET /ping"]);
    assert_eq!(with_more("", json!({ "/ping": "internal" })), ["unreadable /ping"]);
}

#[test]
fn parameters_may_be_written_as_any_framework_does() {
    for id in [
        ":id",
        "{user_id}",
        "<int:id>",
        "<id>",
        "[id]",
        "{id:[0-9]{1,4}}",
        r":id(\d+)",
        ":id(.:format)",
        "{id}/",
    ] {
        let list = format!(
            "\u{feff}# routes\r\n\r\nget\t/users/{id}  users#show\r  PUT /users/{id}\r\nGET|HEAD ping\r\n"
        );
        assert_eq!(found(&Project::users(), Some(&list), json!({})), NONE, "{id}");
    }
    assert_eq!(
        found(&Project::users(), Some("GET, HEAD, OPTIONS, PUT /users/:id\nANY /ping"), json!({})),
        NONE
    );
    let project = Project::new(
        json!({ "/f/{a}.{b}": { "get": operation("a") }, "/j/{id}:cancel": { "post": operation("b") } }),
    );
    assert_eq!(found(&project, Some("GET /f/:name.:ext\nPOST /j/{n}:cancel"), json!({})), NONE);
    assert_eq!(found(&project, Some("GET /f/:name.:ext\nPOST /j/{n}:retry"), json!({})).len(), 2);
}

#[test]
fn a_catch_all_serves_the_tools_below_it_unless_it_is_excluded() {
    for rest in
        ["*", "*rest", "{*rest}", "{rest:path}", "<path:rest>", "[...rest]", "[[...rest]]", "{rest...}"]
    {
        let list = format!("GET /{rest}\nPUT /users/{rest}");
        assert_eq!(found(&Project::users(), Some(&list), json!({})), NONE, "{rest}");
        let exclude = json!({ "exclude": { format!("GET /{rest}"): "the page for unknown URLs" } });
        assert!(
            found(&Project::users(), Some(&list), exclude).contains(&"no-route get_user".into()),
            "{rest}"
        );
    }
    assert_eq!(with_more("GET /*", json!({})), ["uncovered GET /*"]);
    assert_eq!(found(&Project::users(), Some("ANY /users/:id\nGET /ping/[[...a]]"), json!({})), NONE);
    assert_eq!(found(&Project::users(), Some("ANY /users/:id\nGET /ping/[...a]"), json!({})).len(), 2);
}

#[test]
fn routes_may_have_the_base_path_or_lack_it_but_not_both() {
    let project = Project::users().set("/servers", json!([{ "url": "/v1" }]));
    let prefixed = ROUTES.replace(" /", " /v1/");
    assert_eq!(found(&project, Some(ROUTES), json!({})), NONE);
    assert_eq!(found(&project, Some(&prefixed), json!({})), NONE);
    assert_eq!(found(&project, Some(&format!("{prefixed}GET /ping")), json!({})), ["uncovered GET /ping"]);
    assert_eq!(found(&Project::users(), Some(&prefixed), json!({ "base_path": "/v1" })), NONE);
}

#[test]
fn a_line_that_is_not_a_route_and_an_unknown_source_are_errors() {
    for line in ["FETCH /a", "/a", "GET"] {
        assert_eq!(with_more(line, json!({})), ["unreadable"]);
    }
    assert_eq!(found(&Project::users(), None, json!({ "sources": ["apu"] })), ["stale"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_route_can_be_excluded_by_copying_its_line(path in r"/z[a-cé/:*?+.{}<>\[\]()%]{0,12}") {
        let line = format!("POST {path}");
        prop_assume!(!path.contains("://") && !path.ends_with("/**"));
        prop_assert_eq!(with_more(&line, json!({})), [format!("uncovered {line}")]);
        prop_assert_eq!(with_more(&line, json!({ &line: "internal" })), NONE);
    }
}
