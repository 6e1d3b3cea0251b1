//! What the strictest clients and model providers demand of a tool.

use doorward_catalog::{Catalog, MAX_SCHEMA_BYTES, Tool};
use serde_json::Value;

use crate::support::{keys, published};

const FORBIDDEN: [&str; 8] = ["$ref", "$defs", "definitions", "nullable", "allOf", "oneOf", "not", "example"];

pub fn check_catalog(catalog: &Catalog) {
    assert!(catalog.skipped().is_empty(), "{:#?}", catalog.skipped());
    catalog.tools().iter().for_each(check_tool);
}

pub fn check_tool(tool: &Tool) {
    let name = tool.name();
    let definition = published(tool);
    let schema = &definition["inputSchema"];
    assert!(is_name(name, "_-"), "{name}");
    assert_ne!(definition["description"], "", "{name}");
    jsonschema::draft202012::meta::validate(schema).unwrap_or_else(|error| panic!("{name}: {error}"));
    assert_eq!(schema["type"], "object", "{name}");
    assert!(schema.get("anyOf").is_none(), "{name}");
    assert!(schema.to_string().len() <= MAX_SCHEMA_BYTES, "{name}");
    for argument in keys(&schema["properties"]) {
        let property = &schema["properties"][argument];
        assert!(is_name(argument, "_-."), "{name}: {argument}");
        assert!(property.get("type").or(property.get("anyOf")).is_some(), "{name}: {argument}");
    }
    check_schema(name, schema, 1);
}

fn is_name(name: &str, marks: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn check_schema(tool: &str, schema: &Value, depth: usize) {
    assert!(depth <= 10, "{tool} is too deep");
    let allows = |name: &str| schema["type"] == name || items(&schema["type"]).iter().any(|one| one == name);
    assert!(!FORBIDDEN.iter().any(|keyword| schema.get(keyword).is_some()), "{tool}: {schema}");
    assert!(!allows("array") || schema["items"].is_object(), "{tool}: {schema}");
    assert!(!allows("object") || schema["properties"].is_object(), "{tool}: {schema}");
    let pattern = schema["pattern"].as_str().unwrap_or_default();
    assert!(!["(?=", "(?!", "(?<"].iter().any(|look| pattern.contains(look)), "{tool}: {pattern}");
    let options = items(&schema["enum"]);
    assert!((1..options.len()).all(|n| !options[..n].contains(&options[n])), "{tool}: {schema}");
    for name in items(&schema["required"]) {
        assert!(schema["properties"].get(name.as_str().unwrap()).is_some(), "{tool}: {name}");
    }
    let fields = schema["properties"].as_object().into_iter().flat_map(|fields| fields.values());
    let children =
        fields.chain(items(&schema["anyOf"])).chain([&schema["items"], &schema["additionalProperties"]]);
    for child in children.filter(|child| child.as_object().is_some_and(|child| !child.is_empty())) {
        check_schema(tool, child, depth + 1);
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
