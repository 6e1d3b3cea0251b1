//! An object schema seen as a list of fields, so that each field can be an argument.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::idioms::only_requires;
use super::types::stated_types;
use super::{Keywords, READ_ONLY_FIELDS, Schemas, Types, list, properties, sole_alternative};

/// The keywords that say something of an object as a whole.
const WHOLE_OBJECT: [&str; 11] = [
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "minProperties",
    "maxProperties",
    "propertyNames",
    "dependentRequired",
    "dependentSchemas",
];

pub(crate) struct Object {
    /// Each field's true schema, and whether it is required.
    pub fields: Vec<(String, Value, bool)>,
    /// Whether the schema says outright that other fields are welcome.
    pub is_open: bool,
    /// Whether it says outright that they are not.
    pub is_closed: bool,
    /// The fields that only replies have.
    pub read_only: Vec<String>,
    /// What `fields` cannot express, as schemas for the whole object.
    pub constraints: Vec<Value>,
}

/// The fields of `parts`, each with every schema that applies to it, and the names that are required.
pub(super) fn merged_fields<'a>(
    parts: &[&'a Keywords],
) -> (IndexMap<&'a str, Vec<&'a Value>>, IndexSet<&'a str>) {
    let mut fields: IndexMap<_, Vec<_>> = IndexMap::new();
    for (name, schema) in parts.iter().flat_map(|part| properties(part)) {
        fields.entry(name.as_str()).or_default().push(schema);
    }
    let required: IndexSet<_> =
        parts.iter().flat_map(|part| list(part, "required")).filter_map(Value::as_str).collect();
    for name in &required {
        fields.entry(name).or_default();
    }
    fields.retain(|_, schemas| !schemas.contains(&&Value::Bool(false)));
    (fields, required)
}

impl Schemas {
    /// `None` for what has no fixed fields: a list, a scalar, a free-form map or a choice of shapes.
    pub fn object(&self, schema: &Value) -> Option<Object> {
        let mut parts = self.parts(&[schema]);
        // "This object, or null" is how an optional body is often written.
        let inner: Vec<_> = parts.iter().filter_map(|part| sole_alternative(list(part, "anyOf"))).collect();
        let outer = parts.len();
        parts.extend(self.parts(&inner));
        let is_settled = |(index, part): (usize, &&Keywords)| {
            let alternatives = list(part, "anyOf");
            alternatives.iter().all(only_requires)
                || (index < outer && sole_alternative(alternatives).is_some())
        };
        let has_fields = parts.iter().any(|part| properties(part).next().is_some());
        let is_closed =
            parts.iter().any(|part| part.get("additionalProperties") == Some(&Value::Bool(false)));
        let has_patterns = parts.iter().any(|part| part.contains_key("patternProperties"));
        let types = stated_types(&parts);
        let is_object = types == Types::ANY || types.is_only(Types::OBJECT);
        if !(is_object
            && (has_fields || (is_closed && !has_patterns))
            && parts.iter().enumerate().all(is_settled))
        {
            return None;
        }

        let is_open = has_patterns
            || (!is_closed && parts.iter().any(|part| part.contains_key("additionalProperties")));
        let (fields, required) = merged_fields(&parts);
        let declared: Keywords = fields.keys().map(|name| ((*name).into(), true.into())).collect();
        let constraints = parts.iter().filter_map(|part| constraints(part, is_open.then_some(&declared)));
        let field = |(name, schemas): (&str, Vec<&Value>)| {
            let schema = match schemas.as_slice() {
                [] => json!({}),
                [schema @ Value::Object(_)] => (*schema).clone(),
                schemas => json!({ "allOf": schemas }),
            };
            (name.into(), schema, required.contains(name))
        };
        let read_only = parts.iter().flat_map(|part| list(part, READ_ONLY_FIELDS)).filter_map(Value::as_str);
        Some(Object {
            is_closed,
            read_only: read_only.map(String::from).collect(),
            constraints: constraints.collect(),
            fields: fields.into_iter().map(field).collect(),
            is_open,
        })
    }
}

/// `declared` is given if the object takes other fields too, whose values then need checking.
fn constraints(part: &Keywords, declared: Option<&Keywords>) -> Option<Value> {
    let copy = |keyword: &str| Some((keyword.to_owned(), part.get(keyword)?.clone()));
    let mut constraints: Keywords = WHOLE_OBJECT.into_iter().filter_map(copy).collect();
    if !list(part, "anyOf").iter().all(only_requires) {
        constraints.shift_remove("anyOf");
    }
    let others: Keywords =
        ["patternProperties", "additionalProperties"].into_iter().filter_map(copy).collect();
    if let Some(declared) = declared.filter(|_| others.values().any(|schema| schema != true)) {
        constraints.extend(others);
        constraints.insert("properties".into(), declared.clone().into());
    }
    (!constraints.is_empty()).then(|| constraints.into())
}
