//! Finds a document's operations.

use std::fmt;

use http::Method;
use indexmap::IndexMap;

use super::Version;
use crate::CatalogError;
use crate::document::Node;

const PATHS: [&str; 2] = ["paths", "x-ms-paths"];
const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/// An operation as the document writes it.
pub(crate) struct Entry<'d> {
    pub method: Method,
    pub path: &'d str,
    /// Whether it is under `x-ms-paths`, where Azure keeps the operations that share a path with another.
    pub is_overload: bool,
    pub(super) node: Node<'d>,
    /// The path item, then whatever its `$ref` leads to.
    pub(super) item: Vec<Node<'d>>,
}

impl<'d> Entry<'d> {
    pub fn id(&self) -> Option<String> {
        self.node.resolved().ok()?.scalar("operationId")
    }

    pub(super) fn tags(&self) -> Vec<String> {
        let tags = self.node.resolved().ok().and_then(|operation| operation.keyword("tags"));
        let tags = tags
            .map_or(&[][..], |it| it.value.as_array().map_or(std::slice::from_ref(it.value), Vec::as_slice));
        // Unquoted in YAML, a tag such as `2024` is a number.
        tags.iter().map(|tag| tag.as_str().map_or_else(|| tag.to_string(), String::from)).collect()
    }

    /// The part of the path item that has `key`.
    pub(super) fn item_with(&self, key: &str) -> Option<Node<'d>> {
        self.item.iter().copied().find(|part| part.get(key).is_some())
    }

    /// The operation's own `servers`, else those of its path.
    pub(super) fn servers(&self) -> Result<Vec<Node<'d>>, CatalogError> {
        match (self.node.resolved()?.list("servers")?, self.item_with("servers")) {
            (own, Some(item)) if own.is_empty() => item.list("servers"),
            (own, _) => Ok(own),
        }
    }
}

impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

/// An error here hides which operations there are, so it fails the whole document.
pub(super) fn entries(root: Node<'_>, version: Version) -> Result<Vec<Entry<'_>>, CatalogError> {
    let has_webhooks = version == Version::OpenApi31 && root.get("webhooks").is_some();
    if PATHS.iter().all(|key| root.get(key).is_none()) && !has_webhooks {
        return Err(root.error("the document has no `paths`"));
    }
    let mut entries = Vec::new();
    for key in PATHS {
        let parts = root.get(key).map_or(Ok(Vec::new()), Node::chain)?;
        let paths = parts.into_iter().rev().map(Node::fields).collect::<Result<Vec<_>, _>>()?;
        for (path, item) in paths.into_iter().flatten() {
            if path.starts_with("x-") || path == "$ref" || item.value.is_null() {
                continue;
            }
            let (item, is_overload) = (item.chain()?, key != "paths");
            let entry = |(method, node)| Entry { method, path, is_overload, node, item: item.clone() };
            entries.extend(operations_of(&item)?.into_iter().map(entry));
        }
    }
    Ok(entries)
}

fn operations_of<'d>(item: &[Node<'d>]) -> Result<IndexMap<Method, Node<'d>>, CatalogError> {
    let mut operations = IndexMap::new();
    for part in item {
        let mut named = Vec::new();
        for (key, node) in part.fields()? {
            if METHODS.iter().any(|method| method.eq_ignore_ascii_case(key)) {
                named.push((key.to_uppercase(), node));
            } else if node.get("responses").or(node.get("operationId")).is_some() {
                let cause =
                    format!("this looks like an operation, but `{key}` is not a method OpenAPI knows");
                if !key.starts_with("x-") {
                    return Err(node.error(cause));
                }
                node.warn(cause);
            }
        }
        named.extend(part.map("additionalOperations")?.into_iter().map(|(name, node)| (name.into(), node)));
        for (name, node) in named {
            let method = Method::try_from(name.as_str()).map_err(|_| node.error("not an HTTP method"))?;
            if operations.entry(method).or_insert(node).identity() != node.identity() {
                node.warn(format!("this path has a {name} operation already"));
            }
        }
    }
    Ok(operations)
}
