//! OpenAPI documents, and the arguments of their tools.

use doorward_catalog::{
    Caller, Catalog, HttpRequest, Location, MAX_SCHEMA_BYTES, Policy, Request, SourceSpec, Tool,
};
use serde_json::{Map, Value, json};

use crate::Target;

/// Nothing is sent there.
const BASE: &str = "http://127.0.0.1:9000";

/// `rules` is the `[tools]` table.
pub fn catalog(document: &[u8], rules: Value) -> Option<Catalog> {
    let location = Location::File("api.yaml".into());
    let mut spec = SourceSpec { base_url: BASE.parse().ok(), ..SourceSpec::new("api", location.clone()) };
    spec.policy.output_schema = true;
    let policy = Policy { tools: serde_json::from_value(rules).unwrap(), ..Policy::default() };
    let mut read = |at: &Location| {
        (at.to_string() == location.to_string()).then(|| document.to_vec()).ok_or("no such file".to_owned())
    };
    Catalog::build(&[spec], &policy, &mut read).ok()
}

/// The call's request, which must go to the API and carry no credential. Or else its refusal must be short.
pub fn call(tool: &Tool, given: Map<String, Value>) -> Option<HttpRequest> {
    let arguments = tool.arguments(given, &Caller::default()).map_err(|refusal| refusal.to_string());
    let request = arguments.and_then(|it| tool.request(it).map_err(|refusal| refusal.to_string()));
    let request = request.inspect_err(|text| assert!(text.len() < 16 << 10, "{text}")).ok()?;
    let Request::Http(request) = request else { panic!("it is not HTTP") };
    assert_eq!(request.url.origin().ascii_serialization(), BASE);
    assert!(request.url.fragment().is_none() && !request.headers.contains_key("authorization"));
    Some(request)
}

pub fn document(input: &[u8]) -> Option<()> {
    let catalog = catalog(input, json!({}))?;
    for tool in catalog.tools() {
        let definition = doorward_json::parse(tool.definition()).unwrap();
        for schema in ["inputSchema", "outputSchema"].iter().filter_map(|key| definition.get(key)) {
            assert!(jsonschema::draft202012::meta::is_valid(schema), "{schema}");
        }
        let schema = &definition["inputSchema"];
        assert!(schema["type"] == "object" && schema.to_string().len() <= MAX_SCHEMA_BYTES, "{schema}");
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        call(tool, required.map(|name| (name.to_owned(), json!("1"))).collect());
    }
    catalog.tools().first().map(drop)
}

/// Each tool gets those of the arguments that it has. What was repaired once needs no second repair.
pub fn arguments() -> Target {
    let document = include_bytes!("../../../libs/catalog/tests/catalog/fuzz/openapi.yaml");
    let catalog = catalog(document, json!({})).unwrap();
    let schemas = Vec::from_iter(catalog.tools().iter().map(Tool::essential_definition));
    Box::new(move |input| {
        let all = doorward_json::parse_object(input).ok()?;
        let accepted = catalog.tools().iter().zip(&schemas).filter_map(|(tool, schema)| {
            let mut given = all.clone();
            given.retain(|name, _| schema["inputSchema"]["properties"].get(name).is_some());
            call(tool, given.clone())?;
            let check = |given| tool.arguments(given, &Caller::default()).unwrap().values().clone();
            let repaired = check(given);
            assert_eq!(check(repaired.clone()), repaired);
            Some(())
        });
        (accepted.count() > 0).then_some(())
    })
}
