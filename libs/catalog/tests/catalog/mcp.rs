//! What an MCP server lists, as tools, prompts and resources.

use doorward_catalog::{Catalog, Location, Policy, SourceKind, SourceSpec, Tool};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::support::{assert_has, definition, policy};

fn build(description: Value, exclude: &[&str]) -> Catalog {
    try_build(description, exclude, &Policy::default()).unwrap()
}

fn try_build(description: Value, exclude: &[&str], policy: &Policy) -> Result<Catalog, String> {
    let mut spec = SourceSpec::new("crm", Location::Url("http://crm.invalid/mcp".parse().unwrap()));
    spec.kind = SourceKind::Mcp;
    spec.policy.exclude = exclude.iter().map(|pattern| (*pattern).into()).collect();
    Catalog::build(&[spec], policy, &mut |_| Ok(description.to_string().into())).map_err(|it| it.to_string())
}

fn templates(all: &[&str], exclude: &[&str]) -> Catalog {
    let templates = Value::from_iter(all.iter().map(|it| json!({"name": "a", "uriTemplate": it})));
    build(json!({"resourceTemplates": templates}), exclude)
}

fn resolve(catalog: &Catalog, uri: &str) -> Option<Value> {
    catalog.features().resolve(uri).map(|(_, values)| values.into())
}

#[test]
fn a_schema_is_published_as_it_was_written() {
    let schema = json!({"type": "object", "$defs": {"id": {"type": "string"}}, "properties": {"id": {"$ref": "#/$defs/id"}}});
    let catalog = build(json!({"tools": [{"name": "get", "inputSchema": schema}]}), &[]);
    assert_eq!(catalog.tools()[0].essential_definition()["inputSchema"], schema);
    assert!(!catalog.tools()[0].is_read_only());
}

#[test]
fn a_tool_that_cannot_be_served_leaves_the_others() {
    let remote = json!({"properties": {"id": {"$ref": "http://crm.invalid/id.json"}}});
    let tools = json!([{"name": "a.b"}, {"name": "a_b"}, {"name": "a_b"}, {"name": "remote", "inputSchema": remote}, 7]);
    let catalog = build(json!({"tools": tools}), &[]);
    assert_eq!(Vec::from_iter(catalog.tools().iter().map(Tool::path)), ["a.b", "a_b"]);
    assert_eq!(catalog.get("a_b").unwrap().path(), "a_b");
    assert_eq!(catalog.skipped().len(), 3);
}

#[test]
fn templates_match_what_they_would_expand_to() {
    let catalog = templates(&["a://{x}/b{?q,r}", "f:///{+path}", "g://h{/x}{.ext}"], &[]);
    for (uri, values) in [
        ("a://1/b", Some(json!({"x": "1"}))),
        ("a://%C3%A9/b?r=2&q=3", Some(json!({"x": "é", "r": "2", "q": "3"}))),
        ("f:///a/b.txt", Some(json!({"path": "a/b.txt"}))),
        ("g://h/a.md", Some(json!({"x": "a", "ext": "md"}))),
        ("a://1/2/b", None),
        ("a://1/b?other=1", None),
        ("a://1/b?q=1&q=2", None),
        ("f:///a/%2E%2E/b", None),
    ] {
        assert_eq!(resolve(&catalog, uri), values, "{uri}");
    }
}

#[test]
fn a_broader_template_does_not_serve_an_excluded_one() {
    let catalog = templates(&["f:///{+path}", "f:///private/{name}"], &["resource:f:///private/*"]);
    for uri in ["f:///private/a", "f:///./private/a", "f:///%70rivate/a", "f:///%2e/private/a"] {
        assert_eq!(resolve(&catalog, uri), None, "{uri}");
    }
    for uri in ["f:///public/a", "f:///./public/a", "f:///public/a b", "f:///private%2Fa/b"] {
        assert!(resolve(&catalog, uri).is_some(), "{uri}");
    }
}

#[test]
fn a_redaction_need_not_name_the_wrapper_of_an_sdk() {
    let returning = |result: Value, path: &str| {
        let schema = json!({"type": "object", "properties": {"result": result}, "required": ["result"]});
        let rules = policy(json!({"get": {"redact": [path]}}));
        try_build(json!({"tools": [{"name": "get", "outputSchema": schema}]}), &[], &rules)
    };
    let list =
        json!({"type": "array", "items": {"properties": {"taxId": {}, "id": {}}, "required": ["taxId"]}});
    for path in ["taxId", "result.taxId", "**.taxId"] {
        let catalog = returning(list.clone(), path).unwrap();
        let stripped = catalog.tools()[0].redactions().strip(&r#"{"result":[{"id":1,"taxId":2}]}"#.into());
        assert_eq!(stripped.unwrap(), r#"{"result":[{"id":1}]}"#);
        assert!(!definition(&catalog.tools()[0]).to_string().contains("taxId"), "{path}");
    }
    assert_has(&returning(list, "taxid").unwrap_err(), "did you mean `taxId`?");
    let of_text = returning(json!({"type": "string"}), "taxId").unwrap();
    assert_eq!(of_text.tools()[0].unchecked_redactions(), ["taxId"]);
}

#[test]
fn a_bound_constant_must_fit_its_argument() {
    let schema = json!({"properties": {"n": {"type": "integer"}, "other": {}}, "required": ["n", "other"]});
    let bound = |value: Value| {
        let rules = policy(json!({"get": {"bind": {"n": value}}}));
        try_build(json!({"tools": [{"name": "get", "inputSchema": schema}]}), &[], &rules)
    };
    bound(json!(1)).unwrap();
    assert_has(&bound(json!("many")).unwrap_err(), "tools.get.bind: `n` must be");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_encoded_value_comes_back_whole(value in "[^\\pC.]{1,20}") {
        let uri = format!("a://b/{}/c", utf8_percent_encode(&value, NON_ALPHANUMERIC));
        prop_assert_eq!(resolve(&templates(&["a://b/{x}/c"], &[]), &uri), Some(json!({"x": value})));
    }
}
