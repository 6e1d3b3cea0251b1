//! OpenAPI Overlay 1.0 and 1.1: corrections kept apart from the document they correct.

use serde_json::Value;
use serde_json_path::{JsonPath, PathElement};

use super::edits::{Edits, Step};
use super::{CopyBudget, Location};
use crate::CatalogError;

pub(super) fn apply(
    location: &Location,
    overlay: &Value,
    document: &mut Value,
    edits: &mut Edits,
) -> Result<(), CatalogError> {
    let version = overlay["overlay"].to_string();
    if !["1.0", "1.1"].iter().any(|known| version.trim_start_matches('"').starts_with(known)) {
        return Err(CatalogError::document(
            location,
            "an overlay needs `overlay: 1.0.0` or `overlay: 1.1.0`",
        ));
    }
    let Some(actions) = overlay["actions"].as_array() else {
        return Err(CatalogError::document(location, "an overlay needs a list of `actions`"));
    };
    let mut budget = CopyBudget::new();
    actions.iter().enumerate().try_for_each(|(index, action)| {
        perform(action, document, &mut budget, edits)
            .map_err(|cause| CatalogError::document(format!("{location}#/actions/{index}"), cause))
    })
}

fn perform(
    action: &Value,
    document: &mut Value,
    budget: &mut CopyBudget,
    edits: &mut Edits,
) -> Result<(), String> {
    let targets = select(action, "target", document)?;
    if action["remove"] == true {
        return targets.iter().try_for_each(|target| remove(document, target, edits));
    }
    let update = match (action.get("update"), action.get("copy")) {
        (Some(update), None) => update.clone(),
        (None, Some(_)) => match select(action, "copy", document)?.as_slice() {
            [source] => follow(document, source).cloned().unwrap_or_default(),
            sources => return Err(format!("`copy` must match one value, not {}", sources.len())),
        },
        _ => return Err("an action needs one of `update`, `copy` and `remove: true`".into()),
    };
    for mut path in targets {
        budget.spend(&update, path.len())?;
        match follow(document, &path) {
            Some(list @ Value::Array(_)) if !update.is_array() => {
                merge(list, &vec![update.clone()].into(), &mut path, edits)
            }
            Some(Value::Object(_)) if !update.is_object() => {
                return Err("the target is a mapping, so the update must be one too".into());
            }
            Some(target) => merge(target, &update, &mut path, edits),
            None => {}
        }
    }
    Ok(())
}

/// The paths that the JSONPath under `key` matches, ordered so that removing one never moves a later one.
fn select(action: &Value, key: &str, document: &Value) -> Result<Vec<Vec<Step>>, String> {
    let expression = action[key].as_str().ok_or_else(|| format!("`{key}` must be a JSONPath expression"))?;
    let query = JsonPath::parse(expression)
        .map_err(|cause| format!("{key} `{expression}` is not RFC 9535 JSONPath: {cause}"))?;
    let step = |element: &PathElement<'_>| match element {
        PathElement::Name(name) => Step::Key((*name).into()),
        PathElement::Index(index) => Step::Index(*index),
    };
    let mut paths: Vec<Vec<_>> =
        query.query_located(document).locations().map(|path| path.iter().map(step).collect()).collect();
    if paths.is_empty() {
        return Err(format!("{key} `{expression}` matches nothing in the document"));
    }
    paths.sort_by(|a, b| b.cmp(a));
    paths.dedup();
    Ok(paths)
}

fn follow<'a>(document: &'a mut Value, path: &[Step]) -> Option<&'a mut Value> {
    path.iter().try_fold(document, |value, step| match step {
        Step::Key(key) => value.get_mut(key),
        Step::Index(index) => value.get_mut(index),
    })
}

fn remove(document: &mut Value, path: &[Step], edits: &mut Edits) -> Result<(), String> {
    let (last, parent) = path.split_last().ok_or("the whole document cannot be removed")?;
    edits.removed(parent, last);
    match (follow(document, parent), last) {
        (Some(Value::Object(fields)), Step::Key(key)) => drop(fields.shift_remove(key)),
        (Some(Value::Array(items)), Step::Index(index)) => drop(items.remove(*index)),
        _ => {}
    }
    Ok(())
}

/// Mappings merge, lists are joined, and anything else is replaced. `path` leads to `target`.
fn merge(target: &mut Value, update: &Value, path: &mut Vec<Step>, edits: &mut Edits) {
    match (target, update) {
        (Value::Object(fields), Value::Object(updates)) => {
            for (key, update) in updates {
                path.push(Step::Key(key.clone()));
                merge(fields.entry(key).or_insert(Value::Null), update, path, edits);
                path.pop();
            }
        }
        (Value::Array(items), Value::Array(more)) => {
            for item in more {
                edits.wrote(&[path.as_slice(), &[Step::Index(items.len())]].concat());
                items.push(item.clone());
            }
        }
        (target, update) => {
            edits.wrote(path);
            *target = update.clone();
        }
    }
}
