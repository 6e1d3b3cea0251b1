//! The operator's settings for path arguments.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{Input, Target};
use crate::request::{ANY_SEGMENTS, Parameter};
use crate::text::suggestion;
use crate::{CatalogError, ParameterPlace, SourceSpec, ToolRules};

pub(super) fn apply(
    inputs: &mut IndexMap<String, Input>,
    tool: &str,
    rules: &ToolRules,
    spec: &SourceSpec,
) -> Result<(), CatalogError> {
    let in_path = || {
        inputs
            .iter()
            .filter(|(_, it)| it.target.place() == Some(ParameterPlace::Path))
            .map(|(name, _)| name.as_str())
    };
    for (key, names) in
        [("allow_empty_path", &rules.allow_empty_path), ("allow_slashes", &rules.allow_slashes)]
    {
        if let Some(name) = names.iter().find(|name| !in_path().any(|known| known == *name)) {
            let cause = format!("`{name}` is not a path argument{}", suggestion(name, in_path()));
            return Err(CatalogError::config(format!("tools.{tool}.{key}"), cause));
        }
    }
    // Segments could name another tenant than the bound one, so the document's word is not enough.
    let binds = !rules.bind.is_empty() || !spec.policy.bind.is_empty();
    for (name, Input { target, schema, description, notes, .. }) in inputs {
        let Target::Parameter(parameter @ Parameter { place: ParameterPlace::Path, .. }) = target else {
            continue;
        };
        parameter.shape = match rules.allow_slashes.contains(name) {
            true => parameter.shape.take().or(Some(ANY_SEGMENTS.into())),
            false => parameter.shape.take().filter(|_| !binds),
        };
        notes.extend(parameter.shape.as_deref().map(|shape| match shape {
            ANY_SEGMENTS => "May hold slashes.".into(),
            shape => format!("Has the form `{shape}`."),
        }));
        if rules.allow_empty_path.contains(name) {
            parameter.allows_empty_segment = true;
            notes.push("May be empty.".into());
            allow_empty(schema, description);
        }
    }
    Ok(())
}

fn allow_empty(schema: &mut Value, description: &mut Option<String>) {
    let is_any_text =
        |(key, value): (&String, &Value)| key == "description" || (key == "type" && value == "string");
    if !schema.as_object().into_iter().flatten().all(is_any_text) {
        *description = description.take().or_else(|| schema["description"].as_str().map(String::from));
        *schema = json!({ "anyOf": [schema, { "type": "string", "maxLength": 0 }] });
    }
}
