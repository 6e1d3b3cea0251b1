//! Shares a tool's size budget among its arguments.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::Value;

use super::Schemas;
use super::portable::single_types;
use super::render::{Detail, Renderer};

/// The most that a tool's published arguments take, unless their names and types alone need more.
pub const MAX_SCHEMA_BYTES: usize = 32 << 10;
/// How many schemas deep an argument is published. Providers refuse more than ten.
const MAX_DEPTH: usize = 8;

/// An argument to publish.
pub(crate) struct Property<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    /// Takes the place of the schema's own description.
    pub description: Option<&'a str>,
    /// Follows the description.
    pub note: &'a str,
}

/// The largest budget that each argument, in each detail, is known to exceed. Finding that out takes the whole
/// budget's work, and the operations of a densely linked document would each find out the same.
#[derive(Debug, Default)]
pub(super) struct Oversized(Mutex<HashMap<(String, Detail, bool), usize>>);

fn render(
    schemas: &Schemas,
    property: &Property<'_>,
    portable: bool,
    detail: Detail,
    budget: usize,
) -> Option<(Value, usize)> {
    let Property { schema, description, note, .. } = property;
    let key = (format!("{schema}{note}\0{}", description.unwrap_or("\0")), detail, portable);
    let known = || schemas.oversized.0.lock();
    if known().get(&key).is_some_and(|exceeded| budget <= *exceeded) {
        return None;
    }
    let rendered = Renderer::new(schemas, portable, detail, budget).argument(property);
    if rendered.is_none() {
        known().insert(key, budget);
    }
    rendered
}

/// The published form of one schema that has the whole budget to itself.
pub(crate) fn publish_whole(schemas: &Schemas, schema: &Value, portable: bool) -> Value {
    let whole = Property { name: "", schema, description: None, note: "" };
    let mut published = within_budget(schemas, &[whole], portable).pop().unwrap_or_default();
    if portable {
        single_types(&mut published, false);
    }
    published
}

/// The published schema of each argument.
pub(crate) fn publish(schemas: &Schemas, properties: &[Property<'_>], portable: bool) -> Vec<Value> {
    let mut published = within_budget(schemas, properties, portable);
    published.iter_mut().filter(|_| portable).for_each(|schema| single_types(schema, true));
    published
}

/// Small properties are served first, so only the large lose detail.
fn within_budget(schemas: &Schemas, properties: &[Property<'_>], portable: bool) -> Vec<Value> {
    let render = |property, detail, budget| render(schemas, property, portable, detail, budget);
    let full = Detail { depth: MAX_DEPTH, described_depth: MAX_DEPTH };
    let mut drafts: Vec<_> =
        properties.iter().map(|one| render(one, full, MAX_SCHEMA_BYTES)).enumerate().collect();
    drafts.sort_by_key(|(_, draft)| draft.as_ref().map_or(usize::MAX, |(_, bytes)| *bytes));

    let mut published = vec![Value::Null; properties.len()];
    // A name is written as a key, and perhaps again under `required`. The rest is for the root and `_fields`.
    let names: usize = properties.iter().map(|property| 2 * property.name.len() + 7).sum();
    let mut bytes_left = MAX_SCHEMA_BYTES.saturating_sub(names + 160);
    for (served, (index, draft)) in drafts.into_iter().enumerate() {
        let (property, share) = (&properties[index], bytes_left / (properties.len() - served));
        // Nested descriptions go before the structure that they describe.
        let mut reductions = (0..=MAX_DEPTH).rev().flat_map(|depth| {
            [2, 0].into_iter().map(move |described_depth| Detail { depth, described_depth })
        });
        let (schema, bytes) = draft
            .filter(|(_, bytes)| *bytes <= share)
            .or_else(|| reductions.find_map(|detail| render(property, detail, share)))
            .unwrap_or_else(|| Renderer::new(schemas, portable, full, share).outline(property));
        bytes_left = bytes_left.saturating_sub(bytes);
        published[index] = schema;
    }
    published
}
