//! What a server may ask a client, in the form of either era.

use serde_json::{Map, Value, json};

/// Each method, with the capability that allows it.
const METHODS: [(&str, &str); 3] =
    [("elicitation/create", "elicitation"), ("sampling/createMessage", "sampling"), ("roots/list", "roots")];

/// Those of a client's capabilities that are relayed.
pub fn relayed_capabilities(declared: &[u8]) -> Value {
    let mut declared = doorward_json::parse_object(declared).unwrap_or_default();
    declared.retain(|name, value| value.is_object() && METHODS.iter().any(|(_, known)| known == name));
    if let Some(roots) = declared.get_mut("roots") {
        *roots = json!({});
    }
    declared.into()
}

/// `{method, params}` for a client with these capabilities, if it can be asked that.
pub fn question(method: &str, params: Value, capabilities: &Value, is_modern: bool) -> Option<Value> {
    let capability = capabilities.get(METHODS.iter().find(|(known, _)| *known == method)?.1)?;
    let mut params = if let Value::Object(params) = params { params } else { Map::new() };
    if params.get("mode").is_some_and(|mode| mode == "url") {
        capability.get("url")?;
        if is_modern {
            params.shift_remove("elicitationId");
        } else {
            params.entry("elicitationId").or_insert_with(|| uuid::Uuid::new_v4().to_string().into());
        }
    }
    Some(json!({ "method": method, "params": params }))
}
