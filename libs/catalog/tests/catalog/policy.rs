//! Which operations are tools, and who may use them.

use doorward_catalog::{Access, Caller, Role, Selector, Verdict};
use serde_json::{Value, from_value, json};

use crate::support::{Fixture, assert_has, body, call_as, definition};

fn shop() -> Fixture {
    let refund = json!({ "properties": { "amount": { "type": "number" }, "force": { "type": "boolean" } } });
    Fixture::paths(json!({
        "/orders": { "get": { "operationId": "list", "tags": ["orders"] } },
        "/orders/{id}": { "delete": { "operationId": "cancel", "tags": ["orders"] } },
        "/refunds": { "post": { "operationId": "refund", "requestBody": body("application/json", refund) } },
        "/admin/debug": { "trace": { "operationId": "debug" } },
    }))
    .with(|spec| spec.policy.exclude.push("/admin/*".into()))
}

fn ruled(rules: Value) -> Fixture {
    let mut fixture = shop();
    fixture.policy.rules = from_value(rules).unwrap();
    fixture
}

fn selectors(list: Value) -> Vec<Selector> {
    from_value(list).unwrap()
}

#[test]
fn operations_are_chosen_by_tag_method_path_or_name() {
    let included = |list| shop().with(|spec| spec.policy.include = selectors(list)).names();
    assert_eq!(included(json!([{ "tag": "orders" }])), ["list", "cancel"]);
    assert_eq!(included(json!([{ "tag": "orders", "method": "get" }, "ref*"])), ["list", "refund"]);
    assert_eq!(included(json!(["DELETE /orders/{id}"])), ["cancel"]);

    let exclusion = selectors(json!([{ "method": "DELETE", "reason": "People only." }]));
    let catalog = shop().with(|spec| spec.policy.exclude.extend(exclusion)).build();
    let excluded: Vec<_> =
        catalog.excluded().iter().map(|it| (it.name.as_str(), it.reason.as_deref())).collect();
    assert_eq!(excluded, [("cancel", Some("People only.")), ("debug", None)]);
    assert!(catalog.get("cancel").is_none());
}

#[test]
fn a_renamed_tool_is_configured_by_its_new_name() {
    let renamed = |new: &str| shop().with(|spec| drop(spec.policy.rename.insert("list".into(), new.into())));
    let mut catalog =
        renamed("orders").rules(json!({ "orders": { "description": "All.", "title": "Orders" } })).build();
    let tool = definition(catalog.get("orders").unwrap());
    assert_eq!(
        [&tool["description"], &tool["title"], &tool["annotations"]["title"]],
        ["All.", "Orders", "Orders"]
    );
    catalog.review(|tool| if tool.name() == "orders" { Verdict::Withhold } else { Verdict::Serve });
    assert!(catalog.get("orders").is_none() && catalog.get("refund").is_some_and(|it| it.name() == "refund"));

    assert_has(&renamed("orders").rules(json!({ "list": {} })).error(), "its table is `[tools.orders]`");
    for (new, cause) in [("cancel", "also has a tool named"), ("a b", "letters"), ("read_result", "built-in")]
    {
        assert_has(&renamed(new).error(), cause);
    }
}

