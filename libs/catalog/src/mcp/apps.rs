//! MCP Apps: a tool names a `ui://` resource, which a host shows with the tool's result.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

pub const VIEW_MEDIA_TYPE: &str = "text/html;profile=mcp-app";
const SCHEME: &str = "ui://";
/// The second is deprecated.
const VIEW_POINTERS: [&str; 2] = ["/_meta/ui/resourceUri", "/_meta/ui~1resourceUri"];

/// What a tool or a resource is to an app.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AppRole {
    /// The resource that holds an app's page, and none of its data.
    View,
    /// A tool whose result a view shows.
    Shown,
    /// A tool that only an app may call.
    AppOnly,
}

impl AppRole {
    pub(super) fn of(definition: &Value) -> Option<Self> {
        let visibility = definition["_meta"]["ui"]["visibility"].as_array();
        if let Some(uri) = definition["uri"].as_str() {
            uri.starts_with(SCHEME).then_some(Self::View)
        } else if visibility.is_some_and(|all| !all.iter().any(|it| it == "model")) {
            Some(Self::AppOnly)
        } else {
            views(definition).next().map(|_| Self::Shown)
        }
    }
}

fn views(tool: &Value) -> impl Iterator<Item = &str> {
    VIEW_POINTERS
        .iter()
        .filter_map(|pointer| tool.pointer(pointer)?.as_str())
        .filter(|uri| uri.starts_with(SCHEME))
}

/// A server need not list its views.
pub(super) fn add_unlisted_views(tools: &[Value], resources: &mut Vec<Value>) {
    for uri in BTreeSet::from_iter(tools.iter().flat_map(views)) {
        if !resources.iter().any(|resource| resource["uri"] == uri) {
            resources.push(json!({ "uri": uri, "name": &uri[SCHEME.len()..], "mimeType": VIEW_MEDIA_TYPE }));
        }
    }
}

/// Puts `source` into the URI of each view that another source has too, as two copies of one server do. It returns the
/// server's own URI for each new one.
pub(super) fn rename_taken_views(
    source: &str,
    tools: &mut [Value],
    resources: &mut [Value],
    is_taken: impl Fn(&str) -> bool,
) -> HashMap<String, String> {
    let mut originals = HashMap::new();
    let mut rename = |value: Option<&mut Value>| {
        if let Some(Value::String(uri)) = value
            && let Some(rest) = uri.strip_prefix(SCHEME).filter(|_| is_taken(uri))
        {
            let renamed = format!("{SCHEME}{source}/{rest}");
            originals.insert(renamed.clone(), std::mem::replace(uri, renamed));
        }
    };
    resources.iter_mut().for_each(|resource| rename(resource.get_mut("uri")));
    for tool in tools {
        VIEW_POINTERS.iter().for_each(|pointer| rename(tool.pointer_mut(pointer)));
    }
    originals
}
