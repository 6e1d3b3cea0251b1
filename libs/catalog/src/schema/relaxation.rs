//! Constraints that are not enforced, because one of the document's own request examples breaks them.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use super::leaf::add_note;
use super::{Keywords, Types};
use crate::document::Node;
use crate::text::shorten;

const MAX_NOTE_BYTES: usize = 300;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Change {
    /// Drops a keyword.
    Drop(String),
    Optional(String),
    Nullable,
    /// Lifts `readOnly` from a field.
    Writable,
    /// Adds any value of these types to a union, none of whose alternatives takes one.
    Alternative(Types),
    /// Drops an `enum` that stands on a list for its items.
    AnyItem,
}

impl Change {
    pub fn apply(&self, schema: &mut Keywords) {
        match self {
            // Stated, since `properties` or `items` would otherwise imply a type.
            Self::Drop(keyword) if keyword == "type" => {
                drop(schema.insert(keyword.clone(), Types::ANY.to_value()))
            }
            Self::Drop(keyword) => drop_keyword(schema, keyword),
            Self::AnyItem => {
                schema
                    .get_mut("items")
                    .and_then(Value::as_object_mut)
                    .into_iter()
                    .for_each(|it| drop_keyword(it, "enum"));
            }
            Self::Optional(name) => {
                if let Some(Value::Array(required)) = schema.get_mut("required") {
                    required.retain(|it| it != name);
                }
            }
            Self::Alternative(types) => {
                if let Some(Value::Array(alternatives)) = schema.get_mut("anyOf") {
                    alternatives.push(json!({ "type": types.to_value() }));
                }
            }
            Self::Nullable | Self::Writable => {}
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Drop(keyword) => format!("`{keyword}`"),
            Self::AnyItem => "`enum`".into(),
            Self::Optional(name) => format!("the need for `{name}`"),
            Self::Nullable => "the refusal of null".into(),
            Self::Writable => "`readOnly`".into(),
            Self::Alternative(types) => format!("the refusal of any {}", types.names().join(" or ")),
        }
    }
}

/// The values of an `enum` are still worth knowing once they are not the only ones.
fn drop_keyword(schema: &mut Keywords, keyword: &str) {
    if let Some(options) = schema.shift_remove(keyword).filter(|_| keyword == "enum" || keyword == "const") {
        add_note(schema, &format!("Known values: {}.", shorten(&options.to_string(), MAX_NOTE_BYTES)));
    }
}

/// Those of one document.
#[derive(Default)]
pub(crate) struct Relaxations {
    /// Each with the constraint and its place, in words.
    list: Vec<(Change, String)>,
    /// From a schema's identity to indexes into `list`.
    by_schema: HashMap<usize, Vec<usize>>,
}

impl Relaxations {
    pub(super) fn add(&mut self, node: Node<'_>, change: Change) {
        if !self.at(node).any(|(_, known)| *known == change) {
            self.by_schema.entry(node.identity()).or_default().push(self.list.len());
            let words = format!("{} at {}", change.describe(), node.stable_place());
            self.list.push((change, words));
        }
    }

    pub(super) fn at(&self, node: Node<'_>) -> impl Iterator<Item = (usize, &Change)> {
        self.by_schema.get(&node.identity()).into_iter().flatten().map(|index| (*index, &self.list[*index].0))
    }
}

/// Which relaxations each converted schema holds, and which shared schemas it refers to.
#[derive(Default)]
pub(super) struct Usage {
    current: Links,
    roots: Links,
    /// By index in the store.
    targets: Vec<Links>,
}

#[derive(Default)]
struct Links {
    targets: Vec<usize>,
    relaxations: Vec<usize>,
}

impl Usage {
    pub fn refers_to(&mut self, target: usize) {
        self.current.targets.push(target);
    }

    pub fn applies(&mut self, relaxation: usize) {
        self.current.relaxations.push(relaxation);
    }

    pub fn end_root(&mut self) {
        self.roots.targets.append(&mut self.current.targets);
        self.roots.relaxations.append(&mut self.current.relaxations);
    }

    pub fn end_target(&mut self) {
        self.targets.push(std::mem::take(&mut self.current));
    }

    pub fn truncate(&mut self, targets: usize) {
        self.targets.truncate(targets);
        (self.current, self.roots) = Default::default();
    }

    /// All that the roots so far reach, sorted.
    pub fn take(&mut self, relaxations: &Relaxations) -> Vec<String> {
        let roots = std::mem::take(&mut self.roots);
        let (mut found, mut seen) = (BTreeSet::new(), HashSet::new());
        let mut pending = Vec::from_iter((!relaxations.list.is_empty()).then_some(&roots));
        while let Some(links) = pending.pop() {
            found.extend(links.relaxations.iter().map(|index| &relaxations.list[*index].1));
            pending.extend(
                links.targets.iter().filter(|it| seen.insert(**it)).filter_map(|it| self.targets.get(*it)),
            );
        }
        found.into_iter().cloned().collect()
    }
}