#[test]
fn roles_scopes_and_endpoints_decide_access() {
    let mut fixture = shop()
        .rules(json!({ "refund": { "role": "admin", "scopes": ["money"] }, "cancel": { "role": "viewer" } }));
    let endpoints =
        json!({ "desk": { "tools": ["list"] }, "ops": { "tools": ["cancel"], "exclusive": true } });
    fixture.policy.endpoints = from_value(endpoints).unwrap();
    let catalog = fixture.build();
    let access = |role, scopes: &str, endpoint| {
        let scopes: Vec<_> = scopes.split(' ').map(String::from).collect();
        let caller = Caller { role: Some(role), scopes: &scopes, endpoint, ..Caller::default() };
        catalog.tools().iter().map(|tool| tool.access(&caller)).collect::<Vec<_>>()
    };
    use Access::{Allowed, Hidden, NeedsScope};
    assert_eq!(access(Role::Admin, "mcp:write money", ""), [Allowed, Hidden, Allowed]);
    assert_eq!(access(Role::Admin, "mcp:write", ""), [Allowed, Hidden, NeedsScope]);
    assert_eq!(access(Role::Admin, "mcp:read money", ""), [Allowed, Hidden, NeedsScope]);
    assert_eq!(access(Role::Editor, "mcp:write money", ""), [Allowed, Hidden, Hidden]);
    assert_eq!(access(Role::Editor, "mcp:write", "ops"), [Hidden, Allowed, Hidden]);
    assert_eq!(access(Role::Viewer, "mcp:write", "ops"), [Hidden; 3]);
    assert_eq!(access(Role::Admin, "mcp:write money", "desk"), [Allowed, Hidden, Hidden]);
    assert_eq!(access(Role::Admin, "mcp:write money", "gone"), [Hidden; 3]);
}

#[test]
fn a_rule_about_the_caller_hides_and_one_that_fails_denies() {
    let rule = "tool.read_only || 'staff' in caller.groups || caller.email.endsWith('@example.com')";
    let catalog =
        ruled(json!([{ "allow": rule }, { "tools": ["cancel"], "deny": "caller.claims.team == 'x'" }]))
            .build();
    let scopes = ["mcp:write".to_owned()];
    let seen = |email| {
        let caller = Caller { role: Some(Role::Editor), scopes: &scopes, email, ..Caller::default() };
        catalog.visible_to(caller).map(|tool| tool.name()).collect::<Vec<_>>()
    };
    assert_eq!(seen("editor@example.com"), ["list", "refund"]);
    assert_eq!([seen("editor@example.org"), seen("")], [["list"], ["list"]]);
}

#[test]
fn a_rule_sees_each_field_of_the_caller_and_the_tool() {
    let scopes = ["mcp:write".to_owned()];
    let caller =
        Caller { role: Some(Role::Editor), scopes: &scopes, email: "a@example.com", ..Caller::default() };
    for allow in [
        "[tool.name, tool.source, tool.method, tool.path] == ['list', 'api', 'GET', '/orders']",
        "tool.tags == ['orders'] && tool['read_only'] && size(tool) == 6",
        "caller.role == 'editor' && caller.scopes == ['mcp:write'] && tool.name == 'list'",
        "'email' in caller && !('client' in caller) && caller.groups == [] && caller.claims == {} && tool.read_only",
    ] {
        let catalog = ruled(json!([{ "allow": allow }])).build();
        assert_eq!(Vec::from_iter(catalog.visible_to(caller).map(|tool| tool.name())), ["list"], "{allow}");
    }
}

#[test]
fn a_rule_sees_the_arguments_as_they_will_be_sent() {
    let catalog = ruled(json!([
        { "tools": ["refund"], "deny": "args.amount > 100", "message": "Ask a person." },
        { "tools": ["refund"], "deny": "has(args.force) && args['force'] == true" },
    ]))
    .rules(json!({ "refund": { "validation": "relaxed" } }))
    .build();
    let call = |arguments| call_as(&Caller::default(), catalog.get("refund").unwrap(), arguments);
    for amount in [json!(100), json!(99.5), json!("100")] {
        call(json!({ "amount": amount })).unwrap();
    }
    for amount in ["101", "100.5", "\"101\"", "1e400", "18446744073709551615", "\"many\"", "null"] {
        assert_has(&call(json!({ "amount": crate::support::parse(amount) })).unwrap_err(), "Ask a person.");
    }
    assert_has(&call(json!({ "amount": 1, "force": "true" })).unwrap_err(), "forbids");
    assert_has(&call(json!({ "amount": 1, "Force": true })).unwrap_err(), "forbids");
}

