//! Rewrites a list in `type`, which some model providers refuse.

use serde_json::Value;

use super::leaf::add_note;
use super::{Keywords, Types};

/// The keywords that go with an alternative, so that an object keeps its fields and a list its items.
const OWN_KEYWORDS: [(&str, &[&str]); 2] =
    [("object", &["properties", "required", "additionalProperties"]), ("array", &["items", "prefixItems"])];

/// One type and null becomes that type, and a note, if `may_drop_null`. Any other list becomes an `anyOf`.
pub(super) fn single_types(schema: &mut Value, may_drop_null: bool) {
    let Some(schema) = schema.as_object_mut() else { return };
    for (keyword, value) in schema.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(each)) => {
                each.values_mut().for_each(|it| single_types(it, may_drop_null))
            }
            ("anyOf" | "prefixItems", Value::Array(each)) => {
                each.iter_mut().for_each(|it| single_types(it, may_drop_null))
            }
            ("items" | "additionalProperties", inner) => single_types(inner, may_drop_null),
            _ => {}
        }
    }
    let Some(mut names) = schema.get("type").filter(|it| it.is_array()).map(|it| Types::named(it).names())
    else {
        return;
    };
    if may_drop_null && names.len() == 2 && names.pop_if(|name| *name == "null").is_some() {
        schema.insert("type".into(), names[0].into());
        if let Some(Value::Array(options)) = schema.get_mut("enum") {
            options.retain(|option| !option.is_null());
        }
        return add_note(schema, "May be null.");
    }
    schema.shift_remove("type");
    if !schema.contains_key("anyOf") {
        let alternatives = names.into_iter().map(|name| alternative(name, schema)).collect();
        schema.insert("anyOf".into(), alternatives);
    }
}

fn alternative(name: &str, schema: &mut Keywords) -> Value {
    let own = OWN_KEYWORDS.iter().filter(|(owner, _)| *owner == name).flat_map(|(_, keywords)| *keywords);
    let own = own.filter_map(|keyword| schema.shift_remove_entry(*keyword));
    [("type".to_owned(), name.into())].into_iter().chain(own).collect()
}