#[test]
fn a_rule_sees_an_argument_however_it_reaches_it() {
    for deny in [
        "'force' in args",
        "size(args) > 1",
        "['force'].exists(name, name in args && args[name])",
        "args.amount > 0 && args.exists(name, name.matches('^fo'))",
        "has(args.force) && true in {args.force: 1}",
        "[args].exists(it, has(it.force))",
        "has(args.force) && matches(string(args.amount), '^' + '1')",
    ] {
        let catalog = ruled(json!([{ "tools": ["refund"], "deny": deny, "message": "No." }])).build();
        let call = |arguments| call_as(&Caller::default(), catalog.get("refund").unwrap(), arguments);
        assert!(call(json!({ "amount": 1 })).is_ok(), "{deny}");
        assert_has(&call(json!({ "amount": 1, "force": true })).unwrap_err(), "No.");
    }
}

#[test]
fn naming_what_does_not_exist_is_an_error() {
    for (rule, cause) in [
        (
            json!({ "deny": "has(args.amuont)" }),
            "rules.0.deny: none of its tools has an argument `amuont`; did you",
        ),
        (
            json!({ "deny": "[1].exists(n, args['amount'] > n)", "tools": ["list"] }),
            "has an argument `amount`",
        ),
        (json!({ "deny": "caller.emial == ''" }), "did you mean `email`?"),
        (json!({ "deny": "tool.tag == ''" }), "did you mean `tags`?"),
        (json!({ "deny": "arg.amount > 1" }), "did you mean `args`?"),
        (json!({ "deny": "caller.email.ends('x')" }), "no function `ends`"),
        (json!({ "allow": "1 +" }), "rules.0.allow: "),
        (json!({ "allow": "true", "deny": "false" }), "give one of"),
        (
            json!({ "allow": "true", "tools": ["refnd"] }),
            "nothing has the name `refnd`; did you mean `refund`?",
        ),
        (json!({ "allow": "true", "tools": [{}] }), "rules.0.tools.0: give a"),
    ] {
        assert_has(&ruled(json!([rule])).error(), cause);
    }
    ruled(json!([{ "allow": "type(args.amount) == int && size(tool.name) > int('1') && tool.path.matches('^/')" }])).build();
    assert_has(
        &shop().with(|spec| spec.policy.exclude.push("GET /gone".into())).error(),
        "sources.api.exclude.1",
    );
    assert_has(&shop().rules(json!({ "debug": {} })).error(), "leaves this operation out");
    assert_has(&shop().rules(json!({ "list": { "scopes": ["a b"] } })).error(), "is not one scope");
    assert_has(
        &shop().rules(json!({ "refund": { "redact_arguments": ["amout"] } })).error(),
        "did you mean `amount`?",
    );
    let mut fixture = shop();
    fixture.policy.endpoints = from_value(json!({ "desk": { "sources": ["apis"] } })).unwrap();
    assert_has(&fixture.error(), "endpoints.desk.sources: there is no source `apis`; did you mean `api`?");
}

#[test]
fn an_endpoint_is_limited_to_a_role_and_to_groups() {
    let mut fixture = Fixture::paths(json!({ "/x": { "get": {} } }));
    let endpoints =
        json!({ "staff": { "sources": ["api"], "role": "editor", "groups": ["support", "sales"] } });
    fixture.policy.endpoints = serde_json::from_value(endpoints).unwrap();
    let catalog = fixture.build();
    let sees = |endpoint, role, group: &str| {
        let (scopes, groups) = (&["mcp:read".to_owned()], &[group.to_owned()]);
        catalog.visible_to(Caller { endpoint, role: Some(role), scopes, groups, ..Caller::default() }).count()
            == 1
    };
    assert!(sees("staff", Role::Editor, "sales") && sees("", Role::Viewer, "other"));
    assert!(!sees("staff", Role::Viewer, "sales") && !sees("staff", Role::Admin, "other"));
}

#[test]
fn a_document_can_raise_a_tools_role_and_never_lower_it() {
    let asking = |role: &str| Fixture::operation(json!({ "x-mcp-role": role }));
    let role = |fixture: Fixture| fixture.build().tools()[0].exposure().role.as_str();
    assert_eq!([role(asking("admin")), role(asking("viewer"))], ["admin", "editor"]);
    assert!(asking("owner").skipped()[0].contains("unknown variant `owner`"));
}
